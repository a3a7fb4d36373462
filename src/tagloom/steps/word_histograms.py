"""Plain histograms of visual words."""

from types import SimpleNamespace

import numpy as np
from pydantic import Field

from tagloom.labels import Labels
from tagloom.steps.base import Column, FittedStep


class WordHistograms(FittedStep):
    """Reads patch weights and then one or more kinds of word, and joins a histogram of each kind."""

    stage = "encode"
    supervised = False

    power: float = Field(1, gt=0)

    def fit(self, model: SimpleNamespace, labels: Labels, weights: Column, *kinds: Column) -> None:
        model.sizes_ = [max(int(words.max()) for words in kind) + 1 for kind in kinds]

    def apply(self, model: SimpleNamespace, weights: Column, *kinds: Column) -> np.ndarray:
        histograms = [
            np.array([np.bincount(*image, size)[:size] for image in zip(kind, weights, strict=True)])
            ** self.power
            for kind, size in zip(kinds, model.sizes_, strict=True)
        ]
        return np.hstack([h / (h.sum(axis=1, keepdims=True) + 1e-12) for h in histograms], dtype=np.float32)
