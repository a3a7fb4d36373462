"""Tiny grey copies of images, and how far two of them are from showing the same picture."""

import numpy as np
from PIL import Image

SIDE = 40


def sketch_of(rgb: np.ndarray) -> np.ndarray:
    """Return (SIDE, SIDE) bytes."""
    return np.asarray(Image.fromarray(rgb).convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR))
