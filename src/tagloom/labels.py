"""What is known about which images have which labels."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

YES, NO, UNKNOWN = 1, 0, -1
SEPARATOR = "|"
LEVEL = " > "


@dataclass(frozen=True)
class Labels:
    """`matrix[i, j]` is YES, NO or UNKNOWN for `images[i]` and `names[j]`.

    An image that is not listed is unknown on every label.
    """

    images: list[str]
    names: list[str]
    matrix: np.ndarray

    def of(self, images: Iterable[str]) -> Labels:
        """Select and order images."""
        images = list(images)
        return Labels(images, self.names, _take(self.matrix, self.images, images, UNKNOWN))

    def over(self, names: Sequence[str], missing: int = UNKNOWN) -> Labels:
        """Select and order labels. Those that are new are `missing` on every image."""
        matrix = _take(self.matrix.T, self.names, names, missing).T
        return Labels(self.images, list(names), np.ascontiguousarray(matrix))

    def merged(self, keys: Iterable[str]) -> Labels:
        """Join the rows that share a key, and order them by it. Yes wins over no, and no over unknown."""
        images, group = np.unique(np.array(list(keys), str), return_inverse=True)
        matrix = np.full((len(images), len(self.names)), UNKNOWN, np.int8)
        np.maximum.at(matrix, group, self.matrix)
        return Labels(images.tolist(), self.names, matrix)

    @cached_property
    def examples(self) -> np.ndarray:
        """The number of images that have each label."""
        return (self.matrix == YES).sum(axis=0)

    def tree(self) -> dict[str, Any]:
        """Return the form that is saved."""
        return {"images": self.images, "names": self.names, "matrix": self.matrix}


def lineage(label: str) -> list[str]:
    """Return a label's parents, from the top down, and then the label."""
    levels = label.split(LEVEL)
    return [LEVEL.join(levels[: depth + 1]) for depth in range(len(levels))]


def parent_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """Return the numbers of each label and of each of its parents that is a label too."""
    place = {name.casefold(): number for number, name in enumerate(names)}
    return [(child, place[up]) for name, child in place.items() for up in lineage(name)[:-1] if up in place]


def names_of(label: str) -> set[str]:
    """Return, in lower case, what a label can be asked for as: each of its levels and parents, and itself."""
    return {*label.casefold().split(LEVEL), *lineage(label.casefold())}


def full_names(labels: Iterable[str]) -> dict[str, str]:
    """Map a bare `heron`, in lower case, to `Birds > Heron`, unless several labels end so."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for label in sorted(labels):
        if LEVEL in label:
            found[label.rpartition(LEVEL)[2].casefold()].setdefault(label.casefold(), label)
    return {leaf: label for leaf, own in found.items() if len(own) == 1 for label in own.values()}


def namer(names: Collection[str]) -> Callable[[str], str]:
    """Return a function that spells a typed label as these names do, if it is one of them or of their parents.

    Case does not matter, levels may be parted by `|` or `/`, and a last level stands for its label.
    """
    known = full_names(names)
    for name in (*(parent for label in names for parent in lineage(label)), *names):
        known |= {name.casefold().replace(LEVEL, mark): name for mark in ("/", SEPARATOR, LEVEL)}
    return lambda typed: known.get(typed.casefold(), typed.replace(SEPARATOR, LEVEL))


def _take(matrix: np.ndarray, keys: list[str], wanted: Sequence[str], missing: int) -> np.ndarray:
    place = {key: row for row, key in enumerate(keys)}
    rows = np.array([place.get(key, -1) for key in wanted], dtype=np.intp)
    taken = np.full((len(rows), matrix.shape[1]), missing, np.int8)
    taken[rows >= 0] = matrix[rows[rows >= 0]]
    return taken
