"""A run with nothing new, and a search by likeness, among a million files: `python million.py [FILES [FOLDER]]`.

The files are tiny, and 2,000 are labelled. To save hours, their features are made up and put in the cache, and so
is an empty list of copies. All else is done by a real first run of `embedding`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CORES, RUN, SNAKEMAKE, process, row

from tagloom.config.loading import load_config
from tagloom.pipeline.artifacts import save
from tagloom.planning.launch import start

LABELS, LABELLED, WIDTH = 20, 2000, 384


def name_of(number):
    return f"{2000 + number // 50_000}/{number // 500:04} holiday/IMG_{number:07}.ppm"


def write_files(work, count):
    random = np.random.default_rng(0)
    for number in range(count):
        file = work / "images" / name_of(number)
        if number % 500 == 0:
            file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"P6 16 16 255\n" + random.bytes(768))
    chosen = random.permutation(count)[:LABELLED]
    table = pd.DataFrame({"image": map(name_of, chosen), "labels": [f"w{n % LABELS}" for n in chosen]})
    table.to_csv(work / "labels.csv", index=False)


def features(numbers, random):
    directions = np.random.default_rng(0).standard_normal((LABELS, WIDTH), np.float32)
    own = directions[numbers % LABELS] + random.standard_normal((len(numbers), WIDTH), np.float32)
    return {
        "vector": np.stack([own, own], axis=1),
        "regions": np.zeros((len(own), 1, 1), np.uint8),
        "region_vectors": own[:, None].astype(np.float16),
    }


def settings_of(work):
    return {
        "images": work / "images",
        "labels": work / "labels.csv",
        "out": work / "out",
        "methods": "embedding",
    }


def prepare(work, count):
    write_files(work, count)
    plan, random = start(load_config(overrides=settings_of(work).items()), CORES), np.random.default_rng(1)
    plan.store()
    for output, job in plan.jobs.items():
        if job.rule == "backbone":
            numbers = np.array([int(job.spec.files.paths[image][-11:-4]) for image in job.spec.images])
            tree = {"images": job.spec.images, "outputs": features(numbers, random), "skipped": {}}
            save(plan.out / output, tree | {"seconds": 0})
        elif job.rule == "duplicates":
            (plan.out / "duplicates.csv").write_text("image,group\n")
            save(plan.out / output, {"stacks": [], "seconds": 0})


def main(count, work):
    if not (work / "out").exists():  # in another process, so that its memory is not counted
        process(sys.executable, __file__, count, work, "--prepare")
    settings = [f"{key}={value}" for key, value in settings_of(work).items()]
    run = [*RUN, *(f"--set={setting}" for setting in settings)]
    like = [sys.executable, "-m", "tagloom", "search", "--like", name_of(7), "--in", work / "out"]
    row(f"{count:,} files", "s", "MB of the largest process")
    row("the first run, from its features", *process(*run))
    row("nothing new, CLI", *process(*run))
    row("nothing new, Snakemake", *process(*SNAKEMAKE, "-d", work, "--config", *settings))
    row("a search by likeness, the median of five", *sorted(process(*like) for _ in range(5))[2])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        count, work = (
            int(sys.argv[1]) if sys.argv[1:] else 1_000_000,
            Path([*sys.argv[2:], folder][0]).absolute(),
        )
        prepare(work, count) if "--prepare" in sys.argv else main(count, work)
