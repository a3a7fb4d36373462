"""What earlier versions stored must still open. The files in fixtures/ are never made again."""

import gzip
import json
import shutil

import numpy as np
import pytest
from desk import CRANE, HERON, Desk
from helpers import ROOT, read_json, tagloom
from photo_programs import FLAT, DigiKam, Lightroom, beside, new_photo, save_beside, sidecar
from PIL import Image
from skimage import data

from tagloom import Model, TagloomError
from tagloom.pipeline.chain import Node

FIXTURES = ROOT / "tests/fixtures/format-1"
MODELS = [
    pytest.param(
        path, id=f"{path.parent.name}-{path.stem}", marks=[pytest.mark.accurate] * (path.stem == "siglip")
    )
    for path in sorted(ROOT.glob("tests/fixtures/format-*/*.npz"))
]


@pytest.mark.parametrize("model", MODELS)
def test_a_model_of_every_format_gives_the_same_scores(tmp_path, model):
    """Rounding to int8 differs by CPU and by library. So each format's own code also scored those models in float32."""
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    expected, exact = read_json(model.with_name("scores.json")), Model.load(model)
    exact.chain = {
        name: Node(**node.model_dump() | {"settings": node.settings | {"int8": False}})
        if node.settings.get("int8")
        else node
        for name, node in exact.chain.items()
    }
    scores = exact.batch_of(tmp_path / "cat.png")["decide.score"][0]
    np.testing.assert_allclose(
        scores, expected.get(f"{model.stem} in float32", expected[model.stem]), atol=1e-4
    )
    (tags,) = Model.load(model).tag(tmp_path / "cat.png").values()
    assert tags == read_json(model.with_name("tags.json"))[model.stem]


def place_journal(journal, out, photos):
    content = json.loads(gzip.decompress(journal.read_bytes())) | {"root": str(photos)}
    (out / "keywords").mkdir(parents=True, exist_ok=True)
    (out / "keywords" / journal.name).write_bytes(gzip.compress(json.dumps(content).encode()))


@pytest.fixture
def desk(tmp_path):
    """Three writes and a review. a.jpg has sky and a heron of ours, b.jpg and d.jpg sky, and c.jpg a heron."""
    desk = Desk(tmp_path)
    shutil.copytree(FIXTURES / "library/photos", desk.photos, dirs_exist_ok=True, copy_function=shutil.copy)
    shutil.copy(FIXTURES / "library/out/review-1a2b3c4d.csv", desk.out)
    for journal in FIXTURES.glob("library/out/keywords/*"):
        place_journal(journal, desk.out, desk.photos)
    return desk


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_journal_of_format_1_can_be_undone_though_its_photo_has_gone(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    place_journal(FIXTURES / "journal-000001.json.gz", tmp_path / "out", photos)
    shutil.copy(FIXTURES / "a.jpg.xmp", photos)
    assert "from 1 files" in tagloom("xmp", "undo", "--in", tmp_path / "out")
    assert not contents(photos)


@pytest.mark.parametrize("write_again", [False, True])
def test_journals_of_format_1_restore_every_file_wherever_it_is(desk, write_again):
    expected = contents(FIXTURES / "library/before")
    for end in ("", ".xmp"):
        (desk / f"a.jpg{end}").rename(desk / f"moved.jpg{end}")
    new_photo(desk / "a.jpg", 9)
    DigiKam().add(desk / "a.jpg", "sky")
    expected |= {"moved.jpg": expected["a.jpg"]} | {
        k: v for k, v in contents(desk.photos).items() if k[0] == "a"
    }
    if write_again:
        desk.run({"b.jpg": [HERON], "c.jpg": ["sky"], "d.jpg": [HERON]})
        assert len(desk.write(embed=True).edits) >= 5
    tagloom("xmp", "undo", "--in", desk.out)
    assert contents(desk.photos) == expected


def test_journals_and_reviews_of_format_1_keep_all_that_was_said(desk):
    DigiKam().remove(desk / "a.jpg", "sky")
    replaced = beside(desk / "nothing.jpg")
    replaced[FLAT] = ["Köln"]
    save_beside(desk / "b.jpg", replaced)  # by a program that drops what it does not know
    (desk / "d.jpg").rename(desk / "moved.jpg")
    expected = {
        "given": {("b.jpg", "Köln"), ("c.jpg", "Birds"), ("moved.jpg", "Köln")},
        "accepted": {("a.jpg", "Köln")},
        "rejected": {("a.jpg", "sky"), ("b.jpg", "sky"), ("moved.jpg", CRANE)},
    }
    for step in (lambda: None, desk.undo):
        step()
        assert desk.run() == {pair: source for source, pairs in expected.items() for pair in pairs}
    assert not DigiKam().shows(desk / "a.jpg")
    assert Lightroom().shows(desk / "moved.jpg") == {"Köln"}
    assert sidecar(desk / "c.jpg").read_bytes() == (FIXTURES / "library/before/c.jpg.xmp").read_bytes()


def test_a_damaged_journal_is_named(desk):
    (desk.out / "keywords/journal-000002.json.gz").write_bytes(b"")
    with pytest.raises(TagloomError, match=r"journal .* is damaged"):
        desk.undo()
