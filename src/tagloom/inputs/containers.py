"""Which bytes of an image file are the picture, and which are only about it.

Metadata libraries do not tell us that, and decoding every file to find out would double a first run.
"""

import io
import struct
from collections.abc import Iterator

from tagloom.inputs.jpeg import START, scan_end, scan_start, segments

PNG = b"\x89PNG\r\n\x1a\n"
TIFFS = (b"II*\0", b"MM\0*")
BIG_TIFFS = (b"II+\0", b"MM\0+")
Span = tuple[bytes, int, int]  # a chunk's or a box's type, and where its body starts and ends


def picture_data(content: bytes) -> list[bytes | memoryview]:
    """Return the parts that no change of metadata touches, or none if the format has no metadata."""
    if content.startswith(START):
        spans = _jpeg(content)
    elif content.startswith(PNG):
        spans = _only(png_chunks(content), b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"fdAT")
    elif content.startswith(b"WEBP", 8):
        spans = _only(_webp_chunks(content), b"VP8 ", b"VP8L", b"ALPH", b"ANMF")
    elif content.startswith(b"GIF8"):
        spans = _gif(content)
    elif content.startswith((b"jP  ", b"JXL "), 4):  # a jxlp box numbers its part of the codestream
        found = (box for box in boxes(content, 0, len(content)) if box[0] in (b"jp2c", b"jxlc", b"jxlp"))
        spans = [(start + 4 * (kind == b"jxlp"), end) for kind, start, end in found]
    elif content.startswith(b"ftyp", 4) and not content.startswith(b"crx ", 8):
        spans = _heif(content)
    elif content.startswith((b"BM", b"P", b"\xff\x0a", b"\xff\x4f", b"8BPS")):
        spans = []
    elif not (spans := _tiff(content) if content.startswith((*TIFFS, *BIG_TIFFS)) else []):
        return _raw_preview(content)
    return [memoryview(content)[start:end] for start, end in spans]


def png_chunks(content: bytes) -> Iterator[Span]:
    """Yield a PNG's chunks. Each has 8 bytes before its body, and 4 after."""
    at, kind = len(PNG), b""
    while at + 12 <= len(content) and kind != b"IEND":
        size, kind = struct.unpack_from(">I4s", content, at)
        yield kind, at + 8, at + 8 + size
        at += size + 12


def boxes(content: bytes, at: int, end: int) -> Iterator[Span]:
    """Yield the boxes in a range of a HEIC, AVIF, JPEG 2000 or JPEG XL file."""
    while at + 8 <= end:
        (size, kind), head = struct.unpack_from(">I4s", content, at), 8
        if size == 1:
            size, head = int.from_bytes(content[at + 8 : at + 16]), 16
        stop = at + max(size, head) if size else end
        yield kind, at + head, stop
        at = stop


def heif_parts(content: bytes) -> dict[bytes, bytes]:
    """Return the boxes that describe the items of a HEIC or AVIF file, by type."""
    ((start, end),) = _only(boxes(content, 0, len(content)), b"meta")
    return {kind: content[first:last] for kind, first, last in boxes(content, start + 4, end)}


def _only(spans: Iterator[Span], *kinds: bytes) -> list[tuple[int, int]]:
    return [(start, end) for kind, start, end in spans if kind in kinds]


def _jpeg(content: bytes) -> list[tuple[int, int]]:
    """The tables and the scans, but no application segment, comment or trailer."""
    tables = [(start, end) for marker, start, end in segments(content) if marker < 0xE0]
    return [*tables, (start := scan_start(content), scan_end(content, start))]


def _webp_chunks(content: bytes) -> Iterator[Span]:
    at = 12
    while at + 8 <= len(content):
        kind, size = struct.unpack_from("<4sI", content, at)
        yield kind, at + 8, at + 8 + size
        at += 8 + size + size % 2


def _gif(content: bytes) -> list[tuple[int, int]]:
    """The palette and every block, but for comments and application extensions."""

    def palette(flags: int) -> int:
        return 3 << (flags & 7) + 1 if flags & 128 else 0

    spans = [(6, at := 13 + palette(content[10]))]
    while (start := at) < len(content) and content[at] in b"!,":
        at += 2 if content[at] == ord("!") else 11 + palette(content[at + 9])
        while content[at]:
            at += content[at] + 1
        at += 1
        if not content.startswith((b"!\xfe", b"!\xff"), start):
            spans.append((start, at))
    return spans


def _heif(content: bytes) -> list[tuple[int, int]]:
    """The extents of the coded items, which lie among Exif and XMP (ISO/IEC 14496-12, 8.11)."""
    parts = heif_parts(content)
    infos, metadata = parts[b"iinf"], set()
    for _, start, _ in boxes(infos, 8 if infos[0] else 6, len(infos)):
        item, _, kind = struct.unpack_from(">IH4s" if infos[start] == 3 else ">HH4s", infos, start + 4)
        if kind in (b"Exif", b"mime", b"uri "):
            metadata.add(item)

    locations, extents = io.BytesIO(parts[b"iloc"]), {}

    def read(size: int) -> int:
        if len(field := locations.read(size)) < size:
            raise EOFError
        return int.from_bytes(field)

    version = read(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(read(1), 16), divmod(read(1), 16)
    id_size = 4 if version == 2 else 2
    for _ in range(read(id_size)):
        item, method, _, base = read(id_size), read(2 if version else 0), read(2), read(base_size)
        sizes = index_size if version else 0, offset_size, length_size
        own = [list(map(read, sizes)) for _ in range(read(2))]
        if item not in metadata and not method & 15:
            extents[item] = [(base + at, base + at + n if n else len(content)) for _, at, n in own]
    return [extent for item in sorted(extents) for extent in extents[item]]


def _tiff(content: bytes) -> list[tuple[int, int]]:
    """The strips or tiles of every picture that is not a preview. Most camera RAW files are TIFFs too."""
    from tifffile import TiffFile

    with TiffFile(io.BytesIO(content)) as file:
        pages = [page for top in file.pages for page in (top.aspage(), *(top.aspage().pages or ()))]
        strips = (
            zip(p.dataoffsets, p.databytecounts, strict=True) for p in pages if not p.keyframe.is_reduced
        )
        return [(start, start + size) for own in strips for start, size in own]


def _raw_preview(content: bytes) -> list[bytes | memoryview]:
    """Other RAW files go by their preview, which metadata editors leave alone."""
    import rawpy

    with rawpy.imread(io.BytesIO(content)) as raw:
        preview = raw.extract_thumb().data
    return picture_data(preview) if isinstance(preview, bytes) else [preview.tobytes()]
