"""Pascal VOC: an XML file for each image, and lists of the splits."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lxml import etree

from tagloom.errors import TagloomError
from tagloom.inputs.datasets.entries import (
    SPLITS,
    Entry,
    files_in,
    folder_splits,
    label_cell,
    lines_of,
    text_of,
)


def read_voc(folder: Path) -> Iterator[Entry]:
    """Read a data set's root, its `Annotations`, the `VOCdevkit` above it, or any folder of such files."""
    by_folder = defaultdict(list)
    for file in files_in(folder, "*.[xX][mM][lL]", "*/*.[xX][mM][lL]", "*/[Aa]nnotations/*.[xX][mM][lL]"):
        by_folder[file.parent].append(file)
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False)
    for parent, files in by_folder.items():
        apart = parent.name.casefold() == "annotations"
        places = (parent.parent / "JPEGImages", parent.parent / "images") if apart else (parent,)
        images, listed = next(filter(Path.is_dir, places), None), _image_sets(parent.parent) if apart else {}
        usual = folder_splits((parent.parent if apart else parent).name)
        for file in files:
            try:
                root = etree.fromstring(text_of(file).strip().encode(), parser)
            except etree.XMLSyntaxError as error:
                raise TagloomError(f"{file} is not valid XML: {error.msg}.") from None
            if root.tag == "annotation":
                # An image has its annotation's name. The one inside goes stale when both are renamed.
                names = file.stem, (root.findtext("filename") or file.stem).strip()
                cells = {"labels": label_cell(name.text for name in root.iterfind("object/name"))}
                yield Entry(file, names, images, listed.get(file.stem, usual), cells)


def _image_sets(root: Path) -> dict[str, tuple[str, ...]]:
    listed: dict[str, tuple[str, ...]] = defaultdict(tuple)
    for file in files_in(root, "ImageSets/Main/*.txt") or files_in(root, "ImageSets/*.txt"):
        for name in lines_of(file) if (split := SPLITS.get(file.stem.casefold())) else ():
            listed[name] += (str(split),)
    return listed
