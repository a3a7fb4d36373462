"""Errors that are shown to the user as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

AGAIN = "Run again."  # ends the message of an error that a newly planned run will resolve


class TagloomError(ValueError):
    """An error that the user can correct, such as a bad setting or an unusable input.

    The message names the cause, and the command line shows it without a traceback. It is a subclass of
    `ValueError`.
    """


class NothingLearnedError(TagloomError):
    """These settings give no model on these images. A sweep records this and continues."""


def reason_of(error: Exception) -> str:
    """Return an error's message as part of a sentence, without the path that the system adds."""
    return error.strerror.lower() if isinstance(error, OSError) and error.strerror else str(error)


def suggest(wrong: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest spellings, or else the choices."""
    known = sorted(known)
    if near := get_close_matches(wrong, known, n=3):
        return f"Did you mean {' or '.join(map(repr, near))}?"
    return f"Choose from: {some(known, 25)}."


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as "1 tag" or "2,000 tags"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(names: Iterable[str], most: int = 5) -> str:
    """List the first few names and count the rest."""
    names = list(names)
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
