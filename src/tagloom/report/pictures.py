"""Small copies of images and of their regions, to embed in a page."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageColor, ImageDraw, ImageOps
from scipy.ndimage import maximum_filter

from tagloom.errors import TagloomError
from tagloom.inputs.content import read_content
from tagloom.inputs.images import read_image
from tagloom.parallel import thread_map
from tagloom.pipeline.thumbnails import THUMBNAIL, Thumbnails
from tagloom.report.pages import data_uri
from tagloom.views.base import Picture

TILE = 96, 200  # the least and the most pixels across
MARGIN = 1.25  # a crop is so much larger than its region
DIMMED = 0.45
LINE = "#ffe14d"


class Pictures:
    """Makes pictures from `files`, by content id. `cache` keeps thumbnails between runs."""

    def __init__(self, files: Mapping[str, Path], cache: Path | None = None, side: int = THUMBNAIL) -> None:
        self._files, self._kept = files, Thumbnails(cache, side)
        self._tiles: dict[tuple, tuple[str, Picture]] = {}

    def uri(self, image: str, frame: tuple[float, ...] | None = None, mask: np.ndarray | None = None) -> str:
        """Return a thumbnail as a data URI, perhaps with a frame round a box, or a region drawn on it."""
        if (thumbnail := self.thumbnail(image)) is None:
            return "data:,"
        if frame:
            ImageDraw.Draw(thumbnail).rectangle(
                (np.clip(frame, 0, 1) * (thumbnail.size * 2)).tolist(), None, LINE, 3
            )
        return _uri(thumbnail if mask is None else with_region(thumbnail, mask))

    def tile(self, picture: Picture) -> str:
        """Return a CSS class that shows the picture. `css` must be called once all are asked for."""
        key = (
            picture.image,
            picture.box,
            *(a if a is None else a.tobytes() for a in (picture.mask, picture.outline)),
        )
        return self._tiles.setdefault(key, (f"p{len(self._tiles)}", picture))[0]

    def css(self) -> Markup:
        """Define every tile's class, each picture once however often it is shown."""
        by_image: dict[str, list[tuple[str, Picture]]] = {}
        for name, picture in self._tiles.values():
            by_image.setdefault(picture.image, []).append((name, picture))

        def rules(image: str) -> str:
            if (thumbnail := self.thumbnail(image)) is None:
                return ""
            tiles = ((name, _uri(crop(thumbnail, picture))) for name, picture in by_image[image])
            return "".join(f".{name}{{background-image:url({uri})}}\n" for name, uri in tiles)

        return Markup("".join(thread_map(rules, by_image)))

    def jpeg(self, image: str) -> bytes | None:
        """Return a thumbnail as a file's content, or None if the image has gone or changed since it was scanned."""
        if kept := self._kept.get(image):
            return kept
        try:
            rgb = read_image(read_content(file := self._files[image], image), self._kept.side, file)
        except KeyError, TagloomError:
            return None
        return self._kept.put(image, rgb)

    def thumbnail(self, image: str) -> Image.Image | None:
        """Return the same as `jpeg`, decoded."""
        with suppress(OSError):
            return Image.open(io.BytesIO(self.jpeg(image) or b"")).convert("RGB")
        return None


def overlay(mask: np.ndarray, size: tuple[int, int], dimmed: float = DIMMED) -> Image.Image:
    """Return a transparent layer that outlines a region and dims the rest."""
    soft = np.asarray(Image.fromarray(np.float32(mask)).resize(size, Image.Resampling.BILINEAR))
    inside, width = soft >= 0.45, 1 + max(size) // 400
    layer = np.zeros((*inside.shape, 4), np.uint8)
    layer[~inside, 3] = 255 * dimmed
    layer[maximum_filter(inside, 2 * width + 1) & ~inside] = ImageColor.getcolor(LINE, "RGBA")
    return Image.fromarray(layer)


def with_region(image: Image.Image, mask: np.ndarray) -> Image.Image:
    """Return a copy of an image with a region drawn on it."""
    return Image.alpha_composite(image.convert("RGBA"), overlay(mask, image.size)).convert("RGB")


def crop(image: Image.Image, picture: Picture) -> Image.Image:
    """Return a square tile. A region is drawn in some of its surroundings."""
    box: Any = None if picture.box is None else tuple(np.multiply(picture.box, image.size * 2))
    if picture.mask is not None and picture.mask.any():
        image, box = with_region(image, picture.mask), box or _box_round(picture.mask, image.size)
    side = int(np.clip(max((part := image.crop(box)).size), *TILE))
    tile = ImageOps.pad(part, (side, side), Image.Resampling.BILINEAR, "white")
    if picture.outline is not None:  # its box is square
        points = (picture.outline * image.size - box[:2]) * side / (box[2] - box[0])
        ImageDraw.Draw(tile).polygon(points.ravel().tolist(), outline=LINE, width=round(side / TILE[0]))
    return tile


def _box_round(mask: np.ndarray, size: tuple[int, int]) -> tuple[float, ...]:
    """Return a square round a region, as far as the image has room for it."""
    cells = np.argwhere(mask.T)
    first, last = (edge * size / mask.T.shape for edge in (cells.min(axis=0), cells.max(axis=0) + 1))
    sides = np.minimum(max(MARGIN * np.max(last - first), min(size) / 2), size)
    start = np.clip((first + last - sides) / 2, 0, size - sides)
    return (*start, *(start + sides))


def _uri(image: Image.Image) -> str:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=75, optimize=True)
    return data_uri("image/jpeg", stream.getvalue())
