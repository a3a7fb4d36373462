"""Which files are a collection's photos, and how each is known."""

import io
import os
import shutil
import subprocess
import time

import numpy as np
import pytest
from photo_programs import new_photo
from PIL import Image

from tagloom.files import stamp_of
from tagloom.inputs.content import content_id, photo_of
from tagloom.inputs.scan import scan

PICTURE = np.random.default_rng(0).integers(255, size=(48, 64, 3), dtype=np.uint8)


def encoded(pixels, kind="PNG"):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, kind)
    return stream.getvalue()


def test_scan_finds_images_and_nothing_else(tmp_path):
    wanted = ["A.JPG", "Cache/a.jpg", "a b/{x} '$1'.png", "e\u0301/鸟.jpg", "no-extension", "thumbs/a.jpg"]
    others = [
        *("._a.jpg", "@eaDir/a.jpg", "out/.tagloom/x", "out/crop.jpg", "MVI_1.THM", "A.JPG_original"),
        *("x Previews.lrdata/0/1", "My.photoslibrary/originals/a.jpg", "shoot/CaptureOne/Cache/a.jpg"),
        *("#snapshot/a.jpg", "@Recycle/a.jpg", "$Recycle.Bin/a.jpg", "up/thumbs/.immich", "up/thumbs/a.jpg"),
    ]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_bytes(encoded(PICTURE))
    for name in (".DS_Store", "Thumbs.db", "a.jpg.xmp", "notes.pdf", "clip.MOV"):
        (tmp_path / name).write_text("no image")
    (tmp_path / "Cache/loop").symlink_to(tmp_path)
    (tmp_path / "apple").symlink_to(tmp_path / "My.photoslibrary/originals")
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / "itself").symlink_to("itself")
    manifest = scan(tmp_path)
    assert list(manifest.ids) == wanted
    assert sorted(manifest.skipped) == ["clip.MOV", "gone.jpg"]
    assert list(scan(tmp_path / "My.photoslibrary").ids) == ["originals/a.jpg"]


def settle(path):
    while not stamp_of(str(path)):
        time.sleep(0.02)


def test_remembered_ids_notice_a_disguised_change(tmp_path, monkeypatch):
    path, memory = tmp_path / "a.bmp", tmp_path / ".memory"
    path.write_bytes(encoded(PICTURE, "BMP"))
    settle(path)
    before, status = scan(tmp_path, memory).ids, path.stat()
    path.write_bytes(encoded(PICTURE[::-1], "BMP"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    settle(path)
    after = scan(tmp_path, memory).ids
    assert after != before
    monkeypatch.setattr("tagloom.inputs.scan.content_id", None)
    assert scan(tmp_path, memory).ids == after


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp", "gif", "avif", "jp2"])
def test_no_change_of_metadata_makes_another_photo(tmp_path, kind):
    exiftool = shutil.which("exiftool") or pytest.skip("needs ExifTool")
    path, other = tmp_path / f"a.{kind}", tmp_path / f"b.{kind}"
    new_photo(path, 1)
    new_photo(other, 2)
    first, stored = content_id(path), path.read_bytes()
    edits = ["-Artist=someone", "-DateTimeOriginal=2020:01:01 10:00:00", "-GPSLatitude=5", "-XMP:Subject=sky"]
    subprocess.run([exiftool, "-q", "-overwrite_original", *edits, path], check=True)
    assert path.read_bytes() != stored
    assert content_id(path) == first != content_id(other)
    if kind in ("jpg", "png", "tif", "webp"):  # a photo that is turned must be looked at again
        subprocess.run([exiftool, "-q", "-overwrite_original", "-Orientation#=6", path], check=True)
        assert content_id(path) != first
        assert photo_of(content_id(path)) == first


def test_only_new_files_are_read_and_a_damaged_memory_costs_nothing(tmp_path, monkeypatch):
    memory, read = tmp_path / ".memory", []
    monkeypatch.setattr("tagloom.inputs.scan.content_id", lambda path: read.append(path) or content_id(path))
    for name, pixels in {"b.png": PICTURE, "a.png": PICTURE[::-1], "c.png": PICTURE}.items():
        (tmp_path / name).write_bytes(encoded(pixels))
        settle(tmp_path / name)
        manifest = scan(tmp_path, memory)
    assert [path[-5:] for path in read] == ["b.png", "a.png", "c.png"]
    assert sorted(manifest.copies.values()) == [("a.png",), ("b.png", "c.png")]
    for damaged in (memory.read_bytes()[:-9], b"\xff\xff\xff", b"a\0b\xff\xff\xff"):
        memory.write_bytes(damaged)
        assert scan(tmp_path, memory).ids == manifest.ids
