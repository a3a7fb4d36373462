"""Keywords in and out, checked against ExifTool."""

import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from helpers import ROOT
from PIL import Image

from tagloom import TagloomError, read_image
from tagloom.inputs.content import content_id
from tagloom.inputs.label_sources import from_file
from tagloom.inputs.scan import scan
from tagloom.keywords import writing
from tagloom.keywords.photos import Library
from tagloom.keywords.source import from_keywords
from tagloom.keywords.writing import apply_edits, plan_edits, undo

HERON = "Animals > Birds > Heron"
DARKTABLE = """<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
 <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmlns:darktable="http://darktable.sf.net/"
   xmlns:dc="http://purl.org/dc/elements/1.1/" xmp:Rating="4" darktable:history_end="1">
  <darktable:history>
   <rdf:Seq><rdf:li darktable:operation="exposure" darktable:params="00ff"/></rdf:Seq></darktable:history>
  <dc:subject><rdf:Seq><rdf:li>Küste</rdf:li><rdf:li>鸟</rdf:li></rdf:Seq></dc:subject>
 </rdf:Description></rdf:RDF></x:xmpmeta>"""


@pytest.fixture
def exiftool():
    program = shutil.which("exiftool") or pytest.skip("needs ExifTool")

    def run(path, *changes):
        if changes:
            subprocess.run([program, "-q", "-overwrite_original", *changes, path], check=True)
        output = subprocess.run(
            [program, "-j", "-struct", "-G1", "--File:all", path], check=True, capture_output=True
        )
        return {key: value for key, value in json.loads(output.stdout)[0].items() if key != "SourceFile"}

    return run


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos").mkdir()
    for number, name in enumerate(["a.jpg", "b.jpg", "c.tif", "d.png"]):
        pixels = np.random.default_rng(number).integers(255, size=(24, 32, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(tmp_path / "photos" / name)
    return tmp_path / "photos"


def keywords(photos):
    return {image: set(said) for image, said in from_keywords(scan(photos), photos.parent).said.items()}


def write(photos, tags, embed=False):
    edits, problems = plan_edits(Library(scan(photos)), tags, photos.parent, embed)
    return [edit.file for edit in edits], problems + (
        apply_edits(photos, edits, photos.parent) if edits else []
    )


def take_back(photos):
    assert not any(problem for _, problem in undo(photos.parent, dry_run=False))


def snapshot(photos):
    return {path.name: path.read_bytes() for path in photos.iterdir()}


def test_keywords_are_read_wherever_they_are(photos, exiftool):
    exiftool(photos / "a.jpg", "-IPTC:CodedCharacterSet=UTF8", "-IPTC:Keywords=лес", "-XMP:Subject=sea lion")
    (photos / "a.jpg.xmp").write_text(DARKTABLE, encoding="utf-8")
    exiftool(photos / "b.jpg", "-IPTC:Keywords=forêt", "-IPTC:Keywords=007")  # in Latin-1
    exiftool(photos / "b.xmp", "-XMP:Subject=AC/DC", "-XMP:TagsList=AC/DC")
    exiftool(photos / "c.tif", "-IPTC:Keywords=old", "-XMP:Subject=new")
    exiftool(photos / "d.png", "-XMP:Subject=plain")
    assert keywords(photos) == {
        "a.jpg": {"лес", "sea lion", "Küste", "鸟"},
        "b.jpg": {"forêt", "007", "AC/DC"},
        "c.tif": {"old", "new"},
        "d.png": {"plain"},
    }


def test_a_hierarchy_is_one_label(photos, exiftool):
    flat = [f"-XMP:Subject={level}" for level in ("Animals", "Birds", "Heron")]
    exiftool(
        photos / "a.jpg",
        "-XMP:HierarchicalSubject=Animals|Birds|Heron",
        "-XMP:HierarchicalSubject=darktable|format|jpg",
        *flat,
    )
    exiftool(photos / "b.jpg.xmp", "-XMP:TagsList=Animals/Birds/Heron", "-XMP:TagsList=Animals", *flat)
    exiftool(photos / "c.tif", "-XMP:TagsList=Animals|Birds|Heron")
    exiftool(photos / "d.png", "-XMP:Subject=Heron")
    assert list(keywords(photos).values()) == [{HERON}] * 4


def test_writing_adds_ours_and_keeps_the_rest(photos, exiftool):
    (photos / "a.xmp").write_text(DARKTABLE, encoding="utf-8")
    exiftool(photos / "b.jpg", "-XMP:Rating=2", "-IPTC:Keywords=mine")
    before, theirs, held = snapshot(photos), keywords(photos), exiftool(photos / "a.xmp")
    tags = {"a.jpg": [HERON, "<b>&amp;", "küste"], "b.jpg": ["=1+1"]}
    assert write(photos, tags) == (["a.xmp", "b.xmp"], [])

    now = exiftool(photos / "a.xmp")
    assert now.pop("XMP-dc:Subject") == [*held.pop("XMP-dc:Subject"), "Heron", "<b>&amp;"]
    assert set(now["XMP-lr:HierarchicalSubject"]) == {"Animals|Birds|Heron", "<b>&amp;", "Küste", "鸟"}
    assert held.items() <= now.items()
    new = exiftool(photos / "b.xmp")
    assert (new["XMP-xmp:Rating"], set(new["XMP-dc:Subject"])) == (2, {"mine", "=1+1"})
    assert all(snapshot(photos)[name] == content for name, content in before.items() if name != "a.xmp")

    assert keywords(photos) == theirs  # ours are not learned from
    written = snapshot(photos)
    assert write(photos, tags) == ([], [])
    assert snapshot(photos) == written
    take_back(photos)
    assert snapshot(photos) == before


def test_embedding_leaves_the_picture_alone(photos, exiftool):
    exiftool(photos / "a.jpg", "-EXIF:Artist=someone", "-XMP:Subject=mine", "-XMP:TagsList=mine")
    exiftool(photos / "c.tif", "-EXIF:Artist=someone")
    names = ["a.jpg", "b.jpg", "c.tif"]
    before, held, ids = snapshot(photos), [exiftool(photos / name) for name in names], scan(photos).ids
    assert write(photos, dict.fromkeys([*names, "d.png"], (HERON,)), embed=True) == ([*names, "d.xmp"], [])
    for name in names:
        assert "Heron" in exiftool(photos / name)["XMP-dc:Subject"]
        np.testing.assert_array_equal(read_image(photos / name), read_image(before[name]))
    assert exiftool(photos / "a.jpg")["XMP-digiKam:TagsList"] == ["mine", "Animals/Birds/Heron"]
    assert (photos / "c.tif").read_bytes()[8:].startswith(before["c.tif"][8:])
    assert content_id(photos / "a.jpg") == ids["a.jpg"]
    take_back(photos)
    assert [exiftool(photos / name) for name in names] == held
    assert snapshot(photos) | {"c.tif": b""} == before | {"c.tif": b""}


def test_undo_after_the_user_has_edited(photos, exiftool):
    (photos / "a.jpg.xmp").write_text(DARKTABLE, encoding="utf-8")
    write(photos, {"a.jpg": ["sky", HERON], "b.jpg": ["sky"]})
    write(photos, {"a.jpg": ["sand"]})
    exiftool(photos / "a.jpg.xmp", "-XMP:Subject+=later", "-XMP:Rating=1")
    exiftool(photos / "b.jpg.xmp", "-XMP:Rating=5")
    take_back(photos)
    a, b = exiftool(photos / "a.jpg.xmp"), exiftool(photos / "b.jpg.xmp")
    assert (a["XMP-dc:Subject"], a["XMP-xmp:Rating"], b["XMP-xmp:Rating"]) == (["Küste", "鸟", "later"], 1, 5)
    assert not [key for key in (*a, *b) if "tagloom" in key or "Hierarchical" in key]
    assert "XMP-dc:Subject" not in b


def test_a_keyword_that_the_user_removed_is_a_rejection(photos, exiftool):
    write(photos, {"a.jpg": ["sky", "sand"]})
    exiftool(photos / "a.jpg.xmp", "-XMP:Subject-=sky")
    assert from_keywords(scan(photos), photos.parent).answers == {("a.jpg", "sky"): 0}
    assert write(photos, {"a.jpg": ["sky", "sand"]}) == ([], [])


@pytest.mark.parametrize("done", range(3))
def test_a_write_that_is_cut_short(photos, monkeypatch, done):
    (photos / "a.jpg.xmp").write_text(DARKTABLE, encoding="utf-8")
    before, real, calls = snapshot(photos), writing._write, []
    tags = dict.fromkeys(["a.jpg", "b.jpg"], ("sky",))

    def dying(path, *arguments):
        if len(calls) == done:
            path.with_name(".tagloom-00.part").write_text("half")
            raise KeyboardInterrupt
        calls.append(real(path, *arguments))

    with monkeypatch.context() as patch:
        patch.setattr(writing, "_write", dying)
        with pytest.raises(KeyboardInterrupt):
            write(photos, tags, embed=True)
    if done == 1:
        assert len(write(photos, tags, embed=True)[0]) == 2
    take_back(photos)
    assert snapshot(photos) == before


KILLED_WRITE = """
import os, signal, sys
from pathlib import Path
from test_keywords import write

real, allowed = os.replace, iter(range(int(sys.argv[2])))
os.replace = lambda *paths: os.kill(os.getpid(), signal.SIGKILL) if next(allowed, -1) < 0 else real(*paths)
write(Path(sys.argv[1]), {"a.jpg": ["sky"], "b.jpg": ["sky"]}, embed=sys.argv[3] == "embed")
"""


@pytest.mark.parametrize("place", ["sidecar", "embed"])
@pytest.mark.parametrize("replaced", [1, 2, 3])
def test_a_write_that_is_killed(photos, replaced, place):
    (photos / "a.jpg.xmp").write_text(DARKTABLE, encoding="utf-8")
    before = snapshot(photos)
    command = [sys.executable, "-c", KILLED_WRITE, photos, str(replaced), place]
    assert subprocess.run(command, cwd=ROOT / "tests", check=False).returncode == -signal.SIGKILL
    assert snapshot(photos) != before
    take_back(photos)
    assert snapshot(photos) == before


def test_a_damaged_sidecar_is_named_and_left(photos):
    (photos / "a.jpg.xmp").write_text(DARKTABLE[:200])
    files, ((image, reason),) = write(photos, {"a.jpg": ["sky"], "b.jpg": ["sky"]})
    assert (files, image, (photos / "a.jpg.xmp").read_text()) == (["b.jpg.xmp"], "a.jpg", DARKTABLE[:200])
    assert "damaged" in reason
    assert "a.jpg" in from_keywords(scan(photos), photos.parent).notes[0]
    next(photos.parent.glob("keywords/*")).write_bytes(b"")
    with pytest.raises(TagloomError, match=r"journal .* is damaged"):
        take_back(photos)


def write_dng(path, preview, orientation=1):
    dng = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Test camera"), (274, "H", 1, orientation)]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(path) as file:
        file.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=dng, metadata=None)
        file.write(np.full((128, 192), 999, np.uint16), photometric="cfa", extratags=mosaic, metadata=None)


def test_raw_is_read_from_its_preview_and_a_twin_is_one_photo(photos, exiftool):
    preview = np.zeros((64, 96, 3), np.uint8)
    preview[:, :48] = (200, 30, 30)
    write_dng(photos / "e.DNG", preview, orientation=6)
    np.testing.assert_array_equal(read_image(photos / "e.DNG"), np.rot90(preview, -1))
    assert read_image((photos / "a.jpg").read_bytes(), name="misnamed.nef").shape == (24, 32, 3)

    write_dng(photos / "a.dng", preview)
    exiftool(photos / "a.dng.xmp", "-XMP:Subject=raw")
    manifest = scan(photos)
    assert list(manifest.ids) == ["a.jpg", "b.jpg", "c.tif", "d.png", "e.DNG"]
    assert keywords(photos) == {"a.jpg": {"raw"}}
    (photos.parent / "l.csv").write_text("image,labels\na.dng,sky\n")
    assert list(from_file(photos.parent / "l.csv", manifest.ids, manifest.twins).said) == ["a.jpg"]
    assert write(photos, {"a.jpg": ["sky"], "e.DNG": ["sky"]}, embed=True)[0] == [
        "a.jpg",
        "a.dng.xmp",
        "e.DNG.xmp",
    ]
