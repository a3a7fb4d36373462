"""Finding the images in a folder."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse
from pathlib import Path
from posixpath import splitext

from tagloom.digests import digest
from tagloom.errors import TagloomError, some
from tagloom.files import STATE_FOLDER, stamp_of
from tagloom.inputs.content import content_id, photo_of
from tagloom.inputs.images import RAW_SUFFIXES, is_image
from tagloom.inputs.known_ids import recall, remember
from tagloom.inputs.other_programs import FILES, is_programs_folder, programs_folder_around
from tagloom.inputs.own_tables import is_table, table_ids
from tagloom.inputs.scanned import Files
from tagloom.parallel import blocks, thread_map

IMAGE_SUFFIXES = {
    *RAW_SUFFIXES,
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".gif"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm", ".pbm", ".jxl", ".psd"),
}
COMPANIONS = {".xmp", *RAW_SUFFIXES}  # they may belong to another file. All have four characters
VIDEO_SUFFIXES = {".mp4", ".mov", ".avi", ".mkv", ".m4v", ".mpg", ".mpeg", ".mts", ".webm", ".wmv", ".3gp"}


@dataclass
class Manifest:
    """A collection. Paths are relative to `root`, with `/`."""

    root: Path
    ids: dict[str, str] = field(default_factory=dict)  # path -> content id
    skipped: dict[str, str] = field(default_factory=dict)  # path -> reason
    twins: dict[str, list[str]] = field(default_factory=dict)  # path -> RAW files of the same shot
    sidecars: list[str] = field(default_factory=list)
    stamps: dict[str, str] = field(
        default_factory=dict
    )  # path -> `stamp_of` the image when it was identified
    tops: list[str] = field(
        default_factory=list
    )  # the folders under `root` that were given, if there are several

    @property
    def scanned(self) -> list[Path]:
        """The folders that were given."""
        return [self.root / top for top in self.tops] or [self.root]

    @cached_property
    def photos(self) -> dict[str, str]:
        """The photo id of each path."""
        return {path: photo_of(content) for path, content in self.ids.items()}

    @cached_property
    def copies(self) -> dict[str, tuple[str, ...]]:
        """The paths of each photo."""
        copies: dict[str, tuple[str, ...]] = dict(zip(self.photos.values(), zip(self.photos), strict=True))
        earlier = defaultdict(list)
        for path, photo in self.photos.items() if len(copies) < len(self.photos) else ():
            if copies[photo][0] != path:
                earlier[photo].append(path)
        copies.update((photo, (*paths, *copies[photo])) for photo, paths in earlier.items())
        return copies

    @cached_property
    def key(self) -> str:
        """A digest of the paths and their contents."""
        return digest(*("\0".join(texts).encode() for texts in (self.ids, self.ids.values())))

    @cached_property
    def paths(self) -> dict[str, str]:
        """The first path of each distinct content."""
        first: dict[str, str] = {}
        for path, content in self.ids.items():
            first.setdefault(content, path)
        return first

    @property
    def files(self) -> Files:
        """Where each content can be read."""
        return Files(self.root, self.paths, self.stamps)


def scan(images: Path | Sequence[Path], memory: Path | None = None, allow_none: bool = False) -> Manifest:
    """List and hash the images under one or more folders, one image, or the rows of a table.

    `memory` is a file in which to remember the content ids of files that have not changed.
    """
    given = {path.absolute() for path in ([images] if isinstance(images, Path) else images)}
    first, *others = given_paths = sorted(path for path in given if given.isdisjoint(path.parents))
    for path in given:
        if not path.exists():
            raise TagloomError(f"The images folder {path} does not exist.")
    if is_table(first) and not others:
        return Manifest(first, table_ids(first))
    if len({path.anchor for path in given}) > 1:
        raise TagloomError("The images folders must be on one drive. Link to the others from one of them.")
    manifest = Manifest(
        Path(os.path.commonpath([path if path.is_dir() else path.parent for path in given_paths]))
    )
    manifest.tops = [path.relative_to(manifest.root).as_posix() for path in given_paths] if others else []
    found: list[str] = []
    for path in given_paths:
        name = path.relative_to(manifest.root).as_posix()
        found += _walk(manifest, f"{name}/" if others else "", frozenset()) if path.is_dir() else [name]
    names = sorted(found)
    companions = [name for name in names if name[-4:].lower() in COMPANIONS]
    manifest.sidecars = [name for name in companions if _suffix(name) == ".xmp"]
    manifest.twins = _twins(names, [name for name in companions if _suffix(name) in RAW_SUFFIXES])
    set_aside = {*manifest.sidecars, *(raw for raws in manifest.twins.values() for raw in raws)}
    names = [name for name in names if name not in set_aside] if set_aside else names
    for name, content in zip(names, _identify(manifest, names, memory), strict=True):
        printable = name if name.isascii() else name.encode(errors="replace").decode()
        if isinstance(content, OSError):
            manifest.skipped[printable] = f"cannot be read: {content.strerror}"
        elif content and printable != name:
            manifest.skipped[printable] = "the file's name is not valid Unicode"
        elif content:
            manifest.ids[name] = content
        elif _suffix(name) in VIDEO_SUFFIXES:
            manifest.skipped[printable] = "video"
    if not (manifest.ids or allow_none):
        raise TagloomError(f"No images were found in {some(map(str, given_paths))}.")
    return manifest


def _identify(manifest: Manifest, names: list[str], memory: Path | None) -> list[str | OSError]:
    """Return each file's content id, or "" if it is no image, or why it cannot be read."""
    root = str(manifest.root)
    manifest.stamps = stamps = {name: stamp_of(f"{root}/{name}") for name in names}

    def identify(name: str) -> str | OSError:
        path = f"{root}/{name}"
        try:
            return content_id(path) if _suffix(name) in IMAGE_SUFFIXES or is_image(path) else ""
        except OSError as error:
            return error if _suffix(name) in IMAGE_SUFFIXES else ""

    earlier, count = recall(memory, stamps)
    new = [name for name, content in zip(names, earlier, strict=True) if content is None]
    parts = thread_map(lambda part: list(map(identify, new[part])), blocks(len(new), 1 + len(new) // 1000))
    read = chain.from_iterable(parts)
    found = [next(read) if content is None else content for content in earlier]
    if memory and (new or count != len(names)):
        remember(memory, stamps, found)
    return found


def _walk(manifest: Manifest, prefix: str, above: frozenset[Path]) -> list[str]:
    """List files, following links but not loops, and passing over output folders and other programs' own."""
    folder = (manifest.root / prefix).resolve()
    if folder in above:
        return []
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError as error:
        manifest.skipped[prefix or "."] = f"folder cannot be read: {error.strerror}"
        return []
    if above and STATE_FOLDER in entries:
        return []
    names, below = [], []
    for name, entry in entries.items():
        if name[0] == ".":
            continue
        if entry.is_file(follow_symlinks=False):
            names.append(name)
        # Unlike DirEntry.is_dir, os.path.isdir survives a link that leads to itself.
        elif os.path.isdir(entry):  # noqa: PTH112
            path = Path(entry)
            if not (is_programs_folder(path) or (entry.is_symlink() and programs_folder_around(path))):
                below += _walk(manifest, f"{prefix}{name}/", above | {folder})
        elif entry.is_symlink():
            names.append(name)
    return sorted(prefix + name for name in filterfalse(FILES.search, names)) + below


def _twins(names: list[str], raws: list[str]) -> dict[str, list[str]]:
    """A RAW file beside a JPEG or HEIC of the same name is the same photo."""
    twins: dict[str, list[str]] = {}
    others = (name for name in (names if raws else ()) if _suffix(name) in (".jpg", ".jpeg", ".heic"))
    developed = {splitext(name)[0]: name for name in others}
    for name in raws:
        if splitext(name)[0] in developed:
            twins.setdefault(developed[splitext(name)[0]], []).append(name)
    return twins


def _suffix(name: str) -> str:
    return name[name.rfind(".") :].lower()
