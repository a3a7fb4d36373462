"""One record an image: Hugging Face's `metadata` files, and any list of objects in JSON."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import Entry, folder_splits, label_cell
from tagloom.inputs.tables import IMAGE_HEADERS, LABEL_HEADERS, Table, cell_text

METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def read_records(file: Path, records: list[dict[str, Any]]) -> Iterator[Entry]:
    """Paths start from the file's folder, whose name may be a split. `objects` holds lists that go by object."""
    header = list(dict.fromkeys(key for record in records for key in record))
    if (at := Table(file, header, {}).column(("filename", *IMAGE_HEADERS))) is None:
        raise TagloomError(f"{file} is not COCO or Label Studio JSON, and its records have no `file_name`.")
    splits = folder_splits(file.parent.name)
    for record in records:
        nested = {k: v for own in record.values() if isinstance(own, dict) for k, v in own.items()}
        fields = {k: v for k, v in nested.items() if k in LABEL_HEADERS} | record
        cells = {k: label_cell(v) if isinstance(v, list) else cell_text(v) for k, v in fields.items()}
        yield Entry(file, (cells.pop(header[at], ""),), file.parent, splits, cells)
