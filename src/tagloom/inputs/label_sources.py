"""Labels from a file or from class folders."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from tagloom.errors import TagloomError, some
from tagloom.inputs.annotations import FLAGS, SIDES, Annotations
from tagloom.inputs.matching import Matcher
from tagloom.inputs.tables import IMAGE_HEADERS, LABEL_HEADERS, Table, read_table
from tagloom.labels import LEVEL, NO, SEPARATOR, UNKNOWN, YES

UNLABELLED_FOLDERS = {"unlabelled", "unlabeled"}


def from_folders(images: Iterable[str]) -> Annotations:
    """An image's folder is its label, and nested folders are a hierarchy.

    Top folders named train and test are a split. Images in the root or in `unlabelled` have none.
    """
    annotations = Annotations("the class folders")
    for image in images:
        folders = image.split("/")[:-1]
        if folders and folders[0].casefold() in UNLABELLED_FOLDERS:
            continue
        if folders and folders[0].casefold() in SIDES and len(folders) > 1:
            annotations.sides[image] = SIDES[folders.pop(0).casefold()]
        elif [folder.casefold() for folder in folders] == ["test"]:
            continue
        annotations.say(image, LEVEL.join(folders).replace(SEPARATOR, "/"))
    return annotations


def from_file(path: Path, images: Iterable[str], twins: Mapping[str, list[str]] | None = None) -> Annotations:
    """Read labels given in one cell, in one row each, or in one 0/1 column each.

    A row may name one of an image's RAW `twins`.
    """
    table = read_table(path)
    at_image, at_split = table.column(IMAGE_HEADERS) or 0, table.column(["split"])
    at_labels = table.column(LABEL_HEADERS)
    if at_labels is None or _flag_columns(table, {at_image, at_split}, strict=True):
        values = _values_in_columns(table, {at_image, at_split})
    else:
        values = _values_in_cells(table, at_labels)

    typed = (row[at_image] for row in table.rows.values())
    matched, notes = Matcher(images, twins).match_all(typed, path.name)
    annotations = Annotations(path.name, notes=notes)
    for line, row in table.rows.items():
        if (image := matched.get(row[at_image])) is None:
            continue
        for label, value in values[line].items():
            annotations.say(image, label, value)
        if at_split is not None and row[at_split]:
            if (side := SIDES.get(row[at_split].casefold())) is None:
                raise TagloomError(f"{path}, line {line}: split is {row[at_split]!r}, not train or test.")
            if annotations.sides.setdefault(image, side) != side:
                raise TagloomError(f"{path}, line {line}: {image} is in both train and test.")
    return annotations


def _values_in_cells(table: Table, column: int) -> dict[int, dict[str, int]]:
    values = {
        line: {label.strip(): YES for label in row[column].split(SEPARATOR)}
        for line, row in table.rows.items()
    }
    # "sky, sea" is one label or two. If its parts recur elsewhere, only the user can say which.
    distinct = {label for said in values.values() for label in said}
    parts = {label: {p.strip() for p in re.split("[,;\n]", label)} - {""} for label in distinct}
    uses = Counter(part for group in parts.values() for part in group)
    for line, said in values.items():
        for label in said:
            if len(parts[label]) > 1 and all(uses[part] > 1 for part in parts[label]):
                raise TagloomError(
                    f"{table.path}, line {line}: {label!r} looks like several labels. "
                    f"Put {SEPARATOR} between labels."
                )
    return values


def _flag_columns(table: Table, others: set[int | None], strict: bool = False) -> list[int]:
    """The named columns that hold only yes and no. If strict, two or more, and all of them."""
    named = [j for j, name in enumerate(table.header) if name and j not in others]
    flags = [j for j in named if all(not r[j] or r[j].casefold() in FLAGS for r in table.rows.values())]
    return [] if strict and (flags != named or len(flags) < 3) else flags


def _values_in_columns(table: Table, others: set[int | None]) -> dict[int, dict[str, int]]:
    columns = _flag_columns(table, others)
    rest = [name for j, name in enumerate(table.header) if name and j not in {*others, *columns}]
    if rest or not columns:
        mixed = f", and these columns hold more than 0 and 1: {some(rest)}" if rest else ""
        raise TagloomError(
            f"{table.path} has no column named 'labels'{mixed}. Add one, or give a 0/1 column for each label."
        )
    values = {
        line: {table.header[j]: FLAGS.get(row[j].casefold(), UNKNOWN) for j in columns}
        for line, row in table.rows.items()
    }
    # In a table of ticks a blank is a no. Where no is written out, a blank is unknown.
    ticks = not any(NO in said.values() for said in values.values())
    return {
        line: {label: max(v, NO) if ticks else v for label, v in said.items()} if YES in said.values() else {}
        for line, said in values.items()
    }
