"""Thumbnails in the cache, which spare reports and the app from decoding large photos again."""

import io
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from tagloom.files import replacing

THUMBNAIL = 288
LARGE = 1_000_000  # bytes


class Thumbnails(NamedTuple):
    """With no `folder`, none is kept."""

    folder: Path | None
    side: int = THUMBNAIL

    def get(self, image: str) -> bytes | None:
        """Return a content id's JPEG, if there is one."""
        with suppress(OSError):
            if self.folder:
                return self._file(self.folder, image).read_bytes()
        return None

    def put(self, image: str, rgb: np.ndarray) -> bytes:
        """Make a JPEG. It is kept unless the picture is smaller, and so as quick to read again."""
        picture = Image.fromarray(rgb)
        picture.thumbnail((self.side, self.side))
        picture.save(stream := io.BytesIO(), "JPEG", quality=90)
        if self.folder and max(picture.size) == self.side:
            with suppress(OSError), replacing(self._file(self.folder, image)) as path:
                path.write_bytes(stream.getvalue())
        return stream.getvalue()

    def offer(self, image: str, file: Path, rgb: np.ndarray) -> None:
        """Keep one of a large file that has been decoded for another purpose."""
        with suppress(OSError):
            if max(rgb.shape) >= self.side and file.stat().st_size >= LARGE and not self.get(image):
                self.put(image, rgb)

    def _file(self, folder: Path, image: str) -> Path:
        return folder / f"{image}-{self.side}.jpg"
