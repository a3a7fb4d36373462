"""A few hundred hand-made features, each of which has a readable name."""

from collections.abc import Mapping
from functools import lru_cache

import cv2
import numpy as np

from tagloom.vision.features import gabor_energy, region_means, region_shares
from tagloom.vision.region_growing import to_lab

# name -> where the CIELAB hue angle ends, in degrees
HUES = {
    "crimson": 25,
    "red": 48,
    "orange": 68,
    "ochre": 88,
    "yellow": 106,
    "lime": 124,
    "green": 160,
    "teal": 215,
    "azure": 258,
    "blue": 280,
    "indigo": 305,
    "purple": 360,
}
CHROMAS = {"faint": 14, "muted": 30, "vivid": np.inf}
LIGHTS = {"dark": 33, "mid": 63, "light": np.inf}
GREYS = ("black", "near-black", "charcoal", "dark grey", "grey", "light grey", "off-white", "white")
GREY_CHROMA = 5
PLAIN_HUES = ("red", "brown", "yellow", "green", "cyan", "blue")  # pairs of HUES, roughly
PLAIN_OF_HUE = np.array([0, 0, 1, 1, 2, 3, 3, 4, 4, 5, 5, 0])
ROUGHNESS = {"smooth": 1.2, "grainy": 5.0, "rough": np.inf}
ZONES = ("at the top", "in the centre", "at the sides", "at the bottom")
SCALES = {"fine": 4, "medium": 8, "coarse": 16}
ANGLES = (0, 45, 90, 135)

COLOURS = (*GREYS, *(f"{light} {chroma} {hue}" for hue in HUES for chroma in CHROMAS for light in LIGHTS))
PLAIN_COLOURS = (
    "black",
    "dark grey",
    "light grey",
    "white",
    *(f"{light} {hue}" for hue in PLAIN_HUES for light in LIGHTS),
)
RICH_FEATURES = (
    *COLOURS,
    *(f"{texture} {colour}" for colour in PLAIN_COLOURS for texture in ROUGHNESS),
    *(f"{colour} {zone}" for colour in PLAIN_COLOURS for zone in ZONES),
    *(f"{texture} surface {zone}" for texture in ROUGHNESS for zone in ZONES),
    *(f"{scale} texture" for scale in SCALES),
    *(f"share of {scale} texture at {angle}°" for scale in SCALES for angle in ANGLES),
    *(
        f"{scale} {kind}"
        for scale in SCALES
        for kind in ("straight edges", "bright specks", "dark specks", "clutter")
    ),
    *(
        f"{measure} {axis}"
        for measure in ("mean", "spread of")
        for axis in ("lightness", "redness", "yellowness")
    ),
)


def rich_features(rgb: np.ndarray, regions: np.ndarray | None = None) -> np.ndarray:
    """Describe each region by 315 colour and texture features that have readable names.

    The features are the shares of named colours, alone and combined with roughness and with position;
    the shares of each roughness by position; the strength, direction and kind of texture at three
    scales; and the mean and standard deviation of the CIELAB channels.

    Parameters
    ----------
    rgb : ndarray of shape (height, width, 3), dtype uint8
        The sRGB image.
    regions : ndarray of int of shape (height, width) or None, default=None
        The region of each pixel, numbered from 0 with no gaps. None treats the whole image as one
        region.

    Returns
    -------
    features : ndarray of shape (n_regions, 315), dtype float32
        The columns are named by `tagloom.vision.rich_features.RICH_FEATURES`.
    """
    regions = np.zeros(rgb.shape[:2], np.uint8) if regions is None else regions
    lab = to_lab(rgb)
    colour, plain = _name_colours(cv2.GaussianBlur(lab, (3, 3), 0))
    light = np.ascontiguousarray(lab[..., 0])
    detail = cv2.blur(np.abs(light - cv2.blur(light, (3, 3))), (5, 5))
    rough, zone = _band(detail, ROUGHNESS), _zones(*light.shape)

    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    energy = region_means(gabor_energy(grey, tuple(SCALES.values()), ANGLES), regions)
    energy = energy.reshape(len(energy), len(SCALES), len(ANGLES))
    directions = (energy + 1e-4) / (energy + 1e-4).sum(axis=2, keepdims=True)
    channels = lab.transpose(2, 0, 1)
    means = region_means(channels, regions)
    return np.hstack(
        [
            region_shares(colour, len(COLOURS), regions),
            region_shares(plain * 3 + rough, len(PLAIN_COLOURS) * 3, regions),
            region_shares(plain * 4 + zone, len(PLAIN_COLOURS) * 4, regions),
            region_shares(rough * 4 + zone, 12, regions),
            energy.mean(axis=2),
            directions.reshape(len(energy), -1),
            *(region_means(_structure(light, wave // 4), regions) for wave in SCALES.values()),
            means,
            np.sqrt(np.maximum(region_means(channels**2, regions) - means**2, 0)),
        ],
        dtype=np.float32,
    )


def _name_colours(lab: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each pixel its index in COLOURS and in PLAIN_COLOURS."""
    lightness, a, b = cv2.split(lab)
    chroma, angle = cv2.cartToPolar(a, b, angleInDegrees=True)
    hue = _band(angle, HUES) % len(HUES)
    light = _band(lightness, LIGHTS)
    grey = np.minimum(lightness * len(GREYS) / 100, len(GREYS) - 1).astype(np.uint8)
    coloured = len(GREYS) + (hue * 3 + _band(chroma, CHROMAS)) * 3 + light
    plain = np.where(chroma < 1.6 * GREY_CHROMA, grey // 2, 4 + PLAIN_OF_HUE[hue] * 3 + light)
    return np.where(chroma < GREY_CHROMA, grey, coloured), plain


def _band(values: np.ndarray, ends: Mapping[str, float]) -> np.ndarray:
    """Return the number of the band that each value is in. With so few, comparing is quicker than searching."""
    return np.sum([values >= end for end in ends.values()], axis=0, dtype=np.uint8)


@lru_cache(8)
def _zones(height: int, width: int) -> np.ndarray:
    y, x = np.ogrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
    return np.where(y < 0.27, 0, np.where(y > 0.73, 3, np.where(abs(x - 0.5) < 0.25, 1, 2)))


def _structure(light: np.ndarray, shrink: int) -> np.ndarray:
    """Maps of straight edges, bright specks, dark specks and clutter, relative to local contrast."""
    height, width = light.shape
    small = cv2.resize(
        light, (max(1, width // shrink), max(1, height // shrink)), interpolation=cv2.INTER_AREA
    )
    dx, dy = (cv2.Sobel(small, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, yy, xy = (cv2.blur(product, (5, 5)) for product in (dx * dx, dy * dy, dx * dy))
    power = xx + yy + 1
    aligned = np.hypot(xx - yy, 2 * xy)
    speck = (small - cv2.blur(small, (3, 3))) / np.sqrt(power)
    maps = aligned / power > 0.7, speck > 0.8, speck < -0.8, (power - 1 - aligned) / power > 0.6
    return np.stack([cv2.resize(m.astype(np.float32), (width, height)) for m in maps])
