"""Colour descriptors of patches: shares of the eleven basic colour names, and hues."""

from functools import cache

import cv2
import numpy as np
from numba import njit
from scipy.spatial.distance import cdist

from tagloom.vision.region_growing import to_lab

COLOUR_NAMES = (
    "black",
    "blue",
    "brown",
    "grey",
    "green",
    "orange",
    "pink",
    "purple",
    "red",
    "white",
    "yellow",
)
HUE_BINS = 36
SMOOTHING = 10  # in CIELAB units


@cache
def colour_name_table() -> np.ndarray:
    """Return P(name | colour) as (32768, 11), for the row R // 8 + 32 * (G // 8) + 1024 * (B // 8).

    It smooths the colours of the xkcd colour survey (CC0) whose names end in a basic term.
    """
    from matplotlib.colors import XKCD_COLORS, to_rgb

    terms = {name: name.removeprefix("xkcd:").split()[-1] for name in XKCD_COLORS}
    named = {name: COLOUR_NAMES.index(term) for name, term in terms.items() if term in COLOUR_NAMES}
    samples = to_lab(np.array([[to_rgb(XKCD_COLORS[name]) for name in named]]) * 255)[0]
    distances = cdist(to_lab(_cube()[None])[0], samples, "sqeuclidean")
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / (2 * SMOOTHING**2))
    members = np.eye(len(COLOUR_NAMES))[list(named.values())]
    table = weights @ (
        members / members.sum(axis=0) ** 0.75
    )  # offsets the few survey names for black and white
    return (table / table.sum(axis=1, keepdims=True)).astype(np.float32)


def colour_descriptors(rgb: np.ndarray, patch: int = 16, step: int = 8) -> tuple[np.ndarray, np.ndarray]:
    """Describe the colour of each patch on the grid that `dense_sift` uses.

    Parameters
    ----------
    rgb : ndarray of shape (height, width, 3), dtype uint8
        The sRGB image. It must be at least as large as a patch.
    patch : int, default=16
        The side of a patch, in pixels.
    step : int, default=8
        The distance between neighbouring patches, in pixels.

    Returns
    -------
    descriptors : ndarray of shape (rows, columns, 47), dtype float32
        The shares of the eleven basic colour names, followed by a hue histogram of 36 bins in which
        each pixel is weighted by its saturation.
    mean_colours : ndarray of shape (rows, columns, 3), dtype uint8
        The mean RGB colour of each patch.
    """
    cell = np.gcd(patch, step)
    cells = _cell_sums(np.ascontiguousarray(rgb), cell, *_lookups())
    span = patch // cell
    sums = cv2.boxFilter(cells, -1, (span, span), anchor=(0, 0), normalize=False)
    means = (
        sums[: len(cells) - span + 1 : step // cell, : cells.shape[1] - span + 1 : step // cell] / patch**2
    )
    return means[..., :-3].clip(0), np.rint(means[..., -3:]).clip(0, 255).astype(np.uint8)


def _cube() -> np.ndarray:
    return np.indices((32, 32, 32)).reshape(3, -1)[::-1].T * 8 + 3.5


@cache
def _lookups() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each cell of the colour cube: its names, and its hue and saturation in opponent axes."""
    red, green, blue = _cube().T / 255
    across, along = (red - green) / np.sqrt(2), (red + green - 2 * blue) / np.sqrt(6)
    hues = np.arctan2(along, across) / (2 * np.pi) % 1 * HUE_BINS
    return (
        colour_name_table(),
        hues.astype(np.float32),
        (np.hypot(across, along) * np.sqrt(1.5)).astype(np.float32),
    )


@njit(cache=True, nogil=True, fastmath=True)
def _cell_sums(
    rgb: np.ndarray, cell: int, names: np.ndarray, hues: np.ndarray, saturations: np.ndarray
) -> np.ndarray:
    count = len(COLOUR_NAMES)
    cells = np.zeros((rgb.shape[0] // cell, rgb.shape[1] // cell, count + HUE_BINS + 3), np.float32)
    for y in range(cells.shape[0] * cell):
        line = cells[y // cell]
        for column in range(cells.shape[1]):
            sums = line[column]
            for x in range(np.uintp(column * cell), np.uintp((column + 1) * cell)):
                row = np.uintp(rgb[y, x, 0] // 8 + 32 * (rgb[y, x, 1] // 8) + 1024 * (rgb[y, x, 2] // 8))
                for name in range(count):
                    sums[name] += names[row, name]
                low = np.uint32(hues[row])
                above = saturations[row] * (hues[row] - np.float32(low))
                sums[count + np.uint32(low) % np.uint32(HUE_BINS)] += saturations[row] - above
                sums[count + np.uint32(low + 1) % np.uint32(HUE_BINS)] += above
                for channel in range(3):
                    sums[count + HUE_BINS + channel] += rgb[y, x, channel]
    return cells
