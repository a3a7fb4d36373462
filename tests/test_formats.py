"""What earlier versions stored must still open. The files in fixtures/ are never made again."""

import shutil

import numpy as np
import pytest
from helpers import ROOT, read_json
from PIL import Image
from skimage import data

from tagloom import Model
from tagloom.keywords.journal import Journal, labels_written
from tagloom.keywords.writing import undo

FIXTURES = ROOT / "tests/fixtures/format-1"
MODELS = sorted(ROOT.glob("tests/fixtures/format-*/*.npz"))


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_of_every_format_gives_the_same_scores(tmp_path, model):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    scores = Model.load(model).flow_of(tmp_path / "cat.png")["decide.score"][0]
    np.testing.assert_allclose(scores, read_json(model.with_name("scores.json"))[model.stem], atol=1e-4)


def test_a_journal_of_format_1_can_be_undone(tmp_path):
    journal = Journal.load(FIXTURES / "journal-000001.json.gz")
    journal.model_copy(update={"root": tmp_path}).save(tmp_path / "keywords/journal-000001.json.gz")
    shutil.copy(FIXTURES / "a.jpg.xmp", tmp_path)
    assert labels_written(tmp_path) == {"a.jpg": {"Birds > Heron"}}
    assert [problem for _, problem in undo(tmp_path, dry_run=False)] == [""]
    assert not (tmp_path / "a.jpg.xmp").exists()
