"""What the benchmarks share: where the data is, how things are timed, and how they are printed."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("TAGLOOM_DATA", ROOT.parent / "shared/data")).resolve()
COREL = [DATA / "corel5k/images", "--labels", DATA / "corel5k/labels.csv"]
CORES = int(os.environ.get("TAGLOOM_CORES", "2"))
RUN = [sys.executable, "-m", "tagloom", "run", "--cores", CORES]
SNAKEMAKE = [sys.executable, "-m", "snakemake", "-q", "all", "-s", ROOT / "Snakefile", "--cores", CORES]


def process(*command):
    """Run a command. Return its seconds, and the peak megabytes of its largest process."""
    started = time.perf_counter()
    child = subprocess.Popen(list(map(str, command)), stdout=sys.stderr)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"Failed: {command}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def run(*arguments):
    """Time `tagloom run`."""
    return process(*RUN, *arguments)


def interfaces(method, images, labels, out):
    """Return the command for each way to run a method. It leaves its result under its name in `out`."""
    settings = f"images={images}", f"labels={labels}", f"methods={method}"
    return {
        "Snakemake": [*SNAKEMAKE, "-d", out, "--config", *settings, f"out={out / 'Snakemake'}"],
        "CLI": [*RUN, *(f"--set={setting}" for setting in settings), "--out", out / "CLI"],
        "library": [
            sys.executable,
            ROOT / "benchmarks/script.py",
            method,
            images,
            labels,
            out / "library",
            CORES,
        ],
    }


def accuracy(result, method, truth):
    """Return the share of right best labels in an output folder or a JSON file. `truth` maps images to labels."""
    import pandas as pd

    if result.is_file():
        best = json.loads(result.read_text())
    else:
        best = pd.read_parquet(result / method / "scores.parquet").query("rank == 1").set_index("image").label
    return sum(best[image] == label for image, label in truth.items()) / len(truth)


def timed(function, repeats=3):
    """Return the median seconds of some calls, and the last result."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        seconds.append(time.perf_counter() - started)
    return median(seconds), result


def metrics(out, method):
    return json.loads((Path(out) / method / "metrics.json").read_bytes())


def largest_difference(one, other):
    """Compare the default methods' scores in two output folders, which must keep the same tags."""
    import pandas as pd

    ours, theirs = (
        pd.concat(
            pd.read_parquet(out / m / "scores.parquet").sort_values(["image", "label"])
            for m in ("embedding", "concept-rules")
        )
        for out in (one, other)
    )
    assert (
        ours[["image", "label", "kept"]].to_numpy() == theirs[["image", "label", "kept"]].to_numpy()
    ).all()
    return float(abs(ours.score.to_numpy() - theirs.score.to_numpy()).max())


def row(*cells):
    """Print a row of a Markdown table."""
    print(
        "|",
        " | ".join(
            f"{c:.3g}" if isinstance(c, float) and c < 100 else f"{c:.0f}" if isinstance(c, float) else str(c)
            for c in cells
        ),
        "|",
        flush=True,
    )
