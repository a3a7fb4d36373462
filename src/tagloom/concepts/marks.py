"""Telling borders and watermarks from what a photo shows, by where they lie."""

from collections.abc import Sequence

import numpy as np

ALONG_EDGE, LONG = (
    0.65,
    0.5,
)  # so much of a border is in the outermost patches, and it spans so much of a side
FEWEST = 5  # photos
SMALL, OFF_CENTRE, STILL = 0.15, 0.25, 0.04  # as shares of the picture
IDENTICAL = 0.85  # a cosine


def borders(regions: np.ndarray, count: int) -> np.ndarray:
    """Say which of the `count` regions in an image's map are long strips on its edge."""
    masks = regions == np.arange(count)[:, None, None]
    spans = np.maximum(masks.any(axis=1).mean(axis=1), masks.any(axis=2).mean(axis=1))
    return (masks[:, 1:-1, 1:-1].sum(axis=(1, 2)) <= (1 - ALONG_EDGE) * masks.sum(axis=(1, 2))) & (
        spans >= LONG
    )


def is_watermark(examples: np.ndarray, maps: Sequence[np.ndarray], likeness: np.ndarray) -> bool:
    """Whether a concept is small, off centre, and the same at the same place, given its (image, region) pairs."""
    if np.median(likeness) < IDENTICAL or len(set(examples[:, 0].tolist())) < FEWEST:
        return False
    masks = [maps[image] == region for image, region in examples]
    places = np.array([centre_of(mask) for mask in masks])
    usual = np.median(places, axis=0)
    return bool(
        np.median([mask.mean() for mask in masks]) <= SMALL
        and np.median(np.linalg.norm(places - usual, axis=1)) <= STILL
        and np.abs(usual - 0.5).max() >= OFF_CENTRE
    )


def centre_of(mask: np.ndarray) -> np.ndarray:
    """Return how far down and across a region lies, as shares of the picture."""
    return (np.argwhere(mask).mean(axis=0) + 0.5) / mask.shape
