"""What all of the app's pages share: their frame, the state of the folder, and tiles of photos."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

from jinja2 import PackageLoader
from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from tagloom.app.folder import RUN, Folder
from tagloom.app.stacks import stacks_of
from tagloom.app.tagging import Label, Tagging
from tagloom.errors import counted, suggest
from tagloom.record import tags
from tagloom.report import pages
from tagloom.report.verdicts import VERDICTS

PAGE = 60
STATIC = Path(__file__).with_name("static")
ANSWERS = {tags.CONFIRMED: "yes", tags.ACCEPTED: "yes", tags.REJECTED: "no"}


class NotReadyError(Exception):
    """No photo has been read yet."""


class Tile(NamedTuple):
    """An image and, if a label is asked about, how that stands. `source` is as in tags.parquet, or ""."""

    image: str
    path: str
    photo: str
    score: float | None = None
    label: str = ""
    source: str = ""
    answer: str = ""


class Part(NamedTuple):
    """The part of a list of `total` items that one page shows."""

    start: int
    total: int
    size: int = PAGE

    def of(self, items: Any) -> Any:
        """Cut it out of the list."""
        return items[self.start : self.start + self.size]


def address(page: str, **query: Any) -> str:
    """Return a page's address, relative to any other's. Empty values are left out."""
    given = urlencode({name: value for name, value in query.items() if value}, safe=",")
    return f"{page}?{given}" if given else page


templates = pages.templates.overlay(loader=PackageLoader("tagloom.app"), cache_size=100)
templates.filters["rows"] = lambda mask: ",".join("".join(map(str, row)) for row in mask.astype(int).tolist())


class Pages:
    """Renders pages about a folder."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def render(self, template: str, /, **context: Any) -> HTMLResponse:
        """Fill a template. Everything put into it is escaped."""
        shared = {"address": address, "counted": counted, "meanings": VERDICTS, "status": self.status()}
        shared["stacks"] = stacks_of(self.folder.out)
        return HTMLResponse(templates.get_template(template).render(shared | context))

    def tagging(self) -> Tagging:
        """Return the tags as they are now."""
        if (tagging := self.folder.tagging()) is None:
            raise NotReadyError
        return tagging

    def status(self) -> dict[str, Any]:
        """Say what is going on. `share` is how much of it is done, if that is known."""
        folder = self.folder
        version, task, reading = folder.version, folder.tasks.current, folder.reading
        doing, share, offer = "", None, ""
        if task and reading.planned > task.added and reading.read < reading.total:
            doing = f"Reading photos: {reading.read:,} of {reading.total:,}"
            share = reading.read / reading.total
        elif task and task.title != RUN:
            doing = task.title
        elif task:
            download = [line for line in task.messages if line.startswith("Downloading")]
            fresh = reading.planned > task.added
            doing = (
                "Writing the results" if fresh else download[-1] if download else "Looking through the photos"
            )
        elif folder.is_learning:
            doing = "Learning"
        if not task and folder.unread:
            offer = "Go on reading"
        elif not task and folder.is_behind():
            offer = "Update the files"
        problem = folder.problem or (folder.last_run.error if folder.last_run else "")
        if images := next((path for path in folder.config.folders if not path.is_dir()), None):
            problem = f"{images} is not there. Connect its drive or, if it has moved, start the app with its new place."
        return {
            "unread": folder.unread,
            "version": version,
            "doing": doing,
            "share": share,
            "offer": offer,
            "problem": problem,
        }


def label_named(tagging: Tagging, typed: str) -> str:
    """Spell a label as the vocabulary does."""
    if (name := tagging.named(typed)) not in tagging.names:
        near = suggest(typed, tagging.names) if tagging.names else ""
        raise HTTPException(404, f"There is no label {typed!r}. {near}")
    return name


def row_of(tagging: Tagging, image: str) -> int:
    """Find an image by its content id."""
    results = tagging.results
    if (row := results.row.get(results.collection.manifest.paths.get(image, ""))) is None:
        raise HTTPException(404, "That photo is not in the collection, or has not been read yet.")
    return row


def tiles(tagging: Tagging, rows: Iterable[int], label: Label | None = None) -> list[Tile]:
    """Describe some images, perhaps with one label."""
    results, found = tagging.results, []
    for row in rows:
        tile = Tile(results.ids[row], results.paths[row], results.photos[row])
        if label:
            held, score = int(label.held[row]), float(label.opinions.chance[row])
            tile = Tile(*tile[:3], score, label.name, tags.SOURCES.get(held, ""), ANSWERS.get(held, ""))
        found.append(tile)
    return found
