"""The habits of Snakemake's users."""

import re
import shutil
import subprocess
import sys
import zipfile
from itertools import pairwise

import numpy as np
import pytest
from helpers import ROOT, assert_same_results, command, read_rows, scores, tagloom

from tagloom import Model, TagloomError, fit_model, step_output
from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.pipeline.artifacts import Artifact
from tagloom.steps import STEPS, step_class

CONFIG = ["--config", "images=images", "labels=labels.csv", "out=out"]


def snakemake(folder, *arguments, config=CONFIG, snakefile=ROOT / "Snakefile", **options):
    return command(
        sys.executable, "-m", "snakemake", "-s", snakefile, *arguments, "-c2", *config, cwd=folder, **options
    )


def rules_run(output):
    return set(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", output))


def files_in(folder):
    found = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.stat().st_mtime_ns for path in found}


@pytest.fixture(scope="module")
def original(finished, tmp_path_factory):
    """A run by plain Snakemake, which starts from the features of the command's."""
    folder = tmp_path_factory.mktemp("workflow")
    for name in ("images", "out/.tagloom/cache/features"):
        shutil.copytree(finished / name, folder / name)
    shutil.copy(finished / "labels.csv", folder)
    (folder / "first.log").write_text(snakemake(folder))
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "copy")


def test_every_step_has_a_rule_in_its_stages_file():
    for step in STEPS:
        stage, rule = step_class(step).stage, step.replace("-", "_")
        text = (ROOT / f"rules/{stage}.smk").read_text(encoding="utf-8")
        assert re.search(rf"as {rule} with:\s+output:\s+f\"{{CACHE}}/{stage}/{rule}-", text)


def test_the_rule_graph_and_a_jobs_line_speak_of_steps(original):
    graph = snakemake(original, "--rulegraph", config=[*CONFIG, "methods=fuzzy-rules"])
    node = {name: number for number, name in re.findall(r'(\d+)\[label = "(\w+)"', graph)}
    chain = ["hand_made", "texture_topics", "fuzzify", "mine_rules", "prune_rules", "calibrate", "evaluate"]
    assert all(f"{node[one]} -> {node[other]}" in graph for one, other in pairwise(chain))
    log = (original / "first.log").read_text()
    assert "mine_rules: concept-rules, mine, split 1, fit" in log
    assert "calibrate: embedding, decide, final model, shard " in log


def test_forcerun_reruns_what_follows_and_no_more(original, finished):
    folder = original
    later = {"calibrate", "evaluate", "publish_concept_rules", "report", "all"}
    output = snakemake(folder, "-R", "mine_rules", "--set-resources", "prune_rules:mem_mb=777")
    assert rules_run(output) == {"mine_rules", "prune_rules", *later}
    assert "mem_mb=777" in output
    assert_same_results(folder / "out", finished / "out", ["embedding", "concept-rules"])
    assert "Nothing to be done" in snakemake(folder)


def test_until_and_a_target_of_another_method(folder):
    output = snakemake(folder, "--verbose", "--until", "fuzzify", config=[*CONFIG, "methods=fuzzy-rules"])
    rounds = output.count("Resources before job selection")
    assert 0 < rounds <= 1 + output.count("Finished jobid")  # the scheduler sleeps while jobs run
    assert rules_run(output) == {"hand_made", "sift", "patch_codes", "texture_topics", "fuzzify"}
    target, rules = "out/fuzzy-rules/rules.parquet", []
    for settings in (
        [],
        ["fuzzy-rules={prune: {max_rules: 1}}"],
        [],
    ):  # the last is cached, but not published
        assert "report" not in rules_run(snakemake(folder, target, config=[*CONFIG, *settings]))
        rules.append((folder / target).read_bytes())
    assert rules[0] == rules[2] != rules[1]


@pytest.mark.parametrize("interface", ["snakemake", "tagloom"])
def test_a_dry_run_changes_and_fetches_nothing(folder, tmp_path, interface):
    (folder / "mine.csv").write_text("image,label,answer\ncollage-050.jpg,cat,no\n")
    shutil.copy(folder / "mine.csv", folder / "out/review-new.csv")
    (folder / "images/collage-051.jpg").unlink()
    (empty := folder / "empty").mkdir()
    nothing = {
        "HF_HOME": str(empty),
        "HF_HUB_CACHE": str(empty),
        "TAGLOOM_CACHE": str(empty),
        "TAGLOOM_MODELS": "",
    }
    (folder / ".snakemake").mkdir(exist_ok=True)
    before = files_in(folder)
    for settings in (["images=images", "labels=labels.csv", "out=out", "reviews=mine.csv"], ["out=demo"]):
        if interface == "snakemake":
            output = snakemake(folder, "-n", config=["--config", *settings], **nothing)
        else:
            output = tagloom(
                "run", *(f"--set={setting}" for setting in settings), "--", "-n", cwd=folder, **nothing
            )
        assert "kernel_ridge" in output
    assert files_in(folder) == before


def test_the_report_and_the_summary(original):
    folder = original
    summary = snakemake(folder, "--summary")
    assert re.search(
        r"out/concept-rules/rules.parquet\t.*\tpublish_concept_rules\t.*\tok\tno update", summary
    )
    snakemake(folder, "--report", "plain.zip")
    names = {name.rpartition("/")[2] for name in zipfile.ZipFile(folder / "plain.zip").namelist()}
    assert {"tags.csv", "metrics.json", "rules.html"} <= names
    tagloom("update", "--in=out", "--", "--report", "mine.html", cwd=folder)
    assert "labelled," not in tagloom("update", "--in=out", "--", "--rulegraph", cwd=folder)
    assert "publish_jec" in tagloom("update", "--in=out", "--", "-n", "out/jec/metrics.json", cwd=folder)
    assert "learned a vocabulary" in (folder / "mine.html").read_text(encoding="utf-8")


MODULE = """
config.update(mine="not a setting of tagloom's")
SETTINGS = dict(images="images", labels="labels.csv", out="tagged", methods=["embedding"], cache="cache", precision=0.5)

rule count:
    input: "tagged/tags.csv"
    output: "count.txt"
    run:
        Path(output[0]).write_text(str(len(Path(input[0]).read_text().splitlines())))

module tagloom:
    snakefile: {snakefile!r}
    config: SETTINGS

use rule * from tagloom as tagloom_*
"""


def test_use_as_a_module_beside_the_users_rules(folder):
    (folder / "out/.tagloom/cache").rename(folder / "cache")
    (folder / "Snakefile").write_text(MODULE.format(snakefile=str(ROOT / "Snakefile")))
    options = {"config": [], "snakefile": "Snakefile"}
    assert {"tagloom_calibrate", "tagloom_tags", "count"} <= rules_run(snakemake(folder, **options))
    assert (folder / "count.txt").read_text() == str(len(read_rows(folder / "tagged/tags.csv")) + 1)
    assert '"asked_precision": 0.5' in (folder / "tagged/embedding/metrics.json").read_text()
    assert "Nothing to be done" in snakemake(folder, **options)


def test_tags_do_not_depend_on_the_report(folder):
    for name in ("tags.csv", "run.json"):
        (folder / "out" / name).unlink()
    (folder / "out/embedding/metrics.json").write_text("damaged")  # only the report reads it
    failed = subprocess.run(
        [sys.executable, "-m", "tagloom", "update", "--in=out"], cwd=folder, capture_output=True
    )
    assert b"report/tagging.py" in failed.stderr
    assert read_rows(folder / "out/tags.csv")


OWN_STEP = """
from tagloom.steps.base import ImageStep

class Mean(ImageStep):
    stage = "features"

    def extract(self, image):
        return {"mean": image.mean(axis=(0, 1))}
"""


def test_a_wrong_recipe_is_reported_as_such(folder):
    for reads, cause in (("[features.vectors]", "Did you mean 'vector'"), ("[features.model]", "no output")):
        with pytest.raises(TagloomError, match=cause):
            chain_of(load_config(overrides=[("embedding.normalise.reads", [reads.strip("[]")])]), "embedding")
    with pytest.raises(TagloomError, match="cannot read"):
        chain_of(
            load_config(overrides=[("embedding.learn.reads", ["normalise", "features", "features"])]),
            "embedding",
        )

    (folder / "mine.py").write_text(OWN_STEP)
    recipe = "{features: {step: 'mine:Mean'}, normalise: {reads: [features.means]}, text: null, decide: {reads: learn}}"
    run = (
        "run",
        "images",
        "--labels=labels.csv",
        "--out=out",
        "--method=embedding",
        f"--set=embedding={recipe}",
    )
    assert "Did you mean 'mean'" in tagloom(*run, cwd=folder, ok=False)
    assert list(folder.glob("out/.tagloom/cache/own/step-*/*.npz"))


def test_any_steps_output_can_be_read_by_image_path(finished):
    out, image = finished / "out", "collage-050.jpg"
    model = Model.load(out, "concept-rules")
    batch = model.batch_of(finished / "images" / image)
    for read in ("features.regions", "features.region_vectors", "concepts", "fuzzify", "decide.score"):
        (found,) = step_output(out, f"concept-rules.{read}", [finished / "images" / image]).items()
        assert found[0] == image
        np.testing.assert_allclose(found[1], batch[read][0], atol=1e-4)
    for output in ("vector", "regions"):
        mapped, read = (step_output(out, f"embedding.features.{output}", mmap=mmap) for mmap in (True, False))
        assert len(mapped) == 60
        assert all(isinstance(row, np.memmap) and (row == read[path]).all() for path, row in mapped.items())
    assert step_output(out, "concept-rules.concepts.model").names_ == model.estimators["concepts"].names_
    shard = next(out.glob(".tagloom/cache/features/*/*.npz"))
    assert "outputs/vector" in np.load(shard)
    assert tuple(Artifact(shard).keys("outputs")) == model.chain["features"].instance.output_names()
    with pytest.raises(TagloomError, match="Did you mean 'features'"):
        step_output(out, "embedding.feature")
    with pytest.raises(TagloomError, match=r"STEP\.model"):
        step_output(out, "concept-rules.mine")


@pytest.mark.parametrize("method", ["embedding", "concept-rules"])
def test_a_chain_fitted_in_memory_gives_the_runs_scores(finished, tmp_path, method):
    labels = {
        finished / "images" / row["image"]: row["labels"].split("|")
        for row in read_rows(finished / "labels.csv")
    }
    labels = {file: [] for file in (finished / "images").glob("collage*")} | labels
    fit_model(labels, method).save(tmp_path / "model.npz")
    score = Model.load(tmp_path / "model.npz").batch_of(finished / "images/collage-055.jpg")["decide.score"][
        0
    ]
    np.testing.assert_allclose(
        score, scores(finished / "out", method).query("image == 'collage-055.jpg'").score, atol=1e-4
    )
