"""The test images behind each cell of a confusion matrix."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.labels import YES
from tagloom.views.base import Picture

MOST_CLASSES = 120  # a larger matrix is not shown
MOST_PICTURES, MOST_A_CELL = 400, 12


class Cell(NamedTuple):
    """An image that was tested in several splits is listed once. The first few are pictured."""

    paths: list[str]
    pictures: list[Picture]


def cells_of(metrics: dict[str, Any], collection: Collection) -> dict[tuple[int, int], Cell]:
    """Return the cells that are not empty, by the numbers of the true class and of the best guess."""
    names = metrics["confusion"]["labels"]
    if len(names) > MOST_CLASSES:
        return {}
    given, column = collection.given.over(names), {name: j for j, name in enumerate(names)}
    paths: dict[tuple[int, int], dict[str, None]] = defaultdict(dict)
    for split in metrics["splits"]:
        for row, true in np.argwhere(given.of(split["images"]).matrix == YES).tolist():
            paths[true, column[split["guesses"][row]]][split["images"][row]] = None
    most, ids = int(np.clip(MOST_PICTURES // len(paths), 1, MOST_A_CELL)), collection.manifest.ids
    return {
        cell: Cell(list(own), [Picture(ids[p]) for p in list(own)[:most]])
        for cell, own in sorted(paths.items())
    }
