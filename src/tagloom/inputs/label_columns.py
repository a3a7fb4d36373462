"""Columns of a table that say yes or no: 1 and 0, ticks, or the words."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from tagloom.errors import TagloomError, some
from tagloom.inputs.annotations import FLAGS, tidy_label
from tagloom.inputs.tables import Table
from tagloom.labels import NO, UNKNOWN, YES

BLANKS = {"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"}


@lru_cache(maxsize=1024)
def flag(cell: str) -> int | None:
    """Read a cell as YES, NO or, if it is blank, UNKNOWN. None if it is anything else."""
    text = unicodedata.normalize("NFKC", cell).casefold()
    return UNKNOWN if text in BLANKS else FLAGS.get(re.sub(r"(?<=\d)([.,]0*)?(e[+-]?0+)?$", "", text))


def tally(table: Table, column: int) -> Counter[int | None]:
    """Count a column's cells by what `flag` makes of them."""
    counts = Counter[int | None]()
    for cell, count in Counter(row[column] for row in table.rows.values()).items():
        counts[flag(cell)] += count
    return counts


def flag_at(table: Table, line: int, column: int) -> int:
    """Read a cell that must be yes, no or blank."""
    cell = table.rows[line][column]
    if (value := flag(cell)) is None:
        raise TagloomError(
            f"{table.path}, line {line}: the column {table.header[column]!r} holds {cell!r}. "
            "Write 1 for yes or 0 for no, or leave it blank."
        )
    return value


def values_by_line(
    table: Table, named: list[int], lines: Collection[int]
) -> tuple[dict[int, dict[str, int]], list[str]]:
    """Read some lines of a table with a column for each label. Return their values, and notes.

    In a table of ticks a blank is left out. Where a no is written out, a blank is unknown.
    """
    chosen = table._replace(rows={line: table.rows[line] for line in lines})
    counts = {j: tally(chosen, j) for j in named if tidy_label(table.header[j])}
    columns = [j for j in counts if counts[j][None] <= counts[j][YES] + counts[j][NO]]
    rest = [table.header[j] for j in counts if j not in columns]
    if not columns or (rest and len(columns) < 2):
        mixed = f", and these columns hold more than 0 and 1: {some(rest)}" if rest else ""
        raise TagloomError(
            f"{table.path} has no column named 'labels'{mixed}. Name yours with --label-column, or give a 0/1 "
            "column for each label."
        )
    ticks = not any(tally(table, j)[NO] for j in columns)
    values: dict[int, dict[str, int]] = {line: {} for line in lines}
    for line, said in values.items():
        for j in columns:
            value, label = flag_at(table, line, j), table.header[j]
            if value == YES or (not ticks and value >= said.get(label, UNKNOWN)):
                said[label] = value

    name, notes = table.path.name, []
    if rest:
        notes.append(f"These columns of {name} hold more than 0 and 1, and are not read: {some(rest)}.")
    if empty := [table.header[j] for j in columns if not counts[j][YES]]:
        notes.append(f"No image has a yes in these columns of {name}: {some(empty)}. Add a few examples.")
    return values, notes
