"""Attention in int16, a few queries at a time, so that their scores never leave the cache."""

import numpy as np
from numba import njit

from tagloom.neural.avx2.tiles import COLUMNS, ROWS, short_tile

HEAVIEST = 8190  # the weight of a query's best key
POWER = (0.07782187, 0.22587567, 0.69616636, 0.99986466)  # 2ˣ from 0 to 1, within 0.014%


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def attend(qkv: np.ndarray, heads: int) -> np.ndarray:
    """Mix the values of (tokens, queries + keys + values). Ranges are such that no int32 sum can overflow."""
    count, width = len(qkv), qkv.shape[1] // 3 // heads
    many, wide = -(-count // COLUMNS) * COLUMNS, -(-width // COLUMNS) * COLUMNS
    parts = np.zeros((3, many + ROWS, wide), np.int16)
    keys = np.empty((many // COLUMNS, wide // 2, COLUMNS), np.int32)  # each holds two int16
    values = np.empty((wide // COLUMNS, many // 2, COLUMNS, 2), np.int16)
    scores, weights = np.empty((ROWS, many), np.int32), np.zeros((ROWS, many), np.int16)
    mixed, totals = np.empty((ROWS, wide), np.int32), np.empty(ROWS, np.float32)
    out, most = np.empty((count, heads * width), np.float32), np.sqrt(2**29 / wide)
    for head in range(heads):
        sharpness = _round(qkv, head * width, width, most, parts[0]) / np.sqrt(width) / np.log(2)
        sharpness *= _round(qkv, (heads + head) * width, width, most, parts[1])
        size = _round(qkv, (2 * heads + head) * width, width, min(2**18 // count, 32_000) - 1, parts[2])
        _arrange(parts[1].view(np.int32), parts[2], keys, values)
        for first in range(0, count, ROWS):
            for panel in range(len(keys)):
                into = scores[0, panel * COLUMNS :].ctypes.data
                short_tile(parts[0, first].ctypes.data, keys[panel].ctypes.data, into, many, wide // 2)
            for row in range(ROWS):
                totals[row] = _weigh(scores[row, :count], np.float32(sharpness), weights[row])
            for panel in range(len(values)):
                into = mixed[0, panel * COLUMNS :].ctypes.data
                short_tile(weights.ctypes.data, values[panel].ctypes.data, into, wide, many // 2)
            for row in range(min(ROWS, count - first)):
                own, scale = out[first + row, head * width :], np.float32(size / totals[row])
                for k in range(width):
                    own[k] = np.float32(mixed[row, k]) * scale
    return out


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _round(x: np.ndarray, start: int, width: int, most: float, into: np.ndarray) -> float:
    """Round some columns to integers of at most `most`, and return the size of a step."""
    peak = np.int32(0)
    for row in range(len(x)):
        own = x[row, start : start + width]
        for k in range(width):
            peak = max(peak, np.float32(abs(own[k])).view(np.int32))
    size = np.int32(peak).view(np.float32) / most + 1e-15
    inverse = np.float32(1 / size)
    for row in range(len(x)):
        own = x[row, start : start + width]
        for k in range(width):
            into[row, k] = np.int32(np.rint(own[k] * inverse))
    return float(size)


@njit(cache=True, nogil=True)
def _arrange(key_pairs: np.ndarray, value_rows: np.ndarray, keys: np.ndarray, values: np.ndarray) -> None:
    for panel, pair in np.ndindex(keys.shape[:2]):
        for column in range(COLUMNS):
            keys[panel, pair, column] = key_pairs[np.uintp(panel * COLUMNS + column), pair]
    for panel, pair in np.ndindex(values.shape[:2]):
        even, odd = value_rows[2 * pair, panel * COLUMNS :], value_rows[2 * pair + 1, panel * COLUMNS :]
        for column in range(COLUMNS):
            values[panel, pair, column, 0], values[panel, pair, column, 1] = even[column], odd[column]


@njit(cache=True, nogil=True, fastmath=True)
def _weigh(scores: np.ndarray, sharpness: np.float32, weights: np.ndarray) -> int:
    """Fill `weights` in proportion to 2 ** (sharpness * scores), and return their sum."""
    best, total = scores[0], np.int32(0)
    for k in range(len(scores)):
        best = max(best, scores[k])
    for k in range(len(scores)):
        x = max(np.float32(np.int32(scores[k] - best)) * sharpness, np.float32(-20))
        whole, power = np.floor(x), np.float32(0)
        for coefficient in POWER:
            power = power * (x - whole) + np.float32(HEAVIEST * coefficient)
        doubled = np.int32(np.float32(power).view(np.int32) + (np.int32(whole) << 23)).view(np.float32)
        weights[k] = weight = np.int32(doubled + np.float32(0.5))
        total = np.int32(total + weight)
    return int(total)
