"""JPEG XL. The decoder returns bare samples, so their size, depth and colours are read from the header here.

The header's fields are those of ISO/IEC 18181-1, and the container's boxes those of ISO/IEC 18181-2.
"""

import io
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from PIL import Image

from tagloom.inputs.colour import CURVES, D65, GAMUTS, SRGB, Space, gamma, to_srgb
from tagloom.inputs.samples import eight_bit

CODESTREAM, CONTAINER = b"\xff\x0a", b"\0\0\0\x0cJXL \r\n\x87\n"
RATIOS = ((1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1))
WHITES = {10: (1 / 3, 1 / 3), 11: (0.314, 0.351)}
LINEAR, CUSTOM = 8, 2


class Header(NamedTuple):
    pixels: int
    bits: int = 8
    is_grey: bool = False
    alpha: str = ""  # as in Pillow's modes, "a" is premultiplied and "A" is not
    space: Space | None = Space()  # None stands for an ICC profile, which is compressed and out of reach


def read_jxl(content: bytes, check_size: Callable[[int], None]) -> Image.Image:
    """Decode the first frame, upright. Its colour space is in `info["tagloom.space"]`."""
    import imagecodecs

    header = _header(_Bits(_codestream(content)))
    check_size(header.pixels)
    if header.space is None:
        with suppress(imagecodecs.JpegxlError, ValueError):  # a repacked JPEG gives its profile back
            return Image.open(
                io.BytesIO(imagecodecs.jpegxl_decode_jpeg(content, numthreads=1)), formats=["JPEG"]
            )
    samples = imagecodecs.jpegxl_decode(content, 0, numthreads=1)
    space = header.space or Space()
    is_linear = space.curve is CURVES[LINEAR]  # 8 bits of linear light would lose the shadows
    mode = ("L" if header.is_grey else "RGB") + header.alpha
    white = 1 if samples.dtype.kind == "f" else 2**header.bits - 1
    image = eight_bit(np.atleast_3d(samples), mode, white, to_srgb if is_linear else None)
    image.info["tagloom.space"] = Space(space.gamut) if is_linear else space
    return image


def _codestream(content: bytes) -> bytes:
    """Return the codestream's first 64 KiB, which a container may have spread over several boxes."""
    if content.startswith(CODESTREAM):
        return content[: 2**16]
    found, at = b"", 0
    while at < len(content) and len(found) < 2**16:
        size, kind, start = int.from_bytes(content[at : at + 4]), content[at + 4 : at + 8], at + 8
        if size == 1:
            size, start = int.from_bytes(content[start : start + 8]), start + 8
        at = at + size if size else len(content)
        if kind in (b"jxlc", b"jxlp"):
            found += content[start + 4 * (kind == b"jxlp") : min(at, start + 2**16)]
    return found


class _Bits:
    """A reader of fields, least significant bit first."""

    def __init__(self, content: bytes) -> None:
        self._rest, self._left = int.from_bytes(content, "little"), 8 * len(content)

    def take(self, count: int = 1) -> int:
        if count > self._left:
            raise ValueError("the JPEG XL header is truncated")
        self._left -= count
        value, self._rest = self._rest & (2**count - 1), self._rest >> count
        return value

    def choice(self, *ways: int | tuple[int, int]) -> int:
        """Read a number given in one of four ways, each a constant or an offset with a count of bits."""
        way = ways[self.take(2)]
        return way if isinstance(way, int) else way[0] + self.take(way[1])

    def enum(self) -> int:
        return self.choice(0, 1, (2, 4), (18, 6))


def _header(bits: _Bits) -> Header:
    bits.take(16)  # the signature
    pixels = _pixels(bits)
    if bits.take():  # all is as by default
        return Header(pixels)
    if bits.take():
        _skip_extras(bits)
    depth = _depth(bits)
    bits.take()  # whether buffers of 16 bits suffice
    alphas = [_alpha(bits) for _ in range(bits.choice(0, 1, (2, 4), (1, 12)))]
    header, is_xyb = Header(pixels, depth, alpha="".join(alphas)[:1]), bits.take()
    if bits.take():  # the colours are sRGB
        return header
    has_profile, is_grey = bits.take(), bits.enum() == 1
    if has_profile:  # libjxl decodes a lossy image that has a profile to linear sRGB
        return header._replace(is_grey=is_grey, space=Space(SRGB, CURVES[LINEAR]) if is_xyb else None)
    return header._replace(is_grey=is_grey, space=_space(bits, is_grey))


def _pixels(bits: _Bits) -> int:
    is_small = bits.take()

    def side() -> int:
        return 8 * (1 + bits.take(5)) if is_small else bits.choice((1, 9), (1, 13), (1, 18), (1, 30))

    height, ratio = side(), bits.take(3)
    return height * (height * RATIOS[ratio - 1][0] // RATIOS[ratio - 1][1] if ratio else side())


def _skip_extras(bits: _Bits) -> None:
    bits.take(3)  # the orientation, which the decoder applies
    if bits.take():  # a size to show the image at
        _pixels(bits)
    if bits.take():  # the size of a preview
        ways = (16, 32, (1, 5), (33, 9)) if bits.take() else ((1, 6), (65, 8), (321, 10), (1345, 12))
        bits.choice(*ways)
        if not bits.take(3):
            bits.choice(*ways)
    if bits.take():  # the timing of an animation
        bits.choice(100, 1000, (1, 10), (1, 30))
        bits.choice(1, 1001, (1, 8), (1, 10))
        bits.choice(0, (0, 3), (0, 16), (0, 32))
        bits.take()


def _depth(bits: _Bits) -> int:
    if not bits.take():
        return bits.choice(8, 10, 12, (1, 6))
    depth = bits.choice(32, 16, 24, (1, 6))
    bits.take(4)  # the bits of a float's exponent
    return depth


def _alpha(bits: _Bits) -> str:
    """Read the description of an extra channel, and return its letter if it is alpha."""
    if bits.take():
        return "A"
    kind = bits.enum()
    _depth(bits)
    bits.choice(0, 3, 4, (1, 3))  # its subsampling
    bits.take(8 * bits.choice(0, (0, 4), (16, 5), (48, 10)))  # its name
    if kind == 0:
        return "a" if bits.take() else "A"
    if kind == 2:  # a spot colour
        bits.take(64)
    if kind == 5:  # a place in a sensor's mosaic
        bits.choice(1, (0, 2), (3, 4), (19, 8))
    return ""


def _space(bits: _Bits, is_grey: bool) -> Space:
    white = _coordinates(bits, 2) if (code := bits.enum()) == CUSTOM else WHITES.get(code, D65)
    code = 1 if is_grey else bits.enum()
    primaries = _coordinates(bits, 6) if code == CUSTOM else GAMUTS.get(code, SRGB)[:6]
    curve = gamma(1e7 / bits.take(24)) if bits.take() else CURVES.get(bits.enum(), Space().curve)
    return Space((*primaries, *white), curve)


def _coordinates(bits: _Bits, count: int) -> tuple[float, ...]:
    packed = [bits.choice((0, 19), (2**19, 19), (2**20, 20), (2**21, 21)) for _ in range(count)]
    return tuple((-(n + 1) if n % 2 else n) / 2e6 for n in packed)
