"""Whole-image colour and texture histograms, for the nearest-neighbour and topic baselines."""

import cv2
import numpy as np

from tagloom.vision.features import gabor_energy

COLOUR_SPACES = {"rgb": None, "hsv": cv2.COLOR_RGB2HSV_FULL, "lab": cv2.COLOR_RGB2Lab}
# The a and b of photographs lie near the middle of their range.
RANGES = {"rgb": [0, 256] * 3, "hsv": [0, 256] * 3, "lab": [0, 256, 88, 184, 72, 200]}


def histograms(rgb: np.ndarray) -> dict[str, np.ndarray]:
    """Return histograms that each sum to 1.

    `rgb`, `hsv` and `lab` have 8 × 8 × 8 bins. `gabor` counts the strength of 12 Gabor filters
    (three scales, four angles), and `haar` the signed responses of 9 Haar filters.
    """
    found = {}
    for name, code in COLOUR_SPACES.items():
        pixels = rgb if code is None else cv2.cvtColor(rgb, code)
        low, high = np.reshape(RANGES[name], (3, 2)).T
        pixels = np.clip(pixels, low.astype(np.uint8), (high - 1).astype(np.uint8))
        found[name] = cv2.calcHist([pixels], [0, 1, 2], None, [8] * 3, RANGES[name]).ravel()
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    found["gabor"] = _counts(gabor_energy(grey, (4, 8, 16), (0, 45, 90, 135)), 0.002 * 1.8 ** np.arange(7))
    found["haar"] = np.concatenate([_counts(level, [-24, -8, -2.5, 2.5, 8, 24]) for level in _haar(grey)])
    return {name: (counts / counts.sum()).astype(np.float32) for name, counts in found.items()}


def _counts(maps: np.ndarray, edges: np.ndarray | list[float]) -> np.ndarray:
    below = np.array([(maps < np.float32(edge)).mean(axis=(1, 2)) for edge in edges])
    return np.diff(below, axis=0, prepend=0, append=1).T.ravel()


def _haar(grey: np.ndarray) -> list[np.ndarray]:
    levels = []
    image: np.ndarray = grey.astype(np.float32)
    for _ in range(3):
        a, b, c, d = image[:-1, :-1], image[:-1, 1:], image[1:, :-1], image[1:, 1:]
        levels.append(np.stack([a + b - c - d, a - b + c - d, a - b - c + d]) / 2)
        image = ((a + b + c + d) / 4)[::2, ::2]
    return levels
