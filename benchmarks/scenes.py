"""Dense SIFT, lasso coding and PLSA on Scene-15, each on one thread beside its peers.

VLFeat is Debian's libvlfeat-dev. `--accuracy` also classifies with each kind of SIFT.
"""

import sys
from importlib.util import find_spec, module_from_spec

import cv2
import numpy as np
import spams
from harness import DATA, row, timed
from peers import vlfeat_sift
from scipy.sparse import csr_array
from sklearn.decomposition import NMF
from threadpoolctl import threadpool_limits

from tagloom import PLSA, LassoCoder, SVMTagger, dense_sift, pool_cells, pyramid
from tagloom.learn.normalise import unit
from tagloom.parallel import thread_map

threadpool_limits(1)
cv2.setNumThreads(1)
files = sorted(DATA.glob("scene15/images/*/*"))


def ours(grey):
    grid = dense_sift(grey)
    return grid.reshape(-1, 128), grid.shape[:2]


def opencv(grey, sift=cv2.SIFT_create(), grids={}):  # noqa: B006, B008
    rows, columns = (np.array(grey.shape) - 16) // 8 + 1
    if grey.shape not in grids:  # a cell is 1.5 times a keypoint's size
        grids[grey.shape] = [
            cv2.KeyPoint(8.0 * x + 8, 8.0 * y + 8, 4 / 1.5, 0) for y in range(rows) for x in range(columns)
        ]
    return sift.compute(grey, grids[grey.shape])[1], (rows, columns)


def vlfeat(grey):
    grid = vlfeat_sift(grey)
    return grid.reshape(-1, 128), grid.shape[:2]


def pooled(describe, greys, coder=None):
    if coder is None:
        coder = LassoCoder(n_jobs=2).fit(
            unit(np.concatenate([describe(g)[0][::7] for g in greys[::3]]).astype(np.float32))
        )
    code, cells = coder.coder(), []

    def pool(described):
        rows, shape = described
        places = (np.indices(shape).reshape(2, -1).T + 0.5) / shape
        return pool_cells(code(unit(rows.astype(np.float32))), places)

    for start in range(0, len(greys), 100):
        cells += thread_map(pool, [describe(grey) for grey in greys[start : start + 100]], 2)
    return np.array(cells).swapaxes(0, 1)


def sift_accuracy():
    greys, classes = (
        [cv2.imread(str(file), 0) for file in files],
        np.array([file.parent.name for file in files]),
    )
    for describe in (ours, opencv, vlfeat):
        X = unit(pyramid(pooled(describe, greys)[1], pooling="max").reshape(len(greys), -1))
        scores = []
        for seed in range(5):
            order = np.random.default_rng(seed).permutation(len(X))
            train = np.concatenate([order[classes[order] == name][:100] for name in np.unique(classes)])
            right = SVMTagger(n_jobs=2).fit(X[train], classes[train]).predict(X) == classes
            scores.append(
                np.mean(
                    [
                        right[np.setdiff1d(np.flatnonzero(classes == name), train)].mean()
                        for name in np.unique(classes)
                    ]
                )
            )
        row(f"ScSPM accuracy with {describe.__name__}, %", f"{100 * np.mean(scores):.1f}")


def speed():
    greys = [cv2.imread(str(file), 0) for file in files[::3]]
    rates = [
        150 / timed(lambda d=describe: [d(grey) for grey in greys[::10]])[0]
        for describe in (ours, opencv, vlfeat)
    ]
    row("SIFT, images a second: ours, OpenCV, VLFeat fast, ratio", *rates, rates[0] / max(rates[1:]))

    X = unit(np.concatenate([ours(grey)[0][::15] for grey in greys]).astype(np.float32))
    atoms, X = LassoCoder().fit(X).components_, X[::2].copy()
    for coding in ("signed", "positive"):
        coder = LassoCoder(dictionary=atoms, coding=coding).fit(X)
        seconds, codes = timed(lambda coder=coder: coder.transform(X))
        options = {"D": atoms.T, "lambda1": 0.15, "mode": 2, "pos": coding == "positive", "numThreads": 1}
        other, theirs = timed(lambda options=options: spams.lasso(X.T, **options), 1)
        losses = [
            np.square(X - y @ atoms).sum(dtype=float) / 2 + 0.15 * np.abs(y.data).sum(dtype=float)
            for y in (codes, theirs.T)
        ]
        row(
            f"{coding} lasso, codes a second: ours, SPAMS, ratio, objective ratio",
            len(X) / seconds,
            len(X) / other,
            other / seconds,
            f"{losses[0] / losses[1]:.6f}",
        )

    counts = pooled(ours, greys, coder)[0].sum(axis=(1, 2))
    topic_models(counts)


def topic_models(counts):
    # enstop's own __init__ wants Dask, HDBSCAN and UMAP, none of which its PLSA uses.
    sys.modules["enstop"] = module_from_spec(find_spec("enstop"))
    from enstop.plsa import plsa_fit

    def likelihood(mixtures, topics):
        chances = mixtures @ topics
        return (counts * np.log(chances / chances.sum(axis=1, keepdims=True) + 1e-30)).sum(dtype=float)

    nmf = NMF(
        50, init="random", solver="mu", beta_loss="kullback-leibler", max_iter=200, tol=0, random_state=0
    )
    sparse, weights = csr_array(counts), np.ones(len(counts), np.float32)
    plsa_fit(sparse[:20], 2, weights[:20], n_iter=1)
    peers = {
        "scikit-learn": timed(lambda: (nmf.fit_transform(counts), nmf.components_)),
        "enstop": timed(lambda: plsa_fit(sparse, 50, weights, n_iter=30, tolerance=0, random_state=0), 1),
    }
    history = PLSA(50, 400, 0).fit(counts).likelihoods_
    for name, (other, factors) in peers.items():
        steps = int(np.argmax(history >= likelihood(*factors)))
        assert history[steps] >= likelihood(*factors)
        seconds = timed(lambda steps=steps: PLSA(50, steps, 0).fit(counts))[0]
        row(f"PLSA to the likelihood of {name}, s: ours, theirs, ratio", seconds, other, other / seconds)


sift_accuracy() if "--accuracy" in sys.argv else speed()
