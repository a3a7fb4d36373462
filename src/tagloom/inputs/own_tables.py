"""A table of the user's own features, blobs or landmarks, in the place of a folder of images."""

import hashlib
import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import numpy as np

from tagloom.errors import AGAIN, TagloomError
from tagloom.files import stamp_of
from tagloom.inputs.content import ID_LENGTH
from tagloom.inputs.tables import IMAGE_HEADERS, LABEL_HEADERS, Table, cell_text, read_table, reading
from tagloom.parallel import blocks

TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".xlsx"}
_loading = Lock()


class Records(NamedTuple):
    """Rows of a table, without the columns that name, label or split them."""

    columns: list[str]
    cells: np.ndarray  # (rows, columns) of text or, from a Parquet file that holds nothing else, of floats

    def as_text(self) -> list[dict[str, str]]:
        """Return each row's cells by column."""
        rows = self.cells.tolist() if self.cells.dtype == object else self.cells.astype(str).tolist()
        return [dict(zip(self.columns, row, strict=True)) for row in rows]


def is_table(path: Path) -> bool:
    """Whether IMAGES names a table."""
    return path.suffix.lower() in TABLE_SUFFIXES and path.is_file()


def table_ids(path: Path) -> dict[str, str]:
    """Return the content id of each image in a table, in the order of their names."""
    return {image: content for image, content, _ in _images(*_read(path))}


def table_columns(path: Path) -> list[str]:
    """Name a table's columns, without those that name, label or split its rows."""
    return list(_columns(path, stamp_of(str(path)) or time.time_ns()))


@cache
def _columns(path: Path, _version: object) -> list[str]:
    if path.suffix.lower() == ".parquet":
        from pyarrow import parquet

        with reading(path):
            table = Table(path, parquet.read_schema(path).names, {})
    else:
        table = read_table(path)
    return [table.header[j] for j in _layout(table)[1]]


def read_records(place: Path, expected: str) -> Records:
    """Return the rows at `<table>/<image>`, which must still be as they were when hashed."""
    table = next(filter(is_table, place.parents), None)
    if table is None:
        raise TagloomError(f"This method reads a table, not images such as {place}.")
    with _loading:
        records, rows = _indexed(table)
    if expected not in rows:
        raise TagloomError(f"{table} changed during the run. {AGAIN}")
    return Records(records.columns, records.cells[rows[expected]])


def forget_tables() -> None:
    """Free the tables that `read_records` holds."""
    _indexed.cache_clear()


def number(column: str, cell: str) -> float:
    """Read a cell that must be a finite number."""
    with suppress(ValueError):
        if math.isfinite(value := float(cell)):
            return value
    raise TagloomError(f"Column {column!r} of the table holds {cell!r}, which is not a number such as 1.5.")


@cache
def _indexed(path: Path) -> tuple[Records, dict[str, list[int]]]:
    names, records = _read(path)
    return records, {content: rows for _, content, rows in _images(names, records)}


def _images(names: list[str], records: Records) -> Iterator[tuple[str, str, list[int]]]:
    """Yield each image's name, content id and rows. The name counts: equal rows need not be one picture."""
    by_image, header = defaultdict(list), hashlib.sha256(json.dumps(records.columns).encode()).digest()
    for row, name in enumerate(names):
        by_image[name].append(row)
    for name in sorted(by_image):
        own = Records(records.columns, records.cells[by_image[name]])
        if own.cells.dtype == object:
            content = json.dumps([name, own.as_text()]).encode()
        else:
            content = header + own.cells.tobytes() + name.encode()
        yield name, hashlib.sha256(content).hexdigest()[:ID_LENGTH], by_image[name]


def _read(path: Path) -> tuple[list[str], Records]:
    """Return the image of each row, and all rows."""
    if path.suffix.lower() == ".parquet" and (found := _read_floats(path)):
        return found
    table = read_table(path)
    at_image, kept = _layout(table)
    for line, row in table.rows.items():
        if not row[at_image]:
            raise TagloomError(f"{path}, line {line}, names no image.")
    cells = np.array(list(table.rows.values()), object).reshape(-1, len(table.header))
    return cells[:, at_image].tolist(), Records([table.header[j] for j in kept], cells[:, kept])


def _layout(table: Table) -> tuple[int, list[int]]:
    at_image = table.column(IMAGE_HEADERS) or 0
    others = {at_image, table.column(LABEL_HEADERS), table.column(["split"])}
    return at_image, [j for j, name in enumerate(table.header) if name and j not in others]


def _read_floats(path: Path) -> tuple[list[str], Records] | None:
    """Read a table of floats without turning them into text. None if it is any other table."""
    from pyarrow import parquet, types

    with reading(path):
        file = parquet.ParquetFile(path)
        fields = file.schema_arrow
        table = Table(path, fields.names, {})
        at_image, kept = _layout(table)
        if table.column(IMAGE_HEADERS) is None or {types.is_floating(fields[j].type) for j in kept} != {True}:
            return None
        names = list(map(cell_text, file.read([fields.names[at_image]]).column(0).to_pylist()))
        columns = [fields.names[j] for j in kept]
        cells = np.empty((len(names), len(kept)), np.float32)
        for part in blocks(len(kept), 16):
            cells[:, part] = np.asarray(file.read(columns[part], use_threads=False))
    return (names, Records(columns, cells)) if all(names) else None
