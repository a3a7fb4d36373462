"""Laying one sketch over another, which may be a crop of it, and measuring what then differs."""

import cv2
import numpy as np

from tagloom.learn.normalise import unit
from tagloom.parallel import blocks, thread_map

CLOSELY = 0.85  # the correlation that pairs need at half the size, once they are aligned
STEPS = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.003
LEAST_SHARED = 0.5  # of each picture
FAINTEST = 0.5  # grey levels from pixel to pixel. Sketches with less detail match nothing
UNLIKE = 1.0, 1.0


def layouts(sketches: np.ndarray) -> np.ndarray:
    """Return each sketch's broad shapes as a unit vector, which a light crop changes little."""
    blur = cv2.GaussianBlur(np.eye(sketches.shape[1], dtype=np.float32), (1, 15), 2.5)[2::5]
    broad = np.concatenate([blur @ sketches[part] @ blur.T for part in blocks(len(sketches), 10_000)])
    broad -= 0.7 * broad.mean(axis=2, keepdims=True)  # bands of sky over ground are common to many scenes
    return unit((broad - broad.mean(axis=(1, 2), keepdims=True)).reshape(len(broad), -1))


def differences(sketches: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Return for each pair the share of the detail that differs: over the whole, and where it differs most."""
    found = thread_map(
        lambda part: [_difference(*own) for own in sketches[pairs[part]].astype(np.float32)],
        blocks(len(pairs), 500),
    )
    return np.concatenate([np.zeros((0, 2)), *found])


def _align(one: np.ndarray, other: np.ndarray, warp: np.ndarray) -> float:
    """Improve an affine warp in place, and return the enhanced correlation coefficient."""
    return cv2.findTransformECC(
        one, other, warp, cv2.MOTION_AFFINE, STEPS, np.ones(other.shape, np.uint8), 3
    )[0]


def _difference(one: np.ndarray, other: np.ndarray) -> tuple[float, float]:
    """Align at half the size and then at the whole, and compare."""
    warp, side = np.eye(2, 3, dtype=np.float32), len(one)
    try:
        if _align(cv2.pyrDown(one), cv2.pyrDown(other), warp) < CLOSELY:
            return UNLIKE
        warp[:, 2] *= 2
        _align(one, other, warp)
    except cv2.error:  # it did not converge
        return UNLIKE
    laid = cv2.warpAffine(
        other, warp, (side, side), None, cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
    places = warp[:, :2] @ np.indices((side, side))[::-1].reshape(2, -1) + warp[:, 2:]
    inside = ((places >= 1.5) & (places <= side - 2.5)).all(axis=0).reshape(side, side)
    one, laid = (cv2.GaussianBlur(own, (3, 3), 0) for own in (one, laid))

    # Changes from pixel to pixel are compared, since unlike broad shapes they are seldom alike by chance.
    changes = np.array([[own[1:, 1:] - own[:-1, 1:], own[1:, 1:] - own[1:, :-1]] for own in (one, laid)])
    shared = inside[1:, 1:] & np.pad(np.ones((side - 3, side - 3), bool), 1)
    changes[:, :, ~shared] = 0
    strength = np.sqrt(np.square(changes).sum(axis=(1, 2, 3), keepdims=True) / max(shared.sum(), 1))
    if shared.mean() * min(1, np.linalg.det(warp[:, :2])) < LEAST_SHARED or strength.min() < FAINTEST:
        return UNLIKE
    changes /= strength
    wrong, detail = np.square(changes[0] - changes[1]).sum(axis=0), np.square(changes).sum(axis=(0, 1))
    return wrong.sum() / detail.sum(), (cv2.blur(wrong, (4, 4)) / (cv2.blur(detail, (4, 4)) + 1)).max()
