"""Dense SIFT on a regular grid."""

import numpy as np
from numba import njit

CLIP = np.float32(0.2)
BYTE = 512  # a descriptor stored as uint8 is this many times its value


def dense_sift(
    grey: np.ndarray, patch: int = 16, step: int = 8, flat: float = 0.0, root: bool = False
) -> np.ndarray:
    """Compute SIFT descriptors on a regular grid of patches.

    Patch (i, j) has its top left corner at (i * step, j * step). As in VLFeat's fast mode, the Gaussian
    window weights whole cells instead of pixels. Each gradient is split between the two of eight
    directions that enclose it.

    Parameters
    ----------
    grey : ndarray of shape (height, width)
        The image, on a scale of 0 to 255. It is padded if it is smaller than a patch.
    patch : int, default=16
        The side of a patch, in pixels. Must be a multiple of 4.
    step : int, default=8
        The distance between neighbouring patches, in pixels. Must be a multiple of ``patch / 4``,
        because all patches share one grid of cells.
    flat : float, default=0.0
        A contrast threshold, in grey levels per pixel. A patch whose gradients are weaker than about
        this gets a proportionally shorter descriptor. A constant patch always gets zeros.
    root : bool, default=False
        Whether to return RootSIFT, the square root of the L1-normalised descriptor.

    Returns
    -------
    descriptors : ndarray of shape (rows, columns, 128), dtype uint8
        The descriptors, multiplied by 512 and clipped at 255. Divide by 512 for unit length.

    Examples
    --------
    >>> dense_sift(np.eye(32, 40) * 255).shape
    (3, 4, 128)
    """
    cell = patch // 4
    if grey.ndim != 2 or cell < 1 or patch % 4 or step < 1 or step % cell:
        raise ValueError(
            "dense_sift takes a 2-D image, a patch that is a multiple of 4, and a step that is a "
            f"multiple of patch / 4; got shape {grey.shape}, patch {patch} and step {step}."
        )
    if min(grey.shape) < patch:
        grey = np.pad(grey, [(0, max(0, patch - size)) for size in grey.shape], "edge")
    cells = _cells(np.ascontiguousarray(grey, np.float32), cell)
    return _descriptors(cells, step // cell, _WINDOW, np.float32(flat * 4 * cell**2), root)


def as_vectors(descriptors: np.ndarray) -> np.ndarray:
    """Return float32 rows of length 1 at most: bytes are scaled, and anything else normalised."""
    if descriptors.dtype == np.uint8:
        return descriptors / np.float32(BYTE)
    rows = descriptors.astype(np.float32)
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows))[:, None], 1e-12)
    return rows


_side = np.exp(-np.square(np.arange(4) - 1.5) / 8)
_WINDOW = np.repeat(np.outer(_side, _side), 8).astype(np.float32)


@njit(cache=True, nogil=True, fastmath=True)
def _cells(grey: np.ndarray, cell: int) -> np.ndarray:
    """Return (rows, columns * 8) gradient histograms, each pixel shared among its nearest cells."""
    height, width = grey.shape
    rows, columns = height // cell, width // cell
    cells = np.empty((rows, columns * 8), np.float32)
    margin, zero, root2 = (cell + 1) // 2, np.float32(0), np.float32(np.sqrt(2))
    taps = np.maximum(1 - np.abs(np.arange(-margin, cell + margin) - (cell - 1) / 2) / cell, 0).astype(
        np.float32
    )
    planes = np.zeros((8, width + 2 * margin), np.float32)
    pixels = np.zeros((width + 2 * margin) * 8, np.float32)
    dx, dy = np.zeros(width, np.float32), np.empty(width, np.float32)
    for row in range(rows):
        planes[:] = 0
        for tap, weight in enumerate(taps):
            y = row * cell - margin + tap
            if not 0 <= y < height:
                continue
            above, below, half = (grey[max(y - 1, 0)], grey[min(y + 1, height - 1)], weight * np.float32(0.5))
            left, right, inner = grey[y, :-2], grey[y, 2:], dx[1:-1]
            for x in range(width - 2):
                inner[x] = half * (right[x] - left[x])
            for x in range(width):
                dy[x] = half * (below[x] - above[x])
            for quarter in range(4):  # turn the gradient by 90 degrees each time
                u, v = (dy, dx) if quarter % 2 else (dx, dy)
                su, sv = (np.float32(1 if quarter < 2 else -1), np.float32(1 if quarter in (0, 3) else -1))
                along, diagonal = planes[2 * quarter, margin:], planes[2 * quarter + 1, margin:]
                for x in range(width):
                    along[x] += max(su * u[x] - abs(v[x]), zero)
                    diagonal[x] += root2 * max(min(su * u[x], sv * v[x]), zero)
        for x in range(planes.shape[1]):
            for direction in range(8):
                pixels[8 * x + direction] = planes[direction, x]
        _pool_across(pixels, taps, cell, cells[row])
    return cells


@njit(cache=True, nogil=True, fastmath=True)
def _pool_across(pixels: np.ndarray, taps: np.ndarray, cell: int, out: np.ndarray) -> None:
    """Filter at every pixel, which vectorises, and then keep one pixel a cell."""
    length = (len(out) // 8 - 1) * cell * 8 + 8
    filtered = np.zeros(length, np.float32)
    for tap, weight in enumerate(taps):
        shifted = pixels[8 * tap :]
        for i in range(length):
            filtered[i] += weight * shifted[i]
    for column in range(len(out) // 8):
        source, target = filtered[8 * cell * column :], out[8 * column :]
        for direction in range(8):
            target[direction] = source[direction]


@njit(cache=True, nogil=True, fastmath=True)
def _descriptors(cells: np.ndarray, stride: int, window: np.ndarray, floor: float, root: bool) -> np.ndarray:
    rows, columns = (len(cells) - 4) // stride + 1, (cells.shape[1] // 8 - 4) // stride + 1
    out, values = np.empty((rows, columns, 128), np.uint8), np.empty(128, np.float32)
    for row in range(rows):
        for column in range(columns):
            energy = np.float32(0)
            for line in range(4):
                source = cells[row * stride + line, 8 * column * stride :]
                target, weights = values[32 * line :], window[32 * line :]
                for i in range(32):
                    target[i] = source[i] * weights[i]
                    energy += target[i] * target[i]
            norm, total = np.sqrt(energy), np.float32(1e-12)
            for i in range(128):
                value = min(values[i], CLIP * norm)
                values[i] = np.sqrt(value) if root else value
                total += values[i] * values[i]
            scale = np.float32(BYTE) / np.sqrt(total) * (norm / floor if norm < floor else np.float32(1))
            result = out[row, column]
            for i in range(128):
                result[i] = np.int32(min(values[i] * scale + np.float32(0.5), np.float32(255)))
    return out
