"""Every method through each interface, and every estimator that has a peer beside it, on a small and a large input.

python speed.py [methods | estimators | NAME]... [--small]
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd
from harness import CORES, DATA, accuracy, interfaces, process, row, timed
from joblib import parallel_config
from threadpoolctl import threadpool_limits

METHODS = (
    "embedding",
    "concept-rules",
    "fuzzy-rules",
    "blob-ranking",
    "sparse-topics",
    "color-levels",
    "faces",
)
CALTECH, HERE = DATA / "caltech101/images", Path(__file__).parent
SIZES = {"warm-up": (4, 16), "small": (10, 20), "large": (50, 40)}  # classes, and images of each
MEDIAPIPE = os.environ.get("TAGLOOM_MEDIAPIPE")  # a Python with mediapipe==0.10.21, which needs NumPy 1


def collection(folder, method, classes, each):
    """Link Caltech-101's images into a folder. Half of each class is for training."""
    if method == "faces":
        files = sorted(CALTECH.glob("Faces*/*"))[: classes * each]
    else:
        folders = [f for f in sorted(CALTECH.glob("[a-z]*")) if len(list(f.iterdir())) >= each][:classes]
        files = [file for f in folders for file in sorted(f.iterdir())[:each]]
    (folder / "images").mkdir(parents=True)
    for number, file in enumerate(files):
        (folder / f"images/{number}.jpg").symlink_to(file)
    truth = pd.Series({f"{number}.jpg": file.parent.name for number, file in enumerate(files)}, name="labels")
    truth[::2].to_csv(folder / "labels.csv", index_label="image")
    return folder / "images", folder / "labels.csv", truth[1::2]


def time_method(method, size, folder):
    """Print the times from nothing cached, start-up included."""
    images, labels, truth = collection(folder, method, *SIZES[size])
    ways, count = interfaces(method, images, labels, folder), len(list(images.iterdir()))
    if size == "warm-up":  # models are fetched, and kernels compiled
        process(*ways["CLI"])
        return
    seconds = [process(*command)[0] for command in ways.values()]
    if method != "faces":
        row(method, count, *seconds, *(accuracy(folder / way, method, truth) for way in ("CLI", "library")))
        return
    row(method, count, *seconds)
    if MEDIAPIPE:
        row(
            "MediaPipe",
            count,
            "",
            "",
            process(MEDIAPIPE, HERE / "mediapipe_script.py", images, folder / "peer", CORES)[0],
        )


def time_estimator(name, case, measure, size):
    ours, peers, quality = case(size)
    with parallel_config("threading", n_jobs=CORES), threadpool_limits(CORES):
        seconds, result = steady(ours)
        peer, (theirs, other) = min(((n, steady(way)) for n, way in peers.items()), key=lambda p: p[1][0])
    row(
        name,
        size,
        seconds,
        f"{peer}: {theirs:.3g}",
        theirs / seconds,
        f"{measure} {quality(result):.4g}, {quality(other):.4g}",
    )
    return {f"{name}, {size} rows": theirs / seconds}


def steady(function):
    """The first call loads and compiles. It is the one that counts only if it is long."""
    first = timed(function, 1)
    return first if first[0] > 10 else timed(function, 7 if first[0] < 0.3 else 3 if first[0] < 1.5 else 1)


def main(wanted, sizes):
    from estimators import CASES

    warnings.simplefilter("ignore")
    ratios = {}
    row("method", "images", "Snakemake, s", "CLI", "library", "accuracy: the run's", "the library's")
    for method in METHODS:
        if wanted & {method, "methods"}:
            with tempfile.TemporaryDirectory() as work:
                for size in ("warm-up", *sizes):
                    time_method(method, size, Path(work, size))
    row("estimator", "rows", "s", "fastest peer, s", "ratio", "quality: ours, the peer's")
    for name, (case, measure, *rows) in CASES.items():
        if wanted & {name, "estimators"}:
            for size in rows[: len(sizes)]:
                ratios |= time_estimator(name, case, measure, size)
    print("Worst:", "; ".join(f"{name}: {ratios[name]:.2f}" for name in sorted(ratios, key=ratios.get)[:3]))


if __name__ == "__main__":
    main(
        {*sys.argv[1:]} - {"--small"} or {"methods", "estimators"},
        ["small", "large"][: 2 - ("--small" in sys.argv)],
    )
