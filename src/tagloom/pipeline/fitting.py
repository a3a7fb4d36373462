"""Fitting one step on a split's training images."""

from collections.abc import Sequence
from math import ceil
from typing import Any, Protocol

import numpy as np

from tagloom.errors import NothingLearnedError, TagloomError
from tagloom.labels import YES, Labels
from tagloom.pipeline.batch import Batch, state_of
from tagloom.pipeline.chain import Chain, Node, source
from tagloom.pipeline.rows import Rows, named, output_among, take
from tagloom.pipeline.specs import FitSpec, Training


class Results(Protocol):
    """The results of a chain's earlier steps, in the cache or in memory."""

    chain: Chain

    def batch(self, images: Sequence[str], fold: int | None = None) -> Batch:
        """Return some images under the fitted steps. With `fold`, those fitted without that fold."""

    def left_out(self, name: str) -> dict[str, Any]:
        """Return a step's leave-one-out results for its training images."""


def fit(spec: FitSpec) -> dict[str, Any]:
    """Do the job of fitting one step."""
    return fit_step(spec.sources, spec.name, Training.load(spec.training))


def fit_step(sources: Results, name: str, training: Training) -> dict[str, Any]:
    """Return the fitted state; that of each fold; and, from the last step, held-out results."""
    node, evidence = sources.chain[name], training.evidence
    seen = evidence if node.instance.sees_unlabelled else evidence.known
    images = seen.images
    batch = sources.batch(images[:: ceil(len(images) / (node.instance.sample or len(images)))])
    if len(batch.images) < 1 + node.instance.supervised:
        reason = next(iter(batch.skipped.values()), "there are no others")
        raise TagloomError(f"Too few images can be used to learn from: {reason}.")
    labels = seen.of(batch.images)
    folds = training.folds[np.isin(evidence.images, batch.images)]

    def fitted(inputs: list[Any], labels: Labels) -> Any:
        model = node.instance.estimator()
        node.instance.fit(model, labels, *inputs)
        return model

    def summary(model: Any) -> dict[str, Any]:
        return {"model": state_of(model), "figures": node.instance.figures(model)}

    if node.instance.fits_on_held_out:
        inputs = [_held_out(sources, batch, read, folds) for read in node.reads]
        # Where all of a label's examples lie in one fold, as a burst does, its held-out scores say nothing.
        by_fold = np.array([(labels.matrix[folds == fold] == YES).any(axis=0) for fold in np.unique(folds)])
        blind = (
            (by_fold.sum(axis=0) == 1)
            & (labels.examples > 2)
            & sources.chain[source(node.reads[0])].cross_fitted
        )
        model = fitted(
            [np.where(blind, np.nan, c) if c.shape == labels.matrix.shape else c for c in inputs], labels
        )
        trained_on = np.isin(batch.images, evidence.known.images)
        scored = np.flatnonzero(np.isfinite(inputs[0]).all(axis=1) & trained_on)
        outputs = named(node.instance.apply(model, *(take(column, scored) for column in inputs)))
        rows = Rows([batch.images[i] for i in scored], outputs, batch.skipped)
        names = {"labels": labels.names, "trained_on": batch.images[: trained_on.sum()]}
        return summary(model) | names | vars(rows)

    def without(fold: int) -> dict[str, Any] | None:
        part = sources.batch([i for i, f in zip(batch.images, folds, strict=True) if f != fold], fold)
        if len(part.images) < 2 or None in part.models.values():
            return None
        try:
            return state_of(fitted([part[read] for read in node.reads], labels.of(part.images)))
        except NothingLearnedError:
            return None

    model = fitted(inputs := [batch[read] for read in node.reads], labels)
    node.instance.describe(model, labels, *inputs)
    count = training.folds.max() + 1 if node.cross_fitted else 0
    result = summary(model) | {"folds": [without(fold) for fold in range(count)]}
    if _leaves_one_out(node):
        result["left_out"] = named(node.instance.left_out(model))
    return result


def _leaves_one_out(node: Node) -> bool:
    return not node.cross_fitted and getattr(node.instance, "leaves_one_out", False)


def _held_out(sources: Results, batch: Batch, read: str, folds: np.ndarray) -> np.ndarray:
    """Each training image's result from fits that did not see its labels; NaN if there is none."""
    node = sources.chain[source(read)]
    if _leaves_one_out(node):
        outputs = sources.left_out(source(read))
        own = outputs[output_among(read.partition(".")[2], outputs)]
        unseen = batch.images[len(own) :]
        return np.concatenate([own, sources.batch(unseen)[read]]) if unseen else own
    if not node.cross_fitted:
        return batch[read]
    one = sources.batch(batch.images[:1])[read]
    result = np.full((len(folds), *one.shape[1:]), np.nan, np.float32)
    for fold in np.unique(folds):
        rows = np.flatnonzero(folds == fold)
        part = sources.batch([batch.images[i] for i in rows], fold)
        if None not in part.models.values():
            result[rows] = part[read]
    return result
