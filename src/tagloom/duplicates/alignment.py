"""Laying one sketch over another, which may be a crop of it, and measuring what then differs."""

import cv2
import numpy as np
from numba import njit

from tagloom.parallel import blocks, thread_map

BLURS = (2.5, 0.8)  # alignment begins on broad shapes, and ends on detail
STEPS, HOPELESS = 6, 0.35  # pairs whose broad shapes still differ so much are given up
MOST_CROPPED = 0.4  # of a side
NOISE = 1.0  # grey levels. Sketches with no more detail than this match nothing


def differences(sketches: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return for each pair the share of the detail that differs: over the whole, and where it differs most."""

    def of_part(part: slice) -> np.ndarray:
        rows, own = np.unique(pairs[part], return_inverse=True)
        chosen, side = sketches[rows].astype(np.float32), sketches.shape[1]
        blurs = [cv2.GaussianBlur(np.eye(side, dtype=np.float32), (1, 15), sigma) for sigma in BLURS]
        return _differences(*(blur @ chosen @ blur.T for blur in blurs), own.reshape(-1, 2))

    return np.concatenate([np.zeros((0, 2)), *thread_map(of_part, blocks(len(pairs), 500))])


@njit(cache=True, nogil=True, fastmath=True)
def _differences(broad: np.ndarray, fine: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    found = np.ones((len(pairs), 2))
    for number, (one, other) in enumerate(pairs):
        warp = np.array([1.0, 0, 1, 0])
        if _align(broad[one], broad[other], warp, 3) < HOPELESS:
            _align(fine[one], fine[other], warp, 1)
            if max(abs(np.log(warp[0])), abs(np.log(warp[2]))) <= -np.log(1 - MOST_CROPPED):
                found[number] = _unexplained(fine[one], fine[other], warp)
    return found


@njit(cache=True, nogil=True, fastmath=True)
def _align(one: np.ndarray, other: np.ndarray, warp: np.ndarray, stride: int) -> float:
    """Improve a scale and a shift along each axis by Gauss-Newton steps, with brightness and contrast free.

    Return the share of the variance that is left.
    """
    side, terms, left = len(one), np.ones(7), 1.0
    for _ in range(STEPS):
        sums = np.zeros((7, 7))
        for y in range(1, side - 1, stride):
            for x in range(1, side - 1, stride):
                value, down, across = _sample(other, warp, y, x)
                if value >= 0:
                    terms[1], terms[6] = value - 128, one[y, x] - 128
                    terms[2], terms[3], terms[4], terms[5] = (
                        down * (y - side / 2),
                        down,
                        across * (x - side / 2),
                        across,
                    )
                    for i in range(7):
                        for j in range(7):
                            sums[i, j] += terms[i] * terms[j]
        if sums[0, 0] * stride**2 < 0.3 * side**2:
            return 1.0
        fit = np.linalg.solve(sums[:6, :6] + 1e-3 * np.eye(6), sums[:6, 6].copy())
        left = (sums[6, 6] - np.sum(fit * sums[:6, 6])) / (sums[6, 6] - sums[0, 6] ** 2 / sums[0, 0] + 1)
        if fit[1] < 0.1:
            return 1.0
        move = fit[2:] / fit[1]
        warp += move
        if min(warp[0], warp[2]) < 0.3:
            return 1.0
        if max(abs(move[0]), abs(move[2])) * side / 2 + max(abs(move[1]), abs(move[3])) < 0.05 * stride:
            break
    return left


@njit(cache=True, nogil=True, fastmath=True)
def _unexplained(one: np.ndarray, other: np.ndarray, warp: np.ndarray) -> tuple[float, float]:
    """Compare the changes from pixel to pixel, which unlike broad shapes are seldom alike by chance."""
    side = len(one)
    laid = np.array([[_sample(other, warp, y, x)[0] for x in range(side)] for y in range(side)])
    sums = np.zeros((side // 4, side // 4, 4))  # by block: the products aa, ab and bb, and their number
    for y in range(1, side - 2):
        for x in range(1, side - 2):
            for v, u in ((y + 1, x), (y, x + 1)):
                if min(laid[y, x], laid[v, u]) >= 0:
                    a, b = one[v, u] - one[y, x], laid[v, u] - laid[y, x]
                    for k, term in enumerate((a * a, a * b, b * b, 1.0)):
                        sums[y // 4, x // 4, k] += term
    aa, ab, bb, count = sums.sum(axis=0).sum(axis=0)
    if count < side**2 / 2 or min(aa, bb) < NOISE**2 * count / 4:
        return 1.0, 1.0
    wrong = sums[..., 0] / aa - 2 * sums[..., 1] / np.sqrt(aa * bb) + sums[..., 2] / bb
    detail = sums[..., 0] / aa + sums[..., 2] / bb + 32 / count
    return 1 - ab / np.sqrt(aa * bb), (wrong / detail).max()


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _sample(image: np.ndarray, warp: np.ndarray, y: int, x: int) -> tuple[float, float, float]:
    """Return the value where a pixel falls, or -1 if that is on or beyond the edge, and its two slopes."""
    middle = len(image) / 2
    v, u = middle + warp[0] * (y - middle) + warp[1], middle + warp[2] * (x - middle) + warp[3]
    if not (1 <= v < len(image) - 2 and 1 <= u < len(image) - 2):
        return -1.0, 0.0, 0.0
    row, column = int(v), int(u)
    top, bottom = (
        image[row, column + 1] - image[row, column],
        image[row + 1, column + 1] - image[row + 1, column],
    )
    above, below = image[row, column] + (u - column) * top, image[row + 1, column] + (u - column) * bottom
    return above + (v - row) * (below - above), below - above, top + (v - row) * (bottom - top)
