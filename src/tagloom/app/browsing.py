"""The pages on which one looks: labels, photos, and what a search finds."""

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from pydantic import NonNegativeInt
from starlette.responses import FileResponse, RedirectResponse, Response

from tagloom.app.pages import ANSWERS, PAGE, STATIC, Pages, Part, Tile, address, label_named, row_of, tiles
from tagloom.app.stacks import stacked, stacks_of
from tagloom.app.tagging import LiveSearch, Tagging, View
from tagloom.errors import TagloomError
from tagloom.inputs.annotations import tidy_label
from tagloom.record import tags
from tagloom.report.pictures import Pictures
from tagloom.report.verdicts import VERDICTS, Verdict
from tagloom.search.query import NO_FREE_TEXT
from tagloom.views.base import Reason

if TYPE_CHECKING:
    from tagloom.views.explanation import Explainer

IDEAS, LIKE, TAGS_SHOWN, MOST_FOLDERS = 24, 12, 12, 2000
MOST_STACKED = 300
SMALL, LARGE = 400, 2048  # pixels
WORTH_SHOWING = 0.1  # a photo's page lists the labels that are at least this likely


class Card(NamedTuple):
    """A label in the list of all."""

    name: str
    given: int
    verdict: Verdict | None
    estimate: bool


ORDERS: dict[str, Any] = {
    "new": lambda card: -(card.verdict.new if card.verdict else 0),
    "given": lambda card: -card.given,
    "verdict": lambda card: list(VERDICTS).index(card.verdict.verdict) if card.verdict else len(VERDICTS),
    "name": lambda card: card.name.casefold(),
}


class Browsing(Pages):
    """Each list is shown a part at a time, from `start`."""

    def labels(
        self, q: str = "", sort: Literal["new", "given", "verdict", "name"] = "new", start: NonNegativeInt = 0
    ) -> Response:
        """List the labels that have some text in their names."""
        if (tagging := self.folder.tagging()) is None:
            return self.render("waiting.html", home=True, word="")
        cards = [
            Card(name, count, tagging.verdict(name), tagging.is_estimate(name))
            for name, count in tagging.examples.items()
            if q.strip().casefold() in name.casefold()
        ]
        cards.sort(key=lambda card: (ORDERS[sort](card), -card.given))
        part, count = Part(start, len(cards)), len(tagging.results.paths)
        some = [] if tagging.names else tiles(tagging, range(0, count, max(count // IDEAS, 1))[:IDEAS])
        return self.render(
            "labels.html", tagging=tagging, q=q, sort=sort, cards=part.of(cards), part=part, some=some
        )

    def label(
        self, name: str, show: View | None = None, order: Literal["", "least"] = "", start: NonNegativeInt = 0
    ) -> Response:
        """Show one label's photos. By default they are those of its first view that has any."""
        tagging = self.tagging()
        label = tagging.label(name := label_named(tagging, name))
        counts = label.counts
        if show is None:
            return RedirectResponse(
                address("label", name=name, show=max(counts, key=lambda k: counts[k] > 0)), 303
            )
        part = Part(start, counts[show])
        shown = tiles(tagging, part.of(label.rows(show)[:: -1 if order else 1]), label)
        return self.render(
            "label.html",
            tagging=tagging,
            name=name,
            view=show,
            order=order,
            counts=counts,
            tiles=shown,
            part=part,
        )

    def photos(
        self, within: str = "", q: str = "", apart: bool = False, start: NonNegativeInt = 0
    ) -> Response:
        """Show all photos, or those `within` a folder and with some text in their paths. Stacks may be `apart`."""
        tagging, prefix = self.tagging(), within and f"{within}/"
        paths = tagging.results.paths
        rows = [row for row, path in enumerate(paths) if path.startswith(prefix)]
        rows = (
            [row for row in rows if wanted in paths[row].casefold()]
            if (wanted := tidy_label(q).casefold())
            else rows
        )
        below = {paths[row][: paths[row].find("/", len(prefix)) + 1][:-1] for row in rows} - {""}
        tops = stacked(rows, paths, stacks_of(self.folder.out))
        part, folders = Part(start, len(rows if apart else tops)), sorted(below)[:MOST_FOLDERS]
        manifest, shown = (
            tagging.results.collection.manifest,
            tiles(tagging, part.of(rows if apart else tops)),
        )
        asked = {"within": within, "q": q, "skipped": len(manifest.skipped) + len(manifest.ids) - len(paths)}
        asked |= {"apart": apart, "count": len(rows), "beneath": len(rows) - len(tops)}
        return self.render("photos.html", tagging=tagging, folders=folders, tiles=shown, part=part, **asked)

    def search(self, q: str = "", like: str = "", weak: bool = False, start: NonNegativeInt = 0) -> Response:
        """Show what `tagloom search` would find."""
        tagging, problem = self.tagging(), ""
        search, example = LiveSearch(tagging), tiles(tagging, [row_of(tagging, like)])[0] if like else None
        try:
            hits = _hits(tagging, search, q, example, start + PAGE, weak)[start:] if q.strip() or like else []
        except TagloomError as error:
            hits, problem = [], str(error).removesuffix(NO_FREE_TEXT)
        asked = {"q": q, "like": like, "weak": weak, "example": example}
        found = {"tiles": hits, "part": Part(start, search.count), "notes": search.notes, "problem": problem}
        return self.render("search.html", tagging=tagging, **asked, **found)

    def photo(self, image: str, label: str = "") -> Response:
        """Show one photo large, with its tags, the reasons for one of them, and the photos that are like it."""
        tagging = self.tagging()
        results, row = tagging.results, row_of(tagging, image)
        scores, asked = results.scores_of(row), [tagging.named(label)]
        likely = [name for name in sorted(scores, key=lambda k: -scores[k]) if scores[name] >= WORTH_SHOWING]
        names = [*asked, *tagging.spoken_of(row), *likely[:TAGS_SHOWN], *tagging.unlearned[:TAGS_SHOWN]]
        own = [
            tiles(tagging, [row], tagging.label(k))[0] for k in dict.fromkeys(names) if k in tagging.columns
        ]
        own = [t for t in own if t.source or t.label in asked or (t.score or 0) >= WORTH_SHOWING]
        own.sort(key=lambda tile: (tile.source == "rejected", not tile.source, -(tile.score or 0)))
        explained = next((tile for tile in own if tile.label in asked), own[0] if own else None)

        photo = tiles(tagging, [row])[0]
        like = _hits(tagging, LiveSearch(tagging), "", photo, LIKE + 5, weak=True)
        others = (path for path in stacks_of(self.folder.out).get(photo.path, ()) if path != photo.path)
        stack = tiles(tagging, [results.row[path] for path in others if path in results.row][:MOST_STACKED])
        context = {
            "stack": stack,
            "tags": own,
            "explained": explained,
            "reasons": _reasons(tagging, row, explained.label) if explained else [],
            "like": [tile for tile in like if tile.photo not in {k.photo for k in (photo, *stack)}][:LIKE],
            "copies": [results.paths[copy] for copy in results.rows_of(photo.photo) if copy != row],
        }
        return self.render("photo.html", tagging=tagging, photo=photo, **context)

    def suspects(self, start: NonNegativeInt = 0) -> Response:
        """Show the user's labels that look wrong."""
        tagging = self.tagging()
        results, shown = tagging.results, []
        for suspect in (part := Part(start, len(results.suspects))).of(results.suspects):
            row = results.row[suspect.path]
            answer = ANSWERS.get(tagging.said(suspect.label)[row], "")
            tile = Tile(*tiles(tagging, [row])[0][:3], suspect.score, suspect.label, "given", answer)
            shown.append((tile, suspect.instead))
        return self.render("suspects.html", suspects=shown, part=part)

    def cover(self, name: str) -> Response:
        """Send a thumbnail of the photo that stands for a label best."""
        tagging = self.tagging()
        label = tagging.label(label_named(tagging, name))
        worth = label.opinions.score + tags.is_yes(label.held)
        row = int(np.argmax(np.where(np.isin(label.held, tags.DENIED), -1, worth)))
        return self._picture(tagging, tagging.results.ids[row], False, "private, max-age=60")

    def picture(self, image: str, large: bool = False) -> Response:
        """Send an image as a JPEG, whatever its format. Only its content id names it, never a path."""
        return self._picture(
            self.folder.latest or self.tagging(), image, large, "private, max-age=86400, immutable"
        )

    def _picture(self, tagging: Tagging, image: str, large: bool, caching: str) -> Response:
        manifest = tagging.results.collection.manifest
        files = {image: manifest.root / tagging.results.paths[row_of(tagging, image)]}
        small = Pictures(files, self.folder.thumbnails, SMALL)
        if not (content := (large and Pictures(files, None, LARGE).jpeg(image)) or small.jpeg(image)):
            return FileResponse(STATIC / "gone.svg", 404)
        return Response(content, media_type="image/jpeg", headers={"Cache-Control": caching})


def _hits(
    tagging: Tagging, search: LiveSearch, q: str, like: Tile | None, top: int, weak: bool
) -> list[Tile]:
    results = tagging.results
    example = results.index.root / like.path if like else None
    hits = search.find([q] if q.strip() else [], like=example, top=top, least=0 if weak else None)
    found = tiles(tagging, (results.row[hit.image] for hit in hits))
    return [tile._replace(score=hit.score) for tile, hit in zip(found, hits, strict=True)]


def explainer_of(tagging: Tagging, row: int, label: str) -> Explainer | None:
    """Return an explainer of one image, once a model knows the label and has read the photo."""
    from tagloom.views.explanation import Explainer, Outcome

    source, tag = tagging.source(label), tiles(tagging, [row], tagging.label(label))[0]
    if source is None or (own := source.row.get(tag.path)) is None:
        return None
    outcome = Outcome(tag.score or 0, tag.source not in ("", "rejected"), tag.source or None)
    return Explainer(source.model, source.batch(own), {label: outcome})


def _reasons(tagging: Tagging, row: int, label: str) -> list[Reason]:
    """Return what `tagloom explain` would give."""
    explainer = explainer_of(tagging, row, label)
    return explainer.explain(0, explainer.model.labels.index(label)).reasons if explainer else []
