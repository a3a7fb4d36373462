"""Writing a file whole or not at all, and where downloads are kept."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path


def user_cache() -> Path:
    """Return the folder for what all of a user's runs share."""
    return Path(os.environ.get("TAGLOOM_CACHE") or user_cache_path("tagloom"))


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds.

    `durable` waits for the disk first, for files that could not be made again after a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".tagloom-{secrets.token_hex(6)}.part")
    try:
        yield temporary
        if durable:
            with temporary.open("rb+") as stream:
                os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def remove_leftovers(paths: Iterable[Path]) -> None:
    """Remove what killed writers left in the folders of these files."""
    for folder in {path.parent for path in paths}:
        for leftover in folder.glob(".tagloom-*.part"):
            leftover.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
