"""Decoding: the one place where a file becomes pixels."""

import io
import warnings
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pillow_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from tagloom.errors import TagloomError

pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False)

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
MAX_PIXELS = 250_000_000
MIN_SIDE = 16
Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place


class UnusableImageError(TagloomError):
    """The content cannot be used, and never will be. The message is the reason."""


def read_image(source: Path | str | bytes, side: int = 512) -> np.ndarray:
    """Return what a viewer would show, as uint8 sRGB of shape (height, width, 3).

    The image is upright, on white if transparent, shrunk to fit `side`, and at least 16 pixels
    each way. Of many frames, the first is read.
    """
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not content:
        raise UnusableImageError("empty file")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _decode(io.BytesIO(content), side)
    except (UnusableImageError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise UnusableImageError("not an image in a known format") from None
    except Exception as error:  # on damaged data, decoders raise all sorts
        raise UnusableImageError(f"damaged image: {error}") from error


def is_image(path: Path | str) -> bool:
    """Whether the file begins as an image does."""
    try:
        Image.open(path, formats=FORMATS).close()
    except (OSError, ValueError):
        return False
    return True


def _decode(stream: BinaryIO, side: int) -> np.ndarray:
    image: Image.Image = Image.open(stream, formats=FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise UnusableImageError(
            f"{image.width} × {image.height} is over the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    scale = min(1, side / max(image.size))
    image.draft(None, (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    ImageOps.exif_transpose(image, in_place=True)
    profile = image.info.get("icc_profile")
    image = _eight_bit(image)
    width, height = (max(MIN_SIDE, round(n * min(1, side / max(image.size)))) for n in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    image = _srgb(image if alpha is None else image.convert("RGB"), profile)
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return np.asarray(image)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Convert to L, RGB, RGBA or CMYK. Pillow itself would clip deep greys to white."""
    if image.mode == "F" or image.mode.startswith("I"):
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        white = max(1 if image.mode == "F" else 65535, values.max())
        return Image.fromarray(np.rint(values.clip(0) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        try:
            target = ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(image, io.BytesIO(profile), target, outputMode="RGB") or image
        except ImageCms.PyCMSError:
            pass  # viewers too ignore a profile that is broken or is for another mode
    return image.convert("RGB")
