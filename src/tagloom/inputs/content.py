"""A photo is known by its picture, whatever its name and whatever its metadata.

What users say is kept against the photo id. Results are cached under the content id, which is the
photo id and then a digest of any metadata that changes how the picture is shown.
"""

import hashlib
import io
import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags, Image

from tagloom.errors import TagloomError
from tagloom.files import stamp_of
from tagloom.inputs.containers import BIG_TIFFS, PNG, TIFFS, heif_parts, picture_data, png_chunks
from tagloom.inputs.jpeg import IPTC_MARKER, XMP, segments
from tagloom.inputs.scanned import Scanned

ID_LENGTH = 32
GONE = "it was moved, changed or locked during the run"


class GoneError(TagloomError):
    """A file is no longer what the scan found."""


def content_id(path: Path | str) -> str:
    """Identify a file."""
    return id_of_bytes(Path(path).read_bytes())


def identified(path: Path | str) -> tuple[str, Scanned]:
    """Identify a file so that it need not be hashed again when it is read."""
    file = Scanned(path)
    file.stamp = stamp_of(str(file))
    return content_id(file), file


def photo_of(content: str) -> str:
    """Return the photo id within a content id."""
    return content[:ID_LENGTH]


def file_hash(path: Path | str) -> str:
    """Return the id that models of format 2, and review files with a `content` column, give a file."""
    return _file_hash(Path(path).read_bytes())


def read_content(path: Path | str, expected: str) -> bytes:
    """Read what was identified, in either way. It must still be the same."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise GoneError(GONE) from error
    if isinstance(path, Scanned) and path.is_unchanged():
        return content
    if expected != id_of_bytes(content) and expected != _file_hash(content):
        raise GoneError(GONE)
    return content


def id_of_bytes(content: bytes) -> str:
    """Identify a file that has been read."""
    # Parsers raise all sorts on a damaged file, which is then known by all its bytes.
    parts: list[bytes | memoryview] = []
    view = (1, b"")
    with warnings.catch_warnings(action="ignore"):
        with suppress(Exception):
            parts = picture_data(content)
        with suppress(Exception):
            view = _view(content)
    photo = _digest(parts if any(parts) else [content])
    return photo if view == (1, b"") else photo + _digest([str(view[0]).encode(), bytes(view[1])])[:8]


def _view(content: bytes) -> tuple[int, bytes]:
    """The orientation, and the colour profile or whatever else the format has for one."""
    if content.startswith(b"ftyp", 4):
        return 1, heif_parts(content)[b"iprp"]
    if content.startswith((*TIFFS, *BIG_TIFFS)):
        from tifffile import TiffFile

        with TiffFile(io.BytesIO(content)) as file:
            tags = file.pages.first.tags
            in_xmp = re.search(rb'tiff:Orientation(?:=["\']|>)(\d)', tags.valueof("XMP", b""))
            turn = tags.valueof("Orientation", in_xmp[1] if in_xmp else 1)
            return int(turn), tags.valueof("InterColorProfile", b"")
    if content.startswith(PNG):  # Pillow would decode the picture to get at the chunks behind it
        chunks = (content[a - 8 : b + 4] for kind, a, b in png_chunks(content) if kind not in b"IDAT IEND")
        content = b"".join([PNG, *chunks, b"\0\0\0\0IDAT"])
    image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "WEBP"))
    return Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1), image.info.get("icc_profile") or b""


def _file_hash(content: bytes) -> str:
    """Hash every byte but a JPEG's XMP and IPTC."""
    kept, at = [], 0
    for marker, start, end in segments(content):
        if marker == IPTC_MARKER or content.startswith(XMP, start + 4):
            kept.append(memoryview(content)[at:start])
            at = end
    return _digest([*kept, memoryview(content)[at:]])


def _digest(parts: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()[:ID_LENGTH]
