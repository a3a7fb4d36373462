"""Plain names for the classes of a part, such as "large, round right eye". A search accepts them."""

from collections import defaultdict

import numpy as np

from tagloom.faces.geometry import FEATURES

SHAPES = {"eye": ("slim", "round"), "nose": ("broad", "slender"), "mouth": ("thin", "full")}  # low and high
COMPARED = {"width": ("narrower", "wider"), "height": ("shorter", "taller")}


def standing(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Return the share of a collection's values that lie below each of some values."""
    return np.mean(
        [np.searchsorted(np.sort(among), values, side) for side in ("left", "right")], axis=0
    ) / len(among)


def class_names(part: str, measurements: np.ndarray, classes: np.ndarray, count: int) -> list[str]:
    """Name each class by what holds for three quarters of its members, given one part's (faces, features)."""
    values = dict(zip(FEATURES, measurements.T, strict=True))
    values["shape"] = values["height"] / np.maximum(values["width"], 1e-6)
    quartiles = {
        name: np.array(
            [np.quantile(standing(own[classes == c], own), [0.25, 0.5, 0.75]) for c in range(count)]
        )
        for name, own in values.items()
    }
    stands, shapes = {name: own[:, 1] for name, own in quartiles.items()}, SHAPES[part.rpartition("_")[2]]
    words = [
        [
            word
            for word in (_word(size, "small", "large"), _word(shape, *shapes).removeprefix("very "))
            if word
        ]
        or ["medium"]
        for size, shape in zip(quartiles["area"], quartiles["shape"], strict=True)
    ]

    # Classes that would share a name are told apart by the dimension in which they differ most.
    for _ in COMPARED:
        namesakes = defaultdict(list)
        for number, own in enumerate(words):
            namesakes[tuple(own)].append(number)
        for alike in (alike for alike in namesakes.values() if len(alike) > 1):
            dimension = list(COMPARED)[np.argmax([np.ptp(stands[name][alike]) for name in COMPARED])]
            order = np.argsort(stands[dimension][alike], kind="stable")
            for end, word in zip((0, -1), COMPARED[dimension], strict=True):
                words[alike[order[end]]].append(word)
    return [f"{', '.join(own)} {part.replace('_', ' ')}" for own in words]


def _word(quartiles: np.ndarray, low: str, high: str) -> str:
    """Return the word for a class that lies on one side of the middle, or ""."""
    for word, margin in ((low, 0.5 - quartiles[2]), (high, quartiles[0] - 0.5)):
        if margin > 0:
            return f"very {word}" if margin > 0.3 else word
    return ""
