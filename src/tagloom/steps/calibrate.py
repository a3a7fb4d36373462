"""Probabilities, ranks and kept tags."""

import numpy as np
from pydantic import Field

from tagloom.errors import TagloomError
from tagloom.labels import Labels
from tagloom.learn.decider import Decider
from tagloom.steps.base import Column, FittedStep


class Calibrate(FittedStep):
    """Reads one or more steps' scores, and gives `score`, `rank` and `kept`."""

    stage = "decide"
    fits_on_held_out = True
    images_per_job = 2500  # its jobs also apply every step before it that is not stored

    task: str = "tagging"
    rank_for_words: int | None = Field(5, ge=1)
    own_order: bool = False

    def estimator(self) -> Decider:
        return Decider(
            exclusive=self.task == "classification", words=self.rank_for_words, own_order=self.own_order
        )

    def fit(self, model: Decider, labels: Labels, *scores: np.ndarray) -> None:
        if any(np.shape(kind[0]) != (len(labels.names),) for kind in scores):
            raise TagloomError("calibrate reads a score for each label. Put a learner before it.")
        model.fit(np.stack(scores, axis=-1), labels.matrix)

    def apply(self, model: Decider, *scores: np.ndarray) -> dict[str, Column]:
        return model.decide(np.stack(scores, axis=-1))._asdict()
