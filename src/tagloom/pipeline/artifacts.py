"""Nested dicts and lists of arrays, numbers and text in one NPZ file, with no pickle."""

import json
import struct
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tagloom.errors import TagloomError
from tagloom.files import replacing


class DamagedFileError(TagloomError):
    """A file that we wrote does not read back."""

    def __init__(self, path: Path, cause: Exception) -> None:
        super().__init__(f"{path} is damaged ({cause}).")
        self.path = path


def save(path: Path, tree: dict[str, Any]) -> None:
    """Write atomically. Each array is named by its place in the tree, such as `outputs/vector`."""
    arrays: dict[str, Any] = {}

    def encode(value: Any, name: str) -> Any:
        if isinstance(value, np.ndarray):
            name += f"-{len(arrays)}" if name in arrays else ""
            arrays[name] = value.astype(str) if value.dtype == object else value
            return {"$array": name}
        if isinstance(value, dict):
            return {
                key: item if type(item) is str else encode(item, f"{name}/{key}".lstrip("/"))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            if value and all(isinstance(item, np.ndarray) for item in value) and _alike(value):
                flat, shapes = (
                    np.concatenate([item.ravel() for item in value]),
                    np.array([item.shape for item in value]),
                )
                return {"$ragged": [encode(flat, f"{name}/values"), encode(shapes, f"{name}/shapes")]}
            return [
                item if type(item) is str else encode(item, f"{name}/{n}") for n, item in enumerate(value)
            ]
        return value.item() if isinstance(value, np.generic) else value

    header = np.frombuffer(json.dumps(encode(tree, "")).encode(), np.uint8)
    with replacing(path) as temporary, temporary.open("wb") as stream:
        np.savez(stream, allow_pickle=False, header=header, **arrays)


class Artifact:
    """A saved tree. Arrays are read only when their part of it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as archive:
            self._tree = json.loads(archive["header"].tobytes())

    def __contains__(self, key: str) -> bool:
        return key in self._tree

    def keys(self, key: str) -> list[str]:
        """List the entries of a dict at the top of the tree."""
        return list(self._tree[key])

    def plain(self, key: str) -> Any:
        """Return an entry that holds no array, without opening the file again. It is not a copy."""
        return self._tree[key]

    def get(self, *keys: str | int, mmap: bool = False) -> Any:
        """Return the part of the tree at this path, with its arrays read or else mapped into memory."""

        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return [item if type(item) is str else decode(item) for item in value]
            if not isinstance(value, dict):
                return value
            if "$array" in value:
                return self._mapped(archive.zip, value["$array"]) if mmap else archive[value["$array"]]
            if "$ragged" in value:
                flat, shapes = decode(value["$ragged"])
                pieces = np.split(flat, np.cumsum(shapes.prod(axis=1, dtype=int))[:-1])
                return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
            return {key: item if type(item) is str else decode(item) for key, item in value.items()}

        with self._open() as archive:
            part = self._tree
            for key in keys:
                part = part[key]
            return decode(part)

    def _mapped(self, archive: zipfile.ZipFile, name: str) -> np.ndarray:
        """Members are not compressed, so an array's bytes lie in the file as they would in memory."""
        member = archive.getinfo(f"{name}.npy")
        with archive.open(member) as stream, self.path.open("rb") as file:
            np.lib.format.read_magic(stream)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            file.seek(
                member.header_offset + 26
            )  # the lengths of the name and the extra field end a local header
            start = member.header_offset + 30 + sum(struct.unpack("<HH", file.read(4))) + stream.tell()
        return (
            np.memmap(self.path, dtype, "r", start, shape, "F" if fortran else "C")
            if all(shape)
            else np.empty(shape, dtype)
        )

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.path.open("rb") as stream:
            try:
                yield np.lib.npyio.NpzFile(stream, allow_pickle=False)
            except (zipfile.BadZipFile, EOFError, KeyError, OSError, ValueError) as error:
                raise DamagedFileError(self.path, error) from error


def _alike(arrays: Sequence[np.ndarray]) -> bool:
    return len({(array.dtype, array.ndim) for array in arrays}) == 1
