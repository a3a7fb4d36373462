"""Answering a query from an index."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tagloom.errors import TagloomError, suggest
from tagloom.labels import names_of
from tagloom.search.index import GIVEN, Index

FITS = 0.25  # a word holds for an image from this probability up
NO_FREE_TEXT = "Free text needs a run with backbone=accurate."


class Hit(NamedTuple):
    """An image's path, relative to the collection, and its score from 0 to 1."""

    image: str
    score: float
    box: tuple[float, ...] | None = (
        None  # round the face that was found: left, top, right and bottom, as shares
    )


class Search:
    """Searches one method's results.

    After a search, `count` is the number of all hits, and `notes` says how words that are no labels were read.
    """

    def __init__(self, index: Index, labels: Sequence[str] | None = None) -> None:
        self.index, self.notes, self.count = index, list[str](), 0
        # A label answers to its whole name, and to the name of each of its levels.
        self._named: dict[str, list[int]] = {}
        for number, label in enumerate(index.labels if labels is None else labels):
            for name in names_of(label):
                self._named.setdefault(name, []).append(number)

    def find(
        self,
        words: Sequence[str] = (),
        without: Sequence[str] = (),
        like: Path | None = None,
        top: int = 20,
        least: float | None = None,
    ) -> list[Hit]:
        """Return the best images for which every word holds and no word in `without` does.

        Scores multiply over the words. A label that the user gave counts as 1. A word holds from the
        probability `least` or, by default, wherever it is a tag or as likely as `FITS`.
        """
        terms = self._terms(words) + [
            (term, not wanted) for word in without for term, wanted in self._terms([word])
        ]
        if not terms and like is None:
            raise TagloomError("Give a word to search for, or a photo to find the like of.")
        count = self.index.size
        score, sureness, fits = np.ones(count), np.ones(count), np.ones(count, bool)
        for term, wanted in terms:
            chances, tagged = self._chances(term)
            holds = tagged | (chances >= FITS)
            fits &= ~holds if not wanted else holds if least is None else chances >= least
            score *= np.minimum(chances, 1) if wanted else 1 - np.minimum(chances, 1)
            sureness *= chances if wanted else 1
        if like is not None:
            likeness = self._likeness(like)
            fits &= likeness >= (FITS if least is None else least)
            score *= np.minimum(likeness, 1)
        found = np.flatnonzero(fits)
        self.count = len(found)
        if 0 < top < len(found):
            found = found[score[found] >= np.partition(score[found], -top)[-top]]
        best = found[np.lexsort((-sureness[found], -score[found]))[:top]]
        return [Hit(self.index.path(row), float(score[row])) for row in best]

    @property
    def reads_text(self) -> bool:
        """Whether free text can be searched for."""
        return self.index.reads_text

    def of_label(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Return every image's value in the index, and whether the label is one of its tags."""
        return self.index.chances(label), self.index.holds(label)

    def of_phrase(self, phrase: str) -> np.ndarray:
        """Return every image's probability of some free text."""
        return self.index.phrase_chances(phrase)

    def _terms(self, words: Sequence[str]) -> list[tuple[str, bool]]:
        """Read labels and free text. A `not` is about the label or the free text that follows it."""
        pending = [
            part for word in words for part in ([word] if _fold(word) in self._named else word.split())
        ]
        terms: list[tuple[str, bool]] = []
        clause: list[tuple[str, bool]] = []  # each piece since the last `not`, and whether it is a label
        wanted = True
        while pending:
            size = next(
                (n for n in range(len(pending), 0, -1) if _fold(" ".join(pending[:n])) in self._named), 0
            )
            piece, pending = " ".join(pending[: size or 1]), pending[size or 1 :]
            if size or _fold(piece) != "not":
                clause.append((piece, bool(size)))
            else:
                terms, clause, wanted = terms + self._clause(clause, wanted), [], False
        return terms + self._clause(clause, wanted)

    def _clause(self, pieces: list[tuple[str, bool]], wanted: bool) -> list[tuple[str, bool]]:
        """Pieces that are not all labels, or `and`, are one free text."""
        if unknown := [piece for piece, is_label in pieces if not is_label and _fold(piece) != "and"]:
            text = " ".join(piece for piece, _ in pieces).removesuffix(" and")
            return [(self._free_text(unknown[0], text), wanted)]
        labels = [piece for piece, is_label in pieces if is_label]
        return [(label, wanted or number > 0) for number, label in enumerate(labels)]

    def _free_text(self, unknown: str, typed: str) -> str:
        advice = suggest(_fold(unknown), self._named) if self._named else ""
        if not self.reads_text:
            raise TagloomError(f"{unknown!r} is not a label. {advice} {NO_FREE_TEXT}")
        near = f" {advice}" if advice.startswith("Did") and unknown == typed else ""
        self.notes.append(f"Searching for {typed!r} as free text.{near}")
        return typed

    def _chances(self, term: str) -> tuple[np.ndarray, np.ndarray]:
        if not (labels := self._named.get(_fold(term))):
            return self.of_phrase(term), np.zeros(self.index.size, bool)
        chances, tagged = zip(*map(self.of_label, labels), strict=True)
        return np.max(chances, axis=0), np.any(tagged, axis=0)

    def _likeness(self, image: Path) -> np.ndarray:
        """Cosines between the backbone's vectors or, without one, between label probabilities."""
        index = self.index
        own = (
            image.absolute().relative_to(index.root) if image.absolute().is_relative_to(index.root) else None
        )
        name = own.as_posix() if own else None if image.exists() else image.as_posix()
        row = None if name is None else index.row(name)
        if index.backbone:
            return index.cosines(self._describe(image) if row is None else index.vectors[row].astype(float))
        starts, images, values = index.listed
        labels, values = (np.repeat(np.arange(len(index.labels)), np.diff(starts)), np.minimum(values, GIVEN))
        if row is None:
            wanted = self._describe(image)
        else:
            wanted = np.bincount(labels[images == row], values[images == row], len(index.labels))
        lengths = np.sqrt(np.bincount(images, values**2, index.size)) * np.linalg.norm(wanted)
        return np.bincount(images, values * wanted[labels], index.size) / (lengths + 1e-12)

    def _describe(self, image: Path) -> np.ndarray:
        from tagloom.pipeline.model import Model

        model = Model.load(self.index.folder)
        batch = model.batch_of(image)
        if self.index.backbone:
            return batch[f"{model.step_of('backbone')}.vector"][0][0]
        scores = dict(zip(model.labels, batch["decide.score"][0], strict=True))
        return np.array([scores.get(label, 0) for label in self.index.labels])


def _fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
