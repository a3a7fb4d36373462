import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd

from tagloom.inputs.demo import make_demo

ROOT = Path(__file__).parents[1]
COARSE = "--set=tokens=64"  # the backbone takes a quarter as long, for tests that are about something else


def command(*arguments, cwd, ok=True, **environment):
    done = subprocess.run(
        list(map(str, arguments)), cwd=cwd, env=os.environ | environment, capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == ok, output
    assert "Traceback" not in output, output
    return done.stdout if ok and "run" not in arguments and "snakemake" not in arguments else output


def tagloom(*arguments, cwd=None, ok=True, **environment):
    return command(sys.executable, "-m", "tagloom", *arguments, cwd=cwd, ok=ok, **environment)


def small_collection(folder, count=60, labelled=48):
    make_demo(folder, count, labelled)
    return folder


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def write_rows(path, rows):
    pd.DataFrame(rows).to_csv(path, index=False)


def read_json(path):
    return json.loads(path.read_bytes())


def scores(out, method):
    table = pd.read_parquet(out / method / "scores.parquet")
    return table.sort_values(["image", "label"], ignore_index=True)


def assert_same_results(one, other, methods):
    for method in methods:
        pd.testing.assert_frame_equal(scores(one, method), scores(other, method), atol=1e-4)
    assert (one / "tags.csv").read_bytes() == (other / "tags.csv").read_bytes()
