"""Whole runs, as users make them."""

import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from helpers import ROOT, assert_same_results, command, read_json, read_rows, scores, tagloom, write_rows
from PIL import Image
from skimage import data

from tagloom import Model
from tagloom.cli import main
from tagloom.config.loading import load_config
from tagloom.inputs.demo import make_demo
from tagloom.inputs.label_sources import from_table
from tagloom.inputs.tables import read_table

METHODS = load_config().methods


def tags(path):
    return {row["image"]: set(filter(None, row["labels"].split("|"))) for row in read_rows(path)}


def test_the_unlabelled_images_get_their_true_labels(finished, tmp_path):
    make_demo(tmp_path, 60, 60)
    truth, given, found = (
        tags(tmp_path / "labels.csv"),
        tags(finished / "labels.csv"),
        tags(finished / "out/tags.csv"),
    )
    new = truth.keys() - given.keys()
    assert sum(found[image] == truth[image] for image in new) >= len(new) - 3
    assert all(not found[image] & given[image] for image in found.keys() - new)
    assert set(from_table(read_table(finished / "out/tags.csv"), truth).said) >= new


@pytest.mark.parametrize("method", METHODS)
def test_scores_and_metrics(finished, method):
    table = scores(finished / "out", method)
    assert list(table) == ["image", "label", "score", "rank", "kept"]
    assert table.groupby("image")["rank"].apply(sorted).tolist() == [list(range(1, 10))] * 60
    assert table.score.between(0, 1).all()
    metrics = read_json(finished / "out" / method / "metrics.json")
    assert 8 <= len(metrics["splits"][0]["images"]) <= 12
    assert metrics["kept_f1"] > 0.7


def test_an_unreadable_image_is_skipped(finished):
    (row,) = read_rows(finished / "out/skipped.csv")
    assert row["image"] == "broken.jpg"
    assert "damaged" in row["reason"]


@pytest.mark.parametrize("method", METHODS)
def test_a_moved_model_gives_the_runs_scores(finished, tmp_path, method):
    shutil.copytree(finished / "out" / method, tmp_path / "model")
    tagloom("tag", finished / "images", "--model", "model", "--out", "new.csv", cwd=tmp_path)
    table, found = (
        scores(finished / "out", method).query("image >= 'collage-048'"),
        tags(tmp_path / "new.csv"),
    )
    assert all(found[image] == set(rows.label[rows.kept]) for image, rows in table.groupby("image"))
    assert "broken.jpg" not in found

    from tagloom.inputs.content import content_id

    file, model = finished / "images/collage-050.jpg", Model.load(tmp_path / "model")
    alone = next(model.decide({content_id(file): file})).outputs["score"][0]
    np.testing.assert_allclose(alone, table[table.image == file.name].score, atol=1e-4)
    assert set(model.tag([file])[str(file)]) == found[file.name]


def test_snakemake_gives_what_the_command_gives(finished, tmp_path):
    settings = [f"images={finished}/images", f"labels={finished}/labels.csv", f"out={tmp_path}/a {{b}} 'c' d"]
    shutil.copytree(finished / "out/.tagloom/cache/features", tmp_path / "cache/features")
    command(
        sys.executable,
        "-m",
        "snakemake",
        "--cores",
        8,
        "--config",
        *settings,
        f"cache={tmp_path}/cache",
        cwd=ROOT,
    )
    assert_same_results(tmp_path / "a {b} 'c' d", finished / "out", METHODS)


def test_class_folders_and_none_of_these(finished, tmp_path, page):
    for image, labels in tags(finished / "labels.csv").items():
        for label in labels & {"grass", "bricks"}:
            (tmp_path / "images" / label).mkdir(parents=True, exist_ok=True)
            shutil.copy(finished / "images" / image, tmp_path / "images" / label)
    Image.fromarray(data.page()).save(tmp_path / "images/stranger.png")
    Image.new("RGB", (1, 1)).save(tmp_path / "images/dot.png")
    output = tagloom("run", "images", "--labels", "folders", "--method", "embedding", cwd=tmp_path)
    assert "too few independent photos (4) were held out" in output
    assert read_json(tmp_path / "results/embedding/metrics.json")["accuracy"] == 1
    assert tags(tmp_path / "results/tags.csv") == {"dot.png": set(), "stranger.png": set()}
    page.goto((tmp_path / "results/report.html").as_uri())
    assert page.locator(".confusion tbody th").all_inner_texts() == ["bricks", "grass"]


def test_one_example_a_label_and_hostile_names(finished, tmp_path, page):
    names = ["<script>document.title='x'</script>", "=1+1"]
    (tmp_path / "images").mkdir()
    for number in (0, 1):
        image = Image.fromarray([data.chelsea(), data.coffee()][number])
        image.save(tmp_path / f"images/{number}.jpg")
        image.rotate(3).save(tmp_path / f"images/<b>{number} again.jpg")
    write_rows(tmp_path / "labels.csv", {"image": ["0.jpg", "1.jpg"], "labels": names})
    assert "give three or more" in tagloom("run", "images", "--labels", "labels.csv", cwd=tmp_path)
    assert not any(tags(tmp_path / "results/tags.csv").values())
    tagloom("run", "images", "--labels", "labels.csv", "--set=embedding.decide.min_examples=1", cwd=tmp_path)
    assert [row["labels"] for row in read_rows(tmp_path / "results/tags.csv")] == [names[0], "'=1+1"]
    assert pd.read_parquet(tmp_path / "results/embedding/scores.parquet").score.notna().all()
    page.goto((tmp_path / "results/report.html").as_uri())
    assert page.locator("#label-table tbody th").all_inner_texts() == names
    assert "quality is unknown" in page.inner_text("main")
    assert "<b>0 again.jpg" in page.inner_text(".card")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere --labels labels.csv", "nowhere does not exist"),
        ("images --group site", "needs --labels FILE"),
        ("images --word =tall", "names no word"),
        ("images --labels folder", "folder does not exist"),
        ("--method embeding", "Did you mean 'embedding'"),
        ("--set backbon=fast", "Did you mean 'backbone'"),
        ("--set backbone=huge", "The backbone 'huge' is not `fast`"),
        ("--set backbone", "KEY=VALUE"),
        ("--set evaluation.repeat=2", "Did you mean 'repeats'"),
        ("--set fuzy-rules.prune.gain=none", "Did you mean 'fuzzy-rules'"),
        ("--set fuzzy-rules.prun.gain=none", "Did you mean 'prune'"),
        ("--set fuzzy-rules.prune.max_rule=3", "Did you mean 'max_rules'"),
        ("--set fuzzy-rules.mine.min_support=5", "fuzzy-rules.mine.min_support cannot be '5'"),
        ("--set embedding.gamma=2", "Settings belong to a step"),
        ("--set embedding.learn.reads=normalize", "Did you mean 'normalise'"),
        ("--config nothing.yaml", "does not exist"),
        ("--config labels.csv", "key: value"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(finished, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(finished)
    result = CliRunner().invoke(main, ["run", "--out", str(tmp_path / "out"), *arguments.split()])
    assert result.exit_code == 1
    assert cause in result.output
    assert len(result.output.strip().splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_snakemake_too_names_a_mistake(tmp_path):
    arguments = ["--cores", 1, "--config", "imags=x", f"out={tmp_path}"]
    assert "Did you mean 'images'" in command(
        sys.executable, "-m", "snakemake", *arguments, cwd=ROOT, ok=False
    )


def test_offline_says_what_to_do(finished, tmp_path):
    empty = {
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_CACHE": str(tmp_path),
        "TAGLOOM_CACHE": str(tmp_path),
        "TAGLOOM_MODELS": "",
    }
    output = tagloom(
        "run", "images", "--labels=labels.csv", "--out", tmp_path / "o", cwd=finished, ok=False, **empty
    )
    assert "dinov2-small, 88 MB" in output
    assert "Could not download" in output
    assert "TAGLOOM_MODELS=DIR" in output


def test_the_users_files_are_not_replaced(finished, tmp_path):
    (tmp_path / "tags.csv").write_text("mine")
    output = tagloom("run", "images", "--labels=labels.csv", "--out", tmp_path, cwd=finished, ok=False)
    assert "did not write and would replace: tags.csv" in output
    assert (tmp_path / "tags.csv").read_text() == "mine"
