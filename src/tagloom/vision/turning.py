"""Turning SIFT descriptors to their own gradients, for things that have no upright."""

from functools import cache

import numpy as np

DIRECTIONS, CELLS = 8, 4


def turned(descriptors: np.ndarray) -> np.ndarray:
    """Turn each float32 row by a multiple of 45°, so that its strongest direction comes first."""
    strengths = np.square(descriptors).reshape(-1, CELLS**2, DIRECTIONS).sum(axis=1)
    strengths += (np.roll(strengths, 1, axis=1) + np.roll(strengths, -1, axis=1)) / 2
    strongest, result = strengths.argmax(axis=1), np.empty_like(descriptors)
    for direction in range(DIRECTIONS):
        rows = strongest == direction
        result[rows] = descriptors[rows] @ _turn(direction)
    before, after = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (descriptors, result))
    return result * (before / np.maximum(after, 1e-12))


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
