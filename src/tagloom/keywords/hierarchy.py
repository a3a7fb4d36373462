"""Between keywords as photo managers store them, and labels."""

from collections.abc import Iterable

from tagloom.inputs.annotations import tidy_label
from tagloom.keywords.xmp import DIGIKAM, FLAT, LIGHTROOM, OURS, Packet
from tagloom.labels import LEVEL

AUTOMATIC = {"darktable", "_Digikam_Internal_Tags_"}  # trees that those programs fill in themselves


def labels_in(packets: Iterable[Packet], iptc: Iterable[str] = ()) -> set[str]:
    """Return one label for each keyword. The flat copies of a path, and its upper levels, are not more."""
    flat, paths = set(iptc), set[tuple[str, ...]]()
    for packet in (packets := list(packets)):
        flat.update(packet.values(FLAT))
    for packet in packets:
        paths.update(_levels(value, "|") for value in packet.values(LIGHTROOM))
        paths.update(_levels(v, "|" if "|" in v or v in flat else "/") for v in packet.values(DIGIKAM))
    spoken_for = {level.casefold() for path in paths for level in path}
    paths.update(_levels(value, "|") for value in flat if tidy_label(value).casefold() not in spoken_for)
    upper = {path[:depth] for path in paths for depth in range(len(path))}
    return {LEVEL.join(path) for path in paths - upper if path and path[0] not in AUTOMATIC}


def add_labels(packet: Packet, labels: Iterable[str], iptc: Iterable[str] = ()) -> dict[str, list[str]]:
    """Add labels with their hierarchies, and note them as ours. Return what went into each property.

    A program reads the richest list that it finds and no other, so a list that is begun here also
    gets the keywords that the photo already has.
    """
    paths = [label.split(LEVEL) for label in labels]
    theirs = [label.split(LEVEL) for label in sorted(labels_in([packet], iptc))]
    lists = {FLAT: [path[-1] for path in paths + ([] if packet.values(FLAT) else theirs)]}
    if packet.values(LIGHTROOM) or any(len(path) > 1 for path in paths):
        lists[LIGHTROOM] = ["|".join(path) for path in paths + ([] if packet.values(LIGHTROOM) else theirs)]
    if packet.values(DIGIKAM):
        lists[DIGIKAM] = ["/".join(path) for path in paths]
    lists[OURS] = [LEVEL.join(path) for path in paths]
    return {name: added for name, values in lists.items() if (added := packet.add(name, values))}


def remove_labels(packet: Packet, labels: Iterable[str], added: dict[str, list[str]]) -> None:
    """Take back `add_labels` from a packet that has been edited since.

    Our labels go from every list, as a photo manager may have copied them to others. A keyword of
    the user's that we copied goes too, unless its list has since gained something else.
    """
    paths = [label.split(LEVEL) for label in labels]
    ours = {FLAT: {path[-1] for path in paths} & set(added.get(FLAT, ())), OURS: set(added.get(OURS, ()))}
    ours |= {name: {mark.join(path) for path in paths} for name, mark in ((LIGHTROOM, "|"), (DIGIKAM, "/"))}
    for name, values in ours.items():
        untouched = set(packet.values(name)) <= {*added.get(name, ()), *values}
        packet.remove(name, {*added.get(name, ()), *values} if untouched else values)


def is_part_of(keyword: str, labels: Iterable[str]) -> bool:
    """Whether a keyword is one of the labels, or a flat copy of one of their levels."""
    return any(keyword.casefold() in (label, *label.split(LEVEL)) for label in map(str.casefold, labels))


def has_label(keywords: Iterable[str], label: str) -> bool:
    """Whether keywords already say this: in full, by its last level alone, or by something below it."""
    label = label.casefold()
    forms = label, label.rpartition(LEVEL)[2]
    return any(
        k in forms or k.startswith(label + LEVEL) or k.endswith(LEVEL + label)
        for k in map(str.casefold, keywords)
    )


def _levels(value: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy_label, value.split(separator))))
