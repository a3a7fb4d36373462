"""Image decoding. Every image file is turned into pixels here."""

import io
import re
import warnings
from contextlib import suppress
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin, UnidentifiedImageError

from tagloom.errors import TagloomError
from tagloom.inputs.colour import Space, in_srgb
from tagloom.inputs.jpeg import START
from tagloom.inputs.jxl import CODESTREAM, CONTAINER, read_jxl
from tagloom.inputs.samples import eight_bit, white_level
from tagloom.inputs.unended import ends_in_zeros, with_end_marker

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
TIFFS = tuple(TiffImagePlugin.PREFIXES)
XMP_ORIENTATION = re.compile(rb"""tiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])""")


class UnusableImageError(TagloomError):
    """The file's content cannot be decoded, so retrying will not help. The message gives the reason."""


def read_image(source: Path | str | bytes, side: int = 512, name: Path | str = "") -> np.ndarray:
    """Decode an image as a viewer would show it.

    The image is turned upright, converted to sRGB, and put on white if it is transparent. Only the
    first frame of a file is read. Camera RAW is recognised by its suffix, and is read from its embedded
    preview if it has one.

    Parameters
    ----------
    source : path-like or bytes
        The file, or its content.
    side : int, default=512
        A larger image is shrunk so that its longer side has this many pixels. A side of under 16 pixels
        is stretched to 16.
    name : path-like, default=""
        The file's name if `source` is bytes. Only its suffix is used, to recognise camera RAW.

    Returns
    -------
    rgb : ndarray of shape (height, width, 3), dtype uint8
        The sRGB image.

    Raises
    ------
    UnusableImageError
        A `TagloomError`, if the content is empty, damaged, in an unknown format or over 250 megapixels.
    OSError
        If the file cannot be read.
    """
    content = source if isinstance(source, bytes) else Path(source).read_bytes()
    if not content:
        raise UnusableImageError("empty file")
    try:
        with warnings.catch_warnings(action="ignore"):
            is_raw = Path(name if isinstance(source, bytes) else source).suffix.lower() in RAW_SUFFIXES
            image = _load((is_raw and _preview(content)) or _open(content), content, side)
            return _shown(image, side)
    except UnusableImageError, MemoryError:
        raise
    except Image.DecompressionBombError:
        raise UnusableImageError(TOO_LARGE) from None
    except UnidentifiedImageError:
        raise UnusableImageError("not an image in a known format") from None
    except Exception as error:  # decoders raise many types of exception, and LibRaw's messages are bytes
        cause = error.args[0].decode() if error.args and isinstance(error.args[0], bytes) else error
        raise UnusableImageError(f"damaged image: {cause}") from error


def is_image(path: Path | str) -> bool:
    """Return whether the file starts with the header of a supported image format."""
    try:
        with Path(path).open("rb") as stream:
            if not stream.read(len(CONTAINER)).startswith((CODESTREAM, CONTAINER, *TIFFS)):
                Image.open(stream, formats=FORMATS).close()
    except OSError, ValueError, Image.DecompressionBombError:
        return False
    return True


def _check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise UnusableImageError(TOO_LARGE)


def _open(content: bytes) -> Image.Image:
    """Open the content with Pillow, or decode it with another library where Pillow would go wrong."""
    if content.startswith((CODESTREAM, CONTAINER)):
        return read_jxl(content, _check_size)
    if content.startswith(TIFFS) and not _is_plain_tiff(content):
        from tagloom.inputs.tiff import read_tiff

        if decoded := read_tiff(content, _check_size):
            return decoded
    image = Image.open(io.BytesIO(content), formats=FORMATS)
    _check_size(image.width * image.height)
    if content.startswith(START) and ends_in_zeros(content):
        return _open_unended(content)
    image.info["tagloom.space"] = _space(image, content)
    if image.format == "PNG" and image.mode in ("L", "I;16", "RGB") and "transparency" in image.info:
        return image if content[24] == 8 else _keyed_png(image, content)  # byte 24 is the bit depth
    return image


def _open_unended(content: bytes) -> Image.Image:
    if not (ended := with_end_marker(content)):
        raise UnusableImageError("damaged image: the JPEG is truncated")
    return Image.open(io.BytesIO(ended), formats=["JPEG"])


def _is_plain_tiff(content: bytes) -> bool:
    """Return whether Pillow decodes this TIFF correctly."""
    with (
        suppress(UnidentifiedImageError, ValueError),
        Image.open(io.BytesIO(content), formats=["TIFF"]) as image,
    ):
        is_planar = image.getexif().get(ExifTags.Base.PlanarConfiguration) == 2
        return not is_planar and not image.mode.startswith(("I", "F"))
    return False


def _keyed_png(image: Image.Image, content: bytes) -> Image.Image:
    """Decode a PNG with one transparent colour. Pillow would match it after reducing samples to 8 bits."""
    import imagecodecs

    samples = imagecodecs.png_decode(content)
    keyed = eight_bit(samples, "RGBA" if image.mode == "RGB" else "LA", np.iinfo(samples.dtype).max)
    image.load()  # metadata may follow the pixels
    keyed.info = {key: value for key, value in image.info.items() if key != "transparency"}
    return keyed


def _space(image: Image.Image, content: bytes) -> Space:
    """Return the colour space that a HEIF, AVIF or PNG gives by code points."""
    codes = image.info.get("nclx_profile")
    if image.format == "AVIF":  # Pillow does not expose the code points, but libheif reads the same container
        with suppress(ValueError, RuntimeError, EOFError, SyntaxError, OSError):
            codes = pillow_heif.open_heif(content).info.get("nclx_profile")
    if codes:
        return Space.coded(codes["color_primaries"], codes["transfer_characteristics"])
    if image.format == "PNG" and (at := content.find(b"\0\0\0\4cICP", 0, content.find(b"IDAT"))) > 0:
        return Space.coded(content[at + 8], content[at + 9])
    return Space()


def _preview(content: bytes) -> Image.Image | None:
    """Return a RAW file's embedded preview or else a half-size rendering, or None if it is not RAW."""
    import rawpy

    try:
        raw = rawpy.imread(io.BytesIO(content))
    except rawpy.LibRawFileUnsupportedError:
        return None
    with raw:
        try:
            thumbnail = raw.extract_thumb()
        except rawpy.LibRawNoThumbnailError, rawpy.LibRawUnsupportedThumbnailError:
            return Image.fromarray(raw.postprocess(half_size=True, use_camera_wb=True))
        data = thumbnail.data
        image = (
            Image.open(io.BytesIO(data), formats=["JPEG"])
            if isinstance(data, bytes)
            else Image.fromarray(data)
        )
        image.getexif().setdefault(ExifTags.Base.Orientation, {3: 3, 5: 8, 6: 6}.get(raw.sizes.flip, 1))
        return image


def _load(image: Image.Image, content: bytes, side: int) -> Image.Image:
    """Decode the pixels, at a smaller scale where the format has one, and turn them upright."""
    _check_size(image.width * image.height)
    scale = min(1, side / max(image.size))
    image.draft(None, (max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    try:
        if image.format != "TIFF":  # Pillow rotates a TIFF on loading, so set its orientation first
            image.load()
    except OSError:
        if not content.startswith(START):
            raise
        return _load(_open_unended(content), b"", side)
    exif, xmp = image.getexif(), image.info.get("xmp") or b""
    found = XMP_ORIENTATION.search(xmp.encode() if isinstance(xmp, str) else bytes(xmp))
    if found and image.format not in ("HEIF", "AVIF"):  # their containers alone set the orientation
        exif.setdefault(ExifTags.Base.Orientation, int(found[1]))
    image.info.pop("exif", None)  # otherwise Pillow rewrites it, and fails on tags of the wrong type
    ImageOps.exif_transpose(image, in_place=True)
    return image


def _shown(image: Image.Image, side: int) -> np.ndarray:
    profile, space = image.info.get("icc_profile"), image.info.get("tagloom.space", Space())
    image = _plain(image)
    width, height = (max(MIN_SIDE, round(n * min(1, side / max(image.size)))) for n in image.size)
    image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
    alpha = image.getchannel("A") if image.mode == "RGBA" else None
    image = in_srgb(image if alpha is None else image.convert("RGB"), profile, space)
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    return np.asarray(image)


def _plain(image: Image.Image) -> Image.Image:
    """Convert to L, RGB, RGBA or CMYK. Pillow itself would clip greys of over 8 bits to white."""
    if image.mode.startswith(("I", "F")):
        samples = np.atleast_3d(np.asarray(image))
        return eight_bit(samples, "L", white_level(samples))
    if image.mode == "La":
        image = image.convert("LA")
    mode = "RGBA" if image.has_transparency_data else image.mode if image.mode in ("L", "CMYK") else "RGB"
    return image if image.mode == mode else image.convert(mode)
