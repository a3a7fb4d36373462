"""A codebook of visual concepts: prototypes of the regions that carry labels, and of their settings."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator

from tagloom.concepts.carriers import Carriers, find_carriers, padded
from tagloom.concepts.marks import borders, is_watermark
from tagloom.errors import NothingLearnedError
from tagloom.learn.association.conditions import NO_TERM
from tagloom.learn.cluster.kmeans import Codebook
from tagloom.learn.normalise import unit
from tagloom.learn.whitening import whitening_map
from tagloom.parallel import blocks, thread_map

WIDTH = 320  # principal components kept of a region's vector, and of its image's
CARRIES, THING = 0.7, 0.6  # the share of a label that makes a region its carrier, and a concept its thing
SAME, COVERS = 0.7, 0.45  # cosines from which two concepts are one, and a struck concept takes a region along
EXAMPLES, TYPICAL = 6, 0.7  # an example is at least so like its concept, relative to the second best
SEARCHES = 2  # for watermarks. Setting one aside may uncover another


class Strike(NamedTuple):
    """Concepts, by their rows in the anchors, that may not be used together for a label or, with None, at all."""

    label: int | None
    anchors: list[int]


class ConceptCodebook(BaseEstimator):
    """Cluster regions into concepts, and give each image a degree for every concept.

    `regions` holds one (regions, width) array for each image, and `scenes` one vector for each image. A
    degree is the highest cosine similarity between the concept and the image's regions.

    Parameters
    ----------
    n_concepts : int, default=2000
        The largest number of concepts. A label with n examples adds up to the square root of n.
    context : float, default=0.1
        The share of a region's description that comes from its whole image.
    whitening : float, default=0.45
        Each principal axis is scaled by ``variance ** -whitening``. 0 is no whitening, and 0.5 is full
        whitening.
    random_state : int, RandomState instance or None, default=0
        Seeds the k-means.
    marks : bool, default=False
        Whether borders and watermarks may be concepts.
    """

    def __init__(
        self,
        n_concepts: int = 2000,
        context: float = 0.1,
        whitening: float = 0.45,
        random_state: Any = 0,
        marks: bool = False,
    ) -> None:
        self.n_concepts = n_concepts
        self.context = context
        self.whitening = whitening
        self.random_state = random_state
        self.marks = marks

    def fit(
        self,
        regions: Sequence[np.ndarray],
        scenes: np.ndarray,
        maps: Sequence[np.ndarray],
        yes: np.ndarray,
        anchors: Sequence[list[tuple[int, int]]] = (),
        strikes: Sequence[Strike] = (),
    ) -> Self:
        """Find the concepts. An anchor is a concept that the user has spoken of, as some (image, region) pairs.

        `examples_` gets such pairs for each concept and then for each watermark that was set aside. `marked_`
        has the share of each label's images that bear each watermark.
        """
        self.region_map_, self.scene_map_ = (
            whitening_map(rows, self.whitening, WIDTH)
            for rows in (np.concatenate(regions), scenes.reshape(len(scenes), -1))
        )
        vectors, rows = padded(regions), self._describe(regions, scenes)
        known = unit(
            np.reshape([sum((rows[p] for p in own), 0 * rows[0, 0]) for own in anchors], (-1, rows.shape[2]))
        )
        banned = [strike.anchors[0] for strike in strikes if strike.label is None]
        marks, mark_examples = known[:0], []
        # A struck concept takes along the regions like it, but for those that are more like one that was only renamed.
        struck, cosines = {anchor for strike in strikes for anchor in strike.anchors}, rows @ known.T
        named = cosines[..., [k for k in range(len(known)) if k not in struck]].max(
            axis=2, keepdims=True, initial=-1
        )
        taken = (cosines >= COVERS) & (cosines > named)
        shown = rows.any(axis=2) & (self.marks | ~np.array([borders(own, rows.shape[1]) for own in maps]))

        for search in range(SEARCHES + 1):
            gone = np.concatenate([known[banned], marks])
            usable = shown & ~taken[..., banned].any(axis=2) & (rows @ marks.T < COVERS).all(axis=2)
            carriers, pointer = find_carriers(vectors, yes, _allowed(usable, yes, taken, strikes))
            self.centres_ = self._prototypes(rows, usable, carriers, gone)
            degrees, best = self._nearest(rows, usable)
            examples = _examples(degrees, best)
            found = [k for k, own in enumerate(examples) if is_watermark(own, maps, degrees[own[:, 0], k])]
            if self.marks or search == SEARCHES or not found:
                break
            marks = np.concatenate([marks, self.centres_[found]])
            mark_examples += list(examples[found])

        self.pointer_, self.things_ = list(pointer), _things(carriers, degrees, best, yes.shape[1])
        self.examples_ = np.array([*examples, *mark_examples])
        marked = (rows @ marks.T >= COVERS).any(axis=1)
        self.marked_ = marked.T.astype(np.float32) @ yes / np.maximum(yes.sum(axis=0), 1)
        likeness = known @ np.concatenate([self.centres_, marks]).T
        met, met_marks = ((rows @ own.T).max(axis=1) for own in (known, marks))
        agreement = np.where(likeness >= COVERS, _correlations(met, np.hstack([degrees, met_marks])), -2)
        self.anchored_ = np.where(likeness.max(axis=1) >= COVERS, agreement.argmax(axis=1), -1)
        self.anchored_[[k for k in banned if self.anchored_[k] < len(self.centres_)]] = -1
        alike = (likeness >= SAME) | (self.anchored_[:, None] == np.arange(likeness.shape[1]))
        self.barred_: list[list[Any]] = [
            [strike.label, alike[strike.anchors]] for strike in strikes if strike.label is not None
        ]
        return self

    def allows(self, labels: np.ndarray, concepts: np.ndarray) -> np.ndarray:
        """Say which rules rest on their label's thing, and were not struck. `concepts` is padded with `NO_TERM`."""
        used = concepts != NO_TERM
        allowed = (self.things_[labels[:, None], concepts] & used).any(axis=1)
        for label, alike in self.barred_:
            allowed &= ~((labels == label) & (alike[:, concepts] & used).any(axis=2).all(axis=0))
        return allowed

    def transform(self, regions: Sequence[np.ndarray], scenes: np.ndarray) -> np.ndarray:
        """Return (images, concepts) degrees."""
        return np.concatenate(
            [self.best_regions(regions[p], scenes[p])[0] for p in blocks(len(regions), 2048)]
        )

    def best_regions(
        self, regions: Sequence[np.ndarray], scenes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return (images, concepts) degrees, and the region that gives each."""
        rows = self._describe(regions, scenes)
        return self._nearest(rows, np.asarray(rows.any(axis=2)))

    def _nearest(self, rows: np.ndarray, usable: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        degrees = np.empty((len(rows), len(self.centres_)), np.float32)
        best, numbers = np.empty(degrees.shape, np.uint8), np.arange(rows.shape[1], dtype=np.uint8)[:, None]

        def block(part: slice) -> None:
            cosines = rows[part].reshape(-1, rows.shape[2]) @ self.centres_.T
            cosines[~usable[part].ravel()] = -1
            cosines = cosines.reshape(*usable[part].shape, -1)
            degrees[part] = cosines.max(axis=1)
            best[part] = ((cosines == degrees[part, None]) * numbers).max(axis=1)

        thread_map(block, blocks(len(rows), 32))
        return degrees, best

    def _describe(self, regions: Sequence[np.ndarray], scenes: np.ndarray) -> np.ndarray:
        """Return a unit vector for each region, `padded`."""
        vectors, maps = padded(regions), (self.region_map_, self.scene_map_)
        rows = np.empty((*vectors.shape[:2], sum(projection.shape[1] for _, projection in maps)), np.float32)

        def block(part: slice) -> None:
            own, around = (
                unit((inputs.reshape(-1, len(mean)).astype(np.float32) - mean) @ projection) * share**0.5
                for inputs, (mean, projection), share in zip(
                    (vectors[part], scenes[part]), maps, (1 - self.context, self.context), strict=True
                )
            )
            rows[part, :, : own.shape[1]] = own.reshape(len(around), -1, own.shape[1])
            rows[part, :, own.shape[1] :] = around[:, None]
            rows[part][~vectors[part].any(axis=2)] = 0

        thread_map(block, blocks(len(rows), 64))
        return rows

    def _prototypes(
        self, rows: np.ndarray, usable: np.ndarray, carriers: Carriers, gone: np.ndarray
    ) -> np.ndarray:
        """Cluster each label's carriers, and the regions that carry none. Of look-alikes, the largest stays."""
        groups, setting = [], usable.copy()
        for label in np.unique(carriers.labels):
            pairs, regions = np.nonzero(carriers.shares[own := carriers.labels == label] >= CARRIES)
            groups.append((carriers.images[own][pairs], regions))
            setting[groups[-1]] = False

        def cluster(group: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
            count = round(len(np.unique(group[0])) ** 0.5)
            fitted = Codebook(count, 4, spherical=True, random_state=self.random_state).fit(rows[group])
            sizes = np.bincount(fitted.labels_, minlength=len(fitted.cluster_centers_))
            largest = np.argsort(-sizes, kind="stable")[: max(np.sum(sizes > 1), 1)]  # one region is no kind
            return fitted.cluster_centers_[largest], np.arange(len(largest)) / count

        clusters = thread_map(cluster, [group for group in (*groups, np.nonzero(setting)) if len(group[0])])
        if not clusters:
            raise NothingLearnedError("Every part of every photo is struck.")
        centres, turns = map(np.concatenate, zip(*clusters, strict=True))
        centres = centres[np.argsort(turns, kind="stable")]
        free, kept = (centres @ gone.T < SAME).all(axis=1), list[int]()
        for concept in range(len(centres)):
            if free[concept] and len(kept) < self.n_concepts:
                kept.append(concept)
                free[concept:] &= centres[concept:] @ centres[concept] < SAME
        return centres[kept]


def _allowed(usable: np.ndarray, yes: np.ndarray, taken: np.ndarray, strikes: Sequence[Strike]) -> np.ndarray:
    """Say which regions may carry each label of each image. A concept that was struck as its reason may not."""
    images, labels = np.nonzero(yes)
    allowed = usable[images]
    for label, anchors in strikes:
        if label is not None and len(anchors) == 1:
            allowed[labels == label] &= ~taken[images[labels == label], :, anchors[0]]
    return allowed


def _correlations(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Compare concepts by the images that meet them, given (images, concepts) degrees."""
    return unit((one - one.mean(axis=0)).T) @ unit((other - other.mean(axis=0)).T).T


def _examples(degrees: np.ndarray, best: np.ndarray) -> np.ndarray:
    """Return for each concept the (image, region) pairs most like it. If few are typical, the best repeats."""
    count = min(EXAMPLES, len(degrees))
    images = np.argpartition(-degrees.T, np.arange(count), axis=1)[:, :count]
    likeness = np.take_along_axis(degrees.T, images, axis=1)
    images = np.where(likeness >= TYPICAL * likeness[:, :2].min(axis=1, keepdims=True), images, images[:, :1])
    return np.stack([images, np.take_along_axis(best.T, images, axis=1)], axis=-1)


def _things(carriers: Carriers, degrees: np.ndarray, best: np.ndarray, count: int) -> np.ndarray:
    """Say for each label and concept whether the concept, where the label's images have it, carries the label."""
    usual, things = np.quantile(degrees, 0.7, axis=0), np.zeros((count, degrees.shape[1]), bool)
    for label in np.unique(carriers.labels):
        images = carriers.images[own := carriers.labels == label]
        weights = np.maximum(degrees[images] - usual, 0) ** 2
        shares = np.take_along_axis(carriers.shares[own], best[images], axis=1)
        things[label] = (weights * shares).sum(axis=0) > THING * weights.sum(axis=0)
    return things
