"""Why an image got its tags."""

from dataclasses import dataclass, replace

import numpy as np

from tagloom.pipeline.chain import FINAL, source
from tagloom.pipeline.flow import Flow
from tagloom.pipeline.model import Model, veto
from tagloom.views import views_of
from tagloom.views.base import Reason


@dataclass
class Explanation:
    """With `base`, `score` is exactly the logistic of `base` plus each reason's weight × degree."""

    label: str
    score: float
    kept: bool
    base: float | None
    reasons: list[Reason]


class Explainer:
    """Explains a model's decisions on the images of a flow."""

    def __init__(self, model: Model, flow: Flow) -> None:
        self.model, self.flow, self.views = model, flow, views_of(model)
        if flow.images:  # the score stays, as it is what the reasons add up to
            veto({"kept": flow[f"{FINAL}.kept"]}, flow.images, model.labels, model.rejected)

    def best_labels(self, row: int) -> list[int]:
        """Return the kept labels, likeliest first, or else the one likeliest."""
        order = np.argsort(-self.flow[f"{FINAL}.score"][row], kind="stable")
        return (order[self.flow[f"{FINAL}.kept"][row][order]].tolist()) or [int(order[0])]

    def explain(self, row: int, label: int) -> Explanation:
        """Gather every view's reasons for one image and label."""
        decider, reads = self.model.estimators[FINAL], self.model.chain[FINAL].reads
        reasons, base = [], None
        for view in self.views:
            evidence = view.evidence(self.flow, row, label)
            if evidence.base is not None and {view.name} == set(map(source, reads)):
                slope = float(decider.slopes_[label, 0])
                base = slope * evidence.base + float(decider.intercepts_[label])
                evidence.reasons = [replace(r, weight=slope * r.weight) for r in evidence.reasons]
            reasons += evidence.reasons
        score, kept = (self.flow[f"{FINAL}.{output}"][row, label] for output in ("score", "kept"))
        return Explanation(self.model.labels[label], float(score), bool(kept), base, reasons)
