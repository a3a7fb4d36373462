"""Colour levels, with or without DITC."""

from typing import Any

import numpy as np
from pydantic import Field

from tagloom.labels import YES, Labels
from tagloom.learn.colour.levels import ColourLevels, Patches
from tagloom.steps.base import Column, FittedStep


class Levels(FittedStep):
    """Reads the four outputs of `visual-words` and its model, and gives one row an image."""

    stage = "learn"
    classes_only = True

    levels: int = Field(3, ge=0, le=6)
    keep: float = Field(0.5, gt=0, le=1)
    shape_weight: float = 1
    evenness: float = Field(0.5, ge=0, le=1)
    rest: float = Field(0, ge=0)
    whole: float = Field(0.1, ge=0)
    power: float = Field(1, gt=0)
    ditc: int | None = Field(None, ge=2)
    smoothing: float = Field(1, ge=0)

    def estimator(self) -> ColourLevels:
        return ColourLevels(size=self.ditc, **self.model_dump(exclude={"ditc"}))

    def fit(self, model: ColourLevels, labels: Labels, *inputs: Any) -> None:
        *words, codebooks = inputs
        model.fit(
            list(map(Patches, *words, strict=True)), labels.matrix == YES, list(map(len, codebooks.centres_))
        )

    def apply(self, model: ColourLevels, *words: Column) -> np.ndarray:
        return model.transform(list(map(Patches, *words, strict=True)))
