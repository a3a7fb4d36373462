"""Disturb runs of the demo, give the same command again, and compare with an undisturbed run.

python faults.py [kills | disk | download]...      (`disk` mounts a tmpfs, and so needs root)
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness import RUN, largest_difference, row, run

from tagloom.inputs.demo import make_demo

work = Path((scratch := tempfile.TemporaryDirectory()).name)
make_demo(work)
INPUT = [work / "images", "--labels", work / "labels.csv"]
run(*INPUT, "--out", work / "warm-up")
SECONDS = run(*INPUT, "--out", calm := work / "calm")[0]


def launch(out, **options):
    command = [*RUN, *INPUT, "--out", out]
    return subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, start_new_session=True, **options
    )


def finish(out):
    """Return the largest difference in a score, and how many finished artifacts were kept."""
    done = {path: path.stat().st_mtime_ns for path in out.glob(".tagloom/cache/*/*/*.npz")}
    run(*INPUT, "--out", out)
    assert {path: path.stat().st_mtime_ns for path in done} == done
    return largest_difference(out, calm), len(done)


def kills():
    """Every other kill is of the main process alone, which leaves its jobs behind."""
    results, seed = [], 0
    while len(results) < 30:
        process = launch(out := work / f"killed-{(seed := seed + 1)}")
        time.sleep(random.Random(seed).uniform(0, SECONDS))
        with suppress(ProcessLookupError):
            (os.killpg if seed % 2 else os.kill)(process.pid, signal.SIGKILL)
        if process.wait():
            results.append(finish(out))
    differences, kept = zip(*results, strict=True)
    row(
        "30 kills: largest difference; artifacts kept, least and most", max(differences), min(kept), max(kept)
    )


def disk():
    (small := work / "disk").mkdir()
    for size in ("40k", "200k", "2m", "4m", "8m", "11m"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", small], check=True)
        try:
            process = launch(small / "out", stderr=subprocess.PIPE, text=True)
            message = process.communicate()[1].strip()
            assert process.returncode == 1, size
            subprocess.run(["mount", "-o", "remount,size=200m", small], check=True)
            row(f"a disk of {size}", message, *finish(small / "out"))
        finally:
            subprocess.run(["umount", "--lazy", small], check=True)


def download():
    from huggingface_hub import hf_hub_download

    from tagloom.neural.checkpoints import DINOV2

    os.environ.update(HF_HUB_CACHE=str(work / "hub"), TAGLOOM_CACHE=str(work / "graphs"))
    weights = hf_hub_download(
        DINOV2.repository, "model.safetensors", revision=DINOV2.revision, cache_dir=work / "hub"
    )
    os.truncate(weights, 10**6)
    row("weights cut short: largest difference", finish(work / "download")[0])


for name in sys.argv[1:] or ["kills", "disk", "download"]:
    globals()[name]()
