"""Region growing."""

import numpy as np
from pydantic import Field

from tagloom.steps.base import ImageStep
from tagloom.vision.region_growing import grow_regions


class GrowRegions(ImageStep):
    """Gives a map of region numbers."""

    stage = "segment"

    side: int = Field(192, ge=32)
    tolerance: float = Field(14, gt=0)
    max_regions: int = Field(8, ge=1, le=64)
    min_area: float = Field(0.02, ge=0, le=1)

    def extract(self, image: np.ndarray) -> np.ndarray:
        return grow_regions(image, self.tolerance, self.max_regions, self.min_area)
