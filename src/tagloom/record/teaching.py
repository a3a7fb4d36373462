"""What is taught in the app: answers, new labels and words. It goes straight into the record."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tagloom.record.store import ANSWER, FILE, SAMPLES, Record, Statement, open_record

# The record's facts. The first maps each label that was begun in the app to the phrase to look for: "" for
# its own name, or None if it is to be known by its examples alone.
TAUGHT, LAST_TAUGHT = "taught labels", "last taught"
Taught = dict[str, str | None]


@contextmanager
def teaching(out: Path) -> Iterator[Record]:
    """Open the record for one change. When the block has ended, all of it is on the disk."""
    with open_record(out) as record:
        record.sql.execute("BEGIN IMMEDIATE")
        yield record
        record.note(LAST_TAUGHT, time.time())
        record.commit()


def last_taught(out: Path) -> float:
    """Return when the app last changed a folder's record, or 0."""
    if not (out / FILE).is_file():
        return 0
    with open_record(out) as record:
        return record.fact(LAST_TAUGHT, 0)


def answer(record: Record, photo: str, label: str, yes: bool | None, named: Callable[[str], str]) -> None:
    """Make this the latest word on a photo and a label or, with None, take the answer back.

    `named` spells a label as the vocabulary does, since a review file may have spelt it otherwise.
    """
    before = record.about(photo)
    record.withdraw(ANSWER, [(photo, s.label) for s in before if named(s.label) == label])
    if yes is not None:
        when = max([time.time(), *(statement.time + 1e-5 for statement in before)])
        record.say([Statement(photo, label, yes, ANSWER, when)])


def begin_label(record: Record, label: str, phrase: str | None) -> None:
    """Add a label, or give it another phrase."""
    record.note(TAUGHT, record.fact(TAUGHT, {}) | {label: phrase})


def forget_label(record: Record, label: str, named: Callable[[str], str]) -> None:
    """Remove a label that was begun in the app, with every answer about it."""
    record.withdraw(
        ANSWER, [(s.photo, s.label) for s in record.statements(ANSWER) if named(s.label) == label]
    )
    for fact in (TAUGHT, SAMPLES):
        record.note(fact, {name: value for name, value in record.fact(fact, {}).items() if name != label})


def words_of(taught: Taught) -> list[str]:
    """Return the labels that are words, as they would be typed after --word."""
    return [f"{label}={phrase}".removesuffix("=") for label, phrase in taught.items() if phrase is not None]
