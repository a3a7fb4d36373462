"""The archivist's figures: asked precision, strangers, wrong labels; with --speed, reruns and decoding."""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import COREL, DATA, metrics, row, run, timed
from PIL import Image
from skimage import data

from tagloom import read_image

SCENES = DATA / "scene15/images"
work = Path((scratch := tempfile.TemporaryDirectory()).name)
OPTIONS = ["--method=embedding", "--out", work / "out", *(a for a in sys.argv[1:] if a != "--speed")]


def scenes(seed):
    """100 training images a class, drawn at random."""
    table = pd.DataFrame({"image": [p.relative_to(SCENES).as_posix() for p in sorted(SCENES.glob("*/*"))]})
    table = table.assign(labels=table.image.str.split("/").str[0]).sample(frac=1, random_state=seed)
    return table.assign(split=np.where(table.groupby("labels").cumcount() < 100, "train", "test"))


def learn(images, table, *options):
    table.to_csv(work / "labels.csv", index=False)
    return run(images, "--labels", work / "labels.csv", *OPTIONS, *options)[0]


def kept_figures(name):
    found = metrics(work / "out", "embedding")
    held_back = sum(cut is None for cut in found["thresholds"].values())
    row(f"{name}: right, found, labels held back", found["kept_precision"], found["kept_recall"], held_back)


def quality():
    run(*COREL, *OPTIONS, "--precision=80%")
    kept_figures("Corel5k, asked for 80%")
    learn(SCENES, scenes(0), "--precision=90%")
    kept_figures("Scene-15, asked for 90%")

    row("right labels that are listed as suspect, of 1,500", len(pd.read_csv(work / "out/suspects.csv")))

    shares = []
    for seed in range(3):  # every other image is a test image, so no stranger is seen in training
        table = scenes(seed)
        known = table.labels.isin(np.random.default_rng(seed).permutation(sorted(set(table.labels)))[:10])
        learn(SCENES, table.assign(split=table.split.where(known, "test")))
        tagged = table.image.isin(pd.read_parquet(work / "out/embedding/scores.parquet").query("kept").image)
        shares.append([tagged[known & (table.split == "test")].mean(), tagged[~known].mean()])
    row("10 of 15 classes: known images tagged, unseen strangers tagged", *np.mean(shares, axis=0))

    table, random = scenes(0), np.random.default_rng(0)
    swapped = table[table.split == "train"].sample(frac=0.05, random_state=0)
    table.loc[swapped.index, "labels"] = [
        random.choice(sorted(set(table.labels) - {own})) for own in swapped.labels
    ]
    learn(SCENES, table)
    suspects = pd.read_csv(work / "out/suspects.csv").image[: len(swapped)]
    row("swapped labels among as many top suspects", float(suspects.isin(swapped.image).mean()))


def speed():
    (images := work / "images").mkdir()
    for folder in (DATA / "corel5k/images").iterdir():
        (images / folder.name).symlink_to(folder)
    table = pd.read_csv(DATA / "corel5k/labels.csv")
    learn(images, table)
    for number, path in enumerate(table.image[:100]):
        Image.open(images / path).rotate(7).save(images / f"new-{number}.jpg")
    row("after adding 100 images, s", learn(images, table))
    table.loc[:99, "labels"] = table.labels[100:200].to_numpy()
    row("after correcting 100 labels, s", learn(images, table))

    grain = np.random.default_rng(0).normal(0, 3, (4000, 6000, 1))
    photo = (
        (np.asarray(Image.fromarray(data.coffee()).resize((6000, 4000))) + grain)
        .clip(0, 255)
        .astype(np.uint8)
    )
    Image.fromarray(photo).save(stream := io.BytesIO(), "JPEG", quality=92)
    ours = timed(lambda: read_image(stream.getvalue(), 384), 7)[0]
    plain = timed(lambda: Image.open(stream).convert("RGB").resize((384, 256)), 7)[0]
    row(
        f"a 24-megapixel JPEG of {stream.getbuffer().nbytes / 1e6:.1f} MB, s: ours, plain, ratio",
        ours,
        plain,
        plain / ours,
    )


speed() if "--speed" in sys.argv else quality()
