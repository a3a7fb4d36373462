"""DITC and the intersection kernel, on synthetic counts of the flower sets' sizes."""

import numpy as np
from harness import CORES, row, timed
from scipy.sparse import random_array
from scipy.spatial.distance import pdist
from sklearn.metrics.pairwise import manhattan_distances, pairwise_distances

from tagloom import DITC, intersection_kernel

counts = random_array((1020, 119_000), density=0.03, format="csr", dtype=np.float32, rng=0)
seconds, model = timed(lambda: DITC(2000, tol=0, n_jobs=CORES).fit(counts, np.arange(1020) % 17), 1)
row("DITC, 119,000 dimensions to 2,000: s, rounds", seconds, model.n_iter_)

X = np.random.default_rng(0).random((1020, 2000), np.float32)
intersection_kernel(X[:2])
# The kernel follows from L1 distances, since min(a, b) = (a + b - |a - b|) / 2.
for threads in (1, CORES):
    ways = [
        lambda: pdist(X, "cityblock"),
        lambda: manhattan_distances(X),
        lambda n=threads: pairwise_distances(X, metric="manhattan", n_jobs=n),
    ]
    peer, ours = (
        min(timed(way, 1)[0] for way in ways),
        timed(lambda n=threads: intersection_kernel(X, n_jobs=n))[0],
    )
    row(
        f"intersection kernel, {threads} threads, s: ours, best of SciPy and scikit-learn, ratio",
        ours,
        peer,
        peer / ours,
    )
