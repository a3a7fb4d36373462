"""Copies and bursts, which the latest run found, shown as one photo with the rest beneath it."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from tagloom.errors import TagloomError
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.folders import PUBLISHED

Stacks = dict[str, list[str]]  # each path in a stack -> all of its paths


def stacks_of(out: Path) -> Stacks:
    """There are none until a run has ended."""
    for marker in (out / PUBLISHED / "duplicates").glob("*.npz"):
        with suppress(OSError, TagloomError):
            return _read(marker)
    return {}


@lru_cache(maxsize=1)
def _read(marker: Path) -> Stacks:
    return {path: stack for stack in Artifact(marker).get("stacks") for path in stack}


def stacked(rows: Iterable[int], paths: list[str], stacks: Stacks) -> list[int]:
    """Keep the topmost of each stack, in the place of its first."""
    tops: dict[str, int] = {}
    for row in rows:
        stack = stacks.get(paths[row], [paths[row]])
        if tops.setdefault(stack[0], row) != row and paths[row] == stack[0]:
            tops[stack[0]] = row
    return list(tops.values())
