"""The segments at the head of a JPEG file."""

from collections.abc import Iterator

import numpy as np

START, END = b"\xff\xd8", b"\xff\xd9"
XMP = b"http://ns.adobe.com/xap/1.0/\0"
APP0, APP1, IPTC_MARKER, SCAN = 0xE0, 0xE1, 0xED, 0xDA
BLOCK = 1 << 18  # bytes, which stay in the cache


def segments(content: bytes) -> Iterator[tuple[int, int, int]]:
    """Yield the marker, start and end of each whole segment before the picture's data."""
    at = 2 if content.startswith(START) else len(content)
    while at + 4 <= len(content) and content[at] == 0xFF and (marker := content[at + 1]) != SCAN:
        end = at + 1 if marker == 0xFF else at + 2 + int.from_bytes(content[at + 2 : at + 4])
        if end <= len(content):
            yield marker, at, end
        at = end


def scan_end(content: bytes, start: int) -> int:
    """Return where the first end marker from `start` on lies, or the length. `bytes.find` takes far longer."""
    values = np.frombuffer(content, np.uint8)
    for at in range(start, len(content) - 1, BLOCK):
        block = values[at : at + BLOCK + 1]
        if (found := (block[:-1] == END[0]) & (block[1:] == END[1])).any():
            return at + int(found.argmax())
    return len(content)


def scan_start(content: bytes) -> int:
    """Return where the picture's data begins."""
    return max((end for _, _, end in segments(content)), default=0)
