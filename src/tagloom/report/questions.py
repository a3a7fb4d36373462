"""What is most worth a person's eye: telling questions, and random samples of the new tags."""

from collections.abc import Iterable
from heapq import nsmallest

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.digests import digest
from tagloom.learn.questions import CANDIDATES_A_QUESTION, doubt_of, most_telling
from tagloom.pipeline.results import Opinions, decisions_by_path
from tagloom.pipeline.specs import Sources
from tagloom.record.spot_checks import MOST_SAMPLE
from tagloom.record.tags import GIVEN
from tagloom.search.index import Index

QUESTIONS_A_LABEL, MOST_QUESTIONS = 50, 20_000
WORTH_A_SECOND_LOOK = 0.5  # a label that was left out of a labelled photo is asked about from this score up
Questions = list[tuple[str, str]]  # an image's path, and a label


def questions_of(sources: Sources, collection: Collection, index: Index) -> tuple[Questions, Questions]:
    """Return, label by label, the questions that would teach most, and the spot checks."""
    names, start = sources.vocabulary, 0
    count = int(np.clip(MOST_QUESTIONS // max(len(names), 1), 1, QUESTIONS_A_LABEL))
    most = CANDIDATES_A_QUESTION * count
    candidates = [np.zeros((2, 0)) for _ in names]  # rows, and the doubt about them
    drawn: list[list[str]] = [[] for _ in names]
    for (paths, *_), _, own in decisions_by_path(sources, collection):
        doubt, new = open_doubt(own) * askable(collection, paths)[:, None], own.new
        for label, earlier in enumerate(candidates):
            rows = np.flatnonzero(doubt[:, label] > (earlier[1].min() if earlier.shape[1] == most else 0))
            both = np.hstack([earlier, [start + rows, doubt[rows, label]]])
            candidates[label] = both[:, most_telling(both[1], None, most)]
            tagged = (paths[row] for row in np.flatnonzero(new[:, label]))
            drawn[label] = spot_checks(collection, names[label], [*drawn[label], *tagged])
        start += len(paths)

    telling = []
    for name, (places, doubts) in zip(names, candidates, strict=True):
        rows = places.astype(int)
        asked = most_telling(doubts, index.vectors[rows] if index.backbone else None, count)
        telling += [(index.paths[row], name) for row in rows[asked]]
    return telling, [(path, name) for name, paths in zip(names, drawn, strict=True) for path in paths]


def open_doubt(own: Opinions) -> np.ndarray:
    """Return how much in doubt each tag is. It is 0 where the user has settled it."""
    is_open = (own.verdicts < GIVEN) & (~own.omitted | (own.score >= WORTH_A_SECOND_LOOK))
    return np.where(is_open, doubt_of(own.chance), 0)


def askable(collection: Collection, paths: Iterable[str]) -> np.ndarray:
    """Return which images may be asked about: one copy of each photo, and no test image."""
    return np.array(
        [_is_first_copy(collection, p) and collection.sides.get(p) != "test" for p in paths], bool
    )


def spot_checks(collection: Collection, label: str, paths: Iterable[str]) -> list[str]:
    """Draw from the images that a label was predicted for, in a random order that is the same in every run."""
    photos, firsts = collection.manifest.photos, (p for p in paths if _is_first_copy(collection, p))
    return nsmallest(MOST_SAMPLE, firsts, key=lambda path: digest(photos[path], label))


def _is_first_copy(collection: Collection, path: str) -> bool:
    return collection.manifest.copies[collection.manifest.photos[path]][0] == path
