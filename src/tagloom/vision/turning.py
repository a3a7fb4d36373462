"""Turning SIFT descriptors to their own gradients, for things that have no upright."""

from functools import cache

import numpy as np
from scipy.linalg import circulant

DIRECTIONS, CELLS = 8, 4
# Adds up each direction over the cells, with half of its two neighbours.
NEAR = np.tile(circulant(np.array([1, 0.5, 0, 0, 0, 0, 0, 0.5], np.float32)), (CELLS**2, 1))


def turned(descriptors: np.ndarray) -> np.ndarray:
    """Turn each float32 row by a multiple of 45°, so that its strongest direction comes first."""
    strongest, result = (np.square(descriptors) @ NEAR).argmax(axis=1), np.empty_like(descriptors)
    for direction in range(DIRECTIONS):
        rows = strongest == direction
        result[rows] = descriptors[rows] @ _turn(direction)
    before, after = (np.sqrt(np.vecdot(rows, rows))[:, None] for rows in (descriptors, result))
    result *= before / np.maximum(after, 1e-12)
    return result


@cache
def _turn(direction: int) -> np.ndarray:
    """Return the matrix that moves a direction to the first place. Cells are interpolated linearly."""
    side = np.arange(CELLS) - (CELLS - 1) / 2
    sources = (side + 1j * side[:, None]).ravel() * np.exp(2j * np.pi * direction / DIRECTIONS)
    down, across = (
        np.maximum(1 - np.abs(side[:, None] - axis.clip(side[0], side[-1])), 0)
        for axis in (sources.imag, sources.real)
    )
    cells = (down[:, None] * across).reshape(CELLS**2, -1)
    return np.kron(cells, np.roll(np.eye(DIRECTIONS), direction, axis=0)).astype(np.float32)
