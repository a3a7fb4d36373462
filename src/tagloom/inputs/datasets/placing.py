"""From a data set's entries to the rows of a label file: which image each means, and on which side it is."""

import re
from collections.abc import Collection
from functools import cache
from pathlib import Path
from posixpath import basename

from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import Entry
from tagloom.inputs.matching import Matcher
from tagloom.inputs.scan import IMAGE_SUFFIXES, Manifest
from tagloom.inputs.tables import Table, header_key

UPLOADED = re.compile(r"^[0-9a-f]{8}(-|__)")  # how Label Studio begins the name of a file that it was sent


def table_of(path: Path, entries: list[Entry], manifest: Manifest) -> Table:
    """Leave out what is said of the data set's images outside the collection."""
    first: dict[str, str] = {}  # files may spell a column in different ways
    spelt = {
        k: first.setdefault(header_key(k), k) for k in dict.fromkeys(k for e in entries for k in e.cells)
    }
    header, split = [k for key, k in first.items() if key not in ("image", "split")], first.get("split", "")
    found = list(_images(entries, manifest))
    splits = {split for entry, _ in found if entry.cells.get("labels") != "[]" for split in entry.splits}
    rows = []
    for entry, image in found:
        cells = {spelt[key]: cell for key, cell in entry.cells.items()}
        rows.append(
            [image, cells.get(split) or _side(entry.splits, splits), *(cells.get(k, "") for k in header)]
        )
    return Table(path, ["image", "split", *header], dict(enumerate(rows, start=2)))


def _side(own: Collection[str], labelled: Collection[str]) -> str:
    """Measure on the test images or, if none has labels, on the validation images. One split alone is none."""
    measured = "test" if "test" in labelled else "val"
    if not own or len(labelled) < 2:
        return ""
    return "test" if measured in own and "train" not in own else "train"


def _images(entries: list[Entry], manifest: Manifest) -> list[tuple[Entry, str]]:
    root, matcher = manifest.root, Matcher(manifest.ids, manifest.twins)

    @cache
    def place(folder: Path | None) -> str | None:
        """Return a folder's path in the collection, or None if it is elsewhere."""
        return f"{folder.relative_to(root).as_posix()}/" if folder and folder.is_relative_to(root) else None

    @cache
    def as_uploaded() -> Matcher:
        names = {path: [re.sub(r"[^-\w.]", "", basename(path).replace(" ", "_"))] for path in manifest.ids}
        return Matcher(manifest.ids, names)

    def image_of(entry: Entry) -> str:
        within = "/".join(entry.folder.parts[-2:]) + "/" if entry.folder else ""
        for start in (place(entry.folder) or within, within.partition("/")[2], ""):
            for name in entry.names:
                if len(fits := matcher.find(start + name)) == 1:
                    return fits[0]
        fits = as_uploaded().find(UPLOADED.sub("", basename(entry.names[0].replace("\\", "/"))))
        return fits[0] if len(fits) == 1 else entry.names[0]

    # Splits may use the same names, so a name must not stray from a folder that was left out of IMAGES.
    @cache
    def is_scanned(folder: Path) -> bool:
        return any(folder.is_relative_to(own) or own.is_relative_to(folder) for own in manifest.scanned)

    @cache
    def is_left_out(folder: Path) -> bool:
        return not is_scanned(folder) and any(
            file.suffix.lower() in IMAGE_SUFFIXES for file in folder.iterdir()
        )

    if any(entry.folder and is_scanned(entry.folder) for entry in entries):
        entries = [entry for entry in entries if not (entry.folder and is_left_out(entry.folder))]
    found, first = [(entry, image_of(entry)) for entry in entries], dict[str, Entry]()
    for entry, image in found:
        if image in manifest.ids and (other := first.setdefault(image, entry)).folder != entry.folder:
            raise TagloomError(
                f"{other.file} and {entry.file} are about different folders, but both fit {image}. "
                "Give the data set's own folder as IMAGES, or only one of its splits as --labels."
            )
    return found
