"""Labels as people give them: a few photos labelled, and those only with what struck the eye."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from tagloom.labels import NO, UNKNOWN, YES, Labels

FEW_EXAMPLES = 3  # with fewer examples than this, a word is better known by its name
FEW_AGAINST = 5  # with fewer counter-examples than this, a label needs unlabelled images to stand in
STAND_INS = 300


@dataclass(frozen=True)
class Evidence(Labels):
    """All that a method may learn from. The images that nothing is known of come last.

    A NO that is not `stated` is an omission, which may be an oversight. A YES that is not `stated` was
    volunteered, and one that is was an answer.
    """

    labelled: np.ndarray  # by image: the user chose labels for it, and did not only answer questions
    stated: np.ndarray  # by image and label: the user said yes or no to just this
    independent: np.ndarray  # by label: its examples, with copies and bursts counted once

    @classmethod
    def plain(cls, matrix: Any, images: Iterable[str] = ()) -> Self:
        """Take a yes/no/unknown matrix for labels that were all volunteered."""
        matrix = np.asarray(matrix, np.int8)
        rows, names = (list(map(str, range(size))) for size in matrix.shape)
        labelled, stated = (matrix != UNKNOWN).any(axis=1), np.zeros(matrix.shape, bool)
        return cls(list(images) or rows, names, matrix, labelled, stated, (matrix == YES).sum(axis=0))

    def of(self, images: Iterable[str]) -> Evidence:
        """Select and order some of the images."""
        place = {image: row for row, image in enumerate(self.images)}
        rows = np.array([place[image] for image in images], np.intp)
        chosen = [self.images[row] for row in rows]
        return Evidence(
            chosen, self.names, self.matrix[rows], self.labelled[rows], self.stated[rows], self.independent
        )

    @cached_property
    def given(self) -> np.ndarray:
        """Which images were given which labels unasked."""
        return (self.matrix == YES) & ~self.stated

    @cached_property
    def volunteered(self) -> np.ndarray:
        """Whether the user gave each label unasked. Only then does leaving it out say anything."""
        return self.given.sum(axis=0) > 0

    @cached_property
    def answers(self) -> np.ndarray:
        """The number of answers about each label, on images that are not labelled."""
        return self.stated[~self.labelled].sum(axis=0)

    @cached_property
    def opposed(self) -> Evidence:
        """The same, with every other image as a counter-example of the labels that have too few."""
        lacking = ((self.matrix == NO).sum(axis=0) < FEW_AGAINST) & (self.examples > 0)
        stand_ins = (self.matrix == UNKNOWN) & lacking
        return (
            replace(self, matrix=np.where(stand_ins, np.int8(NO), self.matrix)) if stand_ins.any() else self
        )

    @cached_property
    def known(self) -> Labels:
        """The labels for a learner that needs yes and no, with some unlabelled images if it lacks the latter."""
        count = np.flatnonzero(self.labelled | (self.matrix != UNKNOWN).any(axis=1)).max(initial=-1) + 1
        count += STAND_INS * (self.opposed is not self)
        return Labels(self.images[:count], self.names, self.opposed.matrix[:count])

    def tree(self) -> dict[str, Any]:
        """Return the form that is saved."""
        return super().tree() | {key: getattr(self, key) for key in ("labelled", "stated", "independent")}
