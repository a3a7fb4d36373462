"""Regions in linguistic terms: their colour, texture, shape and place."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tagloom.concepts.marks import centre_of
from tagloom.digests import code_digest
from tagloom.files import remembered
from tagloom.vision.colour import COLOUR_NAMES, colour_name_table
from tagloom.vision.looks import CHANGE, DARK, LIGHT

LUMA = np.array([0.299, 0.587, 0.114]) / 255
GREYS = {"black": 0, "dark grey": 0.16, "grey": 0.38, "light grey": 0.62, "white": 0.82}  # by lightness, from
# A colour's shades, and the lightness from which each is named so.
SHADES = {
    "blue": {"dark blue": 0, "blue": 0.3, "pale blue": 0.62},
    "green": {"dark green": 0, "green": 0.25, "light green": 0.55},
    "brown": {"dark brown": 0, "brown": 0.27, "tan": 0.5},
    "purple": {"purple": 0, "lilac": 0.55},
}
FAVOURED = {
    "orange": 2.5,
    "yellow": 1.5,
    "red": 1.5,
    "pink": 0.5,
}  # in a photo, light and shade dull a colour
COLOURLESS = 26  # a pixel whose channels differ by less is a grey
VIVID = 1.3  # a colour strikes the eye so much more than a grey
TEXTURES = {"plain": 0, "soft": 2.5, "mottled": 6, "rough": 14, "boldly patterned": 24}  # by change per pixel
SIZES = {"small": 0, "mid-sized": 0.08, "large": 0.2}
STREAKED = 1.5  # so much more change one way than the other
NAMED = 0.2, 0.1  # the share of a region that a colour needs to be in its name, and to be mentioned


class Appearance(NamedTuple):
    """What some regions have in common. A phrase is "" where there is nothing to say."""

    colours: str
    texture: str
    place: str
    against: str
    details: tuple[str, ...]
    measures: tuple[float, ...]  # lightness, size, roughness, how low, and how far to the right


def appearance_of(masks: Sequence[np.ndarray], looks: Sequence[np.ndarray]) -> Appearance:
    """Describe some regions, given the `looks_of` each one's image."""
    inside, around = (
        np.concatenate([_patches(own, mask == side) for own, mask in zip(looks, masks, strict=True)])
        for side in (True, False)
    )
    shares, (down, across) = _colour_shares(inside), inside[:, CHANGE].mean(axis=0) / 4
    main = [name for rank, (name, share) in enumerate(shares[:2]) if share >= NAMED[0] or not rank]
    against = [name for name, _ in _colour_shares(around)[:2] if name not in main] if len(around) else []
    other = [name for name, share in shares if share >= NAMED[1] and name not in main + against[:1]]

    roughness, size = (down + across) / 2, np.mean([mask.mean() for mask in masks])
    texture = _term(TEXTURES, roughness)
    if roughness > TEXTURES["soft"] and max(down, across) > STREAKED * min(down, across):
        texture = "level streaks of" if down > across else "upright streaks of"
    height, width = np.median([[mask.any(axis=axis).mean() for axis in (1, 0)] for mask in masks], axis=0)
    shape = "wide" if width > 1.7 * height else "tall" if height > 1.7 * width else "compact"
    places = np.array([centre_of(mask) for mask in masks])
    lightness = np.mean(inside[:, DARK] @ LUMA + inside[:, LIGHT] @ LUMA) / 2
    return Appearance(
        " and ".join(main),
        texture,
        _place(places),
        f"against {against[0]}" if against else "",
        (f"with some {other[0]}" if other else "", _term(SIZES, size), shape),
        (lightness, size, roughness, *places.mean(axis=0)),
    )


def _patches(looks: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Leave out the outermost patches, where a frame may be, unless there are no others."""
    inner = looks[1:-1, 1:-1][mask[1:-1, 1:-1]]
    return inner if len(inner) else looks[mask]


def _place(places: np.ndarray) -> str:
    """Say where most of some centres lie, if they agree."""
    first, last = (np.mean(side, axis=0) > 0.6 for side in (places < 0.36, places > 0.64))
    height = "top" if first[0] else "bottom" if last[0] else ""
    side = "left" if first[1] else "right" if last[1] else ""
    if height or side:
        return f"at the {f'{height} {side}'.strip()}"
    return "in the middle" if np.mean((np.abs(places - 0.5) < 0.2).all(axis=1)) > 0.6 else ""


def _colour_shares(patches: np.ndarray) -> list[tuple[str, float]]:
    """List the colours of some patches, the commonest first."""
    pixels = np.concatenate([patches[:, DARK], patches[:, LIGHT]]).astype(int)
    lightness, vivid = pixels @ LUMA, np.ptp(pixels, axis=1) >= COLOURLESS
    hues = np.where(vivid, _hues()[pixels // 8 @ [1, 32, 1024]], COLOUR_NAMES.index("grey"))
    shares: dict[str, float] = {}
    for hue in np.unique(hues):
        own = lightness[hues == hue]
        if (name := COLOUR_NAMES[hue]) == "grey":
            counts = np.histogram(own, [*GREYS.values(), 2])[0]
            shares |= dict(zip(GREYS, counts / len(pixels), strict=True))
        else:
            shares[_term(SHADES.get(name, {name: 0}), np.median(own))] = VIVID * len(own) / len(pixels)
    return sorted(shares.items(), key=lambda item: -item[1])


@cache
def _hues() -> np.ndarray:
    """Return for each row of the table of colour names its likeliest name other than black, grey and white."""
    weights = [FAVOURED.get(name, name not in GREYS) for name in COLOUR_NAMES]
    key = ["hues", code_digest(__name__, "_hues")]  # the table takes over a second to make
    return np.array(remembered(key, lambda: (colour_name_table() * weights).argmax(axis=1).tolist()))


def _term(scale: dict[str, Any], value: Any) -> str:
    return [term for term, start in scale.items() if value >= start][-1]
