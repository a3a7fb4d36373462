"""A camera's files are slow to hash and to decode, so each is done once."""

import io
import struct
import time

import numpy as np
import pytest
from helpers import COARSE, tagloom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from skimage import data

from tagloom import read_image
from tagloom.files import stamp_of
from tagloom.inputs.content import GoneError, content_id, read_content
from tagloom.inputs.jpeg import BLOCK, END, scan_end
from tagloom.inputs.previews import glimpse
from tagloom.inputs.scan import scan
from tagloom.pipeline.folders import CACHE, THUMBNAILS

PHOTO = Image.fromarray(data.coffee()).resize((2100, 1400))


def exif(preview, orientation=1):
    preview.save(stream := io.BytesIO(), "JPEG", quality=95)
    first = struct.pack("<IHHHIII", 8, 1, 274, 3, 1, orientation, 26)
    second = struct.pack("<HHHIIHHIII", 2, 513, 4, 1, 56, 514, 4, 1, stream.tell(), 0)
    return b"Exif\0\0II*\0" + first + second + stream.getvalue()


@given(
    st.lists(st.sampled_from(b"\xff\xd9\0"), max_size=9), st.sampled_from([0, BLOCK - 2]), st.integers(0, 3)
)
def test_the_end_marker_is_found_where_a_plain_search_finds_it(tail, gap, start):
    content = bytes(gap) + bytes(tail)
    assert scan_end(content, start) == (content.index(END, start) if END in content[start:] else len(content))


def test_a_file_is_hashed_again_only_if_it_has_changed(tmp_path, monkeypatch):
    PHOTO.save(path := tmp_path / "a.jpg")
    while not stamp_of(str(path)):
        time.sleep(0.02)
    ((image, file),) = scan(tmp_path).files.items()
    with monkeypatch.context() as patch:
        patch.setattr("tagloom.inputs.content.id_of_bytes", None)
        assert read_content(file, image) == path.read_bytes()
    PHOTO.save(path, comment="only its metadata")
    assert read_content(file, image) == path.read_bytes()
    ImageOps.mirror(PHOTO).save(path)
    with pytest.raises(GoneError):
        read_content(file, image)


@pytest.mark.parametrize("orientation", [1, 3, 6])
def test_a_preview_with_bars_shows_what_the_photo_does(tmp_path, monkeypatch, orientation):
    PHOTO.save(path := tmp_path / "a.jpg", exif=exif(ImageOps.pad(PHOTO, (160, 120)), orientation))
    whole = read_image(path, 96)
    monkeypatch.setattr("tagloom.inputs.previews.read_image", None)
    assert np.abs(glimpse(path, 96) - whole.astype(int)).mean() < 5


@pytest.mark.parametrize(
    "metadata",
    [b"", exif(PHOTO.resize((107, 160))), exif(PHOTO.resize((160, 107)))[:900]],
    ids=["none", "turned", "cut"],
)
def test_a_preview_that_does_not_fit_is_passed_over(tmp_path, metadata):
    PHOTO.save(path := tmp_path / "a.jpg", exif=metadata)
    np.testing.assert_array_equal(glimpse(path, 96), read_image(path, 96))


def test_reading_a_large_photo_leaves_its_thumbnail(tmp_path):
    (tmp_path / "images/unlabelled").mkdir(parents=True)
    (tmp_path / "images/cup").mkdir()
    PHOTO.save(large := tmp_path / "images/unlabelled/large.bmp")
    PHOTO.resize((600, 400)).save(tmp_path / "images/cup/small.jpg")
    options = "--labels=folders", "--method=embedding", "--set=embedding.features.side=320", COARSE
    tagloom("run", "images", *options, "--", "--until", "backbone", cwd=tmp_path)
    (kept,) = (tmp_path / "results" / CACHE / THUMBNAILS).iterdir()
    assert kept.name.startswith(content_id(large))
    assert np.abs(read_image(kept) - read_image(large, 288).astype(int)).mean() < 4
