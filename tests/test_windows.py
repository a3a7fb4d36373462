"""The program on Windows Python under Wine, which `.ci/windows` sets up. Linux checks the results."""

import shutil
import subprocess

import pandas as pd
import pytest
from helpers import ROOT, read_json, read_rows, scores, small_collection, tagloom

from tagloom.keywords.embedded import read_embedded
from tagloom.keywords.fields import FLAT
from tagloom.keywords.xmp import Packet

DRIVE_C = ROOT / ".venv/wine/drive_c"
pytestmark = pytest.mark.skipif(not DRIVE_C.is_dir(), reason="needs Wine, set up by .ci/windows")
FEWER_TOKENS = "--set=tokens=110"


def on_windows(*arguments, cwd, program=("-m", "tagloom")):
    command = [ROOT / ".ci/windows", *program, *arguments]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, cwd=cwd, encoding="utf-8", errors="replace", timeout=300, **pipes)
    assert done.returncode == 0, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def keywords(packet):
    return set(Packet(packet).values(FLAT))


def test_the_demo_gives_the_scores_of_linux(tmp_path):
    windows, linux = tmp_path / "results", tmp_path / "linux"
    assert "This is the demo" in on_windows("run", FEWER_TOKENS, cwd=tmp_path)
    assert read_json(windows / "run.json")["tagged"] >= 55
    assert "night sky" in (windows / "report.html").read_text(encoding="utf-8")
    tagloom("run", FEWER_TOKENS, "--out", linux, cwd=tmp_path)
    for method in ("embedding", "concept-rules"):
        one, other = scores(windows, method), scores(linux, method)
        pd.testing.assert_frame_equal(one[["image", "label"]], other[["image", "label"]])
        assert (one.score - other.score).abs().mean() < 0.01
        assert (one.kept == other.kept).mean() > 0.98


def test_keywords_are_written_updated_and_undone(tmp_path):
    """The photos are on another drive than the results, and some names are outside the code page."""
    shutil.rmtree(photos := DRIVE_C / "Mes photos d'été", ignore_errors=True)
    album = photos / "Łódź 写真"
    made = small_collection(tmp_path / "made")
    shutil.copytree(made / "images", album)
    for row in read_rows(made / "labels.csv"):
        packet = Packet(None)
        packet.add(FLAT, row["labels"].replace("coffee", "café").replace("cat", "猫").split("|"))
        (album / f"{row['image']}.xmp").write_bytes(bytes(packet))
    late = (album / "collage-059.jpg").rename(tmp_path / "late.jpg")
    before, out = contents(photos), "Résultats Łódź"

    def tags():
        found = {
            row["image"]: set(row["labels"].split("|")) for row in read_rows(tmp_path / out / "tags.csv")
        }
        assert len(found) >= 10
        assert {"café", "猫"} <= set().union(*found.values())
        return found

    on_windows(
        "run",
        f"C:\\{photos.name}",
        "--labels=keywords",
        "--method=embedding",
        FEWER_TOKENS,
        "--out",
        out,
        cwd=tmp_path,
    )
    on_windows("xmp", "write", "--in", out, "--dry-run", cwd=tmp_path)
    assert contents(photos) == before
    on_windows("xmp", "write", "--in", out, cwd=tmp_path)
    for image, labels in tags().items():
        assert keywords((photos / f"{image}.xmp").read_bytes()) >= labels
    on_windows("xmp", "undo", "--in", out, cwd=tmp_path)
    assert contents(photos) == before

    shutil.copy(late, album)
    before = contents(photos)
    on_windows("update", "--in", out, cwd=tmp_path)
    assert f"{album.name}/late.jpg" in tags()
    assert album.name in on_windows("search", "猫", "--in", out, cwd=tmp_path)
    on_windows("xmp", "write", "--in", out, "--embed", cwd=tmp_path)
    for image, labels in tags().items():
        assert keywords(read_embedded(photos / image).xmp) >= labels
    on_windows("xmp", "undo", "--in", out, cwd=tmp_path)
    assert contents(photos) == before


def test_an_edit_that_keeps_a_files_size_and_date_is_noticed(tmp_path):
    script = """
import os, pathlib, time
from tagloom.files import stamp_of

def stamp_after_writing(text):
    pathlib.Path("a.xmp").write_text(text)
    os.utime("a.xmp", (1e9, 1e9))
    while not (stamp := stamp_of("a.xmp")):
        time.sleep(0.05)
    assert stamp == stamp_of("a.xmp")
    return stamp

assert stamp_after_writing("cat") != stamp_after_writing("dog")
"""
    on_windows(cwd=tmp_path, program=["-c", script])


def test_the_app_reads_learns_and_keeps_an_answer(tmp_path):
    script = """
import re, subprocess, sys, time, requests

arguments = "open images --labels=labels.csv --set=methods=embedding --set=tokens=110 --in=out --no-browser".split()
app = subprocess.Popen([sys.executable, "-m", "tagloom", *arguments], stdout=subprocess.PIPE, text=True)
address, web = app.stdout.readline().strip(), requests.Session()
web.trust_env = False

def settle():
    while (status := web.get(address + "status").json())["doing"]:
        time.sleep(0.3)
    assert not status["problem"], status

try:
    settle()
    assert "javascript" in web.get(address + "static/app.js").headers["content-type"]
    page = web.get(address + "label?name=cat&show=new").text
    assert web.get(address + re.search(r'src="(picture.*?)"', page)[1]).ok
    answer = {"photo": re.search(r'data-photo="(.*?)"', page)[1], "label": "cat", "yes": False}
    assert web.post(address + "answers", json={"answers": [answer]}).ok
    settle()
    assert "chip learning" not in web.get(address + "label?name=cat").text
    assert web.post(address + "update", json={}).ok
    settle()
finally:
    app.kill()
"""
    on_windows(cwd=small_collection(tmp_path), program=["-c", script])
    assert pd.read_parquet(tmp_path / "out/tags.parquet").query("source == 'rejected'").label.tolist() == [
        "cat"
    ]
