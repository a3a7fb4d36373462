"""Pictures in memory, put into files so that they take the same path as any other."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from PIL import Image

from tagloom.errors import TagloomError


def as_files(images: Any, most: int) -> Iterator[list[tuple[str | int, Path]]]:
    """Yield some images at a time, each with its name or number. Temporary files last until the next are asked for."""
    shape: Any = getattr(images, "shape", ())
    is_one = isinstance(images, str | os.PathLike | Image.Image) or len(shape) == 2
    numbered = enumerate(
        [images] if is_one or (len(shape) == 3 and {shape[0], shape[2]} & {1, 3, 4}) else images
    )
    while True:
        with TemporaryDirectory() as folder:
            part = [_as_file(image, number, Path(folder)) for number, image in islice(numbered, most)]
            if not part:
                return
            yield part


def _as_file(image: Any, number: int, folder: Path) -> tuple[str | int, Path]:
    if isinstance(image, str | os.PathLike):
        return str(image), Path(image)
    image = image if isinstance(image, Image.Image) else _picture(np.asarray(image))
    # Uncompressed TIFF is quick, and holds any mode, a colour profile and the orientation.
    turned = {0x112: image.getexif().get(0x112, 1)}
    image.save(file := folder / f"{number}.tif", compression="raw", tiffinfo=turned)
    return number, file


def _picture(array: np.ndarray) -> Image.Image:
    top = 1 if array.dtype.kind in "fb" else 255
    if array.ndim not in (2, 3) or array.shape[2:] not in ((), (1,), (3,), (4,)) or not array.size:
        raise TagloomError(
            f"An image must be (height, width, 3), with its colours last, and not {array.shape}."
        )
    if array.dtype.kind not in "fbiu" or not (array.min() >= 0 and array.max() <= top):
        raise TagloomError("An image's values must be integers from 0 to 255, or floats from 0 to 1.")
    array = np.rint(array * 255.0) if top == 1 else array
    return Image.fromarray(
        array.astype(np.uint8).reshape(array.shape[:2] if array.shape[2:] == (1,) else array.shape)
    )
