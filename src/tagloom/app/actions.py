"""What the app's pages can change. Each change is on the disk before it is acknowledged."""

import re
from typing import Annotated

from pydantic import BaseModel, Field

from tagloom.app.pages import ANSWERS, Pages, address, label_named
from tagloom.app.tagging import Tagging
from tagloom.errors import TagloomError
from tagloom.inputs.annotations import tidy_label
from tagloom.labels import LEVEL, namer
from tagloom.neural.registry import reads_text
from tagloom.record import tags
from tagloom.record.spot_checks import note_sample
from tagloom.record.store import ANSWER, Record
from tagloom.record.teaching import answer, begin_label, forget_label, teaching
from tagloom.typed_words import phrases_of

MOST_AT_ONCE, LONGEST = 5000, 300
IMPLIED = "That follows from your answer about a parent or child label, or from a keyword that you removed."


class Answer(BaseModel):
    """None takes an answer back."""

    photo: str
    label: str
    yes: bool | None


class Sample(BaseModel):
    """The photos that were drawn from a label's new tags, `of` which there were so many."""

    label: str
    photos: list[str]
    of: int


class Actions(Pages):
    """A reply may name the page to `go` to."""

    def answer(
        self, answers: Annotated[list[Answer], Field(max_length=MOST_AT_ONCE)], sample: Sample | None = None
    ) -> dict[str, object]:
        """Record answers. Reply with how each photo and label then stands."""
        tagging, labels = self.folder.latest, {own.label for own in answers}
        if tagging is None or not labels.issubset(tagging.columns):
            tagging = self.tagging()
        named = {label: label_named(tagging, label) for label in labels}
        _check_photos(tagging, [own.photo for own in answers])
        with teaching(self.folder.out) as record:
            note = ""
            for own in answers:
                if own.yes is None and _is_implied(record, own.photo, named[own.label], tagging):
                    note = IMPLIED
                else:
                    answer(record, own.photo, named[own.label], own.yes, tagging.named)
            if sample:
                said = _said(record, [(photo, label_named(tagging, sample.label)) for photo in sample.photos])
                note_sample(
                    record, sample.label, dict(zip(sample.photos, map(bool, said), strict=True)), sample.of
                )
            return {
                "answers": _said(record, [(own.photo, named[own.label]) for own in answers]),
                "note": note,
            }

    def begin(
        self,
        name: Annotated[str, Field(max_length=LONGEST)],
        photos: Annotated[list[str], Field(max_length=MOST_AT_ONCE)] | None = None,
    ) -> dict[str, object]:
        """Give a label, which may be new, to some photos. With none, it is a WORD or WORD=PHRASE to look for."""
        tagging = self.folder.tagging()
        names = tagging.names if tagging else []
        ((label, phrase),) = phrases_of([name], names).items()
        label = LEVEL.join(filter(None, map(tidy_label, re.split("[>|]", label))))
        if not (label := namer(names)(label)):
            raise TagloomError(f"{name!r} names no label.")
        is_word = bool(phrase) or not (photos or label in names)
        if is_word and (backbone := self.folder.config.backbone) != "auto" and not reads_text(backbone):
            raise TagloomError(
                f"This folder is set to the backbone {backbone}, which cannot read words. "
                "Pick a few photos and name them instead."
            )
        if photos:
            _check_photos(self.tagging(), photos)
        if tagging and (is_word or label not in names):
            tagging.remember(label, phrase)
        pairs, before = [(photo, label) for photo in photos or ()], []
        if photos or is_word:
            with teaching(self.folder.out) as record:
                before = _said(record, pairs)
                if is_word or label not in names:
                    begin_label(record, label, phrase if is_word else None)
                for photo in photos or ():
                    answer(record, photo, label, True, namer([*names, label]))
            self.folder.wants_reading |= is_word
        changes = [
            {"photo": photo, "label": label, "before": said}
            for (photo, _), said in zip(pairs, before, strict=True)
        ]
        return {"label": label, "changes": changes, "go": address("teach", name=label)}

    def forget(self, name: str) -> dict[str, object]:
        """Remove a label that was begun in the app, and its answers."""
        tagging = self.tagging()
        if (label := label_named(tagging, name)) not in tagging.taught:
            raise TagloomError(f"{label!r} was not begun in the app. Leave it out with --ignore.")
        with teaching(self.folder.out) as record:
            forget_label(record, label, tagging.named)
        self.folder.wants_reading |= tagging.taught[label] is not None
        return {"go": "./"}

    def update(self) -> dict[str, object]:
        """Repeat the folder's last run, unless that is being done."""
        if not (run := self.folder.last_run) or run.done:
            self.folder.run()
        return {}

    def prepare(self) -> dict[str, object]:
        """Load the text model, which takes a few seconds, while the user is still typing."""
        if (tagging := self.folder.latest) and tagging.reads_text:
            tagging.phrase_chances("")
        return {}


def _check_photos(tagging: Tagging, photos: list[str]) -> None:
    if not all(map(tagging.results.rows_of, photos)):
        raise TagloomError(
            "A photo is no longer in the collection, so nothing was saved. Load the page again."
        )


def _is_implied(record: Record, photo: str, label: str, tagging: Tagging) -> bool:
    """Whether an answer is shown that would still hold with the label's own answer taken back."""
    statements = tags.in_force(record, [photo])
    others = [s for s in statements if s.who != ANSWER or tagging.named(s.label) != label]
    now, then = (
        ANSWERS.get(tags.verdicts(own, {photo}, [label]).of([photo]).matrix[0, 0])
        for own in (statements, others)
    )
    return now is not None and now == then


def _said(record: Record, pairs: list[tuple[str, str]]) -> list[str]:
    """Return the answer that holds for each photo and label: "yes", "no" or ""."""
    photos, labels = [photo for photo, _ in pairs], sorted({label for _, label in pairs})
    said = tags.verdicts(tags.in_force(record, set(photos)), set(photos), labels).of(photos).matrix
    return [
        ANSWERS.get(codes[labels.index(label)], "")
        for codes, (_, label) in zip(said.tolist(), pairs, strict=True)
    ]
