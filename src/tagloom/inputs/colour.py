"""Colour management: from the colours that a file declares to sRGB, with HDR tone-mapped."""

import io
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageCms

Curve = Callable[[np.ndarray], np.ndarray]
Gamut = tuple[float, ...]  # x and y of red, green, blue and white

D65 = (0.3127, 0.3290)
SRGB: Gamut = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *D65)
BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
WHITE_NITS = 203  # how bright white paper is in an HDR picture, by ITU-R BT.2408
KNEE = 0.5  # HDR light is left alone up to this share of white


def from_srgb(signal: np.ndarray) -> np.ndarray:
    """Turn an sRGB signal into light."""
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def to_srgb(light: np.ndarray) -> np.ndarray:
    """Turn light into an sRGB signal, clipping what is out of range."""
    light = light.clip(0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


def from_pq(signal: np.ndarray) -> np.ndarray:
    """Turn a PQ signal of ITU-R BT.2100 into light, in which white paper is 1."""
    power = signal ** (32 / 2523)
    return 10000 / WHITE_NITS * ((128 * power - 107).clip(0) / (2413 - 2392 * power)) ** (8192 / 1305)


def from_hlg(signal: np.ndarray) -> np.ndarray:
    """Turn an HLG signal of ITU-R BT.2100 into the light of a 1000-nit screen, in which white paper is 1."""
    bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    scene = np.where(signal <= 0.5, signal**2 / 3, bright)
    return 1000 / WHITE_NITS * scene * (scene @ [0.2627, 0.6780, 0.0593])[..., None] ** 0.2


def gamma(exponent: float) -> Curve:
    """Return the curve of a plain power law."""
    return lambda signal: signal**exponent


# The keys are the code points of ITU-T H.273. Viewers show the curves of ordinary video as sRGB.
GAMUTS: dict[int, Gamut] = {
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, *D65),  # PAL
    6: (0.63, 0.34, 0.31, 0.595, 0.155, 0.07, *D65),  # NTSC
    9: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *D65),  # BT.2020
    11: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, 0.314, 0.351),  # DCI-P3
    12: (0.68, 0.32, 0.265, 0.69, 0.15, 0.06, *D65),  # Display P3
}
CURVES: dict[int, Curve] = {
    4: gamma(2.2),
    5: gamma(2.8),
    8: gamma(1),
    16: from_pq,
    17: gamma(2.6),
    18: from_hlg,
}


class Space(NamedTuple):
    """A colour space that is given by numbers and not by an ICC profile."""

    gamut: Gamut = SRGB
    curve: Curve = from_srgb

    @classmethod
    def coded(cls, primaries: int, transfer: int) -> Space:
        """Return the space with these code points. What is unknown is taken from sRGB."""
        return cls(GAMUTS.get(primaries, SRGB), CURVES.get(transfer, from_srgb))

    @property
    def is_hdr(self) -> bool:
        return self.curve in (from_pq, from_hlg)


def in_srgb(image: Image.Image, profile: bytes | None, space: Space) -> Image.Image:
    """Convert an opaque image to sRGB. A profile counts for more than a space, unless that is HDR."""
    if profile and not space.is_hdr:
        with suppress(ImageCms.PyCMSError):  # viewers too ignore a broken profile, or one for another mode
            return ImageCms.applyTransform(image, _transform(bytes(profile), image.mode)) or image
    image = image.convert("RGB")
    if space == Space():
        return image
    matrix = np.linalg.solve(_to_cones(SRGB), _to_cones(space.gamut))
    light = space.curve(np.asarray(image) / 255) @ matrix.T
    signal = to_srgb(_tone_mapped(light) if space.is_hdr else light)
    return Image.fromarray(np.rint(255 * signal).astype(np.uint8))


@lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    """A camera gives all its photos one profile, and building the transform takes longer than using it."""
    return ImageCms.buildTransform(io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB")


def _to_cones(gamut: Gamut) -> np.ndarray:
    """Return the matrix from linear RGB to the responses of an eye that is adapted to the gamut's white."""
    x, y = np.reshape(gamut, (4, 2)).T
    cones = BRADFORD @ [x, y, 1 - x - y]
    primaries, white = cones[:, :3], cones[:, 3]
    return primaries * np.linalg.solve(primaries, white) / white[:, None]


def _tone_mapped(light: np.ndarray) -> np.ndarray:
    """Keep shadows and midtones, and bend all brighter light smoothly to below 1 without changing its hue."""
    peak = light.max(axis=-1, keepdims=True).clip(KNEE)
    return light * (1 - (1 - KNEE) ** 2 / (peak + 1 - 2 * KNEE)) / peak
