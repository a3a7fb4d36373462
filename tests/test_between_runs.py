"""Things that people do between runs."""

import json
import shutil
import signal
import sqlite3
import subprocess
import sys

import pandas as pd
import pytest
from desk import CRANE, HERON, Desk
from helpers import ROOT, read_rows, scores, tagloom, write_rows
from photo_programs import (
    FLAT,
    PROGRAMS,
    DigiKam,
    Immich,
    Lightroom,
    Xmp,
    beside,
    new_photo,
    save_beside,
    sidecar,
    touch,
)
from PIL import Image

from tagloom import TagloomError
from tagloom.labels import NO, UNKNOWN

digikam = DigiKam()


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    new_photo(desk / "a.jpg", 1)
    return desk


def move(desk, old, new):
    for end in ("", ".xmp"):
        if (desk / f"{old}{end}").exists():
            (desk / f"{old}{end}").rename(desk / f"{new}{end}")


def learned(desk, image, label):
    return desk.collection.labels.of([image]).over([label]).matrix[0, 0]


@pytest.mark.parametrize("program", [Lightroom(), digikam])
def test_undo_follows_a_photo_whose_name_is_reused(desk, program):
    original = (desk / "a.jpg").read_bytes()
    desk.run({"a.jpg": ["sky"]})
    desk.write(embed=program is not digikam)
    move(desk, "a.jpg", "moved.jpg")
    new_photo(desk / "a.jpg", 2)
    program.add(desk / "a.jpg", "sky")
    expected = desk.snapshot() | {desk / "moved.jpg": original}
    expected.pop(desk / "moved.jpg.xmp", None)
    desk.undo()
    assert desk.snapshot() == expected


def test_a_sidecar_that_is_left_behind_gives_our_tag_to_no_other_photo(desk):
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    (desk / "a.jpg").rename(desk / "moved.jpg")
    new_photo(desk / "a.jpg", 2)
    desk.write()
    assert (digikam.shows(desk / "a.jpg"), digikam.shows(desk / "moved.jpg")) == (set(), {"sky"})


@pytest.mark.parametrize("run_first", [True, False])
def test_an_answer_does_not_pass_to_a_photo_that_takes_the_name(desk, run_first):
    desk.run()
    review = desk.answer("a.jpg", "sky", "yes", "../mine.csv")
    if run_first:
        desk.run(reviews=[review])
    touch(review, seconds_ago=1)
    move(desk, "a.jpg", "moved.jpg")
    new_photo(desk / "a.jpg", 2)
    assert desk.run(reviews=[review]) == {("moved.jpg", "sky"): "accepted"}
    assert [edit.file for edit in desk.write().edits] == ["moved.jpg.xmp"]


def test_a_label_files_row_follows_its_photo_until_the_file_says_otherwise(desk):
    desk.source = desk.out / "labels.csv"
    rows = {"examples/1.jpg": "Köln", "examples/2.jpg": "sand", "a.jpg": "sky"}

    def run():
        write_rows(desk.source, [{"image": image, "labels": labels} for image, labels in rows.items()])
        return desk.run()

    run()
    move(desk, "a.jpg", "moved.jpg")
    new_photo(desk / "a.jpg", 2)
    assert run() == run() == {("moved.jpg", "sky"): "given"}
    assert "a.jpg to moved.jpg" in desk.collection.notes[0]
    rows["moved.jpg"] = "Köln"
    assert run() == {("a.jpg", "sky"): "given", ("moved.jpg", "Köln"): "given"}


def test_our_tag_is_no_evidence_once_the_user_adds_a_keyword(desk):
    new_photo(desk / "b.jpg", 2, "Köln")
    desk.run({"a.jpg": ["sky"], "b.jpg": ["sky"]})
    desk.write()
    digikam.add(desk / "a.jpg", "Köln")
    desk.run()
    assert (learned(desk, "a.jpg", "sky"), learned(desk, "a.jpg", HERON)) == (UNKNOWN, NO)
    assert desk.collection.given.of(["a.jpg"]).over(["sky"]).matrix[0, 0] == UNKNOWN  # nor in the test
    assert learned(desk, "b.jpg", "sky") == NO  # the user had left it out before we wrote it


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_keyword_that_is_corrected_after_the_run_is_not_written_back(desk, program):
    Lightroom().add(desk / "a.jpg", HERON)
    desk.run({"a.jpg": [HERON, "sky"]})
    program.save(desk / "a.jpg", [CRANE])
    desk.write(embed=isinstance(program, Lightroom))
    assert program.shows(desk / "a.jpg") == {CRANE, "sky"}


def test_our_copy_of_a_keyword_follows_a_correction(desk):
    Lightroom().add(desk / "a.jpg", HERON)
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    Lightroom().save(desk / "a.jpg", [CRANE])
    desk.write()
    assert digikam.shows(desk / "a.jpg") == {CRANE, "sky"}


def test_a_tag_that_is_rejected_leaves_the_file_and_can_be_accepted_again(desk):
    desk.run(tags := {"a.jpg": ["sky", HERON]})
    desk.write()
    for answer, shown in (("no", {HERON}), ("yes", {HERON, "sky"})):
        desk.answer("a.jpg", "sky", answer)
        desk.run(tags)
        desk.write()
        assert [program.shows(desk / "a.jpg") for program in PROGRAMS[1:]] == [shown] * 3


def test_undo_forgets_no_rejection(desk):
    desk.run(tags := {"a.jpg": ["sky", HERON]})
    desk.write()
    digikam.remove(desk / "a.jpg", "sky")
    desk.undo()
    assert desk.run(tags)["a.jpg", "sky"] == "rejected"
    desk.write()
    assert digikam.shows(desk / "a.jpg") == {HERON}


def test_a_rejected_tag_that_the_user_types_again_is_theirs(desk):
    desk.run(tags := {"a.jpg": ["sky"]})
    desk.write()
    digikam.remove(desk / "a.jpg", "sky")
    desk.run(tags)
    digikam.add(desk / "a.jpg", "sky")
    desk.undo()
    assert (digikam.shows(desk / "a.jpg"), desk.run()) == ({"sky"}, {("a.jpg", "sky"): "given"})


def test_the_latest_answer_wins_whatever_its_file(desk):
    desk.run()
    photo = desk.collection.manifest.photos["a.jpg"]
    desk.answer("a.jpg", "sky", "yes", when=pd.Timestamp.now("UTC").isoformat(), photo_id=photo)
    assert desk.run() == {("a.jpg", "sky"): "accepted"}
    for answer, source in (("no", "rejected"), ("yes", "accepted"), ("no", "rejected")):
        touch(own := desk.answer("a.jpg", "Sky ", answer, "../mine.csv"), seconds_ago=3600)
        assert desk.run(reviews=[own]) == desk.run() == {("a.jpg", "sky"): source}
    for review in desk.out.glob("review*"):
        review.unlink()
    assert desk.run() == {("a.jpg", "sky"): "rejected"}


def test_a_no_reaches_a_labels_children_and_a_yes_its_parents(desk):
    new_photo(desk / "b.jpg", 2, "Birds")
    desk.answer("a.jpg", "Birds", "no")
    assert set(desk.run({"a.jpg": [HERON]}).items()) >= {(("a.jpg", k), "rejected") for k in ("Birds", HERON)}
    desk.answer("a.jpg", "Crane", "yes")
    tags = desk.run({"a.jpg": [HERON]})
    assert [tags["a.jpg", label] for label in ("Birds", CRANE, HERON)] == ["accepted", "accepted", "rejected"]


def test_the_users_keyword_stays_theirs_beside_our_finer_one(desk):
    xmp = Xmp()
    xmp[FLAT] = ["Birds"]
    save_beside(desk / "a.jpg", xmp)
    desk.run(tags := {"a.jpg": [HERON]})
    desk.write()
    for own in (desk, Desk(desk.out.parent, "other")):
        assert own.run(tags) == {("a.jpg", "Birds"): "given", ("a.jpg", HERON): "predicted"}
    digikam.add(desk / "a.jpg", "sky")
    desk.undo()
    assert set(beside(desk / "a.jpg")[FLAT]) == {"Birds", "sky"}


def test_labels_from_a_file_are_not_written_as_ours_and_its_no_is_a_no(desk):
    desk.source = desk.out / "labels.csv"
    desk.source.write_text("image,sky,sand,sea\na.jpg,1,,0\n1.jpg,0,1,1\n2.jpg,0,0,0\n")
    tags = desk.run({"a.jpg": ["sky", "sand", "sea"]})
    assert [tags["a.jpg", label] for label in ("sky", "sand", "sea")] == ["given", "predicted", "rejected"]
    desk.write()
    assert digikam.shows(desk / "a.jpg") == {"sand"}
    digikam.remove(desk / "a.jpg", "sand")
    assert desk.run({"a.jpg": ["sand"]})["a.jpg", "sand"] == "rejected"


def test_two_folders_each_take_back_their_own(desk):
    Lightroom().add(desk / "a.jpg", "Köln")
    other, before = Desk(desk.out.parent, "other"), desk.snapshot()
    for own, labels in ((desk, ["sky"]), (other, ["sky", HERON])):
        own.run({"a.jpg": labels})
        own.write()
    desk.undo()
    assert digikam.shows(desk / "a.jpg") == {"Köln", HERON}
    assert "rejected" not in other.run().values()
    other.undo()
    assert desk.snapshot() == before


def test_a_change_of_exif_leaves_the_same_photo(desk):
    desk.answer("a.jpg", "sky", "no")
    desk.run()
    exif, jpeg = Image.Exif(), (desk / "a.jpg").read_bytes()
    exif[0x0112], exif[0x013B] = 6, "someone"
    segment = b"\xff\xe1" + (len(exif.tobytes()) + 2).to_bytes(2) + exif.tobytes()
    (desk / "a.jpg").unlink()
    (desk / "turned.jpg").write_bytes(jpeg[:20] + segment + jpeg[20:])
    assert desk.run({"turned.jpg": ["sky"]}) == {("turned.jpg", "sky"): "rejected"}


def test_a_keyword_whose_sidecar_is_deleted_is_withdrawn_but_not_denied(desk):
    digikam.add(desk / "a.jpg", "sky")
    assert desk.run() == {("a.jpg", "sky"): "given"}
    sidecar(desk / "a.jpg").unlink()
    assert desk.run() == {}


KILLED = """
import os, signal, sys
from pathlib import Path
from tagloom.keywords import syncing

out, photos, real, allowed = Path(sys.argv[1]), Path(sys.argv[2]), os.replace, iter(range(1))

def replace(old, new):
    if photos in Path(new).parents and next(allowed, -1) < 0:
        os.kill(os.getpid(), signal.SIGKILL)
    real(old, new)

os.replace = replace
if sys.argv[3] == "write":
    syncing.write(out, [photos], syncing.read_predictions(out / "method"), ["sky"], syncing.Choice(), True, False)
syncing.undo(out, photos, False, False)
"""


@pytest.mark.parametrize("command", ["write", "undo"])
def test_a_command_that_is_killed_rejects_nothing_and_can_be_undone(desk, command):
    new_photo(desk / "b.jpg", 2, "Köln")
    before, tags = desk.snapshot(), desk.run({"a.jpg": ["sky"], "b.jpg": ["sky"]})
    if command == "undo":
        desk.write(embed=True)
    arguments = [sys.executable, "-c", KILLED, desk.out, desk.photos, command]
    assert subprocess.run(arguments, cwd=ROOT, check=False).returncode == -signal.SIGKILL
    assert sum("sky" in Lightroom().shows(desk / name) for name in ("a.jpg", "b.jpg")) == 1
    assert desk.run({"a.jpg": ["sky"], "b.jpg": ["sky"]}) == tags
    desk.undo()
    assert desk.snapshot() == before


def test_a_record_that_is_damaged_or_newer_is_refused(desk):
    desk.run()
    sqlite3.connect(desk.out / "record.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(TagloomError, match="Upgrade tagloom"):
        desk.run()
    (desk.out / "record.sqlite").write_bytes(b"not a database" * 99)
    with pytest.raises(TagloomError, match=r"record\.sqlite, cannot be used"):
        desk.run()


def test_every_output_agrees_with_the_table_of_tags(finished, tmp_path):
    for name in ("images", "out"):
        shutil.copytree(finished / name, tmp_path / name)
    rows = read_rows(finished / "labels.csv")
    labelled = next(row for row in rows if "|" in row["labels"])
    left_out, _, labelled["labels"] = labelled["labels"].partition("|")
    write_rows(tmp_path / "labels.csv", rows)
    suggested = read_rows(finished / "out/tags.csv")[-1]
    rejected = suggested["image"], suggested["labels"].split("|")[0]
    unlikely = scores(finished / "out", "embedding").query("image == @rejected[0]").nsmallest(1, "score")
    accepted = rejected[0], unlikely.label.item()
    answers = [(*accepted, "yes"), (*rejected, "no")]
    write_rows(
        tmp_path / "mine.csv", [dict(zip(("image", "label", "answer"), row, strict=True)) for row in answers]
    )
    tagloom("run", "images", "--labels=labels.csv", "--out=out", "--review=mine.csv", cwd=tmp_path)

    out = tmp_path / "out"
    tags = pd.read_parquet(out / "tags.parquet").set_index(["image", "label"])
    assert list(tags.source[[accepted, rejected]]) == ["accepted", "rejected"]
    # These labels are otherwise complete, so one that is left out is asked about and not predicted.
    assert (labelled["image"], left_out) not in tags.index
    assert {"image": labelled["image"], "label": left_out} in read_rows(out / "questions.csv")
    listed = {(row["image"], k) for row in read_rows(out / "tags.csv") for k in row["labels"].split("|") if k}
    assert listed == set(tags.index[tags.source.isin(["accepted", "predicted"])])
    lines = tagloom("xmp", "write", "--in", out, "--dry-run").splitlines()[:-1]
    assert {
        (file[:-4], k) for file, own in (line.split("\t") for line in lines) for k in own.split("|")
    } == listed
    for method in ("embedding", "concept-rules"):
        table = scores(out, method).set_index(["image", "label"])
        for image, label in (accepted, rejected, (labelled["image"], left_out)):
            asked = [
                tmp_path / "images" / image,
                "--model",
                out,
                "--method",
                method,
                "--label",
                label,
                "--json",
            ]
            (why,) = json.loads(tagloom("explain", *asked))
            assert (why["score"], why["kept"]) == (table.score[image, label], table.kept[image, label])
            assert image not in str(why["reasons"]) or method != "embedding"


@pytest.mark.parametrize("typed", ["heron", "Birds|Heron", "birds/heron"])
def test_an_answer_may_spell_its_label_as_photo_programs_do(desk, typed):
    for answer, source in (("no", "rejected"), ("yes", "accepted")):
        desk.answer("a.jpg", typed, answer)
        assert desk.run({"a.jpg": [HERON]}) == {("a.jpg", HERON): source}
    assert [edit.added for edit in desk.write().edits] == [[HERON]]
    assert not desk.collection.notes


def test_a_label_that_may_be_misspelt_in_an_answer_is_named(desk):
    desk.answer("a.jpg", "Koln", "no")
    desk.answer("a.jpg", "skye", "yes")
    desk.run()
    new, unknown = desk.collection.notes
    assert ("'skye' (did you mean 'sky'?)" in new, "'Koln' (did you mean 'Köln'?)" in unknown) == (True, True)


def test_keywords_that_come_with_a_reused_name_are_named(desk):
    digikam.add(desk / "a.jpg", "sky")
    desk.run()
    (desk / "a.jpg").rename(desk / "moved.jpg")
    new_photo(desk / "a.jpg", 2)
    desk.run()
    assert desk.collection.notes[0].endswith("left behind: a.jpg.")


def test_a_keyword_that_is_removed_and_typed_again_is_not_taken_for_our_copy(desk):
    Lightroom().add(desk / "a.jpg", HERON)
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    for edit, source in ((digikam.remove, "rejected"), (digikam.add, "given")):
        edit(desk / "a.jpg", HERON)
        assert desk.run() == {("a.jpg", HERON): source}


def test_taking_back_our_copy_of_a_tag_that_the_user_has_typed_denies_nothing(desk):
    desk.run({"a.jpg": ["sky"]})
    desk.write(embed=True)
    for edit in (Immich().remove, Immich().add):
        edit(desk / "a.jpg", "sky")
        desk.run()
    desk.undo()
    assert desk.run() == {("a.jpg", "sky"): "given"}


def test_a_newer_file_without_our_tags_does_not_reject_those_in_its_sidecar(desk):
    desk.run({"a.jpg": ["sky"]})
    desk.write()
    Lightroom().add(desk / "a.jpg", "Köln")
    assert Desk(desk.out.parent, "other").run() == {("a.jpg", "Köln"): "given"}
