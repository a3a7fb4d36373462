"""The fastest stock parts that we know of, each behind the interface of the part of ours that it rivals.

Libraries are imported on use, so that a timed process pays only for its own.
"""

import ctypes
import threading
from ctypes.util import find_library
from functools import cache

import numpy as np
from harness import CORES
from scipy.sparse import csr_array

from tagloom import PLSA, Codebook, LassoCoder, RuleMiner, RuleTagger, SVMTagger, intersection_kernel
from tagloom.learn.association.miner import rule_table
from tagloom.learn.base import label_matrix
from tagloom.learn.validation import validate_bags

_own = threading.local()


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


def skimage_cuts(image, max_regions=10, max_cut=None, superpixels=120):
    """`normalised_cuts` by scikit-image."""
    return _largest(skimage_graph_cuts(image, superpixels)[1], max_regions)


def skimage_regions(image, tolerance=None, max_regions=8, min_area=0.02):
    """`grow_regions` by scikit-image's Felzenszwalb."""
    from skimage.segmentation import felzenszwalb

    return _largest(felzenszwalb(image, 200, min_size=int(min_area * image.size / 3)), max_regions)


def _largest(regions, most):
    place = np.argsort(np.argsort(-np.bincount(regions.ravel())))
    return np.minimum(place[regions], most - 1).astype(np.uint8)


@cache
def _openvino():
    from runtimes import openvino_model

    return openvino_model("fast", "bf16")


def openvino_embed(backbone, rgb):
    """`Dinov2.embed` by OpenVINO."""
    from PIL import Image
    from runtimes import pixels

    if not hasattr(_own, "request"):
        _own.request = _openvino().create_infer_request()
    _own.request.start_async({0: pixels("fast", [Image.fromarray(rgb)])})
    _own.request.wait()
    tokens = _own.request.get_output_tensor(0).data[0].copy()
    return np.stack([tokens[0], tokens[1:].mean(axis=0)]), tokens[1:].reshape(13, 20, -1)


class FaissCodebook(Codebook):
    def fit(self, X, y=None):
        import faiss

        X = np.ascontiguousarray(X, np.float32)
        options = {"niter": self.max_iter, "spherical": self.spherical, "min_points_per_centroid": 1}
        kmeans = faiss.Kmeans(X.shape[1], self.n_clusters, max_points_per_centroid=10**6, **options)
        kmeans.train(X)
        self.cluster_centers_, self.labels_ = kmeans.centroids, kmeans.assign(X)[1]
        return self


class SpamsCoder(LassoCoder):
    def coder(self):
        import spams

        atoms = np.asfortranarray(self.components_.T)
        options = {"lambda1": self.alpha, "mode": 2, "pos": self.coding == "positive"}
        gram = np.asfortranarray(atoms.T @ atoms)

        def code(X):  # it holds the interpreter's lock, so it is given the threads
            products = np.asfortranarray((X @ atoms).T)
            return csr_array(spams.lasso(X.T, Q=gram, q=products, numThreads=CORES, **options).T)

        return code


class NmfTopics(PLSA):
    """NMF under the KL divergence is PLSA."""

    def fit(self, X, y=None):
        from sklearn.decomposition import NMF

        options = {"solver": "mu", "beta_loss": "kullback-leibler", "tol": 0, "random_state": 0}
        topics = NMF(self.n_components, init="random", max_iter=self.max_iter, **options).fit(X).components_
        self.components_ = np.maximum(topics / topics.sum(axis=1, keepdims=True), 1e-12).astype(np.float32)
        return self


class LibSvm(SVMTagger):
    """One kernel matrix, and the same choice of C. No stock library has the intersection kernel, so that is ours."""

    def fit(self, X, y):
        from sklearn.model_selection import GridSearchCV
        from sklearn.svm import SVC

        self.points_, labels = X, self._read_labels(y, len(X))
        gram = self._gram(X)
        self.scale_ = gram.diagonal().mean() - gram.mean()
        search = GridSearchCV(SVC(kernel="precomputed"), {"C": list(self.Cs)}, cv=self.cv)
        self.machine_ = search.fit(gram / self.scale_, labels.argmax(axis=1))
        return self

    def label_scores(self, X):
        return self.machine_.decision_function(self._gram(X) / self.scale_)

    def _gram(self, X):
        if self.kernel == "intersection":
            return intersection_kernel(X, None if X is self.points_ else self.points_)
        return X @ self.points_.T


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


def kernel_ridge_fit(step, model, labels, vectors):
    from sklearn.kernel_ridge import KernelRidge

    model.ridge_ = KernelRidge(step.ridge, kernel="rbf", gamma=step.gamma / 2).fit(vectors, labels.matrix)


# Where each takes the place of ours, for whole methods. Constrained k-means stays ours: its peers take hours.
NEURAL = {
    "neural.backbones.Dinov2.embed": openvino_embed,
    "steps.backbone.Backbone.prepare": lambda _: _openvino(),
}
RULES = {"steps.mine_rules.RuleMiner": FimMiner, "steps.prune_rules.RuleTagger": LiblinearVotes}
PATCHES = {"steps.sift.dense_sift": vlfeat_sift, "steps.svm.SVMTagger": LibSvm}
STAND_INS = {
    "embedding": NEURAL
    | {
        "steps.kernel_ridge.KernelRidge.fit": kernel_ridge_fit,
        "steps.kernel_ridge.KernelRidge.apply": lambda _, model, vectors: model.ridge_.predict(vectors),
    },
    "concept-rules": NEURAL | RULES | {"concepts.codebook.Codebook": FaissCodebook},
    "fuzzy-rules": RULES | {"steps.grow_regions.grow_regions": skimage_regions},
    "blob-ranking": {"steps.cut_regions.normalised_cuts": skimage_cuts},
    "sparse-topics": PATCHES
    | {
        "steps.patch_codes.LassoCoder": SpamsCoder,
        "learn.sparse.coding.Codebook": FaissCodebook,
        "learn.topics.pyramid_encoder.PLSA": NmfTopics,
    },
    "color-levels": PATCHES | {"steps.visual_words.Codebook": FaissCodebook},
}
