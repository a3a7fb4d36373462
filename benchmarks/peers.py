"""The fastest stock parts that we know of, each behind the interface of the part of ours that it rivals.

Libraries are imported on use, so that a timed process pays only for its own.
"""

import ctypes
from ctypes.util import find_library
from functools import cache

import numpy as np

from tagloom import PLSA, Codebook, RuleMiner, RuleTagger
from tagloom.learn.association.miner import rule_table
from tagloom.learn.base import label_matrix
from tagloom.learn.validation import validate_bags


class VlFilter(ctypes.Structure):
    """The start of VLFeat's VlDsiftFilter, whose accessors are inline and so not in the library."""

    _fields_ = (
        ("sizes", ctypes.c_int * 13),
        ("flat", ctypes.c_int),
        ("window", ctypes.c_double),
        ("count", ctypes.c_int),
        ("width", ctypes.c_int),
        ("frames", ctypes.c_void_p),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


@cache
def _vlfeat():
    library = ctypes.CDLL(find_library("vl"))  # Debian's libvlfeat-dev
    library.vl_dsift_new_basic.restype = ctypes.c_void_p
    return library


def vlfeat_sift(grey, patch=16, step=8, flat=0, root=False):
    """`dense_sift` by VLFeat's fast mode."""
    library, pixels = _vlfeat(), grey.astype(np.float32)
    handle = ctypes.c_void_p(library.vl_dsift_new_basic(*grey.shape[::-1], step, patch // 4))
    state = VlFilter.from_address(handle.value)
    state.flat = 1
    library.vl_dsift_process(handle, ctypes.c_void_p(pixels.ctypes.data))
    rows = np.ctypeslib.as_array(state.descriptors, (state.count, 128))
    rows = np.sqrt(rows / (rows.sum(axis=1, keepdims=True) + 1e-9)) if root else rows
    grid = (
        np.minimum(512 * rows, 255)
        .astype(np.uint8)
        .reshape(*(np.array(grey.shape) - patch * 3 // 4 - 1) // step + 1, 128)
    )
    library.vl_dsift_delete(handle)
    return grid[: (grey.shape[0] - patch) // step + 1, : (grey.shape[1] - patch) // step + 1]


def skimage_graph_cuts(image, superpixels=120):
    """Return scikit-image's superpixels, and its normalised cuts of them."""
    from skimage import graph
    from skimage.segmentation import slic

    pieces = slic(image, superpixels, compactness=20, start_label=0)
    return pieces, graph.cut_normalized(pieces, graph.rag_mean_color(image, pieces, mode="similarity"), rng=0)


class FaissCodebook(Codebook):
    def fit(self, X, y=None):
        import faiss

        X = np.ascontiguousarray(X, np.float32)
        options = {"niter": self.max_iter, "spherical": self.spherical, "min_points_per_centroid": 1}
        kmeans = faiss.Kmeans(X.shape[1], self.n_clusters, max_points_per_centroid=10**6, **options)
        kmeans.train(X)
        self.cluster_centers_, self.labels_ = kmeans.centroids, kmeans.assign(X)[1]
        return self


class NmfTopics(PLSA):
    """NMF under the KL divergence is PLSA."""

    def fit(self, X, y=None):
        from sklearn.decomposition import NMF

        options = {"solver": "mu", "beta_loss": "kullback-leibler", "tol": 0, "random_state": 0}
        topics = NMF(self.n_components, init="random", max_iter=self.max_iter, **options).fit(X).components_
        self.components_ = np.maximum(topics / topics.sum(axis=1, keepdims=True), 1e-12).astype(np.float32)
        return self


class FimMiner(RuleMiner):
    """Crisp rules by pyfim. It has one support for all labels, and no beam: the most confident are kept."""

    def fit(self, X, y):
        import fim

        bags = validate_bags(self, X, reset=True)
        labels, width = label_matrix(y, bags.size)[0], bags.rows.shape[1]
        items = np.hstack([np.maximum.reduceat(bags.rows, bags.starts[:-1]) > 0.5, labels > 0])
        heads = {None: "a"} | dict.fromkeys(range(width, items.shape[1]), "c")
        options = {
            "target": "r",
            "zmin": 2,
            "zmax": self.max_terms + 1,
            "report": "ab",
            "mode": "o",
            "appear": heads,
        }
        least = {"supp": -max(2, int(labels.sum(axis=0).min() // 4)), "conf": 200 / labels.shape[1]}
        found = fim.apriori([np.flatnonzero(row).tolist() for row in items], **options, **least)
        rules = rule_table(len(found), self.max_terms)
        rules[:] = [
            (head - width, (*body, -1, -1)[: self.max_terms], *counts) for head, body, *counts in found
        ]
        rules = rules[np.lexsort((-(rules["hits"] ** 2) / rules["cover"], rules["label"]))]
        place = np.arange(len(rules)) - np.searchsorted(rules["label"], rules["label"])
        self.rules_ = rules[place < self.beam * self.max_terms]
        return self


class LiblinearVotes(RuleTagger):
    """Prunes and weighs rules by an L1 logistic regression."""

    def _vote(self, degrees, truth, prior):
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(alpha=1 / 3, l1_ratio=1, solver="liblinear", tol=1e-2).fit(
            degrees.T, truth
        )
        chosen = np.flatnonzero(model.coef_[0] > 0)
        return chosen, model.coef_[0, chosen], model.intercept_[0]
