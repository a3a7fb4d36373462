"""Finding a method's results in an output folder."""

import json
from pathlib import Path

from tagloom.errors import TagloomError, suggest


def method_folder(out: Path, method: str | None) -> Path:
    """Find a method's results. The default is the latest run's first method."""
    if (out / "model.npz").is_file() and method in (None, out.resolve().name):
        return out
    finished = sorted(path.parent.name for path in out.glob("*/model.npz"))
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
