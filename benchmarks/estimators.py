"""The job of each public estimator that has a peer of equal quality, for `speed.py`.

A case takes a number of rows, and returns ours, the peers by name, and a measure of a result's quality.
Rows are SIFT descriptors of Caltech-101, or are synthetic.
"""

from functools import cache

import cv2
import numpy as np
import peers
from harness import CORES, DATA
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import SplineTransformer
from sklearn.semi_supervised import LabelSpreading

import tagloom
from tagloom.learn.normalise import unit


@cache
def descriptors(rows):
    files = sorted(DATA.glob("caltech101/images/*/*"))[::15]
    found = np.concatenate([tagloom.dense_sift(cv2.imread(str(file), 0)).reshape(-1, 128) for file in files])
    return unit(np.random.default_rng(0).permutation(found[found.any(axis=1)])[:rows].astype(np.float32))


def classes(rows, width, count=20):
    """Training rows and their classes, as many test rows, and the accuracy of guesses at those."""
    shape = {"n_informative": min(width, 16), "n_redundant": 0, "n_clusters_per_class": 1, "class_sep": 2}
    X, y = make_classification(2 * rows, width, n_classes=count, random_state=0, **shape)
    X = X.astype(np.float32)
    return X[:rows], y[:rows], X[rows:], lambda guesses: np.mean(guesses == y[rows:])


def counts(rows, words, topics=20):
    random = np.random.default_rng(0)
    mixtures = random.dirichlet(np.full(topics, 0.2), rows)
    X = random.poisson(500 * mixtures @ random.dirichlet(np.full(words, 0.1), topics))
    return X.astype(np.float32), mixtures.argmax(axis=1)


def kernel_tagger(rows):
    X, y, new, accuracy = classes(rows, 768)
    X, new, peer = unit(X), unit(new), KernelRidge(0.05, kernel="rbf", gamma=0.5)
    targets = np.eye(20, dtype=np.float32)[y]
    theirs = {"scikit-learn": lambda: peer.fit(X, targets).predict(new).argmax(axis=1)}
    return lambda: tagloom.KernelTagger().fit(X, y).predict(new), theirs, accuracy


def fuzzy_partition(rows):
    X, peer = classes(rows, 50)[0], SplineTransformer(6, degree=1, knots="quantile")
    theirs = {"scikit-learn's splines": lambda: peer.fit_transform(X)}
    return lambda: tagloom.FuzzyPartition(6).fit_transform(X), theirs, lambda terms: terms.sum() / X.size


def rule_miner(rows):
    import fim

    X, y, *_ = classes(rows, 24)
    items, hits = tagloom.FuzzyPartition(5, crisp=True).fit_transform(X), max(3, rows // 500)
    baskets = [
        [*np.flatnonzero(row).tolist(), 1000 + int(label)] for row, label in zip(items, y, strict=True)
    ]
    options = {"target": "r", "supp": -hits, "conf": 50 - 1e-7, "zmin": 2, "zmax": 4, "mode": "o"}
    options["appear"] = {None: "a"} | dict.fromkeys(range(1000, 1020), "c")
    ours = tagloom.RuleMiner(3, 0, hits, 0.5, 0, "all", None, terms_per_feature=5)
    miners = fim.apriori, fim.eclat, fim.fpgrowth
    theirs = {f"pyfim's {mine.__name__}": lambda mine=mine: mine(baskets, **options) for mine in miners}
    return lambda: ours.fit(items, y).rules_, theirs, len


def rule_tagger(rows):
    X, y, new, accuracy = classes(rows, 24)
    X, new = map(tagloom.FuzzyPartition(3).fit(X).transform, (X, new))
    theirs = {"pyfim, LIBLINEAR": lambda: peers.LiblinearVotes(peers.FimMiner()).fit(X, y).predict(new)}
    return (
        lambda: tagloom.RuleTagger(tagloom.RuleMiner(min_support=0.25)).fit(X, y).predict(new),
        theirs,
        accuracy,
    )


def scatter(X):
    return lambda model: np.square(X - model.cluster_centers_[model.labels_]).sum(axis=1).mean()


def codebook(rows):
    X, words = descriptors(rows), rows // 100
    theirs = {
        "faiss": lambda: peers.FaissCodebook(words).fit(X),
        "scikit-learn": lambda: KMeans(words, init="random", max_iter=15, random_state=0).fit(X),
    }
    return lambda: tagloom.Codebook(words).fit(X), theirs, scatter(X)


def constrained(rows):
    from active_semi_clustering.semi_supervised.pairwise_constraints import PCKMeans

    np.seterr(all="ignore")  # importing it makes every underflow an error
    X, y, *_ = classes(rows, 36)
    pairs = np.arange(rows).reshape(-1, 2)
    same = y[pairs[:, 0]] == y[pairs[:, 1]]
    must, cannot = (list(map(tuple, pairs[same == kind].tolist())) for kind in (True, False))
    links = np.column_stack([pairs, np.where(same, 1, -1)])
    theirs = {"PCKMeans": lambda: PCKMeans(20, max_iter=10).fit(X.astype(float), ml=must, cl=cannot)}
    return lambda: tagloom.SHMRFKMeans(20, max_iter=10).fit(X, constraints=links), theirs, scatter(X)


def manifold_ranking(rows):
    X, y, *_ = classes(rows, 36)
    X, known = X / X.std(axis=0), np.arange(rows) % 5 == 0
    peer, start = LabelSpreading(gamma=0.3, alpha=0.3), np.eye(20)[y] * known[:, None]
    theirs = {
        "scikit-learn's label spreading": lambda: peer.fit(X, np.where(known, y, -1)).label_distributions_
    }
    return (
        lambda: tagloom.ManifoldRanking().fit(X, start).ranking_,
        theirs,
        lambda scores: np.mean((scores.argmax(axis=1) == y)[~known]),
    )


def lasso_coder(rows):
    import spams

    X, atoms = descriptors(rows), tagloom.LassoCoder().fit(descriptors(20_000)).components_
    theirs = {"SPAMS": lambda: spams.lasso(X.T, atoms.T, lambda1=0.15, mode=2, numThreads=CORES).T}
    return (
        lambda: tagloom.LassoCoder(dictionary=atoms).fit_transform(X),
        theirs,
        lambda codes: (np.square(X - codes @ atoms).sum() / 2 + 0.15 * np.abs(codes.data).sum()) / rows,
    )


def plsa(rows):
    X = counts(rows, 1000)[0]

    def surprise(model):
        return -(X * np.log(model.transform(X) @ model.components_)).sum() / X.sum()

    theirs = {"scikit-learn's NMF": lambda: peers.NmfTopics(20, 100).fit(X)}
    return lambda: tagloom.PLSA(20, 40).fit(X), theirs, surprise


# estimator -> its case, what the quality measures, and the small and the large size
CASES = {
    "KernelTagger": (kernel_tagger, "accuracy", 500, 6000),
    "FuzzyPartition": (fuzzy_partition, "sum", 1000, 100_000),
    "RuleMiner": (rule_miner, "rules", 1000, 50_000),
    "RuleTagger": (rule_tagger, "accuracy", 500, 10_000),
    "Codebook": (codebook, "error", 5000, 100_000),
    "SHMRFKMeans": (constrained, "error", 500, 4000),
    "ManifoldRanking": (manifold_ranking, "accuracy", 500, 5000),
    "LassoCoder": (lasso_coder, "loss", 2000, 100_000),
    "PLSA": (plsa, "loss", 300, 10_000),
}
