"""The TIFFs that Pillow refuses or misreads, such as float, planar and deep grey ones."""

import io
from collections.abc import Callable

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from tagloom.inputs.samples import eight_bit, white_level

MODES: dict[int, str] = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
ALPHAS: dict[int, str] = {EXTRASAMPLE.ASSOCALPHA: "a", EXTRASAMPLE.UNASSALPHA: "A"}


def read_tiff(content: bytes, check_size: Callable[[int], None]) -> Image.Image | None:
    """Decode the first page, or return None if it is not grey, RGB or CMYK."""
    with tifffile.TiffFile(io.BytesIO(content)) as file:
        page = file.pages.first
        if not (colours := MODES.get(page.photometric)):
            return None
        check_size(max(page.imagewidth * page.imagelength, page.size // 4))
        end = np.add(page.dataoffsets, page.databytecounts).max()
        if end > len(content):  # tifffile would pad it with black
            raise ValueError("the TIFF is truncated")
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        profile, xmp, orientation = map(page.tags.valueof, ("InterColorProfile", "XMP", "Orientation"))
    samples = planes[0] if len(planes) == 1 else np.moveaxis(planes[..., 0], 0, -1)
    is_float = samples.dtype.kind == "f"
    alpha = ALPHAS.get(page.extrasamples[0], "") if page.extrasamples and colours != "CMYK" else ""

    def curve(values: np.ndarray) -> np.ndarray:
        values = 1 - values if page.photometric == PHOTOMETRIC.MINISWHITE else values
        # The profile of floats is mostly linear, and 8 bits of linear light would lose the shadows.
        return _in_srgb(values, profile) if is_float and profile and colours != "CMYK" else values

    white = white_level(samples[..., : len(colours)], page.bitspersample)
    opaque = white_level(samples[..., len(colours)], page.bitspersample) if alpha else None
    image = eight_bit(samples, colours + alpha, white, curve, opaque)
    image.info.update(icc_profile=None if is_float else profile, xmp=xmp)
    if orientation:
        image.getexif()[ExifTags.Base.Orientation] = int(orientation)
    return image


def _in_srgb(values: np.ndarray, profile: bytes) -> np.ndarray:
    is_grey = values.shape[2] == 1
    try:
        converted = imagecodecs.cms_transform(
            np.ascontiguousarray(values[..., 0] if is_grey else values, np.float32),
            profile,
            imagecodecs.cms_profile("srgb"),
            colorspace="gray" if is_grey else "rgb",
            outcolorspace="rgb",
        )
    except imagecodecs.CmsError:
        return values
    return converted[..., : values.shape[2]]
