"""Topics of SIFT codes as further named features."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field

from tagloom.bags import Bags
from tagloom.labels import Labels
from tagloom.learn.sparse.coding import LassoCoder
from tagloom.learn.topics.plsa import PLSA
from tagloom.steps.base import Column, FittedStep

EDGES = ("upright", "rising", "level", "falling")  # across the gradients at 0°, 45°, 90° and 135°


class TextureTopics(FittedStep):
    """Reads named features, the `sums` of SIFT codes and their model. Adds the image's share of each topic."""

    stage = "encode"
    supervised = False

    size: int = Field(60, ge=1, le=1000)
    seed: int = 0

    def fit(
        self, model: SimpleNamespace, labels: Labels, features: Column, grids: np.ndarray, coder: LassoCoder
    ) -> None:
        model.topics_ = self._plsa().fit(_counts(grids)).components_
        strengths = (model.topics_ @ np.square(coder.components_)).reshape(len(model.topics_), -1, len(EDGES))
        shares = strengths.sum(axis=1) / strengths.sum(axis=(1, 2))[:, None]
        model.names_ = [
            f"texture {number} ({EDGES[own.argmax()] if own.max() > 1 / 3 else 'mixed'} edges)"
            for number, own in enumerate(shares, 1)
        ]

    def apply(self, model: SimpleNamespace, features: Column, grids: np.ndarray) -> Column:
        plsa, bags = self._plsa(), Bags.of(features)
        plsa.components_ = model.topics_
        rows = np.hstack([bags.rows, plsa.transform(_counts(grids))[bags.owners]], dtype=np.float32)
        return bags.split(rows)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str] | None:
        return None if inputs is None else [*inputs, *model.names_]

    def _plsa(self) -> PLSA:
        return PLSA(self.size, 50, fold_in_steps=10, random_state=self.seed)


def _counts(grids: np.ndarray) -> np.ndarray:
    return grids.sum(axis=(1, 2), dtype=np.float32)
