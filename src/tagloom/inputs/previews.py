"""The small preview that a camera puts at the head of a JPEG."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from tagloom.inputs.images import read_image

WORTHWHILE = 2_000_000  # pixels


def glimpse(file: Path, side: int) -> np.ndarray:
    """Return about what `read_image` does, from the preview of a large JPEG if it has one that fits.

    An editor may have left the preview as it was before a retouch, so nothing is tagged by it.
    """
    with suppress(Exception), Image.open(file, formats=["JPEG"]) as photo:  # damaged Exif raises all sorts
        exif, tags = photo.getexif(), ExifTags.Base
        about = exif.get_ifd(ExifTags.IFD.IFD1)
        content = photo.info["exif"].removeprefix(b"Exif\0\0")[about[tags.JpegIFOffset] :]
        preview = Image.open(io.BytesIO(content[: about[tags.JpegIFByteCount]]), formats=["JPEG"])
        stretch = (preview.width / preview.height) / (photo.width / photo.height)
        if photo.width * photo.height >= WORTHWHILE and max(preview.size) >= side and 0.7 < stretch < 1.1:
            size = round(side * photo.width / max(photo.size)), round(side * photo.height / max(photo.size))
            small = ImageOps.fit(preview.convert("RGB"), size)  # it is often 4:3, with black bars
            small.getexif()[tags.Orientation] = exif.get(tags.Orientation, 1)
            return np.asarray(ImageOps.exif_transpose(small))
    return read_image(file, side)
