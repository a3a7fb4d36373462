"""How a fitted step presents itself: its tables, its part of the report, and its reasons."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

    from tagloom.pipeline.batch import Batch
    from tagloom.pipeline.model import Model

SLIGHT = 0.05  # a rule that adds fewer points is not worth telling of


@dataclass
class Picture:
    """An image by its content id, with a coarse boolean mask of the part that matters."""

    image: str
    mask: np.ndarray | None = None
    box: tuple[float, ...] | None = None  # left, top, right, bottom, as shares; by default round the mask
    outline: np.ndarray | None = None  # points to join, as shares of the width and height


@dataclass
class Term:
    """One part of a reason, the degree to which it holds, where, and examples of what it means."""

    text: str
    degree: float | None = None
    place: Picture | None = None
    examples: list[Picture] = field(default_factory=list)
    setting: bool = False  # it is about the surroundings of the label's thing
    cites: int | None = None  # the number of the topic or blob that it is about


@dataclass
class Reason:
    """One thing that counted. Where reasons add up, it adds `weight * degree` to the log-odds."""

    text: str
    weight: float
    degree: float = 1.0
    terms: list[Term] = field(default_factory=list)


@dataclass
class Evidence:
    """A step's reasons for one label. With `base`, its score is exactly `base` plus the reasons."""

    reasons: list[Reason]
    base: float | None = None


class View:
    """Presents the step `name` of a model."""

    template: ClassVar[str | None] = None  # its section of the report, which is given the view

    def __init__(self, model: Model, name: str) -> None:
        self.model, self.name = model, name
        self.node, self.estimator = model.chain[name], model.estimators[name]

    def tables(self) -> dict[str, pa.Table]:
        """Return Parquet files for the method's folder, by name."""
        return {}

    def pages(self) -> list[str]:
        """Name templates that become pages of the same name in the method's folder."""
        return []

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        """Say why one image of the batch got its score for one label."""
        return Evidence([])


def served(labels: list[str], weights: np.ndarray) -> str:
    """Name the few labels that something speaks for most, given its weight for each."""
    best = np.argsort(-weights, kind="stable")[:3]
    return ", ".join(labels[j] for j in best if weights[j] > max(weights.max() / 2, 0)) or "no label"


def whereabouts(mask: np.ndarray) -> str:
    """Say where in the picture a region lies."""
    y, x = (np.mean(axis + 0.5) / size for axis, size in zip(np.nonzero(mask), mask.shape, strict=True))
    height = "top" if y < 0.36 else "bottom" if y > 0.64 else ""
    side = "left" if x < 0.36 else "right" if x > 0.64 else ""
    return f"{f'{height} {side}'.strip() or 'centre'}, {max(mask.mean(), 0.01):.0%} of the picture"
