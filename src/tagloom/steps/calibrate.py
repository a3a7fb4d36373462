"""Probabilities, ranks and kept tags."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from tagloom.errors import TagloomError
from tagloom.evidence import Evidence
from tagloom.learn.calibration.blending import blend_weights
from tagloom.learn.calibration.decider import Decider
from tagloom.neural.registry import BackboneName, reads_text
from tagloom.steps.base import Column, FittedStep
from tagloom.typed_words import phrases_of


class Calibrate(FittedStep):
    """Reads one or more steps' scores, and perhaps how typical each image is. Gives `score`, `rank` and `kept`.

    With `blend`, the scores are first merged into one, by weights that suit the held-out images.
    """

    stage = "decide"
    fits_on_held_out = True
    sees_unlabelled = True
    images_per_job = 2500  # its jobs also apply every step before it that is not stored

    task: str = "auto"
    rank_for_words: int | None = Field(5, ge=1)
    own_order: bool = False
    blend: bool = False
    precision: float | None = Field(None, gt=0, lt=1)
    doubt: float | None = Field(None, ge=0, lt=1)
    bounded: bool = False
    min_examples: int = Field(3, ge=1)
    backbone: BackboneName = "fast"
    words: tuple[str, ...] = ()

    def output_names(self) -> tuple[str, ...]:
        return ("score", "rank", "kept")

    def estimator(self) -> Decider:
        exclusive = None if self.task == "auto" else self.task == "classification"
        settings = self.model_dump(include={"own_order", "precision", "doubt", "bounded", "min_examples"})
        return Decider(exclusive, self.rank_for_words, **settings)

    def fit(self, model: Decider, labels: Evidence, *inputs: np.ndarray) -> None:
        if np.ndim(inputs[0]) != 2 or any(
            np.shape(kind[0]) not in ((len(labels.names),), ()) for kind in inputs
        ):
            raise TagloomError("calibrate reads a score for each label. Put a learner before it.")
        scores, typical = _sorted(inputs)
        if self.blend:
            model.blend_ = blend_weights(scores, labels.matrix)
        scores = self._blended(model, scores)
        # A word needs no example if the text step is among those that are read.
        words = (
            phrases_of(self.words, labels.names) if reads_text(self.backbone) and scores.shape[2] > 1 else {}
        )
        model.fit(scores, labels, typical, [name in words for name in labels.names])

    def apply(self, model: Decider, *inputs: np.ndarray) -> dict[str, Column]:
        scores, typical = _sorted(inputs)
        return model.decide(self._blended(model, scores), typical)._asdict()

    def figures(self, model: Decider) -> dict[str, float]:
        return {f"weight_{n}": float(share) for n, share in enumerate(model.blend_, 1)} if self.blend else {}

    def _blended(self, model: Decider, scores: np.ndarray) -> np.ndarray:
        return scores @ model.blend_[:, None] if self.blend else scores


def _sorted(inputs: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray | None]:
    scores = np.stack([kind for kind in inputs if kind.ndim == 2], axis=-1)
    return scores, next((kind for kind in inputs if kind.ndim == 1), None)
