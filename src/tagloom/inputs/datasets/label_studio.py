"""Label Studio's own exports: JSON, and the flat JSON-MIN and CSV."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import Entry, label_cell
from tagloom.inputs.scan import IMAGE_SUFFIXES
from tagloom.inputs.tables import cell_text, header_key
from tagloom.labels import LEVEL

BOOKKEEPING = {"id", "annotator", "annotationid", "createdat", "updatedat", "leadtime", "agreement", "split"}


def are_tasks(records: list[dict[str, Any]]) -> bool:
    """Whether these are the tasks of a JSON export."""
    return all(isinstance(record.get("data"), dict) for record in records)


def are_flat(columns: Iterable[str]) -> bool:
    """Whether these are the columns of a JSON-MIN or CSV export."""
    return {"annotator", "annotationid"} <= set(map(header_key, columns))


def read_tasks(file: Path, tasks: list[dict[str, Any]]) -> Iterator[Entry]:
    """Take all that people marked, or the ground truth if there is one. Predictions and skips say nothing."""
    for task in tasks:
        done = [own for own in task.get("annotations") or () if not own.get("was_cancelled")]
        controls: dict[str, list[str]] = defaultdict(list)
        for annotation in [own for own in done if own.get("ground_truth")] or done:
            for result in annotation["result"]:
                controls[result.get("from_name", "labels")] += _labels_in(result.get("value"))
        cells = {key: cell_text(value) for key, value in task["data"].items()}
        cells["labels"] = label_cell(label for own in controls.values() for label in own)
        cells |= {name: label_cell(own) for name, own in controls.items()}
        yield Entry(file, (_image_in(file, task["data"]),), None, (), cells)


def read_flat(file: Path, records: list[dict[str, Any]], column: str | None) -> Iterator[Entry]:
    """Each control is a column. One choice is bare text, which cannot be told from the task's other data."""
    records = [{key: _parsed(value) for key, value in record.items()} for record in records]
    controls = {key for record in records for key, value in record.items() if _labels_in(value)}
    plain = {
        k for record in records for k, v in record.items() if v and isinstance(v, str) and not _path_of(v)
    }
    plain = {key for key in plain - controls if header_key(key) not in BOOKKEEPING}
    if len(plain) == 1 and not controls:
        controls = plain
    elif plain and column is None:
        raise TagloomError(
            f"{file} does not say which columns are labels. Give --label-column, with one of: "
            f"{', '.join(sorted(plain | controls))}. Or export as JSON."
        )
    for record in records:
        said = {
            key: [value] if isinstance(value := record.get(key), str) else _labels_in(value)
            for key in controls
        }
        cells = {key: cell_text(value) for key, value in record.items()}
        cells["labels"] = label_cell(label for own in said.values() for label in own)
        cells |= {key: label_cell(own) for key, own in said.items()}
        yield Entry(file, (_image_in(file, record),), None, (), cells)


def _parsed(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and value.startswith(('{"', "[{")) else value


def _labels_in(value: Any) -> list[str]:
    """Read a result's value, or a list of them. Regions have keys such as `rectanglelabels`."""
    if isinstance(value, list):
        return [label for item in value for label in _labels_in(item)]
    if not isinstance(value, dict):
        return []
    named = [label for key, own in value.items() if key.endswith(("labels", "choices")) for label in own]
    return [*named, *map(LEVEL.join, value.get("taxonomy", ()))]


def _image_in(file: Path, data: dict[str, Any]) -> str:
    paths = (_path_of(value) for value in (data.get("image"), *data.values()) if isinstance(value, str))
    if not (found := next(filter(None, paths), data.get("image"))):
        raise TagloomError(f"{file} has a task that names no image.")
    return found


def _path_of(address: str) -> str:
    """Return the path in an image's address, or "" if it is not one. Local files are `/data/local-files/?d=PATH`."""
    parts = urlsplit(address.replace("+", "%2B").replace("[", "%5B").replace("]", "%5D"))
    path = parse_qs(parts.query).get("d", [unquote(parts.path)])[0]
    return path if Path(path).suffix.lower() in IMAGE_SUFFIXES else ""
