"""Answers saved from the report's review: review*.csv in the output folder."""

import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from tagloom.errors import TagloomError, some
from tagloom.files import replacing
from tagloom.inputs.annotations import FLAGS, Answers, tidy_label
from tagloom.inputs.content import content_id
from tagloom.inputs.own_tables import is_table
from tagloom.inputs.scan import Manifest
from tagloom.inputs.tables import IMAGE_HEADERS, read_table


def keep_reviews(files: Iterable[Path], out: Path) -> None:
    """Copy reviews into the output folder, where every later run will find them."""
    for file in files:
        _rows(file)
        if not (file.absolute().parent.resolve() == out.resolve() and file.match("review*.csv")):
            with replacing(out / f"review-{content_id(file)[:8]}{file.suffix}", durable=True) as copy:
                shutil.copy2(file, copy)


def read_reviews(out: Path, manifest: Manifest) -> tuple[Answers, list[str]]:
    """Return the latest answer about each image and label, and notes.

    An image that has been moved is known by its content, and one that has been edited by its path.
    """
    files = sorted(
        (path for path in out.glob("review*") if is_table(path)), key=lambda path: path.stat().st_mtime
    )
    answers, lost = Answers(), set()
    copies = defaultdict(list)
    for path, content in manifest.ids.items() if files else ():
        copies[content].append(path)
    for _, image, content, label, value in sorted(
        (row for file in files for row in _rows(file)), key=lambda row: row[0]
    ):
        paths = copies.get(content) or ([image] if image in manifest.ids else [])
        answers |= {(path, label): value for path in paths}
        lost |= set() if paths else {image}
    return answers, [
        f"{len(lost)} reviewed images are no longer there: {some(sorted(lost))}."
    ] if lost else []


def _rows(file: Path) -> list[tuple[str, str, str, str, int]]:
    table = read_table(file)
    image, label, answer = table.column(IMAGE_HEADERS), table.column(["label"]), table.column(["answer"])
    if image is None or label is None or answer is None:
        raise TagloomError(f"{file} is not a review: it needs the columns image, label and answer.")
    rows = []
    for line, row in table.rows.items():
        if row[answer].casefold() in FLAGS and row[label]:
            when, content = (
                "" if j is None else row[j] for j in (table.column(["when"]), table.column(["content"]))
            )
            rows.append((when, row[image], content, tidy_label(row[label]), FLAGS[row[answer].casefold()]))
        elif row[answer]:
            raise TagloomError(f"{file}, line {line}: give a label, and yes or no as the answer.")
    return rows
