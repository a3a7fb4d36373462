"""Telling borders and watermarks from what a photo shows, by where they lie."""

from collections.abc import Sequence

import numpy as np

# So much of a border is in the outermost patches, and it spans so much of a side.
ALONG_EDGE, LONG = 0.65, 0.5
FEWEST = 5  # photos
OFF_CENTRE = 0.25  # as a share of the picture
# A mark's examples reach a cosine, and keep within a size and a distance from their usual place. What lies
# round a mark lowers the cosine, so a fainter one must be smaller or stiller.
MARKS = (0.85, 0.15, 0.04), (0.7, 0.15, 0.015), (0, 0.07, 0.02)


def borders(regions: np.ndarray, count: int) -> np.ndarray:
    """Say which of the `count` regions in an image's map are long strips on its edge."""
    masks = regions == np.arange(count)[:, None, None]
    spans = np.maximum(masks.any(axis=1).mean(axis=1), masks.any(axis=2).mean(axis=1))
    inner, sizes = masks[:, 1:-1, 1:-1].sum(axis=(1, 2)), masks.sum(axis=(1, 2))
    return (inner <= (1 - ALONG_EDGE) * sizes) & (spans >= LONG) & (sizes < regions.size)


def is_watermark(examples: np.ndarray, maps: Sequence[np.ndarray], likeness: np.ndarray) -> bool:
    """Whether a concept is small, off centre, and the same at the same place, given its (image, region) pairs."""
    if len(set(examples[:, 0].tolist())) < FEWEST:
        return False
    masks = [maps[image] == region for image, region in examples]
    places = np.array([centre_of(mask) for mask in masks])
    usual = np.median(places, axis=0)
    size, stray = np.median([[mask.mean() for mask in masks], np.linalg.norm(places - usual, axis=1)], axis=1)
    return bool(np.abs(usual - 0.5).max() >= OFF_CENTRE) and any(
        np.median(likeness) >= cosine and size <= largest and stray <= furthest
        for cosine, largest, furthest in MARKS
    )


def centre_of(mask: np.ndarray) -> np.ndarray:
    """Return how far down and across a region lies, as shares of the picture."""
    return (np.argwhere(mask).mean(axis=0) + 0.5) / mask.shape
