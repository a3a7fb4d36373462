"""Which images are learned from and which are held out. Copies, bursts and groups stay together."""

from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest

import numpy as np

from tagloom.config.schema import Config
from tagloom.dataset.collection import Collection
from tagloom.dataset.training import MOST_UNLABELLED, evidence_of
from tagloom.digests import digest
from tagloom.errors import TagloomError, some
from tagloom.evidence import Evidence
from tagloom.inputs.content import photo_of
from tagloom.labels import YES, Labels
from tagloom.typed_words import phrases_of


@dataclass(frozen=True)
class Split:
    """What is known of the training images, by content; the fold of each; and the test images, by path."""

    evidence: Evidence
    folds: np.ndarray
    test: list[str]
    name: str

    @property
    def training(self) -> Labels:
        """The examples and counter-examples."""
        return self.evidence.known

    def key(self, labels: bool, unlabelled: bool) -> str:
        """Name all that a step can learn from, given whether it sees labels and unlabelled images."""
        images, everything = self._keys[unlabelled]
        return everything if labels else images

    @cached_property
    def _keys(self) -> list[tuple[str, str]]:
        keys = []
        for seen in (self.training, self.evidence):
            arrays = [value for value in seen.tree().values() if isinstance(value, np.ndarray)]
            images, folds = digest(seen.images, seen.names), self.folds[: len(seen.images)]
            keys.append((images, digest(images, *(array.tobytes() for array in (*arrays, folds)))))
        return keys


class Splits:
    """`final` is for the model that tags; `trials` measure it; `protocol` says how, in words.

    An image that is known only from a review is never a test image: the model itself chose it.
    """

    def __init__(self, collection: Collection, config: Config) -> None:
        self._collection, self._config, self._ids = collection, config, collection.manifest.ids
        self._words = phrases_of(config.words, collection.labels.names)
        self._testable, settings = set(collection.given.images), config.evaluation
        test = [path for path, side in collection.sides.items() if side == "test"]
        tested = {photo_of(self._ids[path]) for path in test}
        # Only these may be learned from: a copy of a test image is a test image.
        self._pool = [path for path in collection.labels.images if photo_of(self._ids[path]) not in tested]
        spoken_of = tested | {photo_of(self._ids[path]) for path in collection.labels.images}
        # Content ids are hashes, so the first few are a random sample, and one that changes little.
        self._unlabelled = nsmallest(
            MOST_UNLABELLED, (k for k in collection.files if photo_of(k) not in spoken_of)
        )
        if len({self._ids[path] for path in self._pool}) + len(self._unlabelled) < (2 if self._pool else 1):
            raise TagloomError("At least two images must be left for training.")
        self.final = self._split(self._pool, sorted(self._testable.intersection(test)), "final model")
        if self.final.test:
            self.trials, self.protocol = [self.final], "the test images of your split"
            return
        seeds = enumerate(range(config.seed, config.seed + settings.repeats), start=1)
        trials = (self._draw(self._pool, settings.train_per_class, seed, f"split {n}") for n, seed in seeds)
        self.trials = [split for split in trials if split.test]
        self.protocol = f"a seeded {settings.holdout:.0%} of the labelled images, held out"
        if settings.train_per_class:
            self.protocol = f"the labelled images beyond a seeded {settings.train_per_class} a class"
        if self.trials and not settings.refit:
            self.final = self.trials[0]

    @cached_property
    def validation(self) -> Split:
        """A split of the first trial's training images, for choosing settings."""
        learned = set((self.trials or [self.final])[0].training.images)
        split = self._draw(
            [path for path in self._pool if self._ids[path] in learned],
            None,
            self._config.seed,
            "validation split",
        )
        if not split.test:
            raise TagloomError("A sweep needs more labelled images: none can be spared to judge it.")
        return split

    def _unit(self, path: str) -> str:
        return self._collection.unit_of(self._ids[path])

    def _draw(self, pool: list[str], per_class: int | None, seed: int, name: str) -> Split:
        testable, share = [path for path in pool if path in self._testable], self._config.evaluation.holdout
        bursts = self._collection.given.of(testable).merged(map(self._unit, testable))
        order, stratum, place = _stratify(bursts, seed)
        if per_class is None:
            held = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
            held &= (np.bincount(stratum)[stratum] > 1) & (
                (place > 0) | (share <= 0.5)
            )  # no stratum goes whole
        else:
            if self._collection.task != "classification":
                raise TagloomError("evaluation.train_per_class needs one label on every image.")
            if few := [
                n for n, count in zip(bursts.names, bursts.examples, strict=True) if 0 < count <= per_class
            ]:
                raise TagloomError(
                    f"evaluation.train_per_class is {per_class}, which leaves no test image for: {some(few)}."
                )
            held = place >= per_class
        tested = {bursts.images[i] for i in order[held]}
        train = [path for path in pool if self._unit(path) not in tested]
        return self._split(train, [path for path in testable if self._unit(path) in tested], name)

    def _split(self, train: list[str], test: list[str], name: str) -> Split:
        evidence = evidence_of(self._collection, train, self._unlabelled, self._words)
        units = self._collection.labels.of(train).over(evidence.names).merged(map(self._unit, train))
        order, count = _stratify(units, self._config.seed)[0], self._config.evaluation.folds
        fold = {units.images[unit]: turn % count for turn, unit in enumerate(order)}
        folds = [
            fold.get(self._collection.unit_of(image), turn % count)
            for turn, image in enumerate(evidence.images)
        ]
        return Split(evidence, np.array(folds, np.int8), test, name)


def _stratify(labels: Labels, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Order images by their rarest label, then at random. Also give each one's label and place in it."""
    if not labels.matrix.size:
        order = np.arange(len(labels.images))
        return order, 0 * order, order
    rarest_first = np.argsort(labels.examples, kind="stable")
    stratum = (labels.matrix[:, rarest_first] == YES).argmax(axis=1)
    order = np.lexsort((np.random.default_rng([seed, len(stratum)]).random(len(stratum)), stratum))
    stratum = stratum[order]
    return order, stratum, np.arange(len(order)) - np.searchsorted(stratum, stratum)
