"""Normalised cuts."""

import numpy as np
from pydantic import Field

from tagloom.steps.base import ImageStep
from tagloom.vision.normalised_cuts import normalised_cuts


class CutRegions(ImageStep):
    """Gives a map of region numbers."""

    stage = "segment"

    side: int = Field(128, ge=32)
    max_regions: int = Field(10, ge=1, le=64)
    max_cut: float = Field(0.5, gt=0)
    superpixels: int = Field(120, ge=4, le=1000)

    def extract(self, image: np.ndarray) -> np.ndarray:
        return normalised_cuts(image, self.max_regions, self.max_cut, self.superpixels)
