"""A table of the user's own features, blobs or landmarks, in the place of a folder of images."""

import hashlib
import json
import math
from contextlib import suppress
from functools import cache
from pathlib import Path

from tagloom.errors import TagloomError
from tagloom.inputs.content import ID_LENGTH
from tagloom.inputs.tables import IMAGE_HEADERS, LABEL_HEADERS, read_table

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx"}
Records = list[dict[str, str]]


def is_table(path: Path) -> bool:
    """Whether IMAGES names a table."""
    return path.suffix.lower() in TABLE_SUFFIXES and path.is_file()


@cache
def records_by_image(path: Path) -> dict[str, Records]:
    """Return each image's rows, without the columns that name, label or split it."""
    table = read_table(path)
    at_image = table.column(IMAGE_HEADERS) or 0
    others = {at_image, table.column(LABEL_HEADERS), table.column(["split"])}
    found: dict[str, Records] = {}
    for line, row in table.rows.items():
        if not row[at_image]:
            raise TagloomError(f"{path}, line {line}, names no image.")
        cells = enumerate(zip(table.header, row, strict=True))
        found.setdefault(row[at_image], []).append(
            {name: cell for j, (name, cell) in cells if name and j not in others}
        )
    return found


def records_id(image: str, records: Records) -> str:
    """Hash an image's rows. Its name counts too: equal rows need not be copies of one picture."""
    return hashlib.sha256(json.dumps([image, records]).encode()).hexdigest()[:ID_LENGTH]


def read_records(place: Path, expected: str) -> Records:
    """Return the rows at `<table>/<image>`, which must still be as they were when hashed."""
    table = next(filter(is_table, place.parents), None)
    if table is None:
        raise TagloomError(f"This method reads a table, not images such as {place}.")
    if (records := _records_by_id(table).get(expected)) is None:
        raise TagloomError(f"{table} changed during the run. Wait until it is saved, and start again.")
    return records


@cache
def _records_by_id(path: Path) -> dict[str, Records]:
    return {records_id(image, records): records for image, records in records_by_image(path).items()}


def number(column: str, cell: str) -> float:
    """Read a cell that must be a finite number."""
    with suppress(ValueError):
        if math.isfinite(value := float(cell)):
            return value
    raise TagloomError(f"Column {column!r} of the table holds {cell!r}, which is not a number such as 1.5.")
