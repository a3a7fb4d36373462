"""Copies planted among 5,000 photos, and the time for 100,000: `python duplicates.py [chosen-on]`.

The photos are those of few_labels.py. The constants were chosen on Corel5k's training images and London.
"""

import io
import shutil
import sys
from itertools import combinations

import numpy as np
import pandas as pd
from few_labels import WORK
from harness import CORES, DATA, row, run, timed
from joblib import parallel_config
from PIL import Image

from tagloom import Run, step_output
from tagloom.duplicates.groups import copies
from tagloom.learn.normalise import unit

PHOTOS, PLANTED = 5000, 600
KINDS = ["resized", "recompressed", "cropped", "all three"]


def changed(photo, kind, random):
    """Shrink to between 30% and 90%, save at a quality of 20 to 70, or cut up to 10% off each edge."""
    if kind in ("cropped", "all three"):
        cut = random.uniform(0, 0.1, (2, 2)) * photo.size
        photo = photo.crop((*cut[0], *(photo.size - cut[1])))
    if kind in ("resized", "all three"):
        photo = photo.resize(tuple(int(side) for side in random.uniform(0.3, 0.9) * np.array(photo.size)))
    quality = int(random.integers(20, 71)) if kind in ("recompressed", "all three") else 90
    photo.save(content := io.BytesIO(), "JPEG", quality=quality)
    return content.getvalue()


def planted(name, files):
    """Return a finished run on the photos and copies of some, and the kind of each copy."""
    random, folder = np.random.default_rng(0), WORK / "copies" / name
    shutil.rmtree(folder / "images", ignore_errors=True)
    (folder / "images").mkdir(parents=True)
    kinds = {}
    for number, file in enumerate(random.permutation(files)[:PHOTOS]):
        (folder / f"images/{number:04}.jpg").symlink_to(file)
        if number < PLANTED:
            kinds[number] = KINDS[number % 4]
            copy = changed(Image.open(file).convert("RGB"), kinds[number], random)
            (folder / f"images/{number:04}-copy.jpg").write_bytes(copy)
    (folder / "labels.csv").write_text("image,labels\n" + "".join(f"{k:04}.jpg,{k % 2}\n" for k in range(20)))
    settings = "--method=embedding", f"--set=cache={WORK / 'cache'}", "--out", folder / "out"
    run(folder / "images", "--labels", folder / "labels.csv", *settings)
    return folder / "out", kinds


def judge(out, kinds):
    """A pair counts as wrong unless it was planted, though the sets have some copies of their own."""
    groups = Run(out).duplicates().groupby("group").image
    pairs = [pair for _, own in groups for pair in combinations(sorted(own), 2)]
    right = {int(one[:4]) for one, other in pairs if one[:4] == other[:4]}
    found = pd.Series({number: number in right for number in kinds}).groupby(kinds).mean()
    row(f"{len(right) / len(kinds):.1%} found", *(f"{kind} {share:.1%}" for kind, share in found.items()))
    row(f"{len(right)} of {len(pairs)} listed pairs were planted")
    pd.DataFrame([pair for pair in pairs if pair[0][:4] != pair[1][:4]]).to_csv(out.with_name("others.csv"))


def at_scale(out, kinds, times=18):
    """Repeat the features, so that each repeat is a collection like the first and shares no picture with another.

    A repeat has its vectors' dimensions shuffled, and its sketches turned, mirrored, inverted or solarised.
    """
    vectors, sketches = (step_output(out, f"embedding.features.{name}") for name in ("vector", "sketch"))
    own, random = np.array(list(vectors.values()))[:, 0], np.random.default_rng(0)
    own, numbers = unit(own - own.mean(axis=0)), np.array([int(path[:4]) for path in vectors])
    many = np.concatenate([own[:, random.permutation(own.shape[1])] for _ in range(times)])
    first = np.array(list(sketches.values()))
    forms = [np.rot90(form, k, (1, 2)) for form in (first, first.mT) for k in range(4)]
    forms += [255 - form for form in forms] + [2 * np.minimum(form, 255 - form) for form in forms]
    with parallel_config("threading", n_jobs=CORES):
        seconds, pairs = timed(lambda: copies(many, np.concatenate(forms[:times])), 1)
    right = np.sum(np.ptp(np.add.outer(PHOTOS * np.arange(times), numbers).ravel()[pairs], axis=1) == 0)
    row(f"{len(many):,} photos", f"{seconds:.1f} s", f"{right / (times * len(kinds)):.1%} found")


if __name__ == "__main__":
    if sys.argv[1:]:
        table = pd.read_csv(DATA / "corel5k/labels.csv").query("split == 'train'")
        files = [
            *(DATA / "corel5k/images" / name for name in table.image),
            *sorted(DATA.glob("london/**/*.jpg")),
        ]
    else:
        sets = "scene15/images/*", "flowers17", "soccer/images/*", "coco/*/*2017"
        files = [file for folder in sets for file in sorted(DATA.glob(f"{folder}/*.jpg"))]
    result = planted("".join(sys.argv[1:]) or "reported", files)
    judge(*result)
    at_scale(*result)
