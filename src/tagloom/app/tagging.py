"""The tags that hold now: the latest results, under all that the record has gained since."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, get_args

import numpy as np

from tagloom.app.results import Results
from tagloom.labels import UNKNOWN, namer
from tagloom.learn.questions import most_telling
from tagloom.pipeline.results import Opinions, opinions_of
from tagloom.record import tags
from tagloom.record.store import ANSWER, Record
from tagloom.record.teaching import TAUGHT, Taught
from tagloom.report.questions import open_doubt, spot_checks
from tagloom.report.verdicts import Verdict
from tagloom.search.building import index_values
from tagloom.search.query import FITS, Search
from tagloom.typed_words import text_of

REMEMBERED = 20  # labels
UNSEEN = 0.02  # the probability of a label that nothing is known of yet
View = Literal["new", "unsure", "given", "rejected"]


class Label(NamedTuple):
    """One label on every image. `held` has the codes of `record.tags`."""

    name: str
    held: np.ndarray
    opinions: Opinions

    def rows(self, view: View) -> np.ndarray:
        """Return the images in one view, the likeliest first."""
        held, chance = self.held, self.opinions.chance
        wanted = {
            "new": held == tags.PREDICTED,
            "unsure": (held == UNKNOWN) & (chance >= FITS),
            "given": tags.is_yes(held),
            "rejected": held == tags.REJECTED,
        }[view]
        return np.flatnonzero(wanted)[np.argsort(-chance[wanted], kind="stable")]

    @property
    def counts(self) -> dict[View, int]:
        """The number of images in each view."""
        return {view: len(self.rows(view)) for view in get_args(View)}


class Tagging:
    """Answers that the results have not learned from correct their scores at once, as an estimate.

    While the photos are read again by another backbone, `later` has the part that is done. It serves free text,
    and the labels that `results` lack.
    """

    def __init__(self, results: Results, later: Results | None, record: Record) -> None:
        self.results, self.later = results, later
        self.taught: Taught = record.fact(TAUGHT, {})
        collection, before = results.collection, results.collection.verdicts
        was_answered = tags.is_answer(before.matrix).any(axis=1)
        answered = {*record.answered(), *np.compress(was_answered, before.images).tolist()}
        photos = sorted(photo for photo in answered if results.rows_of(photo))
        statements = tags.in_force(record, photos)

        given = set(np.compress(collection.given.examples, collection.given.names).tolist())
        words = [name for name, phrase in self.taught.items() if phrase is not None]
        answered_only = collection.taught.keys() - given  # such a label ends with its last answer
        known = [name for name in before.names if name not in answered_only]
        self.names = tags.with_accepted([*words, *known], statements)
        self.named = namer(self.names)
        self.answers = Counter(self.named(s.label) for s in statements if s.who == ANSWER)
        self.columns = {name: j for j, name in enumerate(self.names)}

        copies = [(row, photo) for photo in photos for row in results.rows_of(photo)]
        self._rows, photos = np.array([row for row, _ in copies], int), [photo for _, photo in copies]
        self._said = tags.verdicts(statements, set(photos), self.names).of(photos).matrix
        self._said[self._said == tags.SHOWN] = UNKNOWN
        changed = (self._said != before.of(photos).over(self.names).matrix).any(axis=0)
        self._changed = set(np.compress(changed, self.names).tolist())
        self._labels: dict[str, Label] = {}

    @cached_property
    def examples(self) -> dict[str, int]:
        """The number of images that the user has given each label, or accepted it for."""
        results, before = self.results, self.results.collection.verdicts.over(self.names)
        copies = np.array([len(results.rows_of(photo)) for photo in before.images], int)
        then = before.of(results.photos[row] for row in self._rows).matrix
        counts = (
            copies @ tags.is_yes(before.matrix)
            + tags.is_yes(self._said).sum(axis=0)
            - tags.is_yes(then).sum(axis=0)
        )
        return dict(zip(self.names, counts.tolist(), strict=True))

    @property
    def unlearned(self) -> list[str]:
        """The labels whose scores are not just those of the results."""
        return [name for name in self.names if self.is_estimate(name)]

    def spoken_of(self, row: int) -> list[str]:
        """List the labels that the user has given an image, accepted for it or rejected."""
        said = self.results.collection.verdicts.of([self.results.photos[row]]).over(self.names).matrix[0]
        said = next(iter(self._said[self._rows == row]), said)
        return np.compress((said >= tags.GIVEN) & (said <= tags.REJECTED), self.names).tolist()

    def is_estimate(self, label: str) -> bool:
        """Whether the label has answers, or a phrase, that the results have not learned from."""
        before = self.results.collection.taught
        return label in self._changed or (label in self.taught and self.taught[label] != before.get(label, 0))

    def verdict(self, label: str) -> Verdict | None:
        """Return the latest verdict about a label, if it has had one."""
        source = self.source(label) or self.results
        return source.verdicts.get(label)

    def said(self, label: str) -> np.ndarray:
        """Return where the record leaves a label on every image, in its codes."""
        said = self.results.said(label)
        said[self._rows] = self._said[:, self.columns[label]]
        return said

    def label(self, name: str) -> Label:
        """Work out the tags of one label."""
        if (label := self._labels.get(name)) is None:
            own = self._opinions(name)
            label = Label(name, tags.hold(own.verdicts, own.likely), own)
            self._labels = dict([*list(self._labels.items())[-REMEMBERED:], (name, label)])
        return label

    def questions(self, name: str, count: int, passed: Sequence[int] = ()) -> list[int]:
        """Return the rows that would teach most about a label, other than those that were `passed` over."""
        index, doubt = self.results.index, open_doubt(self.label(name).opinions) * self.results.askable
        doubt[list(passed)] = 0
        return most_telling(doubt, index.vectors if index.backbone else None, count).tolist()

    def spot_checks(self, name: str) -> list[int]:
        """Return a random sample of a label's new tags."""
        results = self.results
        paths = (results.paths[row] for row in self.label(name).rows("new"))
        return [results.row[path] for path in spot_checks(results.collection, name, paths)]

    @property
    def reads_text(self) -> bool:
        """Whether any photos have been read by a model that understands words."""
        return (self.later or self.results).index.reads_text

    def remember(self, label: str, phrase: str) -> None:
        """Leave a label's vector in the user's cache, so that the learner need not load the text model as well."""
        from tagloom.neural.registry import checkpoint_of
        from tagloom.neural.text import remembered_words

        if (backbone := (self.later or self.results).index.backbone) and self.reads_text:
            remembered_words([text_of(label, phrase)], checkpoint_of(backbone))

    def phrase_chances(self, phrase: str) -> np.ndarray:
        """Return every image's probability of some free text."""
        source = self.later or self.results
        return self._spread(source, source.index.phrase_chances(phrase))

    def source(self, label: str) -> Results | None:
        """Return the results to take a label's scores from. A word is best known to a model that has read it."""
        order = (
            [self.later, self.results] if self.taught.get(label) is not None else [self.results, self.later]
        )
        return next((results for results in order if results and label in results.columns), None)

    def _opinions(self, label: str) -> Opinions:
        results, said = self.results, self.said(label)
        score, kept = np.zeros(len(said), np.float32), np.zeros(len(said), bool)
        learned, propensity, threshold = np.full(len(said), UNKNOWN), 0.0, np.inf
        if source := self.source(label):
            score, kept = (self._spread(source, source.decisions(label, k)) for k in ("score", "kept"))
            learned, column = self._spread(source, source.said(label), UNKNOWN), source.columns[label]
            propensity, threshold = source.decider.propensities_[column], source.decider.thresholds_[column]
        elif (phrase := self.taught.get(label)) is not None and self.reads_text:
            score = self.phrase_chances(text_of(label, phrase))
        elif label not in results.collection.unwanted and (said == tags.ACCEPTED).any():
            score += UNSEEN

        answered = (said != learned) & (said >= tags.GIVEN) & results.askable
        if answered.any() and score.any() and results.corrector:
            settled = np.flatnonzero((said == learned) & (said >= tags.GIVEN) & (said <= tags.REJECTED))
            yes = tags.is_yes(said[answered])
            corrected = results.corrector.corrected(score, np.flatnonzero(answered), yes, settled)
            # A tag that was likely enough and yet not kept has another reason against it.
            score, kept = corrected, (corrected >= threshold) & (kept | (score < threshold))
        return opinions_of(score, kept, said, results.given(label), np.array(propensity), np.array(threshold))

    def _spread(self, source: Results, values: np.ndarray, missing: int = 0) -> np.ndarray:
        """Lay values for the images of some results over the rows of the main ones."""
        if source is self.results:
            return values
        return np.append(values, np.array(missing, values.dtype))[self._later_rows]

    @cached_property
    def _later_rows(self) -> np.ndarray:
        assert self.later is not None
        return np.array([self.later.row.get(path, -1) for path in self.results.paths])


class LiveSearch(Search):
    """The command's search, over the tags as they are now."""

    def __init__(self, tagging: Tagging) -> None:
        super().__init__(tagging.results.index, tagging.names)
        self._tagging = tagging

    @property
    def reads_text(self) -> bool:
        return self._tagging.reads_text

    def of_label(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        own = self._tagging.label(self._tagging.names[label])
        return index_values(own.held, own.opinions.score)

    def of_phrase(self, phrase: str) -> np.ndarray:
        return self._tagging.phrase_chances(phrase)
