"""A checkpoint's tensors, read on demand."""

import re
from collections.abc import Iterable
from pathlib import Path

import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)
import numpy as np
from safetensors import safe_open

from tagloom.errors import TagloomError
from tagloom.neural.graph import Affine

WRAPPERS = re.compile(r"^(dinov2|dinov2_with_registers|vision_model)\.")


class Weights:
    """An image tower's tensors have the same names here whether it was saved alone or within a larger model."""

    def __init__(self, paths: Iterable[Path]) -> None:
        files = [safe_open(path, "np") for path in paths]
        self._places = {WRAPPERS.sub("", key): (file, key) for file in files for key in file.keys()}  # noqa: SIM118

    def __getitem__(self, name: str) -> np.ndarray:
        return self.single(name).astype(np.float64)

    def single(self, name: str) -> np.ndarray:
        """Return a tensor in single precision."""
        if name not in self._places:
            raise TagloomError(f"The backbone's weights lack {name}. Export the model to ONNX instead.")
        file, key = self._places[name]
        return file.get_tensor(key).astype(np.float32, copy=False)

    def dense(self, name: str) -> Affine:
        """Return a linear or convolution layer."""
        weight, bias = self[f"{name}.weight"], f"{name}.bias"
        return Affine(
            weight.reshape(len(weight), -1).T, self[bias] if bias in self._places else np.zeros(len(weight))
        )

    def norm(self, name: str) -> Affine:
        """Return a layer norm's scale and shift."""
        return Affine(np.diag(self[f"{name}.weight"]), self[f"{name}.bias"])
