"""Kernel regression explained by the labelled images that counted most."""

import numpy as np

from tagloom.pipeline.batch import Batch
from tagloom.views.base import Evidence, Picture, Reason, Term, View

SHOWN = 4
NEAREST = 256
ALIKE = 0.1  # a photo with a lower cosine is no reason, whatever its weight


class NeighboursView(View):
    """A score is a weighted sum of the labelled images' yes and no; these are the heaviest yeses.

    The weights are solved for among the nearest images alone, which carry nearly all of them. An image is
    never a reason for itself.
    """

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        model, vector = self.estimator, batch[self.node.reads[0]][row : row + 1]
        fading = float(model.fading(model.nearest(vector := model.smoothed(vector))[0])[0])
        likeness = model.points_ @ vector[0]
        images, reasons = list(self.model.examples), []
        examples = np.flatnonzero(model.point_rows_ < len(images))
        near = examples[np.argsort(-likeness[examples], kind="stable")[:NEAREST]]
        near = near[np.array([images[point] != batch.images[row] for point in model.point_rows_[near]], bool)]
        kernel = np.exp(model.solver.gamma * (model.points_[near] @ model.points_[near].T - 1))
        shares = np.linalg.solve(
            kernel + model.ridge_ * np.eye(len(near)), np.exp(model.solver.gamma * (likeness[near] - 1))
        )
        shares *= model.point_labels_[near, label]
        for best in np.argsort(-shares, kind="stable")[:SHOWN]:
            if shares[best] > 0 and likeness[near[best]] >= ALIKE:
                image = images[model.point_rows_[near[best]]]
                name = self.model.examples[image]
                text = f"it looks like {name} (likeness {likeness[near[best]]:.2f})"
                reasons.append(
                    Reason(text, float(shares[best]), terms=[Term(name, examples=[Picture(image)])])
                )
        if fading < 0.9:
            reasons.append(
                Reason(
                    "but it is unlike any image that was learned from, which lowers every score", fading - 1
                )
            )
        return Evidence(reasons)
