"""Why an image got its tags."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from tagloom.errors import counted
from tagloom.learn.calibration.doubts import HELD_BACK
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.model import Model, veto
from tagloom.views import views_of
from tagloom.views.base import SLIGHT, Reason
from tagloom.views.where import Where, pointing_step


@dataclass
class Explanation:
    """With `base`, `score` is exactly the logistic of `base` plus each reason's weight × degree."""

    label: str
    score: float
    kept: bool
    base: float | None
    reasons: list[Reason]
    source: str | None = None  # as in tags.parquet, for a photo of the run
    mask: np.ndarray | None = None  # where the label's thing is, once `Explainer.point` has said so


class Outcome(NamedTuple):
    """What a run made of one of its photos and a label."""

    score: float
    kept: bool
    source: str | None


class Explainer:
    """Explains a model's decisions on the images of a batch.

    For a photo of the run, `outcomes` by label take the place of what the model makes of it now.
    """

    def __init__(self, model: Model, batch: Batch, outcomes: Mapping[str, Outcome] | None = None) -> None:
        self.model, self.batch, self.views, self._outcomes = model, batch, views_of(model), outcomes or {}
        if batch.images:  # the score stays, as it is what the reasons add up to
            veto({"kept": batch[f"{FINAL}.kept"]}, batch.images, model.labels, model.rejected)

    def best_labels(self, row: int) -> list[int]:
        """Return the kept labels, likeliest first, or else the one likeliest."""
        outcomes = [self._outcome(row, label) for label in range(len(self.model.labels))]
        order = sorted(range(len(outcomes)), key=lambda label: -outcomes[label].score)
        return [label for label in order if outcomes[label].kept] or order[:1]

    def explain(self, row: int, label: int) -> Explanation:
        """Gather every view's reasons for one image and label."""
        decider, sources = self.model.estimators[FINAL], self.model.chain[FINAL].score_sources
        reasons, base = [], None
        for view in self.views:
            evidence = view.evidence(self.batch, row, label)
            if evidence.base is not None and {view.name} == sources:
                slope = float(decider.slopes_[label, 0])
                base = slope * evidence.base + float(decider.intercepts_[label])
                evidence.reasons = _worth_telling(
                    [replace(r, weight=slope * r.weight) for r in evidence.reasons]
                )
            reasons += evidence.reasons
        score, kept, origin = self._outcome(row, label)
        if origin == "rejected" and not score:
            return Explanation(
                self.model.labels[label], 0, False, None, [Reason("you rejected it", 0)], origin
            )
        own = float(self.batch[f"{FINAL}.score"][row, label])
        if base is not None and abs(score - own) > 1e-4:
            shift = np.subtract(*logit(np.clip([score, own], 1e-7, 1 - 1e-7)))
            reasons.append(
                Reason("the run scored this labelled photo with rules learned without it", float(shift))
            )
        if not kept and origin is None and (why := self._why_not(row, label, score)):
            reasons.append(Reason(why, 0))
        return Explanation(self.model.labels[label], score, kept, base, reasons, origin)

    def point(self, row: int, file: Path, explanations: list[Explanation]) -> None:
        """Give explanations their masks. A method that has not learned to point shows its top reason's place."""
        where = Where(self.model, self.batch.images[row], file) if pointing_step(self.model) else None
        for why in explanations:
            places = (term.place.mask for reason in why.reasons for term in reason.terms if term.place)
            why.mask = (
                where.mask(self.model.labels.index(why.label))
                if where
                else next((mask for mask in places if mask is not None), np.ones((1, 1), bool))
            )

    def _why_not(self, row: int, label: int, score: float) -> str:
        """Say why a likely tag was not kept."""
        decider = self.model.estimators[FINAL]
        if doubt := decider.doubts_[label]:
            return f"the label is held back: {HELD_BACK[doubt]}"
        if score < decider.thresholds_[label]:
            return ""
        if self._outcomes and self.batch[f"{FINAL}.kept"][row, label]:
            return "but you left this label out, or said no to it"
        ranks = self.batch[f"{FINAL}.rank"][row]
        if decider.rivals_[label] and (first := ranks[decider.rivals_].min()) < ranks[label]:
            return f"but labels exclude each other, and {self.model.labels[ranks.tolist().index(first)]} fits better"
        return "but the photo as a whole is too unlike the examples, or you said no to it"

    def _outcome(self, row: int, label: int) -> Outcome:
        score, kept = (self.batch[f"{FINAL}.{output}"][row, label] for output in ("score", "kept"))
        return self._outcomes.get(self.model.labels[label], Outcome(float(score), bool(kept), None))


def _worth_telling(reasons: list[Reason]) -> list[Reason]:
    """Put the rules that add next to nothing together."""
    slight = [points for reason in reasons if abs(points := reason.weight * reason.degree) < SLIGHT]
    rest = (
        [Reason(f"{counted(len(slight), 'rule')} that it barely meets", sum(slight))] if any(slight) else []
    )
    return [reason for reason in reasons if abs(reason.weight * reason.degree) >= SLIGHT] + rest
