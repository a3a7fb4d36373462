"""Where the results that the app shows are: a finished run's, or those of a fit of its own."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tagloom.pipeline.folders import method_folder
from tagloom.pipeline.specs import Sources, published_spec
from tagloom.report.verdicts import Verdict
from tagloom.search.index import FILE


class Fitted(NamedTuple):
    """Where one method's results are. `folder` has its index."""

    method: str
    sources: Sources
    collection: Path
    folder: Path
    verdicts: dict[str, Verdict]


class Relearned(NamedTuple):
    """What was learned from the images that have been read, if those were enough, and how many have not been."""

    fitted: Fitted | None
    unread: int
    features: list[Path]  # the folders that a run must fill


def published(out: Path) -> Fitted | None:
    """Return the results of a folder's last finished run, if its cache still has them."""
    with suppress(OSError, ValueError):  # a run may be replacing them, or an older tagloom have written them
        return _published(out)
    return None


def _published(out: Path) -> Fitted | None:
    if not (out / "run.json").is_file() or not (spec := published_spec(folder := method_folder(out, None))):
        return None
    sources, collection = Sources(**spec["sources"]).within(out), out / spec["collection"]
    if not all(path.is_file() for path in (collection, folder / FILE, *sources.paths)):
        return None
    verdicts = json.loads((folder / "metrics.json").read_bytes()).get("verdicts", {})
    return Fitted(folder.name, sources, collection, folder, {k: Verdict(**v) for k, v in verdicts.items()})
