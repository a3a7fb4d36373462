"""How far a folder's latest run has come, as its plan and its files show. It may be any process's run."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tagloom.pipeline.folders import PLAN
from tagloom.planning.jobs import Plan


class Reading(NamedTuple):
    """Of `total` photos, so many have been `read` into these folders."""

    read: int = 0
    total: int = 0
    folders: frozenset[Path] = frozenset()
    planned: float = 0  # when


class Progress:
    """Follows the jobs that decode the photos."""

    def __init__(self, out: Path) -> None:
        self._out, self._stamp = out, 0
        self._shards: dict[Path, int] = {}
        self._left: list[Path] = []

    def reading(self) -> Reading:
        """Look again."""
        with suppress(OSError, ValueError):
            if (stamp := (self._out / PLAN).stat().st_mtime_ns) != self._stamp:
                jobs = Plan.model_validate_json((self._out / PLAN).read_bytes()).jobs
                self._shards = {self._out / path: job.images for path, job in jobs.items() if job.priority}
                self._stamp, self._left = stamp, list(self._shards)
        self._left = [path for path in self._left if not path.exists()]
        folders = frozenset(path.parent for path in self._shards)
        total, left = (sum(map(self._shards.__getitem__, paths)) for paths in (self._shards, self._left))
        passes = max(len(folders), 1)  # each method may read the photos in its own way
        return Reading((total - left) // passes, total // passes, folders, self._stamp / 1e9)
