"""Finding the images in a folder."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from posixpath import splitext

from tagloom.errors import TagloomError
from tagloom.files import write_text
from tagloom.inputs.content import content_id
from tagloom.inputs.images import RAW_SUFFIXES, is_image
from tagloom.inputs.own_tables import is_table, table_ids
from tagloom.parallel import thread_map

STATE_FOLDER = ".tagloom"
IMAGE_SUFFIXES = {
    *RAW_SUFFIXES,
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".jxl", ".psd"),
}
VIDEO_SUFFIXES = {".mp4", ".mov", ".avi", ".mkv", ".m4v", ".mpg", ".mpeg", ".mts", ".webm", ".wmv", ".3gp"}
SYSTEM_FOLDERS = {"@eaDir", "__MACOSX", "$RECYCLE.BIN", "#recycle"}
SETTLED_NS = 2_000_000_000  # a file changed more recently could change again within one clock tick


@dataclass
class Manifest:
    """A collection. Paths are relative to `root`, with `/`."""

    root: Path
    ids: dict[str, str] = field(default_factory=dict)  # path -> content id
    skipped: dict[str, str] = field(default_factory=dict)  # path -> reason
    twins: dict[str, list[str]] = field(default_factory=dict)  # path -> RAW files of the same shot
    sidecars: list[str] = field(default_factory=list)

    @cached_property
    def paths(self) -> dict[str, str]:
        """The first path of each distinct content."""
        first: dict[str, str] = {}
        for path, content in self.ids.items():
            first.setdefault(content, path)
        return first


def scan(images: Path, memory: Path | None = None) -> Manifest:
    """List and hash the images under a folder, one image, or the rows of a table.

    `memory` is a file in which to remember hashes, by size, mtime and ctime.
    """
    if not images.exists():
        raise TagloomError(f"The images folder {images} does not exist.")
    if is_table(images):
        return Manifest(images.absolute(), table_ids(images))
    manifest = Manifest(images.absolute() if images.is_dir() else images.absolute().parent)
    found = _walk(manifest, "", frozenset()) if images.is_dir() else [images.name]
    known: dict[str, list] = {}
    with suppress(OSError, ValueError):
        known = json.loads(memory.read_text()) if memory else {}
    remembered, settled = {}, time.time_ns() - SETTLED_NS

    def identify(name: str) -> str | OSError:
        path = f"{manifest.root}/{name}"
        try:
            status = Path(path).stat()
            stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
            *before, content = known.get(path, [""])
            if before != stamp:
                content = content_id(path) if _suffix(name) in IMAGE_SUFFIXES or is_image(path) else ""
        except OSError as error:
            return error if _suffix(name) in IMAGE_SUFFIXES else ""
        if status.st_ctime_ns < settled:
            remembered[path] = [*stamp, content]
        return content

    names = sorted(found)
    manifest.sidecars = [name for name in names if _suffix(name) == ".xmp"]
    manifest.twins = _twins(names)
    set_aside = {*manifest.sidecars, *(raw for raws in manifest.twins.values() for raw in raws)}
    names = [name for name in names if name not in set_aside]
    for name, content in zip(names, thread_map(identify, names), strict=True):
        printable = name.encode(errors="replace").decode()
        if isinstance(content, OSError):
            manifest.skipped[printable] = f"cannot be read: {content.strerror}"
        elif content and printable != name:
            manifest.skipped[printable] = "the file's name is not valid Unicode"
        elif content:
            manifest.ids[name] = content
        elif _suffix(name) in VIDEO_SUFFIXES:
            manifest.skipped[printable] = "video"
    if not manifest.ids:
        raise TagloomError(f"No images were found in {images}.")
    if memory and remembered != known:
        write_text(memory, json.dumps(remembered))
    return manifest


def _walk(manifest: Manifest, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    """Yield files, following links but not loops, and passing over output folders."""
    folder = (manifest.root / prefix).resolve()
    if folder in above:
        return
    try:
        entries = list(os.scandir(folder))
    except OSError as error:
        manifest.skipped[prefix or "."] = f"folder cannot be read: {error.strerror}"
        return
    if prefix and any(entry.name == STATE_FOLDER for entry in entries):
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name in SYSTEM_FOLDERS:
            continue
        if os.path.isdir(entry):  # noqa: PTH112 (unlike DirEntry.is_dir, this survives a link loop)
            yield from _walk(manifest, f"{prefix}{entry.name}/", above | {folder})
        elif entry.is_symlink() or entry.is_file():
            yield prefix + entry.name


def _twins(names: list[str]) -> dict[str, list[str]]:
    """A RAW file beside a JPEG or HEIC of the same name is the same photo."""
    developed = {splitext(name)[0]: name for name in names if _suffix(name) in (".jpg", ".jpeg", ".heic")}
    twins: dict[str, list[str]] = {}
    for name in names:
        if _suffix(name) in RAW_SUFFIXES and splitext(name)[0] in developed:
            twins.setdefault(developed[splitext(name)[0]], []).append(name)
    return twins


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()
