"""Kills, full disks, damage and rivals. Afterwards the same command ends as an undisturbed run does."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from helpers import ROOT, assert_same_results, read_rows, tagloom

from tagloom import Model, TagloomError
from tagloom.neural.checkpoints import DINOV2
from tagloom.pipeline.artifacts import Artifact, save

RUN = ["run", "images", "--labels=labels.csv", "--out=out", "--cores=2"]
METHODS = ["embedding", "concept-rules"]


@pytest.fixture
def folder(finished, tmp_path):
    shutil.copytree(finished / "images", tmp_path / "images")
    shutil.copy(finished / "labels.csv", tmp_path)
    return tmp_path


def launch(folder, *arguments, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(
        [sys.executable, "-m", "tagloom", *RUN, *arguments],
        cwd=folder,
        start_new_session=True,
        **streams,
        **options,
    )


def wait_for(folder, pattern, process):
    while not list(folder.glob(pattern)):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.01)


def test_kills_lose_no_finished_work_and_a_rival_is_turned_away(folder, finished):
    for pattern, kill in [("cache/encode/*/*.npz", os.killpg), ("cache/evaluate/*/*.npz", os.kill)]:
        process = launch(folder)
        wait_for(folder, f"out/.tagloom/{pattern}", process)
        if kill is os.killpg:
            os.killpg(process.pid, signal.SIGSTOP)
            assert "Another run is using" in tagloom(*RUN, cwd=folder, ok=False)
        kill(process.pid, signal.SIGKILL)
        process.communicate()
    done = {path: path.stat().st_mtime_ns for path in folder.glob("out/.tagloom/cache/*/*/*.npz")}
    tagloom(*RUN, cwd=folder)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    assert_same_results(folder / "out", finished / "out", METHODS)


def test_ctrl_c_is_not_taken_for_a_lack_of_memory(folder):
    process = launch(folder)
    wait_for(folder, "out/.tagloom/cache/features/*/*.npz", process)
    os.killpg(process.pid, signal.SIGINT)
    output = process.communicate()[0]
    assert process.returncode
    assert not {"memory.", "Traceback"} & set(output.split())


def test_a_disk_that_takes_no_more(folder, finished):
    resource = pytest.importorskip("resource")
    process = launch(folder, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000)))
    output = process.communicate()[0]
    assert process.returncode == 1
    assert "File too large" in output
    assert "Traceback" not in output
    assert not list(folder.glob("out/**/*.part"))
    tagloom(*RUN, cwd=folder)
    assert_same_results(folder / "out", finished / "out", METHODS)


def test_damage_in_the_cache_is_mended_and_the_spare_is_pruned(folder, finished):
    shutil.copytree(finished / "out", folder / "out")
    for number, path in enumerate(sorted(folder.glob("out/.tagloom/cache/[fe][en]*/*/*.npz"))):
        content = path.read_bytes()
        path.write_bytes(content[:99] if number % 3 == 2 else content[:-2000] + bytes(300) + content[-1700:])
    tagloom(*RUN, "--set=embedding.learn.ridge=1", cwd=folder)
    tagloom(*RUN, cwd=folder)
    assert_same_results(folder / "out", finished / "out", METHODS)

    (mine := folder / "out/.tagloom/cache/learn/notes.txt").write_text("mine")
    assert "total" in tagloom("cache", "--in=out", cwd=folder)
    assert len(list(folder.glob("out/.tagloom/cache/learn/kernel_ridge-*"))) == 4
    tagloom("cache", "--in=out", "--prune", cwd=folder)
    assert len(list(folder.glob("out/.tagloom/cache/learn/kernel_ridge-*"))) == 2
    assert mine.exists()
    (folder / "out/report.html").unlink()
    assert "1 job in" in tagloom(*RUN, cwd=folder)


def test_an_image_that_vanishes_mid_run(folder):
    process = launch(folder, "--method=embedding")
    wait_for(folder, "out/.tagloom/plan.json", process)
    (folder / "images/collage-059.jpg").unlink()
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert [row["image"] for row in read_rows(folder / "out/tags.csv")][-1] == "collage-058.jpg"


def test_plain_snakemake_finishes_without_an_image_that_vanishes_and_keeps_nothing_that_lacks_it(
    folder, finished
):
    arguments = ["-s", ROOT / "Snakefile", "-c2", "--config", "images=images", "labels=labels.csv", "out=out"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    process = subprocess.Popen([sys.executable, "-m", "snakemake", *arguments], cwd=folder, **streams)
    wait_for(folder, "out/.tagloom/plan.json", process)
    away = (folder / "images/collage-001.jpg").rename(folder / "away.jpg")  # one that is learned from
    output = process.communicate()[0]
    assert process.returncode == 0, output
    assert "collage-001.jpg" in [row["image"] for row in read_rows(folder / "out/skipped.csv")]
    away.rename(folder / "images/collage-001.jpg")
    tagloom(*RUN, cwd=folder)
    assert_same_results(folder / "out", finished / "out", METHODS)


def test_a_broken_download_is_fetched_again(tmp_path, monkeypatch):
    monkeypatch.delenv("TAGLOOM_MODELS", raising=False)
    good, broken = DINOV2.fetch("model.safetensors"), tmp_path / "model.safetensors"
    broken.write_bytes(b"cut short")
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda *_, force_download, **__: good if force_download else broken
    )
    assert DINOV2.fetch("model.safetensors") == good


def test_a_damaged_graph_is_built_again(tmp_path, monkeypatch):
    from tagloom.neural.network import _built

    monkeypatch.setenv("TAGLOOM_CACHE", str(tmp_path))
    _built("test", lambda _: b"graph").write_bytes(b"grapH")
    assert _built("test", lambda _: b"graph").read_bytes() == b"graph"


def test_a_damaged_or_newer_model_gets_a_message(finished, tmp_path):
    original, copy = finished / "out/embedding/model.npz", tmp_path / "model.npz"
    content = original.read_bytes()
    for damaged in (b"", content[:5000], content[:-50_000] + bytes(100) + content[-49_900:]):
        copy.write_bytes(damaged)
        with pytest.raises(TagloomError, match="is damaged"):
            Model.load(tmp_path)
    save(copy, Artifact(original).get() | {"format": 99})
    with pytest.raises(TagloomError, match=r"format 99.*Upgrade"):
        Model.load(tmp_path)
