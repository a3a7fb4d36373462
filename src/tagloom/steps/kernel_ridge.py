"""Kernel regression on unit vectors."""

import numpy as np
from pydantic import Field

from tagloom.errors import TagloomError
from tagloom.evidence import Evidence
from tagloom.learn.kernels.open_set import OpenSetTagger, Scores
from tagloom.learn.kernels.solver import Solver
from tagloom.steps.base import Column, ScoringStep


class KernelRidge(ScoringStep):
    """Reads unit vectors, and perhaps the `text` step. Gives a score for each label.

    `relative` allows for the photos that show a label and were not given it. `typical` says how plainly an
    image shows any label at all.
    """

    leaves_one_out = True
    sees_unlabelled = True

    gamma: float = Field(1, gt=0)
    ridge: float | None = Field(None, gt=0)
    max_exact: int = Field(10_000, ge=2)
    landmarks: int = Field(6000, ge=2)
    seed: int = 0

    def output_names(self) -> tuple[str, ...]:
        return ("value", "relative", "typical")

    def estimator(self) -> OpenSetTagger:
        return OpenSetTagger(Solver(self.gamma, self.max_exact, self.landmarks, self.seed), self.ridge)

    def apply(
        self, model: OpenSetTagger, vectors: np.ndarray, text: np.ndarray | None = None
    ) -> dict[str, Column]:
        return _outputs(model.scores(vectors, text))

    def left_out(self, model: OpenSetTagger) -> dict[str, Column]:
        return _outputs(model.left_out_)

    def fit(
        self, model: OpenSetTagger, labels: Evidence, vectors: np.ndarray, text: np.ndarray | None = None
    ) -> None:
        if np.ndim(vectors[0]) != 1 or not np.allclose(np.linalg.norm(vectors, axis=1).max(), 1, atol=1e-3):
            raise TagloomError(
                "kernel-ridge reads one unit vector an image. Put a `normalise` step before it."
            )
        model.fit(vectors, labels, text)

    def figures(self, model: OpenSetTagger) -> dict[str, float]:
        return {"ridge": model.ridge_}


def _outputs(scores: Scores) -> dict[str, Column]:
    return {
        "value": rough_log_odds(scores.plain),
        "relative": rough_log_odds(scores.relative),
        "typical": (scores.relative.max(axis=1, initial=0) * scores.nearest).astype(np.float32),
    }


def rough_log_odds(scores: np.ndarray) -> np.ndarray:
    """Bend regression values onto a scale on which a logistic curve fits them well."""
    return (2 * np.log(np.maximum(scores, 0) + 0.02) + 5 * scores - 0.5).astype(np.float32)
