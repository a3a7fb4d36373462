"""Features or blobs from the user's own table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from tagloom.errors import TagloomError, suggest
from tagloom.inputs.own_tables import Records, number, read_records, table_columns
from tagloom.labels import SEPARATOR
from tagloom.steps.base import ImageStep


class Table(ImageStep):
    """Gives a row of numbers for each of an image's rows, which are then its regions.

    With `count`, the one column holds whole numbers below it, with | between them, and the step
    gives how often each occurs.
    """

    stage = "features"
    images_per_job = 100_000
    reads_table = True
    unkeyed = frozenset({"header"})

    columns: list[str] | None = None  # by default, all
    count: int | None = Field(None, ge=1)
    header: list[str] | None = None  # the run fills it in, so that rules can name the columns

    @classmethod
    def from_table(cls, table: Path, settings: dict[str, Any]) -> dict[str, Any]:
        if settings.get("columns") or settings.get("count"):
            return {}
        return {"header": table_columns(table)}

    def open(self, file: Path, content: str) -> Records:
        return read_records(file, content)

    def extract(self, records: Records) -> np.ndarray:
        if (
            not (self.columns or self.count or records.cells.dtype == object)
            and np.isfinite(records.cells).all()
        ):
            return records.cells
        columns, rows = self.columns or records.columns, records.as_text()
        for name in set(columns) - set(records.columns):
            raise TagloomError(f"The table has no column {name!r}. {suggest(name, records.columns)}")
        if self.count is None:
            return np.array([[number(name, row[name]) for name in columns] for row in rows], np.float32)
        cells = (part for row in rows for part in row[columns[0]].split(SEPARATOR) if part)
        numbers = [number(columns[0], cell) for cell in cells]
        if wrong := [n for n in numbers if not (n.is_integer() and 0 <= n < self.count)]:
            raise TagloomError(
                f"Column {columns[0]!r} holds {wrong[0]:g}, not a whole number below count ({self.count})."
            )
        return np.bincount(np.array(numbers, int), minlength=self.count).astype(np.float32)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str] | None:
        return None if self.count else self.columns or self.header
