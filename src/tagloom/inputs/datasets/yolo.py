"""YOLO: a text file of class numbers for each image, and the classes' names in YAML or in a list."""

import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tagloom.config.yaml_text import parse_yaml
from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import Entry, files_in, folder_splits, label_cell, lines_of, text_of

NOT_LABELS = {"classes", "train", "val", "valid", "test"}


def classes_file(folder: Path) -> Path | None:
    """Find what names the classes: in a folder or, if that is within `labels`, in one above it."""
    above = folder.parents[:2] if "labels" in (folder.name.casefold(), folder.parent.name.casefold()) else ()
    for place in (folder, *above):
        described = [file for file in files_in(place, "*.yaml", "*.yml") if "names:" in text_of(file)]
        if len(described) > 1:
            raise TagloomError(f"{place} has several YOLO descriptions. Give one, such as {described[0]}.")
        if found := described or files_in(place, "classes.txt", "*.names", "labels/classes.txt"):
            return found[0]
    return None


def read_yolo(file: Path, folder: Path | None = None) -> Iterator[Entry]:
    """Read the data set that a file describes, or only its labels within a `folder`."""
    about = (
        {"names": lines_of(file)}
        if file.suffix in (".txt", ".names")
        else parse_yaml(text_of(file), str(file))
    )
    if not (isinstance(about, dict) and isinstance(names := about.get("names"), list | dict)):
        raise TagloomError(f"{file} has no list of `names`, as the description of a YOLO data set does.")
    classes = {int(k): name for k, name in (names.items() if isinstance(names, dict) else enumerate(names))}
    # `path` is often another machine's, or starts from a folder that is set elsewhere.
    roots = file.parent / str(about.get("path") or "."), file.parent
    root = next(
        (place for place in roots if any(place.glob("labels")) or any(place.glob("*/labels"))), file.parent
    )
    listed = _listed(about, root)
    within = root if folder is None or folder == file.parent else folder
    files = [
        own for own in files_in(within, "**/*.txt") if not (own.stem in NOT_LABELS or "README" in own.stem)
    ]
    for own in [own for own in files if _images_beside(own.parent) != own.parent] or files:
        images = _images_beside(own.parent)
        places = (_key(place) for place in (images / own.stem, images, *images.parents))
        splits = next(filter(None, map(listed.get, places)), ())
        unlisted = () if listed else folder_splits(*own.parent.relative_to(within.parent).parts[1:])
        cells = {"labels": label_cell(_classes_in(own, classes, file))}
        yield Entry(own, (own.stem,), images if images.is_dir() else None, splits or unlisted, cells)


def _images_beside(folder: Path) -> Path:
    """Images are in a tree like that of `labels`, or else with their labels."""
    before, found, after = f"{folder.as_posix()}/".rpartition("/labels/")
    return Path(f"{before}/images/{after}") if found else folder


def _listed(about: dict[str, Any], root: Path) -> dict[str, tuple[str, ...]]:
    """Map folders, and images without their extensions, to their splits."""
    listed: dict[str, tuple[str, ...]] = {}
    for split in ("train", "val", "test"):
        given = about.get(split) or files_in(root, f"{split}*.txt")
        for item in given if isinstance(given, list) else [given]:
            path = _within(root, str(item))
            is_list = path.suffix == ".txt" and path.is_file()
            for place in (_within(root, k).with_suffix("") for k in lines_of(path)) if is_list else [path]:
                listed[_key(place)] = (*listed.get(_key(place), ()), split)
    return listed


def _within(root: Path, typed: str) -> Path:
    """Find the longest end of a path that is in the data set. Exporters begin theirs with `../` or `data/`."""
    parts = [part for part in typed.replace("\\", "/").split("/") if part not in ("", ".", "..")]
    ends = (root.joinpath(*parts[start:]) for start in range(len(parts)))
    return next(filter(Path.exists, ends), root.joinpath(*parts))


def _key(path: Path) -> str:
    return posixpath.normpath(path.as_posix())


def _classes_in(file: Path, classes: dict[int, str], names: Path) -> Iterator[str]:
    for line in lines_of(file):
        number = line.split()[0].removesuffix(".0")
        if not number.isdecimal():
            raise TagloomError(f"{file} has a line that does not begin with a class's number: {line!r:.60}.")
        if int(number) not in classes:
            raise TagloomError(f"{file} uses the class {number}, which {names.name} does not name.")
        yield classes[int(number)]
