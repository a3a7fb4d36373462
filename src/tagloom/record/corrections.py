"""The user's corrections of concepts and rules, from the settings and from the app.

They are said by name, and a name holds for one fit. So the record keeps where each named concept's examples are.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from tagloom.concepts.corrections import (
    AND,
    SETTING,
    Corrections,
    Known,
    Spot,
    parse_rule,
    rule_text,
    tidy_name,
)
from tagloom.errors import TagloomError, suggest
from tagloom.inputs.content import photo_of
from tagloom.labels import namer
from tagloom.record.store import Record

# The record's facts: what was said in the app, in the form of the settings, and each named concept's spots.
STRUCK, RENAMED, SPOTS = "struck", "renamed", "spots of concepts"
LONGEST_NAME = 120


class Book(dict[str, tuple[np.ndarray, np.ndarray]]):
    """The concepts of some fitted codebooks by name, each with its examples' images and masks."""

    def __init__(self, codebooks: Iterable[Any]) -> None:
        for codebook in codebooks:
            names = [*codebook.names_, *getattr(codebook, "mark_names_", ())]
            examples = zip(codebook.example_images_, codebook.example_masks_, strict=True)
            self.update(zip(names, examples, strict=True))

    def spots(self, name: str) -> list[Spot]:
        """Return the innermost point of each of a concept's examples."""
        from scipy.ndimage import distance_transform_edt

        spots = []
        for image, mask in zip(*self[name], strict=True):
            depth = distance_transform_edt(np.pad(mask, 1))[1:-1, 1:-1]
            down, across = ((np.argwhere(depth == depth.max())[0] + 0.5) / mask.shape).round(3).tolist()
            spots.append((photo_of(str(image)), down, across))
        return list(dict.fromkeys(spots))


def settle(
    record: Record,
    strike: Sequence[str],
    rename: Mapping[str, str],
    labels: Sequence[str],
    open_book: Callable[[], Book],
) -> tuple[Corrections, list[str]]:
    """Return the settings' corrections and the app's, and the names that must wait for the next rule book."""
    rules = [_rule(text, labels) for text in strike] + list(map(parse_rule, record.fact(STRUCK, [])))
    renamed = {tidy_name(old): checked_name(new) for old, new in rename.items()} | record.fact(RENAMED, {})
    if twice := [new for new, count in Counter(renamed.values()).items() if count > 1]:
        raise TagloomError(f"Two concepts cannot both be renamed to {twice[0]!r}.")
    names, before = (
        list(dict.fromkeys([*renamed, *(k for _, own in rules for k in own)])),
        record.fact(SPOTS, {}),
    )
    spots = {name: before[name] for name in names if name in before}
    if missing := [name for name in names if name not in spots]:
        book, was = open_book(), {new: old for old, new in renamed.items()}
        spots |= {name: book.spots(name) for name in missing if name in book}
        spots |= {name: spots[was[name]] for name in missing if was.get(name) in spots}
        missing = [name for name in missing if name not in spots]
        will_change = any(set(own) <= spots.keys() and not set(own) <= before.keys() for _, own in rules)
        if missing and book and not will_change:
            raise TagloomError(f"The rule book has no concept {missing[0]!r}. {suggest(missing[0], book)}")
    record.note(SPOTS, spots)
    return Corrections(
        known=[Known(name=name, spots=spots[name]) for name in names if name in spots],
        strike=list(dict.fromkeys(rule_text(label, own) for label, own in rules if set(own) <= spots.keys())),
        rename=[pair for pair in renamed.items() if pair[0] in spots],
    ), missing


def strike_in_app(record: Record, book: Book, text: str, struck: bool) -> None:
    """Strike a concept or a rule, or take that back."""
    label, names = parse_rule(text)
    others = [other for other in record.fact(STRUCK, []) if other != rule_text(label, names)]
    if struck:
        _note_spots(record, book, names)
    record.note(STRUCK, others + [rule_text(label, names)] * struck)


def rename_in_app(record: Record, book: Book, name: str, new: str | None) -> None:
    """Give a concept, called by its first name or its latest, another. None takes that back."""
    renamed = record.fact(RENAMED, {})
    first = next((old for old, own in renamed.items() if own == name), name)
    before = renamed.pop(first, name)
    if new is not None and (new := checked_name(new)) != first:
        if new in renamed.values() or (new in book and new not in (name, before)):
            raise TagloomError(f"Another concept is called {new!r}. Choose a name that tells them apart.")
        _note_spots(record, book, [first])
        renamed[first] = new
    record.note(RENAMED, renamed)


def checked_name(name: str) -> str:
    """Return a new name tidied, unless a rule that had it could not be read back."""
    name = tidy_name(name)
    if not 0 < len(name) <= LONGEST_NAME or parse_rule(rule_text("label", [name, name])) != (
        "label",
        [name, name],
    ):
        raise TagloomError(
            f"A concept cannot be called {name[:200]!r}. A name has 1 to {LONGEST_NAME} characters, "
            f"and no arrow, {AND!r} or {SETTING.strip()!r}."
        )
    return name


def _rule(text: str, labels: Sequence[str]) -> tuple[str | None, list[str]]:
    label, names = parse_rule(text)
    if label is not None and (label := namer(labels)(label)) not in labels:
        raise TagloomError(
            f"The rule {text!r} cannot be struck: there is no such label. {suggest(label, labels)}"
        )
    return label, names


def _note_spots(record: Record, book: Book, names: list[str]) -> None:
    spots = record.fact(SPOTS, {})
    for name in names:
        if name not in spots and name not in book:
            raise TagloomError(f"The rule book no longer has the concept {name!r}. Load the page again.")
        spots[name] = spots.get(name) or book.spots(name)
    record.note(SPOTS, spots)
