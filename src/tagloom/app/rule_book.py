"""The rule book, where concepts are renamed and concepts and rules are struck."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, NonNegativeInt
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tagloom.app.pages import Pages, Part
from tagloom.concepts.corrections import rule_text
from tagloom.config.recipes import concept_steps
from tagloom.pipeline.folders import MODEL_FILE
from tagloom.pipeline.model import Model
from tagloom.record.corrections import RENAMED, STRUCK, Book, rename_in_app, strike_in_app
from tagloom.record.store import open_record
from tagloom.record.teaching import teaching
from tagloom.views import views_of

if TYPE_CHECKING:
    from tagloom.views.rules import RulesView

LABELS_SHOWN = 10
Text = Annotated[str, Field(max_length=2000)]


class RuleBook(Pages):
    """Shows the latest run's rules. A correction starts a run, and shows as made until that has ended."""

    _view: RulesView | None = None  # a run takes the model away while it writes the next

    def page(self, name: str = "", q: str = "", start: NonNegativeInt = 0) -> Response:
        """Show one label's rules, or those of the labels that have some text in their names."""
        with open_record(self.folder.out) as record:
            struck, renamed = record.fact(STRUCK, []), record.fact(RENAMED, {})
        labels = view.model.labels if (view := self._rules()) else []
        chosen = [
            j for j, k in enumerate(labels) if (k == name if name else q.strip().casefold() in k.casefold())
        ]
        part = Part(start, len(chosen), LABELS_SHOWN)
        book = {labels[j]: view.rules_of(j)[1] for j in part.of(chosen)} if view else {}
        said = {"struck": struck, "renamed": renamed, "rule_text": rule_text, "config": self.folder.config}
        return self.render("rules.html", view=view, book=book, name=name, q=q, part=part, **said)

    def strike(self, text: Text) -> dict[str, object]:
        """Strike a concept or a rule."""
        return self._correct(strike_in_app, text, True)

    def restore(self, text: Text) -> dict[str, object]:
        """Take a strike back."""
        return self._correct(strike_in_app, text, False)

    def rename(self, name: Text, new: Text | None = None) -> dict[str, object]:
        """Rename a concept or, with no new name, take that back."""
        return self._correct(rename_in_app, name, new)

    def _correct(self, change: Callable[..., None], *arguments: object) -> dict[str, object]:
        if not (view := self._rules()):
            raise HTTPException(404, "There are no rules yet.")
        with teaching(self.folder.out) as record:
            change(record, Book([view.model.estimators[view.model.step_of("concepts")]]), *arguments)
        self.folder.run()
        return {"reload": True}

    def _rules(self) -> RulesView | None:
        config = self.folder.config
        for method in [method for method in config.methods if concept_steps(config, method)][:1]:
            with suppress(OSError):
                self._view = _open(file := config.out / method / MODEL_FILE, file.stat().st_mtime_ns)
        return self._view


@lru_cache(1)
def _open(file: Path, _version: int) -> Any:
    return next((view for view in views_of(Model.load(file)) if view.node.step == "prune-rules"), None)
