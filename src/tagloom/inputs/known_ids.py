"""The content ids of the last scan, so that a file that has not changed is not read again."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any

from tagloom.files import replacing

# A file holds the names, the stamps and the ids as three texts, which load far sooner than a million entries of JSON.
ITEM, PART = "\0", b"\xff"  # no name holds the one, and UTF-8 never holds the other


def recall(memory: Path | None, stamps: dict[str, str]) -> tuple[list[str | None], int]:
    """Return each file's id, or None if it is unknown under this stamp. Also count the files that are remembered."""
    with suppress(OSError, ValueError):
        if memory:
            names, old, ids, _ = (_items(part) for part in memory.read_bytes().split(PART))
            if names == list(stamps) and old == list(stamps.values()) and len(ids) == len(names):
                return list(map(sys.intern, ids)), len(names)
            known = dict(zip(names, zip(old, map(sys.intern, ids), strict=True), strict=True))
            found = (known.get(name, ("", None)) for name in stamps)
            return [
                k if was == now else None for (was, k), now in zip(found, stamps.values(), strict=True)
            ], len(known)
    return [None] * len(stamps), 0


def remember(memory: Path, stamps: dict[str, str], ids: list[str | OSError]) -> None:
    """Keep the ids of the files that could be read and that have a stamp."""
    sure = [bool(stamp) and isinstance(k, str) for stamp, k in zip(stamps.values(), ids, strict=True)]
    with replacing(memory) as path, path.open("wb") as stream:
        for column in (stamps, stamps.values(), ids):
            stream.write(_text(compress(column, sure)) + PART)


def _text(items: Iterable[Any]) -> bytes:
    return ITEM.join(items).encode(errors="surrogatepass")


def _items(text: bytes) -> list[str]:
    return text.decode(errors="surrogatepass").split(ITEM)
