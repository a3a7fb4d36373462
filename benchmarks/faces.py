"""Faces on the London set: agreement with its landmarks, stability, classes, search and speed."""

import resource
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from harness import CORES, DATA, metrics, process, row, timed
from PIL import Image
from scipy.stats import spearmanr
from sklearn.preprocessing import minmax_scale

from tagloom import AFSGranules, find_faces, read_image
from tagloom.faces.baselines import fuzzy_c_means
from tagloom.faces.classes import DESCRIBED_BY
from tagloom.faces.geometry import measure_face
from tagloom.faces.landmarks import PART_OF_POINT
from tagloom.parallel import thread_map
from tagloom.search.faces import find_faces as search

cv2.setNumThreads(1)
LONDON = DATA / "london"


def describe(images, out):
    seconds = process(sys.executable, "-m", "tagloom", "faces", images, "--out", out, "--cores", CORES)[0]
    table = pd.read_parquet(out / "faces/measurements.parquet").query(
        "part == 'right_eye' and feature == 'area'"
    )
    return table.set_index("image").value, seconds


def area(image):
    (face,) = find_faces(np.asarray(image))
    return measure_face(face.outline, PART_OF_POINT)[0, 2]


def quality(out):
    ours, reference = (
        describe(LONDON / "neutral", out / "a")[0],
        describe(LONDON / "neutral_landmarks.csv", out / "b")[0],
    )
    row(
        "rank correlation of right-eye area with the reference",
        float(spearmanr(ours, reference[ours.index])[0]),
    )
    for name, change in {
        "scaled by 1.5": lambda image: image.resize((1012, 1012), Image.Resampling.BICUBIC),
        "turned by 15°": lambda image: image.rotate(15, Image.Resampling.BICUBIC),
    }.items():
        areas = thread_map(
            lambda path, change=change: area(change(Image.open(LONDON / "neutral" / path))), ours.index, CORES
        )
        row(f"mean change in area when {name}, %", float(100 * np.abs(areas / ours - 1).mean()))
    for words, third in (("large eyes", reference.nlargest(34)), ("small eyes", reference.nsmallest(34))):
        row(
            f"first 10 hits for {words} in that third",
            sum(hit.image in third for hit in search(out / "a/faces", [words], [], 10)[0]),
        )
    found = metrics(out / "a", "faces")
    row("class sizes", *(c["faces"] for c in found["classes"]["right_eye"]))
    for figures in found["comparison"]["rows"]:
        if (figures["alpha"], figures["gamma"]) in ((None, None), (2, 0)):
            row(*figures.values())
    row(
        "lead of AFS over fuzzy c-means, over draws of four fifths of the faces: mean, 95% range",
        *lead(out / "a"),
    )


def lead(out, draws=40):
    """Compare how far apart the largest and the smallest of four classes of the right eye lie, in area."""
    table = pd.read_parquet(out / "faces/measurements.parquet").query("part == 'right_eye'")
    table, leads = table.pivot_table("value", "image", "feature"), []
    for draw in range(draws):
        part = table.sample(frac=0.8, random_state=draw)
        X = part[list(DESCRIBED_BY["right_eye"])]
        classes = AFSGranules(4).fit_predict(X), fuzzy_c_means(minmax_scale(X), 4, draw).argmax(axis=1)
        ours, theirs = (np.ptp(part.area.groupby(own).mean()) for own in classes)
        leads.append(ours - theirs)
    return float(np.mean(leads)), *np.quantile(leads, [0.025, 0.975]).tolist()


def speed(out):
    random = np.random.default_rng(0)
    for rows in (10_000, 100_000):
        X = random.normal(size=(rows, 1)) + random.normal(size=(rows, 4))
        seconds = timed(lambda X=X: AFSGranules().fit(X).describe(), 1)[0]
        row(
            f"{rows:,} synthetic rows: s, MB",
            seconds,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        )
    files = sorted(LONDON.glob("*/*.jpg"))
    seconds, faces = timed(
        lambda: thread_map(lambda file: find_faces(read_image(file, 2048)), files, CORES), 1
    )
    row(
        "library: photographs a second; with exactly one face",
        len(files) / seconds,
        sum(len(f) == 1 for f in faces),
    )
    areas, seconds = describe(LONDON, out / "c")
    row("command, to the report: faces, s", len(areas), seconds)


with tempfile.TemporaryDirectory() as folder:
    (speed if "--speed" in sys.argv else quality)(Path(folder))
