"""Affine maps in int8 that add up in 16 bits, which takes half the multiplying instructions.

No sum can overflow, by Cauchy and Schwarz: each run of 64 values, of a token or of a column of weights, is scaled to
a length of at most 181, and 181² is below 2¹⁵.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from tagloom.neural.avx2.tiles import CHUNK, COLUMNS, ROWS, byte_tile

LENGTH = 177  # rounding adds at most 4
ZERO = 128  # the instruction takes one unsigned operand, so tokens are offset
FIRST_RUN = np.tile(np.array([1, 1, 0, 0], np.float32), CHUNK // 4)  # a chunk's two runs alternate in pairs
ROWS_AT_ONCE = 16 * ROWS


class Packed(NamedTuple):
    """An affine map. The first three arrays begin with the axes (panel of columns, chunk of inputs)."""

    weights: np.ndarray
    starts: np.ndarray  # of the sums, to take away what the tokens' offset adds
    scales: np.ndarray
    bias: np.ndarray


def pack(weight: np.ndarray, bias: np.ndarray) -> Packed:
    """Round ``x @ weight + bias`` to int8, in the order in which `multiply` reads it."""
    weight = np.pad(weight, [(0, -len(weight) % CHUNK), (0, -len(bias) % COLUMNS)])
    weight = weight.reshape(-1, CHUNK // 4, 2, 2, weight.shape[1] // COLUMNS, COLUMNS)
    weight = weight.transpose(4, 0, 1, 5, 2, 3)  # panel, chunk, step, column, run, pair
    lengths = np.sqrt(np.square(weight).sum(axis=(2, 5))).max(axis=-1)
    # The instruction saturates as it adds a pair of products, so a pair of weights may add up to 128 at most.
    pairs = np.maximum(np.abs(weight).max(axis=-1), np.abs(weight.sum(axis=-1))).max(axis=(2, 4))
    scales = np.maximum(lengths / LENGTH, pairs / 127) + 1e-20
    rounded = np.rint(weight / scales[..., None, :, None, None]).astype(np.int8, order="C")
    starts = (-ZERO * rounded.sum(axis=(2, 5), dtype=int)).astype(np.int16, order="C")
    return Packed(rounded, starts, scales.astype(np.float32, order="C"), bias.astype(np.float32))


@njit(cache=True, nogil=True)
def multiply(
    x: np.ndarray, weights: np.ndarray, starts: np.ndarray, scales: np.ndarray, bias: np.ndarray
) -> np.ndarray:
    """Apply a packed map to the float32 rows of `x`."""
    (panels, chunks), count = scales.shape[:2], -(-len(x) // ROWS) * ROWS
    values, sizes = _rounded(x, count, chunks)
    out = np.empty((count, panels * COLUMNS), np.float32)
    for first in range(0, count, ROWS_AT_ONCE):
        last = min(first + ROWS_AT_ONCE, count)
        for row in range(first, last):
            for column in range(len(bias)):
                out[row, column] = bias[column]
        for panel in range(panels):
            for row in range(first, last, ROWS):
                byte_tile(
                    values[row // ROWS].ctypes.data,
                    sizes[row // ROWS].ctypes.data,
                    weights[panel].ctypes.data,
                    starts[panel].ctypes.data,
                    scales[panel].ctypes.data,
                    out[row, panel * COLUMNS :].ctypes.data,
                    out.shape[1],
                    chunks,
                )
    return np.ascontiguousarray(out[: len(x), : len(bias)])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _rounded(x: np.ndarray, count: int, chunks: int) -> tuple[np.ndarray, np.ndarray]:
    """Return offset bytes as (tile, chunk, row, value), and the size of a step in each chunk of each row."""
    values = np.full((count // ROWS, chunks, ROWS, CHUNK), ZERO, np.uint8)
    sizes = np.zeros((count // ROWS, chunks, ROWS), np.float32)
    for row in range(len(x)):
        for chunk in range(chunks):
            own, into = x[row, chunk * CHUNK : (chunk + 1) * CHUNK], values[row // ROWS, chunk, row % ROWS]
            both, first, peak = np.float32(0), np.float32(0), np.int32(0)
            for k in range(len(own)):
                square = np.float32(own[k] * own[k])
                both, first = both + square, first + square * FIRST_RUN[k]
                peak = max(peak, square.view(np.int32))  # the bits are in the same order, and compare faster
            run = max(first, both - first) / np.float32(LENGTH**2)
            size = np.sqrt(max(run, np.int32(peak).view(np.float32) / np.float32(127**2))) + np.float32(1e-15)
            sizes[row // ROWS, chunk, row % ROWS], inverse = size, np.float32(1) / size
            for k in range(len(own)):
                into[k] = np.int32(own[k] * inverse + np.float32(ZERO + 0.5))
    return values, sizes
