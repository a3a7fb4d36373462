"""What every data set's format is read into, and the little that their readers share."""

import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tagloom.errors import TagloomError
from tagloom.inputs.tables import cell_text, decode_text
from tagloom.labels import SEPARATOR

SPLITS = {"trainval": "trainval", "train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("val", "valid", "validation", "dev"), "val")


class Entry(NamedTuple):
    """What one file says about one image."""

    file: Path
    names: tuple[str, ...]  # the image's name, and any others to try after it
    folder: Path | None  # where the format puts the image
    splits: tuple[str, ...]  # among the values of SPLITS
    cells: Mapping[str, str]  # by column, as in a label file


def label_cell(labels: Iterable[object]) -> str:
    """Write labels as a list, so that no comma within one is taken for a separator."""
    names = (cell_text(label).replace(SEPARATOR, "/") for label in labels)
    return json.dumps(sorted(set(names)), ensure_ascii=False)


def splits_of(*names: str) -> tuple[str, ...]:
    """Find a split in the first of some names that has one, such as `instances_val2017`."""
    words = (word for name in names for word in reversed(re.findall("[a-z]+", name.casefold())))
    return next(((SPLITS[word],) for word in words if word in SPLITS), ())


def folder_splits(*folders: str) -> tuple[str, ...]:
    """The same for folders, which must be named for their split and no more: `val2017`, but not `test photos`."""
    return splits_of(*(name for name in folders if re.fullmatch(r"[A-Za-z]+[\d_-]*", name)))


def files_in(folder: Path, *patterns: str) -> list[Path]:
    """List the files that fit some patterns, but for hidden ones such as a Mac leaves on other disks."""
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted(path for path in found if not re.search(r"(^|/)\.", path.relative_to(folder).as_posix()))


def text_of(file: Path) -> str:
    """Read a file in any encoding that a label file may have."""
    if (text := decode_text(file.read_bytes())) is None:
        raise TagloomError(f"{file} is not text in a known encoding. Save it in UTF-8.")
    return text


def lines_of(file: Path) -> list[str]:
    """Read the lines that hold anything."""
    return [line.strip() for line in text_of(file).splitlines() if line.strip()]


def json_of(file: Path) -> Any:
    """Read JSON, or JSON Lines as a list. Outlines are dropped at once, as they are most of a large file."""

    def slim(item: dict[str, Any]) -> dict[str, Any]:
        if "category_id" in item and "image_id" in item:
            return {"image_id": item["image_id"], "category_id": item["category_id"]}
        return item

    is_lines, values = file.suffix.lower() != ".json", []
    for before, text in enumerate(re.split("\r\n?|\n", text_of(file)) if is_lines else [text_of(file)]):
        try:
            values += [json.loads(text, object_hook=slim)] if text.strip() or not is_lines else []
        except json.JSONDecodeError as error:
            raise TagloomError(
                f"{file}, line {before + error.lineno}, is not valid JSON: {error.msg} (column {error.colno})."
            ) from None
    return values if is_lines else values[0]
