"""What is most worth a person's eye: telling questions, samples of the new tags, and labels that look wrong."""

from collections import Counter
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.digests import digest
from tagloom.learn.questions import CANDIDATES_A_QUESTION, doubt_of, most_telling
from tagloom.pipeline.results import Opinions, decisions_by_path
from tagloom.pipeline.specs import Sources
from tagloom.record.tags import GIVEN, PREDICTED
from tagloom.search.index import Index

QUESTIONS_A_LABEL, MOST_QUESTIONS, SPOT_CHECKS_A_LABEL = 50, 20_000, 20
SUSPECTS_SHOWN, QUESTIONS_SHOWN = 30, 60
MOST_SUSPECTS = 2000
WORTH_A_SECOND_LOOK = 0.5  # a label that was left out of a labelled photo is asked about from this score up
# A label is suspect only if most of its other examples are recognised, and it scores so far below its
# usual rate, or so low beside a sure other label, that a slip is likelier than an odd example.
LEAST_EXAMPLES, RECOGNISED, SLIPS, UNLIKELY, SURE = 8, 0.7, 0.05, 0.05, 0.9


class Question(NamedTuple):
    """Does the image have the label? `given` is whether the user said so; `instead` is the likeliest other."""

    score: float
    path: str
    label: str
    given: bool = False
    instead: str = ""


class Review:
    """`telling` are the questions that would teach most, and `spot_checks` random new tags, label by label.

    `suspects` are the user's labels that a model which did not see them finds least likely.
    """

    def __init__(self, sources: Sources, collection: Collection, index: Index) -> None:
        self._names, self._collection = sources.vocabulary, collection
        self._count = int(np.clip(MOST_QUESTIONS // max(len(self._names), 1), 1, QUESTIONS_A_LABEL))
        self._candidates = [np.zeros((2, 0)) for _ in self._names]  # rows, and their probabilities
        given = collection.given.over(self._names)
        self._rates = given.examples / max(len(given.images), 1)
        self._suspects: list[Question] = []
        self._given, self._recognised = np.zeros((2, len(self._names)))
        drawn: list[list[Question]] = [[] for _ in self._names]
        columns, start = np.flatnonzero(np.isin(collection.verdicts.names, self._names)), 0
        for (paths, *_), tags, own in decisions_by_path(sources, collection):
            first = self._first_copies(paths)
            self._gather_candidates(start, paths, own, first)
            self._gather_suspects(paths, own)
            for label, column in enumerate(columns):
                rows = np.flatnonzero((tags.held[:, column] == PREDICTED) & first)
                new = [
                    Question(float(own.chance[row, label]), paths[row], self._names[label]) for row in rows
                ]
                drawn[label] = nsmallest(SPOT_CHECKS_A_LABEL, drawn[label] + new, key=self._draw)
            start += len(paths)

        self.spot_checks = [question for own in drawn for question in own]
        self.telling = [question for label in range(len(self._names)) for question in self._ask(label, index)]
        reliable = (self._given >= LEAST_EXAMPLES) & (self._recognised >= RECOGNISED * self._given)
        trusted = set(np.compress(reliable, self._names))
        self.suspects = sorted(q for q in self._suspects if q.label in trusted)[:MOST_SUSPECTS]
        self.questions = _across_labels(self.telling) + self.suspects[:SUSPECTS_SHOWN]

    def _draw(self, question: Question) -> str:
        """A random order, which is the same in every run."""
        return digest(self._collection.manifest.photos[question.path], question.label)

    def _first_copies(self, paths: list[str]) -> np.ndarray:
        manifest = self._collection.manifest
        return np.array([manifest.copies[manifest.photos[path]][0] == path for path in paths])

    def _gather_candidates(self, start: int, paths: list[str], own: Opinions, first: np.ndarray) -> None:
        askable = first & [self._collection.sides.get(path) != "test" for path in paths]
        open_ = (
            askable[:, None] & (own.verdicts < GIVEN) & (~own.omitted | (own.score >= WORTH_A_SECOND_LOOK))
        )
        doubt = np.where(open_, doubt_of(own.chance), 0)
        most = CANDIDATES_A_QUESTION * self._count
        for label, earlier in enumerate(self._candidates):
            least = doubt_of(earlier[1]).min() if earlier.shape[1] == most else 0
            rows = np.flatnonzero(doubt[:, label] > least)
            both = np.hstack([earlier, [start + rows, own.chance[rows, label]]])
            self._candidates[label] = both[:, most_telling(doubt_of(both[1]), None, most)]

    def _ask(self, label: int, index: Index) -> list[Question]:
        rows, chances = self._candidates[label][0].astype(int), self._candidates[label][1]
        asked = most_telling(doubt_of(chances), index.vectors[rows] if index.backbone else None, self._count)
        return [Question(float(chances[i]), index.paths[rows[i]], self._names[label]) for i in asked]

    def _gather_suspects(self, paths: list[str], own: Opinions) -> None:
        given, others = own.verdicts == GIVEN, np.where(own.omitted, own.score, 0)
        self._given += given.sum(axis=0)
        self._recognised += (given & (own.score >= 0.5)).sum(axis=0)
        rivalled = (others.max(axis=1, initial=0) >= SURE)[:, None] & (own.score < UNLIKELY)
        for row, label in np.argwhere(given & (rivalled | (own.score < SLIPS * self._rates))):
            instead = self._names[others[row].argmax()] if others[row].max() >= 0.5 else ""
            self._suspects.append(
                Question(float(own.score[row, label]), paths[row], self._names[label], True, instead)
            )


def _across_labels(questions: list[Question]) -> list[Question]:
    """Take each label's first question before any label's second, and the most doubtful first."""
    asked, turns = Counter[str](), []
    for question in questions:
        turns.append(asked[question.label])
        asked[question.label] += 1
    doubts = doubt_of(np.array([question.score for question in questions]))
    return [questions[i] for i in np.lexsort((-doubts, np.array(turns)))[:QUESTIONS_SHOWN]]
