"""Running a `SplitGraph`: its encoder by our own kernels, and what lies before and after by onnxruntime."""

from itertools import batched
from pathlib import Path

import numpy as np
from numba import njit

from tagloom.neural.avx2.attention import attend
from tagloom.neural.avx2.maps import Packed, multiply
from tagloom.neural.devices import open_session

# (Φ(x) - 1/2) / x as a polynomial in x², up to 4. It gives either form of GELU within 0.001.
NORMAL = (2.6160172e-8, -1.7906647e-6, 5.2223695e-5, -8.6066663e-4, 9.0301812e-3, -0.065228348, 0.39843876)


class SplitSession:
    """Takes the place of onnxruntime's session, for one image at a time."""

    def __init__(self, path: Path) -> None:
        with np.load(path) as parts:
            self._before, self._after = (open_session(parts[name].tobytes()) for name in ("before", "after"))
            count = sum(name.endswith("/bias") for name in parts)
            maps = [Packed(*(parts[f"{n}/{field}"] for field in Packed._fields)) for n in range(count)]
            self._blocks = list(batched(maps, 4, strict=True))
            self._heads, self._epsilon = int(parts["heads"]), float(parts["epsilon"])

    def run(self, _: None, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
        """Return the network's outputs."""
        (x,) = self._before.run(None, inputs)[0]
        for qkv, mix, expand, shrink in self._blocks:
            x += multiply(attend(multiply(norm(x, self._epsilon), *qkv), self._heads), *mix)
            x += multiply(gelu(multiply(norm(x, self._epsilon), *expand)), *shrink)
        return self._after.run(None, {"encoded": x[None]})


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def norm(x: np.ndarray, epsilon: float) -> np.ndarray:
    """Layer norm with no scale or shift."""
    out, width = np.empty_like(x), x.shape[1]
    for row in range(len(x)):
        mean, power = np.float32(0), np.float32(0)
        for k in range(width):
            mean += x[row, k]
        mean /= np.float32(width)
        for k in range(width):
            power += (x[row, k] - mean) * (x[row, k] - mean)
        scale = np.float32((power / width + epsilon) ** -0.5)
        for k in range(width):
            out[row, k] = (x[row, k] - mean) * scale
    return out


@njit(cache=True, nogil=True, fastmath=True)
def gelu(x: np.ndarray) -> np.ndarray:
    """Apply GELU in place."""
    flat = x.reshape(-1)
    for k in range(len(flat)):
        near, slope = min(max(flat[k], np.float32(-4)), np.float32(4)), np.float32(0)
        for coefficient in NORMAL:
            slope = slope * (near * near) + np.float32(coefficient)
        flat[k] *= np.float32(0.5) + near * slope
    return x
