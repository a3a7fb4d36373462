"""The XMP packet inside an image file. Writing one changes no byte of the picture."""

import struct
import warnings
from contextlib import suppress
from pathlib import Path

from PIL import Image, TiffImagePlugin

from tagloom.errors import TagloomError
from tagloom.inputs.images import FORMATS, RAW_SUFFIXES
from tagloom.inputs.jpeg import APP0, APP1, START, XMP, segments
from tagloom.inputs.tables import decode_text

TIFFS = (b"II*\0", b"MM\0*")
XMP_TAG, IPTC_TAG = 700, 33723
IPTC_KEYWORDS = b"\x1c\x02\x19"


def read_embedded(path: Path) -> tuple[bytes | None, list[str]]:
    """Return a file's XMP packet and its IPTC keywords. A file that cannot be read has neither."""
    with (
        suppress(OSError, ValueError, SyntaxError, struct.error, Image.DecompressionBombError),
        warnings.catch_warnings(action="ignore"),
        path.open("rb") as stream,
    ):
        if (header := stream.read(8))[:4] in TIFFS:  # most RAW files too, which Pillow cannot open whole
            tags = TiffImagePlugin.ImageFileDirectory_v2(header)
            stream.seek(tags.next)
            tags.load(stream)
            xmp, iptc = (tags._tagdata.get(tag) for tag in (XMP_TAG, IPTC_TAG))
        else:
            image = Image.open(stream, formats=FORMATS)
            xmp, iptc = image.info.get("xmp"), image.info.get("photoshop", {}).get(0x0404)
        return xmp or None, _iptc_keywords(iptc or b"")
    return None, []


def can_embed(path: Path) -> bool:
    """Whether the file is a JPEG or a classic TIFF, and not camera RAW."""
    with path.open("rb") as stream:
        return stream.read(4).startswith((START, *TIFFS)) and path.suffix.lower() not in RAW_SUFFIXES


def with_packet(content: bytes, packet: bytes | None) -> bytes:
    """Return a JPEG or TIFF with another packet, or with none."""
    try:
        return _jpeg_with(content, packet) if content.startswith(START) else _tiff_with(content, packet)
    except (struct.error, IndexError) as error:
        raise TagloomError(f"there is no room for the keywords, or the file is damaged ({error})") from None


def _iptc_keywords(records: bytes) -> list[str]:
    keywords, at = [], 0
    while records[at : at + 1] == b"\x1c":
        end = at + 5 + int.from_bytes(records[at + 3 : at + 5])
        if records.startswith(IPTC_KEYWORDS, at):
            keywords.append(records[at + 5 : end])
        at = end
    return (decode_text(b"\n".join(keywords)) or "").splitlines() if keywords else []


def _jpeg_with(jpeg: bytes, packet: bytes | None) -> bytes:
    """A new packet goes after JFIF and Exif, and so before any index of further pictures."""
    start = end = 2
    for marker, first, last in segments(jpeg):
        if marker == APP1 and jpeg.startswith(XMP, first + 4):
            start, end = first, last
            break
        if marker in (APP0, APP1) and first == end:
            start = end = last
    if any(jpeg.startswith(b"MPF\0", first + 4) for _, first, _ in segments(jpeg) if first < start):
        raise TagloomError("it holds several pictures, whose offsets a longer packet would upset")
    body = XMP + (packet or b"")
    return (
        jpeg[:start] + (b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body if packet else b"") + jpeg[end:]
    )


def _tiff_with(tiff: bytes, packet: bytes | None) -> bytes:
    """Append the packet and a copy of the first directory, so that no other offset moves."""
    order = "<" if tiff.startswith(b"II") else ">"
    (at,) = struct.unpack_from(f"{order}I", tiff, 4)
    (count,) = struct.unpack_from(f"{order}H", tiff, at)
    end = at + 2 + 12 * count
    entries = {struct.unpack_from(f"{order}H", tiff, i)[0]: tiff[i : i + 12] for i in range(at + 2, end, 12)}
    entries.pop(XMP_TAG, None)
    body = tiff + b"\0" * (len(tiff) % 2)
    if packet:
        entries[XMP_TAG] = struct.pack(f"{order}HHII", XMP_TAG, 1, len(packet), len(body))
        body += packet + b"\0" * (len(packet) % 2)
    directory = struct.pack(f"{order}H", len(entries)) + b"".join(entries[tag] for tag in sorted(entries))
    return body[:4] + struct.pack(f"{order}I", len(body)) + body[8:] + directory + tiff[end : end + 4]
