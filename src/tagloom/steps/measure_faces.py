"""Measuring faces."""

import numpy as np

from tagloom.faces.geometry import measure_face
from tagloom.steps.base import ImageStep


class MeasureFaces(ImageStep):
    """Gives (faces, parts, features), with NaN for a face that has a problem."""

    stage = "features"
    images_per_job = 20_000

    def extract(self, outlines: np.ndarray, parts: np.ndarray, problems: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            measured = np.array([measure_face(outline, parts) for outline in outlines])
        measured[(problems != "") | ~np.isfinite(measured).all(axis=(1, 2))] = np.nan
        return measured
