"""A small builder of ONNX transformer graphs, in float32, float16 or int8."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from scipy.linalg import hadamard, helmert

from tagloom.errors import TagloomError
from tagloom.neural.sizes import ACTIVATIONS, Sizes

MOST_BYTES = 2**31 - 2**20  # of a graph in one file
RUNTIME_OPERATORS = {"FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention"}


class Affine(NamedTuple):
    """x @ weight + bias."""

    weight: np.ndarray
    bias: np.ndarray

    def then(self, other: Affine) -> Affine:
        """Fold this map and the next into one."""
        return Affine(self.weight @ other.weight, self.bias @ other.weight + other.bias)


def linear(weight: np.ndarray) -> Affine:
    """Return x @ weight."""
    return Affine(weight, np.zeros(weight.shape[1]))


class Block(NamedTuple):
    """One pre-norm block. Each norm's own scale and shift are folded into the map after it."""

    query: Affine
    key: Affine
    value: Affine
    mix: Affine
    expand: Affine
    shrink: Affine
    gate: Affine | None = None  # if given, its SiLU multiplies `expand`, in the place of an activation


def rotation(width: int) -> np.ndarray:
    """Return a fixed rotation that keeps the all-ones vector, and so commutes with layer norm.

    A trained transformer has a few channels far larger than the rest, which waste the range of
    int8. Run in rotated coordinates, it computes the same function with evenly sized channels.
    """
    across = helmert(width)  # an orthonormal basis of all that is perpendicular to the ones
    q, r = np.linalg.qr(np.random.RandomState(0).standard_normal((width - 1, width - 1)))
    return across.T @ (q * np.sign(np.diag(r))) @ across + 1 / width


def turned_blocks(blocks: Iterable[Block], turn: np.ndarray, sizes: Sizes) -> Iterator[Block]:
    """Restate the blocks for tokens that were rotated by `turn`. Each head's values are rotated too."""
    width = len(turn) // sizes.num_attention_heads
    within = hadamard(width) / np.sqrt(width) if width.bit_count() == 1 else rotation(width)
    spread, back, forth = np.kron(np.eye(sizes.num_attention_heads), within), linear(turn.T), linear(turn)
    for block in blocks:
        yield Block(
            back.then(block.query),
            back.then(block.key),
            back.then(block.value.then(linear(spread))),
            linear(spread.T).then(block.mix).then(forth),
            back.then(block.expand),
            block.shrink.then(forth),
            block.gate and back.then(block.gate),
        )


class Graph:
    """Collects nodes. Tensors are named by strings; arrays become constants, and doubles the graph's floats."""

    def __init__(self, precision: str) -> None:
        self.int8, self._float = (
            precision == "int8",
            np.dtype("float16" if precision == "float16" else "float32"),
        )
        self._nodes: list[Any] = []
        self._constants: list[Any] = []
        self._inputs: list[Any] = []

    def input(self, name: str, dtype: type, shape: list[int | str]) -> str:
        """Declare an input."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator with one output."""
        return self._node(kind, inputs, 1, attributes)[0]

    def cast(self, x: str) -> str:
        """Convert to the graph's floats."""
        return self.op("Cast", x, to=helper.np_dtype_to_tensor_dtype(self._float))

    def dense(self, x: str, layer: Affine) -> str:
        """Apply a map in floats."""
        return self.op("Add", self.op("MatMul", x, layer.weight), layer.bias)

    def norm(self, x: str, sizes: Sizes) -> str:
        """Layer norm with no scale or shift."""
        return self.op("LayerNormalization", x, np.ones(sizes.hidden_size), epsilon=sizes.layer_norm_eps)

    def encoder(self, x: str, blocks: Iterable[Block], turn: np.ndarray, sizes: Sizes) -> str:
        """Run the blocks on tokens that were rotated by `turn`, then normalise them."""
        for block in turned_blocks(blocks, turn, sizes):
            qkv = self._project_each(self.norm(x, sizes), [block.query, block.key, block.value])
            y = self.op("MultiHeadAttention", *qkv, num_heads=sizes.num_attention_heads)
            x = self.op("Add", x, self.project(y, block.mix))
            y, *gates = self._project_each(self.norm(x, sizes), [*filter(None, (block.expand, block.gate))])
            if gates:
                y = self.op("Mul", y, self.op("Mul", gates[0], self.op("Sigmoid", gates[0])))
            else:
                y = self.op(ACTIVATIONS[sizes.hidden_act], y)
            x = self.op("Add", x, self._project_by_token(y, block.shrink, signed=bool(gates)))
        return self.norm(x, sizes)

    def serialise(self, output: str) -> bytes:
        """Return the model's bytes. Its output is in float32."""
        if sum(len(constant.raw_data) for constant in self._constants) > MOST_BYTES:
            raise TagloomError("This backbone is over 2 GB in that precision. Use it with int8 on the CPU.")
        result = helper.make_tensor_value_info(
            self.op("Cast", output, to=TensorProto.FLOAT), TensorProto.FLOAT, None
        )
        graph = helper.make_graph(self._nodes, "tagloom", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString()

    def project(self, x: str, layer: Affine) -> str:
        """Apply a map, in int8 if the graph is."""
        return self._project_each(x, [layer])[0]

    def _project_each(self, x: str, layers: list[Affine]) -> list[str]:
        if not self.int8:
            return [self.dense(x, layer) for layer in layers]
        values, step, zero = self._node("DynamicQuantizeLinear", [x], 3, {})
        results = []
        for layer in layers:
            scale = np.abs(layer.weight).max(axis=0) / 127 + 1e-12
            weight = np.rint(layer.weight / scale).astype(np.int8)
            results.append(self.op("MatMulIntegerToFloat", values, weight, step, scale, zero, "", layer.bias))
        return results

    def _project_by_token(self, x: str, layer: Affine, signed: bool) -> str:
        """Give each token its own int8 range: after GELU a few tokens dwarf the others."""
        if not self.int8:
            return self.dense(x, layer)
        gelu_floor = 0.17
        peak = self.op("Max", self.op("ReduceMax", self.op("Abs", x) if signed else x, [-1]), gelu_floor)
        y = self.project(self.op("Div", x, peak), linear(layer.weight))
        return self.op("Add", self.op("Mul", y, peak), layer.bias)

    def _node(self, kind: str, inputs: Any, outputs: int, attributes: dict[str, Any]) -> list[str]:
        names = [f"n{len(self._nodes)}_{i}" for i in range(outputs)]
        domain = "com.microsoft" if kind in RUNTIME_OPERATORS else ""
        tensors = [self._tensor(value) for value in inputs]
        self._nodes.append(helper.make_node(kind, tensors, names, domain=domain, **attributes))
        return names

    def _tensor(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        array = array.astype(self._float) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return self._constants[-1].name
