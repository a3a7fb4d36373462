"""Every method and public estimator beside its fastest peer, on a small and a large input.

python speed.py [methods | estimators | NAME]... [--small]
"""

import os
import sys
import tempfile
import warnings
from pathlib import Path

from harness import CORES, DATA, SNAKEMAKE, process, row, run, timed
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
    lines = ["image,labels,split"]
    for number, file in enumerate(files):
        (folder / f"images/{number}.jpg").symlink_to(file)
        lines.append(f"{number}.jpg,{file.parent.name},{('train', 'test')[number % 2]}")
    (folder / "labels.csv").write_text("\n".join(lines))
    return folder / "images", folder / "labels.csv"


def time_method(method, size, folder):
    """Print the cold times, start-up included, and return each interface's ratio to the peer."""
    images, labels = collection(folder, method, *SIZES[size])
    settings = {"images": images, "labels": labels, "methods": method}
    script = [sys.executable, HERE / "script.py", method, images, labels]
    peer = [*script, folder / "theirs", "--peer"]
    if method == "faces":
        peer = [MEDIAPIPE, HERE / "mediapipe_script.py", images, folder / "theirs", CORES]
    theirs = process(*peer)[0]
    if size == "warm-up":  # models are fetched, and kernels compiled
        return run(images, "--labels", labels, "--method", method, "--out", folder / "cli")
    ours = {
        "Snakemake": process(
            *SNAKEMAKE, "-d", folder, "--config", *(f"{k}={v}" for k, v in settings.items())
        )[0],
        "CLI": run(images, "--labels", labels, "--method", method, "--out", folder / "cli")[0],
        "library": process(*script, folder / "ours")[0],
    }
    quality = [float((folder / name).read_text()) for name in ("ours", "theirs")]
    count = len(list(images.iterdir()))
    row(method, count, theirs, *(f"{s:.1f} ({theirs / s:.2f})" for s in ours.values()), *quality)
    return {f"{method}, {size}, {interface}": theirs / seconds for interface, seconds in ours.items()}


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
    row("method", "images", "peer, s", "Snakemake, s (ratio)", "CLI", "library", "quality", "the peer's")
    for method in METHODS:
        if wanted & {method, "methods"}:
            if method == "faces" and not MEDIAPIPE:
                sys.exit("Set TAGLOOM_MEDIAPIPE to a Python that has mediapipe==0.10.21 and scikit-learn.")
            with tempfile.TemporaryDirectory() as work:
                time_method(method, "warm-up", Path(work, "warm-up"))
                for size in sizes:
                    ratios |= time_method(method, size, Path(work, size))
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
