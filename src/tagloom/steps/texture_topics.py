"""Topics of SIFT codes as further named features."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from pydantic import Field

from tagloom.bags import Bags
from tagloom.labels import Labels
from tagloom.learn.topics.plsa import PLSA
from tagloom.steps.base import Column, FittedStep

EDGES = ("upright", "rising", "level", "falling")  # across the gradients at 0°, 45°, 90° and 135°
EXAMPLES = 3  # photos that show what a topic means


class TextureTopics(FittedStep):
    """Reads named features, the `sums` of SIFT codes and their model. Adds the image's share of each topic.

    Without codes, as on a table, it passes the features on.
    """

    stage = "encode"
    supervised = False
    for_table = "texture-topics"

    size: int = Field(60, ge=1, le=1000)
    name: str = "texture"
    seed: int = 0

    def fit(
        self,
        model: SimpleNamespace,
        labels: Labels,
        features: Column,
        grids: np.ndarray | None = None,
        coder: Any = None,
    ) -> None:
        model.names_ = []
        if grids is None:
            return
        plsa = self._plsa().fit(_counts(grids))
        model.topics_ = plsa.components_
        strengths = (model.topics_ @ np.square(coder.components_)).reshape(len(model.topics_), -1, len(EDGES))
        shares = strengths.sum(axis=1) / strengths.sum(axis=(1, 2))[:, None]
        model.names_ = [
            f"{self.name} {number} ({EDGES[own.argmax()] if own.max() > 1 / 3 else 'mixed'} edges)"
            for number, own in enumerate(shares, 1)
        ]
        fullest = np.argsort(-plsa.transform(_counts(grids)), axis=0, kind="stable")[:EXAMPLES]
        model.example_images_ = np.array(labels.images)[fullest.T]

    def apply(self, model: SimpleNamespace, features: Column, grids: np.ndarray | None = None) -> Column:
        if grids is None:
            return features
        plsa, bags = self._plsa(), Bags.of(features)
        plsa.components_ = model.topics_
        rows = np.hstack([bags.rows, plsa.transform(_counts(grids))[bags.owners]], dtype=np.float32)
        return (
            rows.reshape(*features.shape[:-1], -1) if isinstance(features, np.ndarray) else bags.split(rows)
        )

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str] | None:
        return None if inputs is None else [*inputs, *model.names_]

    def _plsa(self) -> PLSA:
        return PLSA(self.size, 50, fold_in_steps=10, random_state=self.seed)


def _counts(grids: np.ndarray) -> np.ndarray:
    return grids.sum(axis=(1, 2), dtype=np.float32)
