"""Nested dicts and lists of arrays, numbers and text in one NPZ file, with no pickle."""

import json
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
    """Write atomically."""
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[f"a{len(arrays)}"] = value.astype(str) if value.dtype == object else value
            return {"$array": f"a{len(arrays) - 1}"}
        if isinstance(value, dict):
            return {key: encode(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            if value and all(isinstance(item, np.ndarray) for item in value) and _alike(value):
                flat = np.concatenate([item.ravel() for item in value])
                return {"$ragged": [encode(flat), encode(np.array([item.shape for item in value]))]}
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    header = np.frombuffer(json.dumps(encode(tree)).encode(), np.uint8)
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

    def get(self, *keys: str | int) -> Any:
        """Return the part of the tree at this path."""

        def decode(value: Any) -> Any:
            if isinstance(value, list):
                return [decode(item) for item in value]
            if not isinstance(value, dict):
                return value
            if "$array" in value:
                return archive[value["$array"]]
            if "$ragged" in value:
                flat, shapes = decode(value["$ragged"])
                pieces = np.split(flat, np.cumsum(shapes.prod(axis=1, dtype=int))[:-1])
                return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]
            return {key: decode(item) for key, item in value.items()}

        with self._open() as archive:
            part = self._tree
            for key in keys:
                part = part[key]
            return decode(part)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with self.path.open("rb") as stream:
            try:
                yield np.lib.npyio.NpzFile(stream, allow_pickle=False)
            except (zipfile.BadZipFile, EOFError, KeyError, OSError, ValueError) as error:
                raise DamagedFileError(self.path, error) from error


def _alike(arrays: Sequence[np.ndarray]) -> bool:
    return len({(array.dtype, array.ndim) for array in arrays}) == 1
