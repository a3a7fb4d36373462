"""Previewing, writing and undoing keywords, by `tagloom xmp`. Nothing is changed that was not previewed."""

from collections import Counter
from typing import Literal, NamedTuple

from pydantic import NonNegativeInt
from starlette.responses import Response

from tagloom.app.background import Task
from tagloom.app.folder import Folder
from tagloom.app.pages import Pages, Part, label_named
from tagloom.errors import TagloomError
from tagloom.record.teaching import last_taught
from tagloom.typed_words import chosen_labels

ROWS = 200


class Change(NamedTuple):
    """One `xmp` command, and its dry run or the real one. `taught` is when the record had last changed."""

    action: str
    embed: bool
    only: list[str]
    taught: float
    task: Task
    is_preview: bool
    updates: bool = False  # the workflow is run first


class Keywords(Pages):
    """Keeps the latest change, which all tabs show."""

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder)
        self._change: Change | None = None

    def page(self, start: NonNegativeInt = 0) -> Response:
        """Show the choices, and the latest preview or outcome."""
        change = self._change
        *lines, summary = (change.task.output.splitlines() if change and change.task.done else []) or [""]
        part = Part(start, len(lines), ROWS)
        rows = [line.split("\t") for line in lines]
        totals = Counter(label for row in rows for cell in row[1:2] for label in cell.split("|") if label)
        shown = {"summary": summary, "rows": part.of(rows), "totals": totals.most_common(), "part": part}
        return self.render("keywords.html", tagging=self.tagging(), change=change, **shown)

    def preview(
        self, action: Literal["write", "undo"], embed: bool = False, only: list[str] | None = None
    ) -> dict[str, object]:
        """Start a dry run. Before a write, the folder's results are brought in step with the answers."""
        if self._change and not self._change.task.done:
            raise TagloomError("The last preview or change has not ended yet.")
        if only == [] and action == "write":
            raise TagloomError("Choose at least one label.")
        folder, only = self.folder, [label_named(self.tagging(), label) for label in only or ()]
        taught, command = last_taught(folder.out), self._command(action, embed, only)
        update = [folder.update_command()] if action == "write" and folder.is_behind() else []
        task = folder.tasks.add("Preparing the preview", *update, [*command, "--dry-run"])
        self._change = Change(action, embed, only, taught, task, is_preview=True, updates=bool(update))
        return {"go": "keywords"}

    def apply(self, preview: str) -> dict[str, object]:
        """Do what the preview with this name showed."""
        change = self._change
        if not (change and change.is_preview and change.task.done and change.task.name == preview):
            raise TagloomError("That preview is no longer the latest. Preview again.")
        if change.action == "write" and (
            change.taught != last_taught(self.folder.out) or self.folder.is_behind()
        ):
            raise TagloomError("Your answers or labels have changed since this preview. Preview again.")
        title = "Writing keywords" if change.action == "write" else "Removing keywords"
        task = self.folder.tasks.add(title, self._command(change.action, change.embed, change.only))
        self._change = change._replace(task=task, is_preview=False, updates=False)
        return {"go": "keywords"}

    def _command(self, action: str, embed: bool, only: list[str]) -> list[str]:
        # To the command, a label stands for its children too.
        unticked = chosen_labels(self.tagging().names, only, ()) - set(only) if only else set()
        chosen = [
            *(f"--only={label}" for label in only),
            *(f"--ignore={label}" for label in sorted(unticked)),
        ]
        return [
            "xmp",
            action,
            f"--in={self.folder.out}",
            *["--embed"] * embed,
            *(chosen if action == "write" else ()),
        ]
