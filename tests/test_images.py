import io
import os

import numpy as np
import pytest
from PIL import Image, ImageCms

from tagloom import read_image
from tagloom.inputs import images
from tagloom.inputs.images import UnusableImageError
from tagloom.inputs.scan import scan

PICTURE = np.zeros((32, 48, 3), np.uint8)
PICTURE[:16, :24], PICTURE[16:, 24:] = (220, 40, 40), (40, 90, 200)


def encoded(image, format="PNG", **options):
    stream = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(stream, format, **options)
    return stream.getvalue()


def assert_shows(content, expected=PICTURE, tolerance=8):
    found = read_image(content)
    assert found.shape == PICTURE.shape
    assert np.abs(found.astype(int) - expected).mean() < tolerance


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "HEIF", "AVIF"])
def test_formats(format):
    assert_shows(encoded(PICTURE, format))


def test_modes_look_as_in_a_viewer():
    assert_shows(encoded(Image.fromarray(PICTURE).convert("CMYK"), "JPEG"))
    grey = PICTURE[..., :1]
    for format in ("PNG", "TIFF"):
        assert_shows(encoded(grey[..., 0].astype(np.uint16) * 257, format), grey, 0.1)
    assert_shows(encoded(Image.fromarray(grey[..., 0] > 100)), 255 * (grey > 100), 0.1)
    palette = Image.fromarray(PICTURE).quantize(3)
    on_white = np.where(PICTURE.any(axis=2, keepdims=True), PICTURE, 255)
    assert_shows(encoded(palette, transparency=palette.getpixel((47, 0))), on_white, 0.1)


def test_a_colour_profile_is_applied():
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = ord("b"), ord("r")  # a profile whose red primary is blue
    assert_shows(encoded(PICTURE, icc_profile=bytes(profile)), PICTURE[..., ::-1], 1)
    assert_shows(encoded(PICTURE, icc_profile=b"broken"))


@pytest.mark.parametrize("format", ["JPEG", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(9))
def test_images_are_turned_upright_once(format, orientation):
    P = PICTURE
    stored = [
        P,
        P,
        P[:, ::-1],
        P[::-1, ::-1],
        P[::-1],
        P.swapaxes(0, 1),
        np.rot90(P),
        np.rot90(P)[:, ::-1],
        np.rot90(P, -1),
    ][orientation]
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert_shows(encoded(np.ascontiguousarray(stored), format, exif=exif.tobytes()))


@pytest.mark.parametrize("format", ["GIF", "TIFF"])
def test_the_first_frame_is_read(format):
    assert_shows(encoded(PICTURE, format, save_all=True, append_images=[Image.new("RGB", (48, 32), "white")]))


@pytest.mark.parametrize(("size", "shape"), [((1, 1), (16, 16)), ((20000, 300), (16, 512))])
def test_extreme_shapes(size, shape):
    assert read_image(encoded(Image.new("RGB", size), "JPEG")).shape == (*shape, 3)


def test_unusable_content_says_why(monkeypatch):
    whole = encoded(np.random.default_rng(0).integers(255, size=(99, 99), dtype=np.uint8), "JPEG")
    for content, reason in [(b"", "empty"), (b"text", "not an image"), (whole[:2000], "truncated")]:
        with pytest.raises(UnusableImageError, match=reason):
            read_image(content)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(UnusableImageError, match="over the limit"):
        read_image(whole)


def test_scan_finds_images_and_nothing_else(tmp_path):
    wanted = ["A.JPG", "a b/{x} '$1'.png", "e\u0301/鸟.jpg", "no-extension", "one/a.jpg", "two/a.jpg"]
    others = ["._a.jpg", "@eaDir/a.jpg", "out/.tagloom/x", "out/crop.jpg"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(encoded(PICTURE))
    for name in (".DS_Store", "Thumbs.db", "a.jpg.xmp", "notes.pdf", "clip.MOV"):
        (tmp_path / name).write_text("no image")
    (tmp_path / "one/loop").symlink_to(tmp_path)
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    manifest = scan(tmp_path)
    assert list(manifest.ids) == wanted
    assert sorted(manifest.skipped) == ["clip.MOV", "gone.jpg"]


def test_remembered_hashes_notice_a_disguised_change(tmp_path, monkeypatch):
    monkeypatch.setattr("tagloom.inputs.scan.SETTLED_NS", 0)
    path, memory = tmp_path / "a.bmp", tmp_path / ".memory"
    path.write_bytes(encoded(PICTURE, "BMP"))
    before, status = scan(tmp_path, memory).ids, path.stat()
    while path.stat().st_ctime_ns == status.st_ctime_ns:
        path.write_bytes(encoded(PICTURE[::-1], "BMP"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = scan(tmp_path, memory).ids
    assert after != before
    monkeypatch.setattr("tagloom.inputs.scan.content_id", None)
    assert scan(tmp_path, memory).ids == after
