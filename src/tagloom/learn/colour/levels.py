"""An image as histograms of the parts into which each class's discriminative colours split it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from numba import njit
from sklearn.base import BaseEstimator

from tagloom.errors import TagloomError
from tagloom.learn.cluster.ditc import DITC
from tagloom.learn.colour.discriminative import colour_depths
from tagloom.parallel import thread_map

MAX_SUMS = 500_000_000  # classes × dimensions
MOST_KEPT = 100_000_000  # training images × dimensions, without DITC
FALLBACK_SIZE = 4000


class Patches(NamedTuple):
    """One image's patches: their colour, shape and joint words, and how much each counts."""

    colour: np.ndarray
    shape: np.ndarray
    joint: np.ndarray
    weight: np.ndarray


class ColourLevels(BaseEstimator):
    """Find the colour levels, and describe images by classes × (2 * levels + 1) joint-word histograms.

    Part 0 is the whole image. At level l, the discriminative part of level l - 1 is split into part 2l
    - 1, which is still discriminative, and part 2l, the rest.

    Parameters
    ----------
    levels : int, default=3
        The number of levels.
    shape_weight : float, default=1
        The weight of the shape term in `DiscriminativeColours`, before division by the number of other
        classes.
    keep : float, default=0.5
        The largest share of its parent's patches that a level's colours may cover.
    evenness : float, default=0.5
        0 leaves each part's histogram as a share of the image, and 1 scales each to sum to 1.
    rest : float, default=0.0
        The weight of the parts that are not discriminative.
    whole : float, default=0.1
        The weight of the whole image.
    power : float, default=1
        The exponent applied to each value.
    size : int or None, default=None
        The number of dimensions to merge into by DITC. None keeps all that any training image uses,
        unless they are too many to hold in memory; DITC then merges them into 4,000.
    smoothing : float, default=1
        The `smoothing` of DITC.
    """

    def __init__(
        self,
        levels: int = 3,
        shape_weight: float = 1,
        keep: float = 0.5,
        evenness: float = 0.5,
        rest: float = 0.0,
        whole: float = 0.1,
        power: float = 1,
        size: int | None = None,
        smoothing: float = 1,
    ) -> None:
        self.levels = levels
        self.shape_weight = shape_weight
        self.keep = keep
        self.evenness = evenness
        self.rest = rest
        self.whole = whole
        self.power = power
        self.size = size
        self.smoothing = smoothing

    def fit(self, images: Sequence[Patches], classes: np.ndarray, words: Sequence[int]) -> Self:
        """`classes` is a 0/1 (images, classes) matrix; `words` gives the three codebooks' sizes."""
        colours, shapes, self.words_ = words
        members = [np.flatnonzero(column).tolist() for column in classes.T]
        dimensions = len(members) * (2 * self.levels + 1) * self.words_
        if dimensions * len(members) > MAX_SUMS:
            raise TagloomError(
                f"{len(members)} classes make {dimensions:,} dimensions, too many to hold. Use "
                "fewer levels or fewer joint words; or the method `early-fusion`."
            )
        joint = np.zeros((len(members), colours, shapes), np.float32)
        for counts, own in zip(joint, members, strict=True):
            for patches in (images[i] for i in own):
                np.add.at(counts, (patches.colour, patches.shape), patches.weight)
        self.depths_ = colour_depths(
            joint, self.levels, self.shape_weight / max(len(members) - 1, 1), self.keep
        )

        sums = np.empty((len(members), dimensions), np.float32)

        def add_up(c: int) -> None:
            sums[c] = sum((self.histograms(images[i]).ravel() for i in members[c]), np.float32(0))

        thread_map(add_up, range(len(members)))
        self.used_ = np.flatnonzero(sums.any(axis=0))
        self.clusters_ = np.arange(len(self.used_), dtype=np.int32)
        if size := self.size or (len(images) * len(self.used_) > MOST_KEPT and FALLBACK_SIZE):
            self.clusters_ = DITC(size, self.smoothing).fit_sums(sums.T[self.used_]).labels_
        return self

    def transform(self, images: Sequence[Patches]) -> np.ndarray:
        """Return a row for each image. Its full histogram is held only while it is merged."""
        rows = np.zeros((len(images), self.clusters_.max() + 1), np.float32)
        thread_map(
            lambda i: _merge(self.histograms(images[i]).ravel(), self.used_, self.clusters_, rows[i]),
            range(len(images)),
        )
        return np.power(rows, np.float32(self.power), out=rows)

    def histograms(self, patches: Patches) -> np.ndarray:
        """Return (classes, parts, joint words)."""
        weights = np.array([self.whole, *[1, self.rest] * self.levels], np.float32)
        return _histograms(
            self.depths_,
            patches.colour,
            patches.joint,
            patches.weight,
            weights,
            self.words_,
            float(self.evenness),
        )


@njit(cache=True, nogil=True, fastmath=True)
def _histograms(
    depths: np.ndarray,
    colour: np.ndarray,
    joint: np.ndarray,
    weight: np.ndarray,
    part_weights: np.ndarray,
    words: int,
    evenness: float,
) -> np.ndarray:
    levels = len(part_weights) // 2
    out = np.zeros((len(depths), len(part_weights), words), np.float32)
    for c in range(len(out)):
        parts = out[c]
        for patch in range(len(colour)):  # add each patch to its leaf part; parents are summed below
            depth = depths[c, colour[patch]]
            parts[2 * depth + 2 if depth < levels else max(2 * levels - 1, 0), joint[patch]] += weight[patch]
        for level in range(levels, 0, -1):
            whole, telling, rest = parts[max(2 * level - 3, 0)], parts[2 * level - 1], parts[2 * level]
            for word in range(words):
                whole[word] = telling[word] + rest[word]
        for number in range(len(parts)):
            part, total = parts[number], np.float32(0)
            for word in range(words):
                total += part[word]
            scale = np.float32(part_weights[number] * (total + 0.002) ** -evenness)
            for word in range(words):
                part[word] *= scale
    return out


@njit(cache=True, nogil=True)
def _merge(values: np.ndarray, used: np.ndarray, clusters: np.ndarray, out: np.ndarray) -> None:
    for i, cluster in enumerate(clusters):
        out[cluster] += values[used[i]]
