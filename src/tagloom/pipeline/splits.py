"""Which images are learned from and which are held out. Copies of an image stay together."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tagloom.errors import TagloomError, some
from tagloom.inputs.annotations import tidy_label
from tagloom.labels import YES, Labels
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.digests import digest
from tagloom.pipeline.schema import Config


@dataclass(frozen=True)
class Split:
    """Training labels by content, the fold of each training image, and test images by path."""

    training: Labels
    folds: np.ndarray
    test: list[str]

    @cached_property
    def images_key(self) -> str:
        """Names the training images and the vocabulary."""
        return digest(self.training.images, self.training.names)

    @cached_property
    def key(self) -> str:
        """Names all that a supervised step can learn from."""
        return digest(self.images_key, self.training.matrix.tobytes(), self.folds.tobytes())


class Splits:
    """`final` is for the model that tags; `trials` measure it; `protocol` says how, in words."""

    def __init__(self, collection: Collection, config: Config) -> None:
        self._collection, self._config = collection, config
        ids, settings = collection.manifest.ids, config.evaluation
        self._words = {tidy_label(word).casefold() for word in config.words}
        test = [path for path, side in collection.sides.items() if side == "test"]
        tested = {ids[path] for path in test}
        # Only these may be learned from: a copy of a test image is a test image.
        self._pool = [path for path in collection.labels.images if ids[path] not in tested]
        if len({ids[path] for path in self._pool}) < 2:
            raise TagloomError("At least two labelled images must be left for training.")
        labelled = set(collection.labels.images)
        self.final = self._split(self._pool, sorted(labelled.intersection(test)))
        if self.final.test:
            self.trials, self.protocol = [self.final], "the test images of your split"
            return
        trials = [self._hold_out(repeat) for repeat in range(settings.repeats)]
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
        pool = [path for path in self._pool if self._collection.manifest.ids[path] in learned]
        split = self._draw(pool, self._config.evaluation.holdout, None, self._config.seed)
        if not split.test:
            raise TagloomError("A sweep needs more labelled images: none can be spared to judge it.")
        return split

    def _hold_out(self, repeat: int) -> Split:
        settings = self._config.evaluation
        return self._draw(self._pool, settings.holdout, settings.train_per_class, self._config.seed + repeat)

    def _draw(self, pool: list[str], share: float, per_class: int | None, seed: int) -> Split:
        labels = self._collection.by_content(pool)
        order, stratum, place = _stratify(labels, seed)
        if per_class is None:
            steps = np.floor(np.arange(len(order) + 1) * share + 0.5)
            held = (np.diff(steps) > 0) & (np.bincount(stratum)[stratum] > 1)
            held &= (place > 0) | (share <= 0.5)  # no stratum is held out whole
        else:
            if self._collection.task != "classification":
                raise TagloomError("evaluation.train_per_class needs one label on every image.")
            if few := [
                n for n, count in zip(labels.names, labels.examples, strict=True) if count <= per_class
            ]:
                raise TagloomError(
                    f"evaluation.train_per_class is {per_class}, which leaves no test image for: {some(few)}."
                )
            held = place >= per_class
        tested = {labels.images[i] for i in order[held]}
        ids = self._collection.manifest.ids
        return self._split([p for p in pool if ids[p] not in tested], [p for p in pool if ids[p] in tested])

    def _split(self, train: list[str], test: list[str]) -> Split:
        labels = self._collection.by_content(train)
        labels = labels.over(
            [
                n
                for n, count in zip(labels.names, labels.examples, strict=True)
                if count or n.casefold() in self._words
            ]
        )
        folds = np.empty(len(labels.images), np.int8)
        folds[_stratify(labels, self._config.seed)[0]] = np.arange(len(folds)) % self._config.evaluation.folds
        return Split(labels, folds, test)


def _stratify(labels: Labels, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Order images by their rarest label, then at random. Also give each one's label and place in it."""
    rarest_first = np.argsort(labels.examples, kind="stable")
    stratum = (labels.matrix[:, rarest_first] == YES).argmax(axis=1)
    order = np.lexsort((np.random.default_rng([seed, len(stratum)]).random(len(stratum)), stratum))
    stratum = stratum[order]
    return order, stratum, np.arange(len(order)) - np.searchsorted(stratum, stratum)
