"""Hand-made colour, texture and edge features."""

from collections.abc import Sequence
from typing import Any, Literal

import cv2
import numpy as np
from pydantic import Field

from tagloom.errors import TagloomError
from tagloom.steps.base import ImageStep
from tagloom.vision.blob_features import BLOB_FEATURES, blob_features
from tagloom.vision.features import PAPER_FEATURES, paper_features
from tagloom.vision.rich_features import RICH_FEATURES, rich_features

IN_REGION = "a region's "
KINDS = {
    "paper": (paper_features, PAPER_FEATURES),
    "rich": (rich_features, RICH_FEATURES),
    "blob": (blob_features, BLOB_FEATURES),
}


class HandMade(ImageStep):
    """Gives one row for the whole image, or one for each region.

    With the scope `both`, a region's row holds the whole image's features and then its own.
    """

    stage = "features"

    side: int = Field(192, ge=32)
    kind: Literal["paper", "rich", "blob"] = "paper"
    scope: Literal["auto", "image", "regions", "both"] = "auto"

    @property
    def _scope(self) -> str:
        """The rich features say where things are by themselves, and are too many to double."""
        return self.scope if self.scope != "auto" else "both" if self.kind == "paper" else "image"

    def completed(self, reads: list[str]) -> list[str]:
        """The whole image needs no regions, so they are not worked out."""
        if self._scope != "image" and len(reads) < 2:
            raise TagloomError(
                f"With the scope {self._scope!r}, hand-made reads the image and a step that segments it."
            )
        return reads[:1] if self._scope == "image" else reads

    def extract(self, image: np.ndarray, regions: np.ndarray | None = None) -> np.ndarray:
        describe = KINDS[self.kind][0]
        if self._scope == "image" or regions is None:
            return describe(image)
        regions = cv2.resize(regions, image.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        rows = describe(image, regions)
        if self._scope == "regions":
            return rows
        return np.hstack([np.repeat(describe(image), len(rows), axis=0), rows])

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str]:
        whole = KINDS[self.kind][1]
        part = [f"{IN_REGION}{name}" for name in whole]
        return {"image": whole, "regions": part, "both": [*whole, *part]}[self._scope]
