"""Writing a file whole or not at all, telling when one has changed, and where downloads are kept."""

import ctypes
import json
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from platformdirs import user_cache_path

from tagloom.digests import digest

STATE_FOLDER = ".tagloom"  # marks an output folder
DRY = ContextVar("dry", default=False)


@contextmanager
def changing_nothing(dry: bool = True) -> Iterator[None]:
    """Within this block, as in a dry run, the functions here write and remove nothing."""
    token = DRY.set(dry)
    try:
        yield
    finally:
        DRY.reset(token)


def user_cache() -> Path:
    """Return the folder for what all of a user's runs share."""
    return Path(os.environ.get("TAGLOOM_CACHE") or user_cache_path("tagloom"))


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yield a temporary path that becomes `path` if the block succeeds.

    `durable` waits for the disk first, for files that could not be made again after a power cut.
    """
    if DRY.get():
        with TemporaryDirectory() as folder:
            yield Path(folder, path.name)
        return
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
            remove(leftover)


def remove(path: Path) -> None:
    """Remove a file if it is there."""
    if not DRY.get():
        path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def warm(path: Path) -> None:
    """Have the system fetch a file from its disk, so that whoever reads it next need not wait."""
    with suppress(OSError), path.open("rb", buffering=0) as stream:
        buffer = bytearray(min(path.stat().st_size, 1 << 20))
        while stream.readinto(buffer):
            pass


def remembered(key: list[str], work: Callable[[], Any]) -> Any:
    """Return some JSON from the user's cache, where it is put the first time, even in a dry run."""
    file = user_cache() / "facts" / f"{digest(key)}.json"
    with suppress(OSError, ValueError):
        return json.loads(file.read_bytes())
    value = work()
    with suppress(OSError), changing_nothing(False):
        write_text(file, json.dumps(value))
    return value


def stamp_of(path: str) -> str:
    """Return a text that changes when the file does, or "" if that cannot be promised.

    A file that has just changed could change again within one tick of its file system's clock.
    """
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path for each of a million files takes seconds)
    except OSError:
        return ""
    changed = _change_time(path, status)
    tick = 50_000_000 if changed % 10_000_000 else 2_000_000_000
    if time.time_ns() - changed < tick:
        return ""
    return f"{status.st_size} {status.st_mtime_ns} {changed}"


def _change_time(path: str, status: os.stat_result) -> int:
    """Return when a file last changed, in nanoseconds. A program that restores its date cannot hide this."""
    if sys.platform != "win32":
        return status.st_ctime_ns
    # On Windows st_ctime is the time of creation. The change time is the fourth field of FILE_BASIC_INFO,
    # in units of 100 ns since 1601. Where there is none, as on FAT drives, the date has to do.
    kernel, info = ctypes.windll.kernel32, (ctypes.c_int64 * 5)()
    read_attributes, share_all, open_existing = 0x80, 7, 3
    handle = ctypes.c_void_p(
        kernel.CreateFileW(path, read_attributes, share_all, None, open_existing, 0, None)
    )
    kernel.GetFileInformationByHandleEx(handle, 0, info, ctypes.sizeof(info))
    kernel.CloseHandle(handle)
    return info[3] * 100 - 11_644_473_600 * 10**9 if info[3] else status.st_mtime_ns
