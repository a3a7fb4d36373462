"""Regions drawn on photos."""

import io
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, Response

from tagloom.app.browsing import SMALL, explainer_of
from tagloom.app.pages import STATIC, Pages, label_named, row_of
from tagloom.report.pictures import Pictures, crop, overlay, with_region
from tagloom.views.base import Picture

ENLARGED = 900  # pixels
Region = Annotated[str, Field(pattern=r"^[01]{1,64}(,[01]{1,64}){0,63}$")]


class Drawings(Pages):
    """Each is a request of its own, so that a page does not wait for it."""

    def where(self, image: str, label: str) -> Response:
        """Send a transparent layer for a photo, with a line round the part that shows a label."""
        tagging = self.tagging()
        label, row = label_named(tagging, label), row_of(tagging, image)
        file = tagging.results.collection.files[image]
        photo, mask = (
            Pictures({image: file}, self.folder.thumbnails, SMALL).thumbnail(image),
            np.ones((1, 1), bool),
        )
        if photo and (explainer := explainer_of(tagging, row, label)):
            explainer.point(0, file, [why := explainer.explain(0, explainer.model.labels.index(label))])
            mask = np.asarray(why.mask)
        width, height = (
            np.multiply(photo.size, ENLARGED / max(photo.size)).round().astype(int) if photo else (1, 1)
        )
        return _response(overlay(mask, (int(width), int(height)), dimmed=0), "png")

    def region(self, image: str, mask: Region, large: bool = False) -> Response:
        """Send a crop round a region, whose rows of 0 and 1 are parted by commas, or else the whole photo, large."""
        if len({len(row) for row in mask.split(",")}) > 1:
            raise HTTPException(400, "The rows of a mask must be of one length.")
        region = np.array([list(row) for row in mask.split(",")]) == "1"
        files = (self.folder.latest or self.tagging()).results.collection.files
        pictures = (
            Pictures(files, None, ENLARGED) if large else Pictures(files, self.folder.thumbnails, SMALL)
        )
        if image not in files or not (photo := pictures.thumbnail(image)):
            return FileResponse(STATIC / "gone.svg", 404)
        return _response(with_region(photo, region) if large else crop(photo, Picture(image, region)), "jpeg")


def _response(picture: Image.Image, kind: str) -> Response:
    picture.save(stream := io.BytesIO(), kind, quality=88)
    return Response(
        stream.getvalue(), media_type=f"image/{kind}", headers={"Cache-Control": "private, max-age=60"}
    )
