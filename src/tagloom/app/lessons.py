"""The pages on which one answers: rounds of telling questions, and spot checks.

A round's address names its photos, so a reload or Back shows the same ones, with their answers.
"""

from collections import defaultdict

from starlette.responses import RedirectResponse, Response

from tagloom.app.folder import Folder
from tagloom.app.pages import Pages, address, label_named, tiles
from tagloom.app.tagging import Tagging
from tagloom.learn.questions import Stability
from tagloom.record import tags

ROUND = 12


class Lessons(Pages):
    """Remembers for each label the questions that were passed over, and how its scores have moved."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._passed: dict[str, set[str]] = defaultdict(set)
        self._stability: dict[str, Stability] = defaultdict(Stability)

    def teach(self, name: str, photos: str = "", after: str = "") -> Response:
        """Show a round of questions, or choose the one that comes `after` another."""
        tagging = self.tagging()
        name = label_named(tagging, name)
        if not photos:
            self._passed[name].update(after.split(","))
            if rows := tagging.questions(name, ROUND, _rows(tagging, ",".join(self._passed[name]))):
                return RedirectResponse(address("teach", name=name, photos=_named(tagging, rows)), 303)
        return self._render("teach.html", tagging, name, photos, moved=self._moved(tagging, name))

    def check(self, name: str, photos: str = "", of: int = 0) -> Response:
        """Show a random sample `of` so many new tags. It is drawn once the label is no longer an estimate."""
        tagging = self.tagging()
        name = label_named(tagging, name)
        if not (photos or tagging.is_estimate(name)) and (rows := tagging.spot_checks(name)):
            count = len(tagging.label(name).rows("new"))
            return RedirectResponse(address("check", name=name, photos=_named(tagging, rows), of=count), 303)
        return self._render("check.html", tagging, name, photos, of=of)

    def _render(self, template: str, tagging: Tagging, name: str, photos: str, **context: object) -> Response:
        label = tagging.label(name)
        context |= {
            "photos": photos,
            "tiles": tiles(tagging, _rows(tagging, photos), label),
            "counts": label.counts,
        }
        return self.render(template, tagging=tagging, name=name, **context)

    def _moved(self, tagging: Tagging, name: str) -> bool | None:
        """Return whether the latest answers have changed much, or None if they are too few to tell."""
        if (source := tagging.source(name)) is None or self.folder.unread:
            return None
        sampled = source.collection.samples.get(name, {}).get(
            "photos", ()
        )  # spot checks are easy, and move little
        answers = int(tags.is_answer(source.said(name)).sum()) - len(sampled)
        return self._stability[name].is_moving(answers, source.beliefs(name))


def _named(tagging: Tagging, rows: list[int]) -> str:
    return ",".join(tagging.results.photos[row] for row in rows)


def _rows(tagging: Tagging, photos: str) -> list[int]:
    return [rows[0] for rows in map(tagging.results.rows_of, dict.fromkeys(photos.split(","))) if rows]
