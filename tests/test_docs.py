"""The manual's examples run as they are written."""

import re
import sys

import pytest
from helpers import ROOT, command, read_json, tagloom


def examples(page, language):
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def test_steps_from_a_users_own_module(finished, tmp_path):
    (tmp_path / "mine.py").write_text(examples("architecture.md", "python")[0])
    (tmp_path / "c.yaml").write_text(examples("architecture.md", "yaml")[0])
    options = {"cwd": finished, "PYTHONPATH": str(tmp_path)}
    tagloom(
        "run",
        "images",
        "--labels=labels.csv",
        "--config",
        tmp_path / "c.yaml",
        "--out",
        tmp_path / "o",
        **options,
    )
    assert read_json(tmp_path / "o/corners/metrics.json")["labels"]["night sky"]["right"] > 0
    assert "images tagged" in tagloom(
        "tag", "images", "--model", tmp_path / "o", "--out", tmp_path / "t.csv", **options
    )


def test_the_python_example(capsys):
    exec(examples("python.md", "python")[1], {})
    accuracy, descriptions, rule, *_ = capsys.readouterr().out.splitlines()
    assert float(accuracy) > 0.9
    assert "small petal" in descriptions
    assert rule.startswith("setosa if petal")


def test_rules_on_a_table(tmp_path):
    output = command(sys.executable, ROOT / "examples/rules_on_a_table.py", cwd=tmp_path)
    assert re.search(r"first grower if .*proline is above \d", output)
    assert float(output.rpartition("Accuracy: ")[2]) > 0.9


def test_topics_of_texts(tmp_path):
    output = command(sys.executable, ROOT / "examples/topics_of_texts.py", cwd=tmp_path)
    assert "exception" in output.partition("is about:")[2]


def test_a_custom_backbone(finished, tmp_path):
    pytest.importorskip("onnxscript", reason="needs the reference extra")
    output = command(
        sys.executable,
        ROOT / "examples/custom_backbone.py",
        finished / "images",
        "--labels",
        finished / "labels.csv",
        cwd=tmp_path,
    )
    assert ", 2048)" in output
    assert read_json(tmp_path / "results/embedding/metrics.json")["map"] > 0.7


def test_every_shipped_config_is_valid(tmp_path, monkeypatch):
    monkeypatch.setattr("tagloom.steps.blobs.fetch_wordnet", lambda: None)
    from tagloom.config.loading import load_config
    from tagloom.config.recipes import chain_of
    from tagloom.config.sweeps import grids_of

    for number, text in enumerate(examples("settings.md", "yaml")):
        (tmp_path / f"{number}.yaml").write_text(text)
    for file in [*ROOT.glob("experiments/*.yaml"), *tmp_path.glob("*.yaml")]:
        config = load_config([file])
        assert all("decide" in chain_of(config, method) for method in config.methods)
        assert len(grids_of(config)) == len(config.sweep)
