"""Which regions carry each label, worked out from the labels of whole images: multiple-instance learning."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from tagloom.learn.normalise import unit
from tagloom.parallel import blocks

ROUNDS = 4
RIDGE = 0.5
LEAST = 1e-3  # a region's score is never taken to be lower


class Carriers(NamedTuple):
    """One row for each label of each image. The region that carries it most has a share of 1."""

    images: np.ndarray
    labels: np.ndarray
    shares: np.ndarray  # (rows, regions)


class Pointer(NamedTuple):
    """A linear score for each label: near 1 on a part of an image that shows it, and near 0 elsewhere."""

    centre: np.ndarray
    weights: np.ndarray  # (labels, width + 1)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Return (parts, labels) scores for the backbone's vectors of any regions or patches."""
        return _inputs(vectors, self.centre) @ self.weights.T


def padded(regions: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Stack images' (regions, width) arrays. An image with fewer regions than another gets rows of zeros."""
    stacked = np.zeros((len(regions), max(map(len, regions)), regions[0].shape[1]), regions[0].dtype)
    for image, own in enumerate(regions):
        stacked[image, : len(own)] = own
    return stacked


def find_carriers(
    regions: np.ndarray, yes: np.ndarray, allowed: np.ndarray | bool = True
) -> tuple[Carriers, Pointer]:
    """Share out each image's labels among its `padded` regions, or among those `allowed` for each pair in `yes`.

    At first every region has all its image's labels. Each round regresses the labels on the regions, scores
    each image's regions by the regression without that image, and gives its labels to those that score best.
    """
    images, labels = np.nonzero(yes)
    real, count = np.asarray(regions.any(axis=2)), regions.shape[1]
    centre = unit(regions.astype(np.float32)).sum(axis=(0, 1), dtype=float) / (real.sum() + 10)
    centre = centre.astype(np.float32)
    allowed = allowed & real[images]
    shares = allowed.astype(np.float32)

    with threadpool_limits(1):  # clustering follows, which would magnify any difference in rounding
        rows = _inputs(regions, centre) * real[..., None]
        flat = rows.reshape(-1, rows.shape[2])
        root = cholesky((flat.T @ flat).astype(float) + RIDGE * np.eye(flat.shape[1]), lower=True)
        whiten = solve_triangular(root, np.eye(len(root)), lower=True).astype(np.float32)
        for part in blocks(len(flat), 4096):
            flat[part] = flat[part] @ whiten.T
        without_image = np.linalg.inv(np.eye(count) - rows @ rows.transpose(0, 2, 1))[images]

        def regress(shares: np.ndarray) -> np.ndarray:
            places = np.repeat(labels, count), (count * images[:, None] + np.arange(count)).ravel()
            return csr_array((shares.ravel(), places), (yes.shape[1], len(flat))) @ flat

        for _ in range(ROUNDS):
            weights, fitted = regress(shares), np.empty_like(shares)
            for part in blocks(len(images), 512):
                fitted[part] = np.einsum("prw,pw->pr", rows[images[part]], weights[labels[part]])
            scores = shares - np.einsum("prs,ps->pr", without_image, shares - fitted)
            shares = _shared_out(np.maximum(scores, LEAST) * allowed, images).astype(np.float32)
        return Carriers(images, labels, shares), Pointer(centre, regress(shares) @ whiten)


def enough_images(yes: np.ndarray, most: int) -> np.ndarray:
    """Choose up to `most` rows, so that a rare label keeps all its examples and a common one an even sample."""
    order = np.random.default_rng(0).permutation(len(yes))
    turn = np.full(len(yes), len(yes))
    for examples in (*yes[order].T, ~yes[order].any(axis=1)):
        rows = order[examples]
        turn[rows] = np.minimum(turn[rows], np.arange(len(rows)))
    return np.sort(np.argsort(turn, kind="stable")[:most])


def _shared_out(scores: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Sharpen scores. A region that suits another of its image's labels better yields to that."""
    claims = _to_best(scores) ** 2
    totals = np.zeros((images.max(initial=0) + 1, scores.shape[1]))
    np.add.at(totals, images, claims)
    return _to_best(scores * claims / np.maximum(totals[images], 1e-12)) ** 2


def _to_best(scores: np.ndarray) -> np.ndarray:
    return scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-30)


def _inputs(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    inputs = np.ones((*vectors.shape[:-1], len(centre) + 1), np.float32)
    for part in blocks(len(vectors), 512):
        inputs[part, ..., :-1] = unit(unit(vectors[part].astype(np.float32)) - centre)
    return inputs
