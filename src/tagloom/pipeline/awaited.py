"""Whether an output folder holds the results that its latest run set out to make."""

from collections.abc import Iterable
from pathlib import Path

from tagloom.files import write_text
from tagloom.pipeline.folders import SETTINGS, STATE
from tagloom.record.teaching import last_taught

AWAITED = STATE / "awaited"


def await_results(out: Path, markers: Iterable[str] = ()) -> None:
    """Name the markers that a run will leave. A run that is still being planned names none."""
    write_text(out / AWAITED, "\n".join(markers))


def older_note(out: Path) -> str:
    """Return a warning if the folder's latest run has not finished, or more has been taught since, and otherwise ""."""
    if not (out / AWAITED).is_file():
        return ""
    markers = (out / AWAITED).read_text(encoding="utf-8").splitlines()
    if markers and all((out / marker).exists() for marker in markers):
        if (out / SETTINGS).is_file() and (out / SETTINGS).stat().st_mtime < last_taught(out):
            return f"Note: these results lack what you last taught in the app. Run: tagloom update --in {out}"
        return ""
    return f"Note: the latest run in {out} has not finished, so these results may be from an older one."
