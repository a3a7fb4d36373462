"""Labels as other tools keep them. Each format is read into the table that a plain label file would be."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.errors import TagloomError
from tagloom.inputs.datasets import label_studio
from tagloom.inputs.datasets.coco import SECONDARY, is_coco, read_coco
from tagloom.inputs.datasets.entries import Entry, files_in, json_of
from tagloom.inputs.datasets.placing import table_of
from tagloom.inputs.datasets.records import METADATA, read_records
from tagloom.inputs.datasets.voc import read_voc
from tagloom.inputs.datasets.yolo import classes_file, read_yolo
from tagloom.inputs.scan import Manifest
from tagloom.inputs.tables import Table, read_table

JSON = (".json", ".jsonl", ".ndjson")


def read_labels(path: Path, manifest: Manifest, column: str | None = None) -> tuple[Table, float]:
    """Return what a file or a folder says, and when that was last changed."""
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            entries = _in_folder(path, column)
        elif suffix in (".yaml", ".yml", ".names") or path.name == "classes.txt":
            entries = list(read_yolo(path))
        elif suffix == ".xml":
            raise TagloomError(f"Pascal VOC has a file for each image. Give their folder: {path.parent}")
        elif suffix in JSON or path.name in METADATA:
            entries = list(_in_file(path, column))
        elif label_studio.are_flat((table := read_table(path)).header):
            entries = list(label_studio.read_flat(path, _records(table), column))
        else:
            return table, path.stat().st_mtime
    except TagloomError:
        raise
    except (KeyError, TypeError, AttributeError, ValueError, RecursionError) as error:
        problem = f"an entry lacks {error}" if isinstance(error, KeyError) else error
        raise TagloomError(f"{path} does not follow its format: {problem}.") from error
    if not entries:
        raise TagloomError(
            f"{path} holds no labels in a known format: COCO or Label Studio JSON, Pascal VOC, YOLO with its "
            "data.yaml or classes.txt, or Hugging Face metadata. For class folders, give `--labels folders`."
        )
    changed = max(file.stat().st_mtime for file in {entry.file for entry in entries})
    return table_of(path, entries, manifest), changed


def _in_folder(folder: Path, column: str | None) -> list[Entry]:
    """A folder that has several formats is read in the first of these."""
    if (classes := classes_file(folder)) and (entries := list(read_yolo(classes, folder))):
        return entries
    if entries := list(read_voc(folder)):
        return entries
    if files := files_in(folder, *(f"{above}{name}" for name in METADATA for above in ("", "*/", "*/*/"))):
        return [entry for file in files for entry in _in_file(file, column)]
    files = files_in(folder, "*.json", "*/*.json")
    for file in [file for file in files if not file.name.startswith(SECONDARY)] or files:
        if is_coco(content := json_of(file)):
            entries += read_coco(file, content)
        elif _are_records(content) and label_studio.are_tasks(content):
            entries += label_studio.read_tasks(file, content)
    return entries


def _in_file(file: Path, column: str | None) -> Iterator[Entry]:
    content: Any = json_of(file) if file.suffix.lower() in JSON else _records(read_table(file))
    if is_coco(content):
        return read_coco(file, content)
    if not _are_records(content):
        raise TagloomError(
            f"{file} is not COCO JSON, a Label Studio export, or a list with a record an image."
        )
    if content and "category_id" in content[0]:
        raise TagloomError(
            f"{file} lists a detector's results, which name no files or categories. Give the annotations."
        )
    if label_studio.are_tasks(content):
        return label_studio.read_tasks(file, content)
    if label_studio.are_flat(key for record in content for key in record):
        return label_studio.read_flat(file, content, column)
    return read_records(file, content)


def _are_records(content: Any) -> bool:
    return isinstance(content, list) and all(isinstance(item, dict) for item in content)


def _records(table: Table) -> list[dict[str, Any]]:
    return [dict(zip(table.header, row, strict=True)) for row in table.rows.values()]
