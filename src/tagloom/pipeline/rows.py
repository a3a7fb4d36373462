"""A step's results for some images, in memory and in shards on disk."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from tagloom.errors import NothingLearnedError, TagloomError, suggest
from tagloom.pipeline.artifacts import Artifact
from tagloom.steps.base import Column


@dataclass
class Rows:
    """Row i of every output belongs to `images[i]`, a content id."""

    images: list[str]
    outputs: dict[str, Column]
    skipped: dict[str, str] = field(default_factory=dict)  # content id -> reason

    def column(self, output: str, images: Sequence[str]) -> Column:
        """Return one output, or the first if `output` is empty, for these images."""
        values = self.outputs[output_among(output, self.outputs)]
        row = {image: i for i, image in enumerate(self.images)}
        return take(values, [row[image] for image in images])


class Shards:
    """The same interface over files, reading only the outputs that are asked for."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._files = [open_result(path) for path in paths]

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        return {
            image: (number, row)
            for number, file in enumerate(self._files)
            for row, image in enumerate(file.plain("images"))
        }

    @property
    def images(self) -> list[str]:
        """The images that have a result."""
        return list(self._places)

    @property
    def skipped(self) -> dict[str, str]:
        """The images that have none, and why."""
        return {k: reason for file in self._files for k, reason in file.plain("skipped").items()}

    def column(self, output: str, images: Sequence[str]) -> Column:
        """Return one output, or the first if `output` is empty, for these images."""
        return next(self.columns(output, [images]))

    def columns(self, output: str, batches: Iterable[Sequence[str]]) -> Iterator[Column]:
        """Yield `column` for each batch. A file that the next batch needs too is not read again."""
        places = (np.array([self._places[image] for image in batch]).reshape(-1, 2).T for batch in batches)
        held: dict[int, Column] = {}

        def read(number: int, rows: np.ndarray, again: bool) -> Column:
            if number not in held:
                file = self._files[number]
                held[number] = file.get("outputs", output_among(output, file.keys("outputs")))
            return take(held[number] if again else held.pop(number), rows)

        for (files, rows), (upcoming, _) in pairwise(chain(places, [np.zeros((2, 0))])):
            if len(numbers := np.unique(files)) == 1:
                yield read(numbers[0], rows, numbers[0] in upcoming)
                continue
            gathered: list[Any] = [None] * len(rows)
            for number in numbers:
                wanted = np.flatnonzero(files == number)
                for place, value in zip(wanted, read(number, rows[wanted], number in upcoming), strict=True):
                    gathered[place] = value
            column, gathered = stack(gathered), []  # the pieces need not be held while the caller works
            yield column


def output_among(output: str, names: Collection[str]) -> str:
    """Check the name of an output that a recipe reads. No name means the first."""
    if output and output not in names:
        raise TagloomError(
            f"The recipe reads an output {output!r}, which its step lacks. {suggest(output, names)}"
        )
    return output or next(iter(names))


def open_result(path: Path) -> Artifact:
    """Open a job's output, and raise the failure that it records, if any."""
    artifact = Artifact(path)
    if "failure" in artifact:
        raise NothingLearnedError(artifact.get("failure"))
    return artifact


def stack(values: list[np.ndarray]) -> Column:
    """Make one array if the shapes allow it."""
    return np.stack(values) if len({np.shape(value) for value in values}) == 1 else values


def take(column: Column, rows: Any) -> Column:
    """Copy rows by number, so that the rest can be freed."""
    return column[rows] if isinstance(column, np.ndarray) else stack([column[i].copy() for i in rows])


def named(result: Any) -> dict[str, Any]:
    """Give a step's only output a name."""
    return result if isinstance(result, dict) else {"value": result}
