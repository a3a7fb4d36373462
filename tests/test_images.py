import io
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageFile, PngImagePlugin

from tagloom import read_image
from tagloom.inputs import images
from tagloom.inputs.images import UnusableImageError, is_image

PICTURE = np.zeros((32, 48, 3), np.uint8)
PICTURE[:16, :24], PICTURE[16:, 24:] = (220, 40, 40), (40, 90, 200)
NOISE = np.random.default_rng(0).integers(256, size=(48, 64, 3), dtype=np.uint8)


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


JPEGS = [
    {},
    {"progressive": True},
    {"restart_marker_rows": 1},
    {"progressive": True, "restart_marker_blocks": 2},
]
TRAILERS = [b"", bytes(50_000), np.random.default_rng(0).bytes(200_000), b"\0\xff\xc4\0\5junk"]


@pytest.mark.parametrize("options", JPEGS)
@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_needs_no_end_marker(mode, options):
    whole = encoded(Image.fromarray(NOISE).convert(mode), "JPEG", **options)
    for trailer in [*TRAILERS, b"\xff"]:
        for side in (16, 512):
            np.testing.assert_array_equal(read_image(whole[:-2] + trailer, side), read_image(whole, side))
    assert not ImageFile.LOAD_TRUNCATED_IMAGES


@pytest.mark.parametrize("options", JPEGS)
def test_a_jpeg_that_lacks_pixels_is_refused(options):
    whole = encoded(NOISE, "JPEG", **options)
    markers = [at for at in range(len(whole) - 20) if whole[at] == 0xFF and whole[at + 1]]
    for cut in [*range(700, len(whole) - 20, 7), *markers[8:]]:
        with pytest.raises(UnusableImageError):
            read_image(whole[:cut])
        if cut < len(whole) - 50:  # in the very last block, one zero can be a valid end
            with pytest.raises(UnusableImageError):
                read_image(whole[:cut] + bytes(50_000))


def test_zeros_may_be_a_jpegs_own_data():
    endings = set()
    for height in range(200, 264, 8):
        whole = encoded(Image.new("L", (200, height), 128), "JPEG", optimize=True)
        endings.add(whole[-18:-2])
        np.testing.assert_array_equal(read_image(whole[:-2]), read_image(whole))
    assert bytes(16) in endings


def png(samples, colour_type, depth=16, **chunks):
    header = struct.pack(">IIBBBBB", 48, 32, depth, colour_type, 0, 0, 0)
    rows = b"".join(b"\0" + row.astype(">u2" if depth == 16 else "u1").tobytes() for row in samples)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(rows), "IEND": b""}
    bodies = [name.encode() + data for name, data in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4) for body in bodies
    )


def test_transparency_of_any_depth_is_white():
    lit = PICTURE.any(axis=2, keepdims=True)
    deep = np.where(lit, PICTURE.astype(int) * 257, 40 * 257 + 1)  # in 8 bits, the key is an opaque colour
    key, on_white = (40 * 257 + 1).to_bytes(2), np.where(lit, PICTURE, 255)
    assert_shows(png(deep, 2, tRNS=3 * key), on_white, 0.1)
    assert_shows(png(deep[..., 0], 0, tRNS=key), on_white[..., :1], 0.1)
    assert_shows(png(np.dstack([deep[..., 0], 65535 * lit]), 4), on_white[..., :1], 0.1)
    assert_shows(png(np.dstack([deep, 65535 * lit]), 6), on_white, 0.1)
    assert_shows(png(np.full((32, 24), 0x12), 0, 4, tRNS=b"\0\1"), np.tile([[255], [34]], (24, 1)), 0.1)


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, **options)
    return stream.getvalue()


def as_type(picture, dtype):
    return (picture / 255 * (1 if dtype[0] == "f" else np.iinfo(dtype).max)).astype(dtype)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2", "f4", "f8"])
@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize(
    "options",
    [{}, {"compression": "lzw"}, {"compression": "zlib", "predictor": True}, {"tile": (16, 16)}],
    ids=str,
)
def test_tiff_in_any_layout(dtype, byteorder, options):
    options = {**options, "byteorder": byteorder}
    samples, grey = as_type(PICTURE, dtype), PICTURE[..., :1]
    planar = {**options, "planarconfig": "separate"}
    assert_shows(tiff(samples, photometric="rgb", **options), tolerance=0.5)
    assert_shows(tiff(np.moveaxis(samples, 2, 0), photometric="rgb", **planar), tolerance=0.5)
    inks = as_type(np.dstack([255 - PICTURE, 0 * grey]), dtype)
    assert_shows(tiff(np.moveaxis(inks, 2, 0), photometric="separated", **planar), tolerance=0.5)
    assert_shows(tiff(samples[..., 0], photometric="minisblack", **options), grey, 0.5)
    assert_shows(tiff(samples[..., 0], photometric="miniswhite", **options), 255 - grey, 0.5)
    for photometric, colours in [("rgb", PICTURE), ("minisblack", grey)]:
        for alpha, stored in [("unassalpha", colours), ("assocalpha", colours * 0.6)]:
            layers = as_type(np.dstack([stored, np.full_like(grey, 153)]), dtype)
            content = tiff(layers, photometric=photometric, extrasamples=[alpha], **options)
            assert_shows(content, colours * 0.6 + 102, 1)


@pytest.mark.parametrize("compression", ["raw", "group4"])
@pytest.mark.parametrize("planar", [1, 2])
def test_a_one_bit_tiff_whose_zero_is_white(compression, planar):
    lit = PICTURE[..., :1] > 100
    content = encoded(lit[..., 0], "TIFF", compression=compression, tiffinfo={262: 0, 284: planar})
    assert tifffile.TiffFile(io.BytesIO(content)).pages.first.photometric == 0
    assert_shows(content, 255 * lit, 0.1)


def srgb_to_light(picture):
    return np.where(picture <= 10, picture / 255 / 12.92, ((picture / 255 + 0.055) / 1.055) ** 2.4)


def test_the_scale_of_floats():
    photo = as_type(PICTURE, "f4")
    photo[0, :2] = [[50] * 3, [np.nan] * 3]
    assert_shows(tiff(photo, photometric="rgb"), tolerance=0.5)
    assert_shows(tiff(PICTURE[..., 0] * np.float32(9)), PICTURE[..., :1] / 220 * 255, 0.5)
    assert_shows(tiff(photo, photometric="rgb", iccprofile=b"broken"), tolerance=0.5)
    linear = imagecodecs.cms_profile("gray", whitepoint=(0.3127, 0.329, 1), gamma=1.0)
    shadows = PICTURE[..., :1] // 10
    assert_shows(tiff(srgb_to_light(shadows[..., 0]), iccprofile=linear), shadows, 0.5)


# Each grey is given in PQ and HLG by ITU-R BT.2408: a grey card, white paper, and a light of 1000 nits.
@pytest.mark.parametrize(("transfer", "signals"), [(16, (0.38, 0.58, 0.75)), (18, (0.38, 0.75, 1))])
@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
def test_hdr_is_tone_mapped(format, transfer, signals):
    found = [read_image(coded(format, [signal] * 3, 9, transfer)).mean() for signal in signals]
    assert found == pytest.approx([100, 225, 249], abs=3)


def coded(format, colour, primaries, transfer):
    samples = np.rint(np.full((32, 48, 3), colour) * 1023).astype(np.uint16)
    if format == "PNG":
        return png(samples * 64, 2, cICP=bytes([primaries, transfer, 0, 1]))
    if format == "AVIF":
        return imagecodecs.avif_encode(samples, 95, bitspersample=10, primaries=primaries, transfer=transfer)
    stream = io.BytesIO()
    heif = pillow_heif.from_bytes("RGB;16", (48, 32), (samples * 64).tobytes())
    heif.save(stream, quality=95, color_primaries=primaries, transfer_characteristics=transfer)
    return stream.getvalue()


@pytest.mark.parametrize("format", ["HEIF", "AVIF", "PNG"])
def test_wide_gamut_primaries_are_applied(format):
    to_bt2020 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]  # BT.2087
    to_p3 = [[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]]
    colour = np.array([204, 90, 60])
    for primaries, matrix in [(9, to_bt2020), (12, to_p3)]:
        signal = 1.055 * (matrix @ srgb_to_light(colour)) ** (1 / 2.4) - 0.055
        assert_shows(coded(format, signal, primaries, 13), colour, 2)


@pytest.mark.parametrize("container", [False, True])
@pytest.mark.parametrize("lossless", [False, True])
def test_jpeg_xl(container, lossless):
    def jxl(samples, **options):
        return imagecodecs.jpegxl_encode(samples, lossless=lossless, usecontainer=container, **options)

    tolerance = 0.5 if lossless else 3
    lit, light = PICTURE.any(axis=2, keepdims=True), srgb_to_light(PICTURE)  # floats are marked as linear
    for samples, opaque, options in [
        (PICTURE, 255, {}),
        (np.rint(light * 65535).astype("u2"), 65535, {"transfer": "linear"}),
        (np.rint(light * 4095).astype("u2"), 4095, {"transfer": "linear", "bitspersample": 12}),
        (PICTURE.astype("u2") * 257, 65535, {}),
        (light.astype("f4"), 1, {}),
    ]:
        for channels in (1, 3):
            colours, expected = samples[..., :channels], PICTURE[..., :channels]
            assert_shows(jxl(colours.squeeze().copy(), **options), expected, tolerance)
            layers = np.dstack([colours, opaque * lit]).astype(samples.dtype)
            assert_shows(jxl(layers, **options), np.where(lit, expected, 255), tolerance)
    spare = np.dstack([PICTURE[..., :1], 255 + 0 * lit, PICTURE[..., 1:]]).astype("u1")
    assert_shows(jxl(spare, photometric="gray", hasalpha=True), PICTURE[..., :1], tolerance)
    assert_shows(jxl(np.stack([PICTURE, 255 - PICTURE])), tolerance=tolerance)


def test_the_colour_space_of_jpeg_xl_is_applied():
    # imagecodecs cannot set a space, so these two flat colours were written with cjxl.
    prophoto = (  # (140, 100, 70) with ProPhoto's primaries, white and gamma
        "ff0a0741801032a342869720f69a858a01c0bd29686902df11900110b2980a020802010068004b188b1500d41f638cf1"
        "3ffe0522000024460b001cc078a06a07"
    )
    white_paper_in_pq = "ff0a07051090478f381c0000000002080201004c004b188b15805dfaff02110004d2040038a7a200"
    assert_shows(bytes.fromhex(prophoto), (192, 108, 81), 1)  # as LittleCMS converts it
    assert_shows(bytes.fromhex(white_paper_in_pq), 225, 1)


def test_a_jpeg_repacked_as_jpeg_xl_keeps_its_orientation_and_profile():
    exif = Image.Exif()
    exif[0x0112] = 6
    adobe = imagecodecs.cms_profile("adobergb")
    for options in ({}, {"icc_profile": adobe}):
        jpeg = encoded(np.rot90(PICTURE).copy(), "JPEG", exif=exif, subsampling=0, **options)
        assert_shows(imagecodecs.jpegxl_encode_jpeg(jpeg), read_image(jpeg), 1)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "float"])
@pytest.mark.parametrize(
    "field", ['tiff:Orientation="6">', "tiff:Orientation = '6'>", "><tiff:Orientation>6</tiff:Orientation>"]
)
@pytest.mark.parametrize("orientation", [None, 1, 6])
def test_orientation_in_xmp_counts_where_exif_has_none(format, field, orientation):
    xmp = f'<rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" {field}</rdf:Description>'.encode()
    stored = PICTURE if orientation == 1 else np.rot90(PICTURE).copy()
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.update({0x010F: "Camera"} | ({0x0112: orientation} if orientation else {}))
    text.add_itxt("XML:com.adobe.xmp", xmp.decode())
    if format in ("TIFF", "float"):
        tags = [(700, "B", len(xmp), xmp)] + ([(0x0112, "H", 1, orientation)] if orientation else [])
        assert_shows(
            tiff(as_type(stored, "u1" if format == "TIFF" else "f4"), photometric="rgb", extratags=tags)
        )
    else:
        assert_shows(encoded(stored, format, exif=exif, xmp=xmp, pnginfo=text))


def test_what_pillow_cannot_open_is_known_and_checked_too(tmp_path, monkeypatch):
    floats = as_type(NOISE, "f4")
    for content in (
        imagecodecs.jpegxl_encode(NOISE),
        imagecodecs.jpegxl_encode(NOISE, usecontainer=True),
        tiff(floats, photometric="rgb"),
        tiff(floats, photometric="rgb", compression="lzw"),
    ):
        (tmp_path / "a").write_bytes(content)
        assert is_image(tmp_path / "a")
        monkeypatch.setattr(images, "MAX_PIXELS", 48 * 64)
        with pytest.raises(UnusableImageError, match="damaged"):
            read_image(content[: len(content) // 2])
        monkeypatch.setattr(images, "MAX_PIXELS", 48 * 64 - 1)
        with pytest.raises(UnusableImageError, match="over the limit"):
            read_image(content)


def test_ordinary_photos_load_no_other_decoder(tmp_path):
    for format in ("JPEG", "PNG", "TIFF"):
        (tmp_path / format).write_bytes(encoded(PICTURE, format))
    code = "import sys, tagloom; [*map(tagloom.read_image, sys.argv[1:])]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, *tmp_path.iterdir()], text=True).split()
    assert not {"imagecodecs", "tifffile", "rawpy", "cv2"} & set(modules)
