"""A few bytes that say how each patch of an image looks, from which regions are later described."""

import numpy as np
from PIL import Image

SIDE = 8  # pixels of a patch
DARK, LIGHT, CHANGE = slice(0, 3), slice(3, 6), slice(6, 8)


def looks_of(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Return (rows, columns, 8) bytes: a dark and a light pixel of each patch, and its change downward and across."""
    small = Image.fromarray(rgb).resize((columns * SIDE, rows * SIDE), Image.Resampling.BOX)
    pixels = np.asarray(small).reshape(rows, SIDE, columns, SIDE, 3).swapaxes(1, 2).reshape(-1, SIDE**2, 3)
    grey = np.asarray(small.convert("L"), np.int16).reshape(rows, SIDE, columns, SIDE).swapaxes(1, 2)
    order = np.argsort(grey.reshape(-1, SIDE**2), axis=1, kind="stable")[:, [SIDE**2 // 5, -(SIDE**2) // 5]]
    colours = np.take_along_axis(pixels, order[..., None], axis=1).reshape(rows, columns, 6)
    stretch = (rows * rgb.shape[1] / (columns * rgb.shape[0])) ** 0.5  # the grid may distort the image
    down, across = (np.abs(np.diff(grey, axis=axis)).mean(axis=(2, 3)) for axis in (2, 3))
    change = np.stack([down * stretch, across / stretch], axis=-1).clip(0, 63)
    return np.dstack([colours, np.rint(4 * change).astype(np.uint8)])
