"""Small copies of images and of their regions, to embed in a page."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from markupsafe import Markup
from PIL import Image, ImageOps

from tagloom.errors import TagloomError
from tagloom.files import replacing
from tagloom.inputs.content import read_content
from tagloom.inputs.images import read_image
from tagloom.parallel import thread_map
from tagloom.views.base import Picture

THUMBNAIL = 288
TILE = 72


class Pictures:
    """Makes pictures from `files`, by content id. `cache` keeps thumbnails between runs."""

    def __init__(self, files: Mapping[str, Path], cache: Path | None = None) -> None:
        self._files, self._cache = files, cache
        self._tiles: dict[tuple[str, bytes], tuple[str, Picture]] = {}

    def uri(self, image: str) -> str:
        """Return a thumbnail as a data URI."""
        thumbnail = self._thumbnail(image)
        return "data:," if thumbnail is None else _uri(thumbnail)

    def tile(self, picture: Picture) -> str:
        """Return a CSS class that shows the picture. `css` must be called once all are asked for."""
        key = picture.image, b"" if picture.mask is None else picture.mask.tobytes()
        return self._tiles.setdefault(key, (f"p{len(self._tiles)}", picture))[0]

    def css(self) -> Markup:
        """Define every tile's class, each picture once however often it is shown."""
        by_image: dict[str, list[tuple[str, Picture]]] = {}
        for name, picture in self._tiles.values():
            by_image.setdefault(picture.image, []).append((name, picture))

        def rules(image: str) -> str:
            if (thumbnail := self._thumbnail(image)) is None:
                return ""
            tiles = (
                (name, _uri(_tile(thumbnail, picture.mask))) for name, picture in by_image[image]
            )
            return "".join(f".{name}{{background-image:url({uri})}}\n" for name, uri in tiles)

        return Markup("".join(thread_map(rules, by_image)))

    def _thumbnail(self, image: str) -> Image.Image | None:
        """None if the file has gone or changed since it was scanned."""
        kept = self._cache / f"{image}.jpg" if self._cache else None
        with suppress(OSError):
            if kept:
                return Image.open(kept).convert("RGB")
        try:
            rgb = read_image(read_content(self._files[image], image), THUMBNAIL)
        except (KeyError, TagloomError):
            return None
        if kept and max(rgb.shape) == THUMBNAIL:  # a smaller image is as quick to read again
            with replacing(kept) as path:
                Image.fromarray(rgb).save(path, "JPEG", quality=90)
        return Image.fromarray(rgb)


def _tile(image: Image.Image, mask: np.ndarray | None) -> Image.Image:
    """Crop round the masked part, and fade the rest."""
    if mask is not None and mask.any():
        outline = Image.fromarray(mask.astype(np.uint8) * 255).resize(
            image.size, Image.Resampling.BILINEAR
        )
        faded = Image.blend(image, Image.new("RGB", image.size, "white"), 0.75)
        image = Image.composite(image, faded, outline).crop(outline.getbbox())
    return ImageOps.pad(image, (TILE, TILE), Image.Resampling.BILINEAR, "white")


def _uri(image: Image.Image) -> str:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=75, optimize=True)
    return "data:image/jpeg;base64," + base64.b64encode(stream.getvalue()).decode()
