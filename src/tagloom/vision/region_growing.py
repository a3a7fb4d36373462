"""Segmentation by region growing."""

import cv2
import numpy as np
from numba import njit


def grow_regions(
    rgb: np.ndarray, tolerance: float = 14.0, max_regions: int = 8, min_area: float = 0.02
) -> np.ndarray:
    """Cut an image into connected regions of like colour.

    Seeds are taken from the smoothest pixels first. A region takes in each neighbouring pixel
    whose CIELAB colour is within `tolerance` of the region's running mean. The `max_regions`
    largest regions that cover `min_area` of the image stay, and spread over what is left.

    Takes uint8 (height, width, 3). Returns uint8 (height, width), regions numbered by seed size.
    """
    lab = cv2.GaussianBlur(to_lab(rgb), (0, 0), 1.5)
    roughness = np.abs(cv2.Laplacian(lab, cv2.CV_32F)).sum(axis=2)
    seeds = np.argsort(roughness, axis=None, kind="stable")
    grown = _grow(lab.reshape(-1, 3), rgb.shape[1], seeds, tolerance)

    sizes = np.bincount(grown)
    largest = np.argsort(-sizes, kind="stable")[:max_regions]
    largest = largest[: max(1, np.sum(sizes[largest] >= min_area * grown.size))]
    numbers = np.full(len(sizes), -1)
    numbers[largest] = np.arange(len(largest))
    return _spread(numbers[grown], rgb.shape[1]).reshape(rgb.shape[:2]).astype(np.uint8)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    """Convert uint8 sRGB to float32 CIELAB, with L from 0 to 100."""
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


@njit(cache=True, nogil=True)
def _neighbours(pixel: int, width: int, size: int) -> tuple[int, int, int, int]:
    """The four neighbours; at a border, the pixel itself."""
    column = pixel % width
    return (
        pixel - 1 if column > 0 else pixel,
        pixel + 1 if column < width - 1 else pixel,
        pixel - width if pixel >= width else pixel,
        pixel + width if pixel + width < size else pixel,
    )


@njit(cache=True, nogil=True)
def _grow(lab: np.ndarray, width: int, seeds: np.ndarray, tolerance: float) -> np.ndarray:
    regions = np.full(len(lab), -1)
    queue = np.empty(len(lab), np.int64)
    count = 0
    for seed in seeds:
        if regions[seed] >= 0:
            continue
        regions[seed], queue[0] = count, seed
        mean = lab[seed].astype(np.float64)
        head, size = 0, 1
        while head < size:
            for pixel in _neighbours(queue[head], width, len(lab)):
                if regions[pixel] >= 0:
                    continue
                distance = 0.0
                for channel in range(3):
                    distance += (lab[pixel, channel] - mean[channel]) ** 2
                if distance <= tolerance**2:
                    regions[pixel], queue[size] = count, pixel
                    size += 1
                    for channel in range(3):
                        mean[channel] += (lab[pixel, channel] - mean[channel]) / size
            head += 1
        count += 1
    return regions


@njit(cache=True, nogil=True)
def _spread(regions: np.ndarray, width: int) -> np.ndarray:
    """Give each pixel marked -1 to the region that reaches it first."""
    queue = np.argsort(regions < 0, kind="mergesort")
    head, size = 0, int(np.sum(regions >= 0))
    while head < size:
        for pixel in _neighbours(queue[head], width, len(regions)):
            if regions[pixel] < 0:
                regions[pixel], queue[size] = regions[queue[head]], pixel
                size += 1
        head += 1
    return regions
