"""Finding faces in photographs."""

import numpy as np
from pydantic import Field

from tagloom.faces.landmarks import PART_OF_POINT, find_faces
from tagloom.faces.models import MODELS, model_folder
from tagloom.inputs.images import UnusableImageError
from tagloom.steps.base import ImageStep


class Landmarks(ImageStep):
    """Gives each face's outline, the `parts` of its points, its `problems` and its `boxes`, and the image's `size`.

    A box is left, top, right and bottom as shares of the image.
    """

    stage = "segment"
    images_per_job = 500
    for_table = "landmark-table"

    side: int = Field(2048, ge=128)

    def output_names(self) -> tuple[str, ...]:
        return ("outlines", "parts", "problems", "boxes", "size")

    def prepare(self) -> None:
        model_folder()

    def provenance(self) -> dict[str, str]:
        return MODELS

    def extract(self, image: np.ndarray) -> dict[str, np.ndarray]:
        if not (faces := find_faces(image)):
            raise UnusableImageError("no face found")
        outlines = np.array([face.outline for face in faces])
        low, high = outlines.min(axis=1), outlines.max(axis=1)
        reach = 0.8 * (high - low).max(axis=1, keepdims=True) * [[[-1]], [[1]]]
        boxes = np.hstack(((low + high) / 2 + reach) / (size := np.array(image.shape[1::-1])))
        problems = np.array([face.problem for face in faces], "U40")
        return {
            "outlines": outlines,
            "parts": PART_OF_POINT,
            "problems": problems,
            "boxes": boxes,
            "size": size,
        }
