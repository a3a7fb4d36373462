"""A rerun does what has changed and no more, and ends as a fresh run would."""

import os
import re
import shutil
import sys
from collections import Counter

import pytest
from helpers import (
    COARSE,
    ROOT,
    assert_same_results,
    command,
    read_json,
    read_rows,
    small_collection,
    tagloom,
    write_rows,
)
from PIL import Image

from tagloom.pipeline.artifacts import Artifact

METHODS = ["embedding", "paper-fuzzy-rules"]
IMAGE_STEPS = {"backbone", "grow_regions", "hand_made"}


class Project:
    def __init__(self, folder):
        self.folder, self.out, self.images = folder, folder / "out", folder / "images"

    def run(self, *arguments, out="out", **environment):
        """Return the artifacts that the run wrote."""
        before = self._artifacts()
        methods = [f"--method={method}" for method in METHODS]
        self.output = tagloom(
            "run",
            "images",
            "--labels=labels.csv",
            *methods,
            COARSE,
            "--set=paper-fuzzy-rules.mine.beam=30",
            "--out",
            out,
            *arguments,
            cwd=self.folder,
            **environment,
        )
        return [path for path, time in self._artifacts().items() if before.get(path) != time]

    def assert_as_fresh(self, *arguments):
        self.run(*arguments, "--cores=1", out="fresh")
        assert_same_results(self.out, self.folder / "fresh", METHODS)
        for method in METHODS:
            again, fresh = (read_json(self.folder / o / method / "metrics.json") for o in ("out", "fresh"))
            assert again["labels"] == fresh["labels"]

    def _artifacts(self):
        files = self.out.glob(".tagloom/cache/*/*/*.npz")
        return {path: path.stat().st_mtime_ns for path in files}


def step_of(path):
    return path.parent.name.partition("-")[0]


def steps(written):
    return set(map(step_of, written))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(small_collection(tmp_path_factory.mktemp("original"), 50, 40))
    rows = read_rows(project.folder / "labels.csv")
    write_rows(
        project.folder / "labels.csv",
        [r | {"split": "train" if i % 5 else "test"} for i, r in enumerate(rows)],
    )
    project.run("--cores=2")
    return project


@pytest.fixture
def project(original, tmp_path):
    return Project(shutil.copytree(original.folder, tmp_path / "copy"))


def test_no_change_runs_no_job(original):
    report = (original.out / "report.html").stat().st_mtime_ns
    assert original.run("--", "--printshellcmds") == []
    assert "Nothing to be done (all requested files are present" in original.output
    assert (original.out / "report.html").stat().st_mtime_ns == report


def test_a_pruning_setting_reruns_pruning_and_what_follows(project, original):
    setting = "--set=paper-fuzzy-rules.prune.max_rules=1"
    assert steps(project.run(setting)) == {"prune_rules", "calibrate", "metrics"}
    assert read_json(project.out / "paper-fuzzy-rules/metrics.json")["rules"] == 9
    project.assert_as_fresh(setting)

    assert project.run() == []  # the setting does not carry over, and its undoing is cached
    assert_same_results(project.out, original.out, METHODS)


def test_changed_labels_extract_nothing(project):
    rows = read_rows(project.folder / "labels.csv")
    rows[1]["labels"] = "coins|a new label"
    rows.append({"image": "collage-049.jpg", "labels": "a new label", "split": "train"})
    write_rows(project.folder / "labels.csv", rows)
    rerun = steps(project.run())
    assert {"kernel_ridge", "mine_rules"} <= rerun
    assert not rerun & IMAGE_STEPS
    project.assert_as_fresh()


def test_changed_images_extract_only_what_is_new(project):
    images = project.images
    Image.open(images / "collage-001.jpg").rotate(90).save(images / "added.png")
    Image.open(images / "collage-002.jpg").rotate(180).save(images / "collage-003.jpg")
    os.utime(images / "collage-003.jpg", (1e9, 1e9))
    (images / "collage-004.jpg").unlink()
    (images / "moved").mkdir()
    (images / "collage-045.jpg").rename(images / "moved/renamed.jpg")
    extracted = Counter()
    for path in project.run():
        if step_of(path) in IMAGE_STEPS:
            extracted[step_of(path)] += len(Artifact(path).get("images"))
    assert extracted == dict.fromkeys(IMAGE_STEPS, 2)
    project.assert_as_fresh()


def test_a_new_unlabelled_image_refits_only_the_steps_that_see_such_images(project):
    Image.open(project.images / "collage-001.jpg").rotate(90).save(project.images / "added.png")
    assert steps(path for path in project.run() if path.stem == "fit") == {
        "normalise",
        "kernel_ridge",
        "locate",
        "calibrate",
    }
    assert "added.png" in (project.out / "tags.csv").read_text()


def test_only_a_real_change_of_code_reruns_its_step(project, tmp_path):
    clone = tmp_path / "clone"
    for name in ("src", "rules", "workflow_scripts", "profiles", "envs"):
        shutil.copytree(ROOT / name, clone / name)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(ROOT / name, clone)
    project.run()  # its images have been copied, so it publishes their new place
    sources = [*clone.rglob("*.py"), *clone.rglob("*.smk"), clone / "Snakefile", clone / "config.yaml"]
    for path in sources:
        text = re.sub(r'(:\n +""")', r"\1Another docstring. ", path.read_text(encoding="utf-8"))
        path.write_text(f"# A comment.\n{text}", encoding="utf-8")
    package = clone / "src/tagloom"
    (package / "learn/kernels/solver.py").rename(package / "learn/kernels/moved.py")
    for path in package.rglob("*.py"):
        text = path.read_text(encoding="utf-8").replace("kernels.solver", "kernels.moved")
        path.write_text(text.replace("STEPS = {", 'STEPS = {"another": "svm:Svm",'), encoding="utf-8")
    with (package / "learn/base.py").open("a") as stream:
        stream.write("\n\ndef unused():\n    return 1\n")
    assert project.run(PYTHONPATH=str(clone / "src")) == []
    assert "Nothing to be done" in project.output

    edited = (
        clone / "src/tagloom/learn/kernels/weighing.py"
    )  # not the step's own file, but one that it imports
    edited.write_text(edited.read_text().replace("CHOSEN_ON = (0.05,", "CHOSEN_ON = (0.06,"))
    before = (project.out / "embedding/scores.parquet").read_bytes()
    assert steps(project.run(PYTHONPATH=str(clone / "src"))) == {"kernel_ridge", "calibrate", "metrics"}
    assert (project.out / "embedding/scores.parquet").read_bytes() != before


def test_a_users_own_modules_are_followed(tmp_path):
    (tmp_path / "mine.py").write_text("import helper\n\ndef step():\n    return helper.FACTOR\n")
    code, digests = "from tagloom.digests import code_digest; print(code_digest('mine', 'step'))", []
    for text in ("FACTOR = 1", "FACTOR = 1  # a comment", "FACTOR = 1000"):
        (tmp_path / "helper.py").write_text(text)
        digests.append(command(sys.executable, "-c", code, cwd=tmp_path))
    assert digests[0] == digests[1] != digests[2]


def test_an_upgraded_library_changes_the_digest(monkeypatch, tmp_path):
    from tagloom.digests import _version, code_digest

    digest = code_digest.__wrapped__
    before = digest("tagloom.steps.backbone", "Backbone"), digest("tagloom.steps.fuzzify", "Fuzzify")
    for name in ("onnxruntime", "rawpy"):
        (newer := tmp_path / f"{name}-99.dist-info").mkdir()
        (newer / "METADATA").write_text(f"Name: {name}\nVersion: 99\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("tagloom.digests._version", _version.__wrapped__)
    assert digest("tagloom.steps.backbone", "Backbone") != before[0]
    assert digest("tagloom.steps.fuzzify", "Fuzzify") == before[1]
