"""Decoding: the one place where a file becomes pixels."""

import io
import warnings
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from tagloom.errors import TagloomError

pillow_heif.register_heif_opener(decode_threads=1, thumbnails=False)

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "GIF", "AVIF", "HEIF", "JPEG2000", "PPM")
RAW_SUFFIXES = {
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dng", ".erf", ".iiq", ".mef", ".mrw", ".nef"),
    *(".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srw", ".x3f"),
}
MAX_PIXELS = 250_000_000
MIN_SIDE = 16
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow warns above this, and refuses twice as many
TOO_LARGE = f"over the limit of {MAX_PIXELS // 10**6} megapixels"


class UnusableImageError(TagloomError):
    """The content cannot be used, and never will be. The message is the reason."""


def read_image(source: Path | str | bytes, side: int = 512, name: Path | str = "") -> np.ndarray:
    """Return what a viewer would show, as uint8 sRGB of shape (height, width, 3).

    The image is upright, on white if transparent, shrunk to fit `side`, and at least 16 pixels
    each way. Of many frames, the first is read. Camera RAW is known by its suffix, which for bytes
    comes from `name`, and is read from its preview.
    """
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not content:
        raise UnusableImageError("empty file")
    try:
        with warnings.catch_warnings(action="ignore"):
            is_raw = Path(name if isinstance(source, bytes) else source).suffix.lower() in RAW_SUFFIXES
            return _decode(
                (is_raw and _preview(content)) or Image.open(io.BytesIO(content), formats=FORMATS), side
            )
    except (UnusableImageError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise UnusableImageError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnusableImageError("not an image in a known format") from None
    except Exception as error:  # on damaged data, decoders raise all sorts
        raise UnusableImageError(f"damaged image: {error}") from error


def is_image(path: Path | str) -> bool:
    """Whether the file begins as an image does."""
    try:
        Image.open(path, formats=FORMATS).close()
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    return True


def _preview(content: bytes) -> Image.Image | None:
    """A RAW file's own preview or, if it has none, a quick development. None if it is not RAW after all."""
    import rawpy

    try:
        raw = rawpy.imread(io.BytesIO(content))
    except rawpy.LibRawFileUnsupportedError:
        return None
    with raw:
        try:
            thumbnail = raw.extract_thumb()
        except (rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError):
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
        data = thumbnail.data
        image = (
            Image.open(io.BytesIO(data), formats=["JPEG"])
            if isinstance(data, bytes)
            else Image.fromarray(data)
        )
        image.getexif().setdefault(ExifTags.Base.Orientation, {3: 3, 5: 8, 6: 6}.get(raw.sizes.flip, 1))
        return image


def _decode(image: Image.Image, side: int) -> np.ndarray:
    if image.width * image.height > MAX_PIXELS:
        raise UnusableImageError(TOO_LARGE)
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
