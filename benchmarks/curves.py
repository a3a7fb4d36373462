"""The papers' ideas where they should help most: `python curves.py few-labels`, or `small-dimensions`.

Corel5k's test images are not used. Intervals are 95%, over paired draws of the training images.
"""

import sys

import numpy as np
import pandas as pd
from harness import CORES, DATA, row
from joblib import parallel_config
from scipy.stats import sem, t
from sklearn.decomposition import PCA

from tagloom import DITC, PLSA, SVMTagger
from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.inputs.content import content_id
from tagloom.labels import Labels
from tagloom.learn.normalise import unit
from tagloom.metrics import mean_average_precision
from tagloom.pipeline.batch import Batch

DRAWS = 4


class Photos:
    """Labelled files, with what a method's first steps make of them."""

    def __init__(self, labels, method):
        self.files = {content_id(file): file for file in labels.index}
        matrix = labels[list(self.files.values())].str.get_dummies("|")
        self.labels = Labels(list(self.files), list(matrix), matrix.to_numpy(np.int8))
        self.method, self.stored = method, {}
        for name, node in (chain := self.chain({})).items():
            if node.kind == "image":
                node.instance.prepare()
                self.stored[name] = Batch(chain, self.labels.images, self.stored, {}).rows(name, self.files)

    def chain(self, settings):
        own = [(f"{self.method}.{key}", value) for key, value in settings.items()]
        return chain_of(load_config(overrides=[("tokens", 136), *own]), self.method)

    def result(self, read, train, settings):
        """Fit the steps up to one on some rows, and return its result for all."""
        chain, models, images = self.chain(settings), {}, [self.labels.images[i] for i in train]
        batch = Batch(chain, images, self.stored, models)
        for name, node in chain.items():
            if node.kind == "fitted":
                models[name] = node.instance.estimator()
                node.instance.fit(models[name], self.labels.of(images), *(batch[own] for own in node.reads))
            if name == read.partition(".")[0]:
                return Batch(chain, self.labels.images, self.stored, models)[read]
        raise KeyError(read)


def with_leads(results):
    """From (draws, variants), the first variant's mean and each other's lead over it."""
    first, *others = 100 * np.transpose(results)
    margins = (t.ppf(0.975, len(first) - 1) * sem(own - first) for own in others)
    return f"{first.mean():.1f}", *(
        f"{np.mean(o - first):+.1f} ± {m:.1f}" for o, m in zip(others, margins, strict=True)
    )


def few_labels():
    """Mean average precision on 600 other training images: plain; with constraints; with ranking; with soft counts."""
    table = (
        pd.read_csv(DATA / "corel5k/labels.csv")
        .dropna()
        .query("split == 'train'")
        .sample(2200, random_state=0)
    )
    plain = {"blobs.constraints": False, "blobs.size": 500, "blobs.nearest": 1, "learn.spread": 0}
    variants = [{}, {"blobs.constraints": True}, {"learn.spread": 0.6}, {"blobs.nearest": 8}]
    for method in ("blob-ranking", "neural-blob-ranking"):
        photos = Photos(table.labels.set_axis(DATA / "corel5k/images" / table.image), method)
        for count in (50, 200, 1000):
            results = []
            for draw in range(DRAWS):
                train = np.random.default_rng(draw).permutation(np.arange(600, len(photos.files)))[:count]
                truth = photos.labels.matrix[:600] * photos.labels.matrix[train].any(axis=0)
                scores = (photos.result("learn", train, plain | own)[:600] for own in variants)
                results.append([mean_average_precision(own, truth) for own in scores])
            row(method, count, *with_leads(results))


def small_dimensions():
    """Accuracy from whole-image histograms, with 25 training images a class, reduced by: PCA; PLSA; DITC."""
    for folder, method, read in (
        ("scene15", "paper-sparse-topics", "codes.sums"),
        ("scene15", "neural-sparse-topics", "codes.sums"),
        ("soccer", "levels-alone", "levels"),
    ):
        files = pd.Series({file: file.parent.name for file in sorted(DATA.glob(f"{folder}/images/*/*"))})
        photos = Photos(files.groupby(files).sample(40, random_state=0), method)
        y, results = photos.labels.matrix.argmax(axis=1), {10: [], 30: [], 100: []}
        for draw in range(DRAWS):
            train = pd.Series(y).groupby(y).sample(25, random_state=draw).index.to_numpy()
            X = photos.result(read, train, {}).astype(np.float32)
            X, test = X.sum(axis=(1, 2)) if X.ndim > 2 else X, np.setdiff1d(np.arange(len(y)), train)
            X /= X.sum(axis=1, keepdims=True)
            for size, found in results.items():
                reduced = (
                    PCA(size, random_state=0).fit(np.sqrt(X[train])).transform(np.sqrt(X)),
                    np.sqrt(PLSA(size, 50, fold_in_steps=20).fit(X[train]).transform(X)),
                    np.sqrt(DITC(size).fit(X[train], y[train]).transform(X)),
                )
                rows = (unit(own - own[train].mean(axis=0)) for own in reduced)
                found.append(
                    [SVMTagger().fit(own[train], y[train]).score(own[test], y[test]) for own in rows]
                )
        for size, found in results.items():
            row(folder, method, size, *with_leads(found))


with parallel_config("threading", n_jobs=CORES):
    {"few-labels": few_labels, "small-dimensions": small_dimensions}[sys.argv[1]]()
