"""Small copies of images and of their regions, to embed in a page."""

import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageDraw, ImageOps

from tagloom.errors import TagloomError
from tagloom.files import replacing
from tagloom.inputs.content import read_content
from tagloom.inputs.images import read_image
from tagloom.parallel import thread_map
from tagloom.report.pages import data_uri
from tagloom.views.base import Picture

THUMBNAIL = 288
TILE = 96
LINE = "#ffe14d"


class Pictures:
    """Makes pictures from `files`, by content id. `cache` keeps thumbnails between runs."""

    def __init__(self, files: Mapping[str, Path], cache: Path | None = None, side: int = THUMBNAIL) -> None:
        self._files, self._cache, self._side = files, cache, side
        self._tiles: dict[tuple, tuple[str, Picture]] = {}

    def uri(self, image: str, frame: tuple[float, ...] | None = None) -> str:
        """Return a thumbnail as a data URI, perhaps with a frame round a box."""
        if (thumbnail := self._thumbnail(image)) is None:
            return "data:,"
        if frame:
            ImageDraw.Draw(thumbnail).rectangle(
                (np.clip(frame, 0, 1) * (thumbnail.size * 2)).tolist(), None, LINE, 3
            )
        return _uri(thumbnail)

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
            if (thumbnail := self._thumbnail(image)) is None:
                return ""
            tiles = ((name, _uri(_tile(thumbnail, picture))) for name, picture in by_image[image])
            return "".join(f".{name}{{background-image:url({uri})}}\n" for name, uri in tiles)

        return Markup("".join(thread_map(rules, by_image)))

    def jpeg(self, image: str) -> bytes | None:
        """Return a thumbnail as a file's content, or None if the image has gone or changed since it was scanned."""
        kept = self._cache / f"{image}-{self._side}.jpg" if self._cache else None
        with suppress(OSError):
            if kept:
                return kept.read_bytes()
        try:
            rgb = read_image(read_content(self._files[image], image), self._side, self._files[image])
        except (KeyError, TagloomError):
            return None
        Image.fromarray(rgb).save(stream := io.BytesIO(), "JPEG", quality=90)
        if kept and max(rgb.shape) == self._side:  # a smaller image is as quick to read again
            with suppress(OSError), replacing(kept) as path:
                path.write_bytes(stream.getvalue())
        return stream.getvalue()

    def _thumbnail(self, image: str) -> Image.Image | None:
        with suppress(OSError):
            return Image.open(io.BytesIO(self.jpeg(image) or b"")).convert("RGB")
        return None


def _tile(image: Image.Image, picture: Picture) -> Image.Image:
    """Fade all but the masked part, and crop."""
    box: Any = None if picture.box is None else tuple(np.multiply(picture.box, image.size * 2))
    if picture.mask is not None and picture.mask.any():
        outline = Image.fromarray(picture.mask.astype(np.uint8) * 255).resize(
            image.size, Image.Resampling.BILINEAR
        )
        faded = Image.blend(image, Image.new("RGB", image.size, "white"), 0.75)
        image, box = Image.composite(image, faded, outline), box or outline.getbbox()
    tile = ImageOps.pad(image.crop(box), (TILE, TILE), Image.Resampling.BILINEAR, "white")
    if picture.outline is not None:  # its box is square
        points = (picture.outline * image.size - box[:2]) * TILE / (box[2] - box[0])
        ImageDraw.Draw(tile).polygon(points.ravel().tolist(), outline=LINE)
    return tile


def _uri(image: Image.Image) -> str:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=75, optimize=True)
    return data_uri("image/jpeg", stream.getvalue())
