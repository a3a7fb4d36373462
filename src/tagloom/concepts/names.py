"""A name for each concept that says what is seen, and that no other concept has. Labels play no part."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import cycle

from tagloom.concepts.appearance import Appearance
from tagloom.vision.colour import COLOUR_NAMES

# One pair for each of an appearance's measures.
COMPARATIVES = (
    ("darker", "lighter"),
    ("smaller", "larger"),
    ("smoother", "rougher"),
    ("higher", "lower"),
    ("further left", "further right"),
)


def plain_name(seen: Appearance) -> tuple[str, list[str]]:
    """Return a name from appearance alone, and the details that may be added to it."""
    return _joined(f"{seen.texture} {seen.colours}", seen.place, seen.against), list(seen.details)


def worded_name(seen: Appearance, phrase: str, surroundings: str) -> tuple[str, list[str]]:
    """Return the same, given what a text model calls the regions and their surroundings."""
    coloured = phrase if set(phrase.split()) & set(COLOUR_NAMES) else f"{phrase} in {seen.colours}"
    repeats = surroundings.split()[-1] in phrase.split()  # as in "blue sky, against the sky"
    return _joined(coloured, "" if repeats else surroundings), [seen.place, *seen.details, seen.against]


def distinct_names(
    drafts: Sequence[tuple[str, list[str]]], seen: Sequence[Appearance], taken: Collection[str]
) -> list[str]:
    """Lengthen names until they differ from each other and from those `taken`: by details, and then by comparison."""
    names = [name for name, _ in drafts]

    def clashes() -> list[list[int]]:
        groups = defaultdict(list)
        for concept, name in enumerate(names):
            groups[name].append(concept)
        return [group for name, group in groups.items() if len(group) > 1 or name in taken]

    for details in zip(*(own for _, own in drafts), strict=True):
        for group in clashes():
            if len({details[concept] for concept in group}) > 1 or names[group[0]] in taken:
                for concept in group:
                    names[concept] = _joined(names[concept], details[concept])
    for measure, words in cycle(enumerate(COMPARATIVES)):
        if not (groups := clashes()):
            break
        for group in groups:
            for rank, concept in enumerate(sorted(group, key=lambda k: seen[k].measures[measure])):
                names[concept] = _joined(names[concept], words[2 * rank >= len(group)])
    return names


def _joined(*phrases: str) -> str:
    return ", ".join(filter(None, phrases))
