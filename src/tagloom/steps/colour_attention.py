"""Colour attention (Khan, van de Weijer and Vanrell 2009)."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field
from scipy.sparse import coo_array

from tagloom.labels import YES, Labels
from tagloom.steps.base import Column, FittedStep


class ColourAttention(FittedStep):
    """For each class, a histogram of shape words in which a patch counts by P(class | its colour)."""

    stage = "learn"
    classes_only = True

    sharpness: float = Field(2, gt=0)

    def fit(
        self,
        model: SimpleNamespace,
        labels: Labels,
        colours: Column,
        shapes: Column,
        weights: Column,
        words: Any,
    ) -> None:
        size, model.shapes_ = map(len, words.centres_[:2])
        histograms = np.array([np.bincount(*image, size) for image in zip(colours, weights, strict=True)])
        shares = histograms.T @ (labels.matrix == YES) / np.maximum(labels.examples, 1) + 0.05 / size
        model.attention_ = (shares / shares.sum(axis=1, keepdims=True)) ** self.sharpness

    def apply(self, model: SimpleNamespace, colours: Column, shapes: Column, weights: Column) -> np.ndarray:
        def describe(colour: np.ndarray, shape: np.ndarray, weight: np.ndarray) -> np.ndarray:
            joint = coo_array((weight, (shape, colour)), (model.shapes_, len(model.attention_)))
            histograms = (joint.tocsr() @ model.attention_).ravel()
            return (histograms / histograms.sum()).astype(np.float32)

        return np.array(list(map(describe, colours, shapes, weights, strict=True)))
