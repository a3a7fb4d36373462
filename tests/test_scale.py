"""What keeps large collections within bounds, on small ones."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_results, tagloom

from tagloom import TagloomError
from tagloom.config.loading import load_config
from tagloom.config.saved import saved_config
from tagloom.pipeline.artifacts import Artifact, save
from tagloom.pipeline.rows import Shards
from tagloom.planning.launch import start

RECIPE = "{features: {step: table}, normalise: {reads: [features]}, text: null, decide: {reads: [learn]}}"


@pytest.fixture
def table(tmp_path):
    classes = np.arange(60) % 3
    features = (np.random.default_rng(0).normal(size=(60, 20)) + 4 * np.eye(20)[classes]).astype(np.float32)
    table = pd.DataFrame(features).add_prefix("x").assign(image=[f"{n:02}" for n in range(60)])
    table[["image"]].assign(labels=classes, split=["train", "test"] * 30)[:50].to_csv(tmp_path / "labels.csv")
    return table


def learn(folder, file, ok=True):
    options = [
        "--labels=labels.csv",
        "--method=embedding",
        f"--set=embedding={RECIPE}",
        "--set=evaluation.folds=2",
    ]
    return tagloom("run", file, *options, f"--out={file}.out", cwd=folder, ok=ok)


def test_floats_in_parquet_give_what_the_same_text_gives(table, tmp_path):
    table.to_csv(tmp_path / "f.csv", index=False)
    table.to_parquet(tmp_path / "f.parquet")
    for file in ("f.csv", "f.parquet"):
        learn(tmp_path, file)
    assert_same_results(tmp_path / "f.csv.out", tmp_path / "f.parquet.out", ["embedding"])


def test_a_missing_float_is_named(table, tmp_path):
    table.loc[7, "x3"] = None
    table.to_parquet(tmp_path / "f.parquet")
    assert "Column 'x3' of the table holds 'nan'" in learn(tmp_path, "f.parquet", ok=False)


def test_a_shard_that_every_batch_needs_is_read_once(tmp_path, monkeypatch):
    for name, rows in {"all": [0, 3, 6], "first": [1, 2], "rest": [4, 5, 7]}.items():
        save(tmp_path / name, {"images": list(map(str, rows)), "outputs": {"value": np.array(rows)}})
    reads, get = [], Artifact.get
    monkeypatch.setattr(Artifact, "get", lambda self, *keys: reads.append(keys[0]) or get(self, *keys))
    columns = Shards(tmp_path.iterdir()).columns("", ["012", "345", "67"])
    assert [column.tolist() for column in columns] == [[0, 1, 2], [3, 4, 5], [6, 7]]
    assert reads.count("outputs") == 3


def test_a_quadratic_learner_refuses_before_any_job(finished, tmp_path, monkeypatch):
    monkeypatch.setattr("tagloom.steps.svm.Svm.limit", 10)
    settings = {
        "images": finished / "images",
        "labels": finished / "labels.csv",
        "out": tmp_path,
        "methods": "svm",
    }
    with pytest.raises(TagloomError, match=r"at most 10, not \d+. Train on fewer"):
        start(load_config(overrides=settings.items()), 1)
    assert not list(tmp_path.rglob("*.log"))


def test_a_plan_opens_each_shard_once(finished, monkeypatch):
    opened, first = Counter(), Artifact._open
    monkeypatch.setattr(Artifact, "_open", lambda self: opened.update([self.path]) or first(self))
    plan = start(saved_config(finished / "out"), 1, dry=True)
    assert not plan.pending()
    assert {opened[plan.out / shard] for shard in plan.members} == {1}
