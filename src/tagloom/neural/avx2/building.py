"""A transformer as two small ONNX graphs with packed maps between them."""

import io
from collections.abc import Iterable
from typing import Any

import numpy as np

from tagloom.neural.avx2.maps import pack
from tagloom.neural.graph import Affine, Block, Graph, turned_blocks
from tagloom.neural.sizes import Sizes


class SplitGraph(Graph):
    """Cuts the graph at its encoder, whose blocks must have no gate."""

    def __init__(self) -> None:
        super().__init__("float32")
        self._parts: dict[str, Any] = {}

    def encoder(self, x: str, blocks: Iterable[Block], turn: np.ndarray, sizes: Sizes) -> str:
        self._cut("before", x)
        for number, block in enumerate(turned_blocks(blocks, turn, sizes)):
            qkv = Affine(*map(np.hstack, zip(block.query, block.key, block.value, strict=True)))
            for place, layer in enumerate((qkv, block.mix, block.expand, block.shrink), 4 * number):
                self._parts |= {f"{place}/{field}": array for field, array in pack(*layer)._asdict().items()}
        self._parts |= {"heads": sizes.num_attention_heads, "epsilon": sizes.layer_norm_eps}
        return self.norm(self.input("encoded", np.float32, [1, "tokens", len(turn)]), sizes)

    def serialise(self, output: str) -> bytes:
        """Return all the parts as one NumPy archive."""
        self._cut("after", output)
        np.savez(archive := io.BytesIO(), **self._parts)
        return archive.getvalue()

    def _cut(self, name: str, output: str) -> None:
        self._parts[name] = np.frombuffer(super().serialise(output), np.uint8)
        self._nodes, self._constants, self._inputs = [], [], []
