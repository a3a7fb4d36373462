"""The one rule that turns statements and scores into the tags that hold.

The user's latest word wins over their earlier one, and any word of theirs wins over a score.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cache
from operator import attrgetter

import numpy as np

from tagloom.labels import UNKNOWN, Labels, lineage, namer
from tagloom.record.store import ANSWER, KEYWORD, LABEL_FILE, TAGLOOM, Record, Statement

FILE = "tags.parquet"

# Where the statements leave a photo and a label. A pair that nobody has spoken of is UNKNOWN.
SHOWN = 0  # our tag was on the photo before the user labelled it, so leaving it out says nothing
GIVEN = 1
CONFIRMED = 2  # given, and answered with yes
ACCEPTED = 3
REJECTED = 4
RULED_OUT = 5  # a no in the label file
PREDICTED = 6
SOURCES = {
    GIVEN: "given",
    CONFIRMED: "given",
    ACCEPTED: "accepted",
    REJECTED: "rejected",
    RULED_OUT: "rejected",
    PREDICTED: "predicted",
}
NEW = [ACCEPTED, PREDICTED]
DENIED = [REJECTED, RULED_OUT]


def hold(verdicts: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return each pair's key in `SOURCES`, or UNKNOWN, given which pairs a model keeps."""
    return np.where(verdicts >= GIVEN, verdicts, np.where(kept, np.int8(PREDICTED), np.int8(UNKNOWN)))


def is_yes(codes: np.ndarray) -> np.ndarray:
    """Return where the user has given or accepted a label."""
    return (codes >= GIVEN) & (codes <= ACCEPTED)


def is_answer(codes: np.ndarray) -> np.ndarray:
    """Return where the user has answered, or has removed a keyword."""
    return (codes >= CONFIRMED) & (codes <= REJECTED)


def in_force(record: Record, photos: Iterable[str] | None = None) -> list[Statement]:
    """Return the statements that count, about all photos or these.

    Keywords are labels only if the last run learned from them.
    """
    learned, sources = record.fact("labels") == KEYWORD, (KEYWORD, LABEL_FILE, ANSWER, TAGLOOM)
    found = map(record.statements, sources) if photos is None else map(record.about, photos)
    return [s for statements in found for s in statements if learned or s.who != KEYWORD or not s.yes]


def with_accepted(names: Sequence[str], statements: Iterable[Statement]) -> list[str]:
    """Return a vocabulary with the labels that only answers have."""
    named = namer(names)
    accepted = sorted({named(label) for _, label, yes, who, _ in statements if yes and who == ANSWER})
    return sorted({name.casefold(): name for name in (*accepted, *names)}.values())


def verdicts(statements: Iterable[Statement], photos: Set[str], names: Sequence[str]) -> Labels:
    """Settle what has been said about these photos and labels. Photos without a statement are not listed.

    A yes is also a yes to a label's parents, and a no is also a no to its children.
    """
    reach = _reach(names)
    rows: dict[str, dict[int, int]] = defaultdict(dict)
    given, labelled = set(), set()
    # Of two statements made at once, a yes counts as the later, and tagloom's as the earliest.
    ordered = sorted(statements, key=lambda statement: statement.who != TAGLOOM)
    ordered.sort(key=attrgetter("time", "yes"))
    for photo, label, yes, who, _ in ordered:
        if photo not in photos:
            continue
        row = rows[photo]
        for column in reach(label, yes):
            if who == TAGLOOM:
                if photo not in labelled:
                    row.setdefault(column, SHOWN)
            elif not yes:
                row[column] = RULED_OUT if who == LABEL_FILE else REJECTED
            elif who == ANSWER:
                row[column] = CONFIRMED if (photo, column) in given else ACCEPTED
            else:
                row[column] = GIVEN
                given.add((photo, column))
                labelled.add(photo)
    listed = sorted(photo for photo, row in rows.items() if row)
    matrix = np.full((len(listed), len(names)), UNKNOWN, np.int8)
    numbers = np.repeat(np.arange(len(listed)), [len(rows[photo]) for photo in listed])
    columns = np.fromiter((column for photo in listed for column in rows[photo]), np.intp)
    matrix[numbers, columns] = np.fromiter(
        (code for photo in listed for code in rows[photo].values()), np.int8
    )
    return Labels(listed, list(names), matrix)


def _reach(names: Sequence[str]) -> Callable[[str, bool], list[int]]:
    """Return a function that lists the columns which a yes or a no to a label speaks of."""
    column = {name.casefold(): j for j, name in enumerate(names)}
    named, below = namer(names), defaultdict(list)
    for name, j in column.items():
        for parent in lineage(name):
            below[parent].append(j)

    @cache
    def reach(label: str, yes: bool) -> list[int]:
        name = named(label).casefold()
        return [column[parent] for parent in lineage(name) if parent in column] if yes else below[name]

    return reach
