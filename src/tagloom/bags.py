"""Images that each hold several rows (regions or patches), in one flat array."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Bags:
    """Image i owns rows[starts[i]:starts[i + 1]]."""

    rows: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, images: Sequence[np.ndarray] | np.ndarray) -> Bags:
        """Join one (rows, columns) array for each image."""
        return cls(np.concatenate(images), np.cumsum([0, *map(len, images)]))

    @classmethod
    def single(cls, rows: np.ndarray) -> Bags:
        """Make each row an image of its own."""
        return cls(rows, np.arange(len(rows) + 1))

    @property
    def size(self) -> int:
        """The number of images."""
        return len(self.starts) - 1

    @property
    def owners(self) -> np.ndarray:
        """The image of each row."""
        return np.repeat(np.arange(self.size), np.diff(self.starts))

    def count(self, words: np.ndarray, size: int) -> np.ndarray:
        """Count words by image, as (images, size). `words` gives the word number of each row."""
        return (
            np.bincount(self.owners * size + words, minlength=self.size * size)
            .reshape(-1, size)
            .astype(np.float32)
        )

    def split(self, values: np.ndarray) -> list[np.ndarray]:
        """Split an array with one entry for each row into one array for each image."""
        return np.split(values, self.starts[1:-1])


def is_bags(X: Any) -> bool:
    """Whether X holds a 2-D array for each image, and not one row."""
    if isinstance(X, list):
        return bool(X) and np.ndim(X[0]) == 2
    return getattr(X, "ndim", 0) == 3


def sample_rows(images: Sequence[np.ndarray] | np.ndarray, count: int, seed: int) -> np.ndarray:
    """Draw about `count` rows, an equal number from each image.

    The positions drawn depend only on the seed and on the number of rows in each image.
    """
    random, each = np.random.default_rng(seed), -(-count // len(images))
    return np.concatenate([rows[random.permutation(len(rows))[:each]] for rows in images])
