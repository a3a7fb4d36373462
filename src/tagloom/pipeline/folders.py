"""Finding a method's results in an output folder."""

import json
from pathlib import Path

from tagloom.errors import TagloomError, suggest
from tagloom.files import STATE_FOLDER

MODEL_FILE, FACES_FILE, DUPLICATES = "model.npz", "faces.npz", "duplicates.csv"
STATE = Path(STATE_FOLDER)
HASHES, PLAN, PUBLISHED = STATE / "content-ids", STATE / "plan.json", STATE / "published"
SETTINGS = STATE / "settings.json"  # a run saves them before it reads the record
CACHE = STATE / "cache"  # unless the settings name another
THUMBNAILS = Path("report/thumbnails")  # within the cache


def finished_methods(out: Path) -> list[str]:
    """Name the methods that have results in a folder."""
    return sorted({path.parent.name for file in (MODEL_FILE, FACES_FILE) for path in out.glob(f"*/{file}")})


def method_folder(out: Path, method: str | None) -> Path:
    """Find a method's results. The default is the latest run's first method."""
    if any((out / file).is_file() for file in (MODEL_FILE, FACES_FILE)) and method in (
        None,
        out.resolve().name,
    ):
        return out
    finished = finished_methods(out)
    if not finished:
        raise TagloomError(f"{out} holds no finished run. Give the --out folder of `tagloom run`.")
    if method is None and (out / "run.json").is_file():
        method = json.loads((out / "run.json").read_bytes())["methods"][0]
    if method is None and len(finished) == 1:
        method = finished[0]
    if method not in finished:
        wanted = f"no results of {method!r}" if method else "several methods: give --method"
        raise TagloomError(f"{out} holds {wanted}. {suggest(method or '', finished)}")
    return out / str(method)
