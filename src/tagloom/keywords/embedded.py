"""Reading the keywords that an image file holds inside it."""

import mmap
import re
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, cast

from lxml import etree

from tagloom.inputs.containers import BIG_TIFFS, PNG, TIFFS, boxes
from tagloom.inputs.jpeg import START
from tagloom.keywords.formats import iptc, jpeg, png, tiff

RW2, X3F, CRW = b"IIU\0", b"FOVb", b"II\x1a\0\0\0HEAPCCDR"
TIFF_LIKE = (*TIFFS, *BIG_TIFFS, RW2, b"IIRO", b"IIRS", b"MMOR")  # the last three are Olympus's
XMP_BOX = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")
GIF_PACKET = re.compile(rb"!\xff\x0bXMP DataXMP(.*?)\x01\xff\xfe", re.S)
HEAD = 1 << 20  # bytes enough for the metadata at either end of a file
KEYWORD_LIST = re.compile(rb":(subject|hierarchicalSubject|TagsList|LastKeywordXMP|CatalogSets|categories)\b")
_exiv2_lock = threading.Lock()


class Embedded(NamedTuple):
    """A file's XMP packet, its IPTC Keywords, and the XPKeywords that Windows writes."""

    xmp: bytes | None
    iptc: list[str]
    windows: list[str]


def read_embedded(source: Path | bytes) -> Embedded:
    """Read a file, or its content. What is absent or cannot be parsed comes back empty.

    The packet is given as it is stored, even if it is damaged. Only where keywords are spread over
    several packets are those joined into one.
    """
    if isinstance(source, bytes):
        return _read(source)
    with mapped(source) as content:
        return _read(content)


def format_of(content: bytes) -> ModuleType | None:
    """Return the module of `formats` that knows this kind of file."""
    if content.startswith(TIFF_LIKE):
        return tiff
    return jpeg if content.startswith(START) else png if content.startswith(PNG) else None


class _Map(mmap.mmap):
    def startswith(self, prefix: bytes | tuple[bytes, ...], at: int = 0) -> bool:
        return self[at : at + 64].startswith(prefix)


@contextmanager
def mapped(path: Path) -> Iterator[bytes]:
    """Yield a file's content, of which only the parts that are looked at are read from the disk."""
    with path.open("rb") as stream:
        try:
            view = _Map(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except ValueError, OSError:  # it is empty, or its file system has no maps
            view = None
        if view is None:
            yield stream.read()
        else:
            with view:
                yield cast(bytes, view)


def _read(content: bytes) -> Embedded:
    """Start from exiv2, which trims packets, passes over some places, and gives up at one bad block."""
    found = _with_exiv2(content)
    if content.startswith((RW2, X3F)) and (at := content.find(START + b"\xff\xe1")) > 0:
        found = _filled(found, _read(content[at : at + HEAD]))  # these keep their metadata in their preview
    with suppress(struct.error):
        if module := format_of(content):
            stored = _with_module(module, content)
            found = _filled(found, stored)._replace(xmp=stored.xmp or found.xmp)
        elif content.startswith(b"ftypcrx ", 4):
            found = _filled(found, _cr3(content))
        elif content.startswith(b"ftyp", 4):
            found = _heif(content, found)
        elif content.startswith(b"GIF8") and (block := GIF_PACKET.search(content)):
            found = found._replace(xmp=block[1])
        elif content.startswith(CRW):
            found = found._replace(xmp=_scan(content[-HEAD:]))
    return Embedded(found.xmp or None, [keyword for keyword in found.iptc if keyword.strip()], found.windows)


def _filled(found: Embedded, more: Embedded) -> Embedded:
    return Embedded(found.xmp or more.xmp, found.iptc or more.iptc, found.windows or more.windows)


def _with_exiv2(content: bytes) -> Embedded:
    import exiv2

    with _exiv2_lock, suppress(exiv2.Exiv2Error, RuntimeError, ValueError, OverflowError, IndexError):
        exiv2.LogMsg.setLevel(exiv2.LogMsg.Level.mute)
        image = exiv2.ImageFactory.open(content)
        image.readMetadata()
        words = [
            datum.toString() for datum in image.iptcData() if datum.key() == "Iptc.Application2.Keywords"
        ]
        windows = b""
        if (key := "Exif.Image.XPKeywords") in (exif := image.exifData()):
            windows = bytes(int(number) % 256 for number in exif[key].toString().split())
        return Embedded(
            _raw(image.xmpData().xmpPacket()),
            [iptc.decode(_raw(word)) for word in words],
            tiff.windows_keywords(windows),
        )
    return Embedded(None, [], [])


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _with_module(module: ModuleType, content: bytes) -> Embedded:
    packets = [packet for packet in dict.fromkeys(module.packets(content)) if packet]
    if module is jpeg and packets:
        packets.append(jpeg.extension(content, packets[0]))
    return Embedded(
        _joined(*packets) if packets else None,
        [keyword for block in module.iptc_blocks(content) for keyword in iptc.keywords(block)],
        _windows_in(content) if module is tiff else [],
    )


def _windows_in(exif: bytes) -> list[str]:
    with suppress(struct.error):
        return tiff.windows_keywords(tiff.Directory(exif).value(tiff.WINDOWS))
    return []


def _cr3(content: bytes) -> Embedded:
    xmp, windows = None, []
    for kind, start, end in boxes(content, 0, len(content)):
        if kind == b"uuid" and content.startswith(XMP_BOX, start):
            xmp = content[start + len(XMP_BOX) : end]
        elif kind == b"moov":
            windows = _windows_in(
                content[start:end].partition(b"CMT1")[2]
            )  # the box of Exif's first directory
    return Embedded(xmp, [], windows)


def _heif(content: bytes, found: Embedded) -> Embedded:
    """Ask libheif, which needs the whole file, if exiv2 missed the packet or may have taken a depth map's."""
    items = b"".join(
        content[start:end] for kind, start, end in boxes(content, 0, len(content)) if kind == b"meta"
    )
    packets = items.count(b"application/rdf+xml")
    if not packets or (found.xmp and packets == 1 and b"auxC" not in items):
        return found
    import pillow_heif

    try:
        info = pillow_heif.open_heif(content[:]).info
    except ValueError, EOFError, SyntaxError, RuntimeError, OSError, IndexError:
        return found._replace(xmp=found.xmp or _scan(content))
    exif = (info.get("exif") or b"").removeprefix(jpeg.EXIF)
    return Embedded(info.get("xmp"), found.iptc, found.windows or _windows_in(exif))


def _scan(content: bytes) -> bytes | None:
    start, close = content.find(b"<x:xmpmeta"), b"</x:xmpmeta>"
    end = content.find(close, start) if start >= 0 else -1
    return content[start : end + len(close)] if end >= 0 else None


def _joined(packet: bytes, *others: bytes) -> bytes:
    """Add to a packet the descriptions of those others that have keywords."""
    if not (listing := [other for other in others if KEYWORD_LIST.search(other)]):
        return packet
    parser = etree.XMLParser(resolve_entities=False, no_network=True)
    try:
        roots = [etree.fromstring(own.strip(b"\0 \t\r\n"), parser) for own in (packet, *listing)]
        first, *rest = [rdf for root in roots for rdf in root.iter("{*}RDF")]
    except etree.XMLSyntaxError, ValueError:
        return packet
    first.extend([description for rdf in rest for description in rdf])
    return etree.tostring(first.getroottree(), encoding="utf-8", xml_declaration=False)
