"""Keywords in and out, checked against ExifTool."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import tifffile
from desk import CRANE, HERON, Desk
from photo_programs import (
    FLAT,
    PATHS,
    TAGS,
    Darktable,
    DigiKam,
    Immich,
    Lightroom,
    Xmp,
    beside,
    new_photo,
    save_beside,
    save_inside,
    sidecar,
    touch,
)

from tagloom import TagloomError, read_image
from tagloom.inputs.label_sources import from_table
from tagloom.inputs.scan import scan
from tagloom.inputs.tables import read_table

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
def desk(tmp_path):
    desk = Desk(tmp_path)
    for number, name in enumerate(["a.jpg", "b.jpg", "c.tif", "d.png"]):
        new_photo(desk / name, number)
    return desk


def keywords(desk):
    found = {}
    for (image, label), source in desk.run().items():
        if source == "given":
            found.setdefault(image, set()).add(label)
    return found


def files(writer):
    assert not writer.problems
    return [edit.file for edit in writer.edits]


def test_keywords_are_read_wherever_they_are(desk, exiftool):
    exiftool(desk / "a.jpg", "-IPTC:CodedCharacterSet=UTF8", "-IPTC:Keywords=лес", "-XMP:Subject=sea lion")
    exiftool(desk / "b.jpg", "-IPTC:Keywords=forêt", "-IPTC:Keywords=007", "-XPKeywords=église;鸟")
    exiftool(desk / "c.xmp", "-XMP:Subject=AC/DC", "-XMP:TagsList=AC/DC")
    (desk / "D.PNG.XMP").write_bytes(DARKTABLE.replace("UTF-8", "UTF-16").encode("utf-16"))
    assert keywords(desk) == {
        "a.jpg": {"лес", "sea lion"},
        "b.jpg": {"forêt", "007", "église", "鸟"},
        "c.tif": {"AC/DC"},
        "d.png": {"Küste", "鸟"},
    }


def test_a_keyword_is_one_label_in_every_fields_own_spelling(desk, exiftool):
    flat, long = ["-XMP:Subject=Birds", "-XMP:Subject=Heron"], "a very long keyword " * 4 + "indeed"
    paths = ["-XMP:HierarchicalSubject=Birds|Heron", "-XMP:HierarchicalSubject=darktable|format|jpg"]
    exiftool(desk / "a.jpg", *paths, *flat, "-IPTC:Keywords=Heron")
    exiftool(desk / "b.jpg.xmp", "-XMP:TagsList=Birds/Heron", "-XMP:TagsList=Birds", *flat)
    exiftool(desk / "d.png", "-XMP:Subject=Heron")
    limited = [f"-IPTC:Keywords={long[:64]}", "-IPTC:Keywords=?ód?", "-XMP:TagsList=Music/AC|DC"]
    whole = [f"-XMP:Subject={long}", "-XMP:Subject=Łódź", "-XMP:HierarchicalSubject=Music|AC/DC"]
    exiftool(desk / "c.tif", *limited, *whole)
    expected = dict.fromkeys(["a.jpg", "b.jpg", "d.png"], frozenset([HERON]))
    assert keywords(desk) == expected | {"c.tif": {long, "Łódź", "Music > AC/DC"}}


@pytest.mark.parametrize("newer", ["file", "sidecar"])
def test_the_newer_of_a_file_and_its_sidecar_wins(desk, newer):
    photo = desk / "a.jpg"
    words = {"file": ["sky", "typo"], "sidecar": ["sky", "typo"]} | {newer: ["sky", "Köln"]}
    Lightroom().save(photo, words["file"])
    DigiKam().save(photo, words["sidecar"])
    touch(sidecar(photo) if newer == "file" else photo, seconds_ago=60)
    assert desk.run({"a.jpg": [HERON]}).keys() == {("a.jpg", k) for k in ("sky", "Köln", HERON)}
    assert "typo (a.jpg)" in desk.collection.notes[0]
    desk.write()
    assert DigiKam().shows(photo) == {HERON, *words["sidecar"]}
    assert keywords(desk) == keywords(Desk(desk.out.parent, "other")) == {"a.jpg": {"sky", "Köln"}}


def test_a_sidecar_without_keywords_or_from_immich_overrules_only_what_it_knew(desk):
    for name in ("a.jpg", "b.jpg"):
        xmp = Xmp()
        xmp[FLAT] = ["sky"]
        save_inside(desk / name, xmp)
    rating = Xmp()
    rating["xmp:Rating"] = "5"
    save_beside(desk / "a.jpg", rating)
    Immich().add(desk / "b.jpg", "Köln")
    assert keywords(desk) == {"a.jpg": {"sky"}, "b.jpg": {"sky", "Köln"}}


def test_a_short_sidecar_serves_the_raw_or_the_file_that_it_names(desk):
    write_dng(desk / "c.dng", np.zeros((64, 96, 3), np.uint8))
    for name, number in (("d.tif", 7), ("b.png", 8)):
        new_photo(desk / name, number)
    named = (
        'xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" photoshop:SidecarForExtension="TIF" xmp:Rating'
    )
    for name in ("b", "c", "d", "gone.jpg"):
        text = DARKTABLE.replace("xmp:Rating", named) if name == "d" else DARKTABLE
        (desk / f"{name}.xmp").write_text(text, encoding="utf-8")
    assert keywords(desk).keys() == {"c.dng", "d.tif"}
    assert desk.collection.notes[0].endswith(": b.xmp, gone.jpg.xmp.")
    desk.run({"c.dng": ["sky"], "c.tif": ["Köln"], "b.jpg": ["sky"]})
    assert files(desk.write()) == ["b.jpg.xmp", "c.xmp", "c.tif.xmp"]


def test_writing_adds_ours_and_keeps_the_rest(desk, exiftool):
    (desk / "a.xmp").write_text(DARKTABLE, encoding="utf-8")
    exiftool(desk / "b.jpg", "-XMP:Rating=2", "-IPTC:Keywords=mine")
    Lightroom().add(desk / "examples/2.jpg", "<b>&amp;", "=1+1", "küste")
    before, theirs, held = desk.snapshot(), keywords(desk), exiftool(desk / "a.xmp")
    desk.run({"a.jpg": [HERON, "<b>&amp;", "küste"], "b.jpg": ["=1+1"]})
    assert files(desk.write(dry_run=True)) == ["a.xmp", "b.xmp"]
    assert desk.snapshot() == before
    assert files(desk.write()) == ["a.xmp", "b.xmp"]

    now = exiftool(desk / "a.xmp")
    assert now.pop("XMP-dc:Subject") == [*held.pop("XMP-dc:Subject"), "<b>&amp;", "Heron"]
    assert set(now["XMP-lr:HierarchicalSubject"]) == {"Birds|Heron", "<b>&amp;", "Küste", "鸟"}
    assert set(now["XMP-digiKam:TagsList"]) == {"Birds/Heron", "<b>&amp;", "Küste", "鸟"}
    assert held.items() <= now.items()
    new = exiftool(desk / "b.xmp")
    assert (new["XMP-xmp:Rating"], set(new["XMP-dc:Subject"])) == (2, {"mine", "=1+1"})
    assert all(desk.snapshot()[path] == content for path, content in before.items() if path.name != "a.xmp")

    assert files(desk.write()) == []
    assert keywords(desk) == keywords(Desk(desk.out.parent, "other")) == theirs  # ours are not learned from
    assert files(desk.write()) == []  # and stay, though they are no longer predicted
    desk.undo()
    assert desk.snapshot() == before


def test_only_ignore_and_min_score(desk):
    desk.answer("b.jpg", "Köln", "yes")
    desk.run({"a.jpg": {HERON: 0.9, CRANE: 0.6, "sky": 0.8}})

    def labels(**choice):
        return [label for edit in desk.write(dry_run=True, **choice).edits for label in edit.added]

    assert labels(only=["birds"]) == [CRANE, HERON]
    assert labels(only=["Birds", "sky"], ignore=["heron"]) == [CRANE, "sky"]
    assert labels(min_score=0.85) == [HERON, "Köln"]
    with pytest.raises(TagloomError, match="Did you mean 'sky'"):
        labels(ignore=["skye"])


def test_embedding_leaves_the_picture_alone(desk, exiftool):
    exiftool(desk / "a.jpg", "-EXIF:Artist=someone", "-XMP:Subject=mine", "-XMP:TagsList=mine")
    exiftool(desk / "c.tif", "-EXIF:Artist=someone")
    new_photo(desk / "e.webp", 9)
    (desk.out / "link.jpg").hardlink_to(desk / "b.jpg")
    names, before, ids = ["a.jpg", "c.tif", "d.png"], desk.snapshot(), scan(desk.photos).ids
    desk.run(dict.fromkeys([*names, "b.jpg", "e.webp"], (HERON,)))
    writer = desk.write(embed=True)
    assert (files(writer), list(writer.spared), writer.not_embedded) == (
        [*names, "e.webp.xmp"],
        ["b.jpg"],
        ["e.webp"],
    )
    for name in names:
        assert "Heron" in exiftool(desk / name)["XMP-dc:Subject"]
        np.testing.assert_array_equal(read_image(desk / name), read_image(before[desk / name]))
    assert exiftool(desk / "a.jpg")["XMP-digiKam:TagsList"] == ["mine", "Birds/Heron"]
    assert scan(desk.photos).ids == ids
    desk.undo()
    assert desk.snapshot() == before


def test_undo_after_the_user_has_edited(desk, exiftool):
    (desk / "a.jpg.xmp").write_text(DARKTABLE, encoding="utf-8")
    for tags in ({"a.jpg": ["sky", HERON], "b.jpg": ["sky"]}, {"a.jpg": ["Köln"]}):
        desk.run(tags)
        desk.write()
    exiftool(desk / "a.jpg.xmp", "-XMP:Subject+=later", "-XMP:Rating=1")
    exiftool(desk / "b.jpg.xmp", "-XMP:Rating=5")
    desk.undo()
    a, b = exiftool(desk / "a.jpg.xmp"), exiftool(desk / "b.jpg.xmp")
    assert (a["XMP-dc:Subject"], a["XMP-xmp:Rating"], b["XMP-xmp:Rating"]) == (["Küste", "鸟", "later"], 1, 5)
    assert not [key for key in (*a, *b) if "tagloom" in key or "Hierarchical" in key or "TagsList" in key]
    assert "XMP-dc:Subject" not in b


@pytest.mark.parametrize("embed", [False, True])
def test_immich_sees_our_tags_and_rejects_them(desk, embed):
    desk.run({"a.jpg": ["sky", HERON]})
    desk.write(embed)
    Immich().remove(desk / "a.jpg", "sky")
    assert desk.run({"a.jpg": ["sky", HERON]}) == {
        ("a.jpg", "sky"): "rejected",
        ("a.jpg", HERON): "predicted",
    }
    desk.write()
    assert not any(b"sky" in content for path, content in desk.snapshot().items() if "a.jpg" in path.name)


def test_tags_that_darktable_never_saw_are_written_again(desk):
    darktable, photo, tags = Darktable(), desk / "a.jpg", {"a.jpg": ["sky", HERON]}
    darktable.save(photo, ["Köln"])
    desk.run(tags)
    desk.write()
    darktable.save(photo, ["Köln"])
    assert "rejected" not in desk.run(tags).values()
    desk.write()
    darktable.remove(photo, "sky")  # it has read the sidecar this time, as it keeps the other tag
    assert desk.run(tags)["a.jpg", "sky"] == "rejected"
    darktable.remove(photo, HERON)
    assert desk.run(tags)["a.jpg", HERON] == "rejected"


def test_a_rejected_tag_that_darktable_brings_back_is_not_the_users(desk):
    darktable, photo = Darktable(), desk / "a.jpg"
    desk.run({"a.jpg": [HERON]})
    desk.write()
    darktable.add(photo, "Köln")
    desk.answer("a.jpg", HERON, "no")
    desk.write()
    assert darktable.shows(photo) == {"Köln"}
    darktable.save(photo, ["Köln", HERON])
    assert desk.run() == {("a.jpg", "Köln"): "given", ("a.jpg", HERON): "rejected"}


def test_undo_leaves_none_of_digikams_copies(desk, exiftool):
    photo = desk / "a.jpg"
    desk.run({"a.jpg": [HERON]})
    desk.write()
    DigiKam().add(photo, CRANE)
    exiftool(
        photo,
        "-tagsFromFile",
        sidecar(photo),
        "-XMP:all",
        "-IPTC:Keywords<Subject",
        "-XPKeywords=Crane;Heron",
    )
    original = photo.read_bytes()
    assert desk.undo().with_copies == ["a.jpg"]
    assert photo.read_bytes() == original
    assert b"Heron" not in sidecar(photo).read_bytes()
    assert keywords(desk) == {"a.jpg": {CRANE}}
    desk.undo(embed=True)
    assert "Heron" not in str(exiftool(photo))
    assert exiftool(sidecar(photo))["XMP-acdsee:Categories"].count("Birds") == 1
    assert keywords(Desk(desk.out.parent, "other")) == {"a.jpg": {CRANE}}


def test_our_tag_typed_in_a_program_that_never_saw_it_is_the_users(desk):
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    Lightroom().add(desk / "a.jpg", "sky")
    desk.undo(embed=True)
    assert (Lightroom().shows(desk / "a.jpg"), keywords(desk)) == ({"sky"}, {"a.jpg": {"sky"}})


def test_our_tag_under_a_new_parent_is_neither_learned_nor_rejected(desk):
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    DigiKam().save(desk / "a.jpg", ["Nature > sky"])
    assert desk.run({"a.jpg": ["sky"]}) == {("a.jpg", "sky"): "predicted"}
    assert files(desk.write()) == []
    desk.undo()
    assert (beside(desk / "a.jpg")[TAGS], beside(desk / "a.jpg")[PATHS]) == (["Nature/sky"], ["Nature|sky"])


def test_a_backup_that_is_restored_rejects_nothing(desk):
    DigiKam().add(desk / "a.jpg", "Köln")
    backup = sidecar(desk / "a.jpg").read_bytes()
    desk.run(tags := {"a.jpg": ["sky"], "b.jpg": ["sky"]})
    desk.write()
    sidecar(desk / "a.jpg").write_bytes(backup)
    sidecar(desk / "b.jpg").unlink()
    assert "rejected" not in desk.run(tags).values()


def test_a_damaged_sidecar_is_named_and_left(desk):
    (desk / "a.jpg.xmp").write_text(DARKTABLE[:200])
    desk.run({"a.jpg": ["sky"], "b.jpg": ["sky"]})
    assert "a.jpg.xmp" in desk.collection.notes[0]
    writer = desk.write()
    assert ([edit.file for edit in writer.edits], (desk / "a.jpg.xmp").read_text()) == (
        ["b.jpg.xmp"],
        DARKTABLE[:200],
    )
    assert "damaged" in writer.problems["a.jpg"]


def test_another_programs_library_is_read_and_never_written_to(tmp_path):
    desk = Desk(tmp_path / "Photos Library.photoslibrary", "../out")
    new_photo(desk / "a.jpg", 1)
    before = desk.snapshot()
    assert desk.run({"a.jpg": ["sky"]})
    with pytest.raises(TagloomError, match="another program's own"):
        desk.write(embed=True)
    assert desk.snapshot() == before


def write_dng(path, preview, orientation=1):
    dng = [(50706, "B", 4, (1, 4, 0, 0)), (50708, "s", 0, "Test camera"), (274, "H", 1, orientation)]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    with tifffile.TiffWriter(path) as file:
        file.write(preview, photometric="rgb", subfiletype=1, subifds=1, extratags=dng, metadata=None)
        file.write(np.full((128, 192), 999, np.uint16), photometric="cfa", extratags=mosaic, metadata=None)


def test_raw_is_read_from_its_preview_and_a_twin_is_one_photo(desk, exiftool):
    preview = np.zeros((64, 96, 3), np.uint8)
    preview[:, :48] = (200, 30, 30)
    write_dng(desk / "e.DNG", preview, orientation=6)
    np.testing.assert_array_equal(read_image(desk / "e.DNG"), np.rot90(preview, -1))
    assert read_image((desk / "a.jpg").read_bytes(), name="misnamed.nef").shape == (16, 24, 3)

    write_dng(desk / "a.dng", preview)
    exiftool(desk / "a.dng.xmp", "-XMP:Subject=raw")
    manifest = scan(desk.photos)
    assert list(manifest.ids)[:5] == ["a.jpg", "b.jpg", "c.tif", "d.png", "e.DNG"]
    assert keywords(desk) == {"a.jpg": {"raw"}}
    (desk.out / "l.csv").write_text("image,labels\na.dng,sky\n")
    assert list(from_table(read_table(desk.out / "l.csv"), manifest.ids, manifest.twins).said) == ["a.jpg"]
    desk.run({"a.jpg": ["sky"], "e.DNG": ["sky"]})
    assert files(desk.write(dry_run=True)) == ["a.dng.xmp", "a.jpg.xmp", "e.DNG.xmp"]
    assert files(desk.write(embed=True)) == ["a.jpg", "a.dng", "a.dng.xmp", "e.DNG"]
