"""The networks, as ONNX graphs made from their published safetensors weights."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import TensorProto
from safetensors import safe_open

from tagloom.neural.graph import HEAD_WIDTH, Affine, Block, Graph, linear, rotation

DEPTH = 12


class Weights:
    """A checkpoint's tensors, read on demand."""

    def __init__(self, path: Path) -> None:
        self._file = safe_open(path, "np")

    def __getitem__(self, name: str) -> np.ndarray:
        return self.stored(name).astype(np.float64)

    def stored(self, name: str) -> np.ndarray:
        """Return a tensor in the precision of the file."""
        return self._file.get_tensor(name)

    def dense(self, name: str) -> Affine:
        """Return a linear or convolution layer."""
        weight = self[f"{name}.weight"]
        return Affine(weight.reshape(len(weight), -1).T, self[f"{name}.bias"])

    def norm(self, name: str) -> Affine:
        """Return a layer norm's scale and shift."""
        return Affine(np.diag(self[f"{name}.weight"]), self[f"{name}.bias"])


def dinov2_tokens(graph: Graph, weights: Weights) -> str:
    """Map `pixels` to the class token followed by the patch tokens, on a grid of any shape."""
    turn = rotation(384)
    embed = weights.dense("embeddings.patch_embeddings.projection").then(linear(turn))
    patches = _patches(graph, embed, 14, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    positions = weights["embeddings.position_embeddings"][0] @ turn

    # Bicubic resizing of the learned 37 x 37 positions, as one matrix product along each axis.
    rows, columns = (
        graph.op("Resize", np.eye(37), "", "", size, mode="cubic", axes=[0])
        for size in (graph.op("Shape", patches, start=axis, end=axis + 1) for axis in (0, 1))
    )
    resized = graph.op("MatMul", rows, positions[1:].reshape(37, -1))
    resized = graph.op("MatMul", columns, graph.op("Reshape", resized, [-1, 37, 384]))

    first = weights["embeddings.cls_token"] @ turn + positions[0]
    x = graph.op("Reshape", graph.op("Add", patches, resized), [1, -1, 384])
    blocks = (_dinov2_block(weights, f"encoder.layer.{i}") for i in range(DEPTH))
    x = graph.encoder(graph.op("Concat", first, x, axis=1), blocks, turn, "Gelu")
    return graph.dense(x, linear(turn.T).then(weights.norm("layernorm")))


def siglip_tokens(graph: Graph, weights: Weights) -> str:
    """Map 224 x 224 `pixels` to patch tokens."""
    turn = rotation(768)
    embed = weights.dense("vision_model.embeddings.patch_embedding").then(linear(turn))
    x = graph.op("Reshape", _patches(graph, embed, 16, [0.5] * 3, [0.5] * 3), [1, -1, 768])
    x = graph.op("Add", x, weights["vision_model.embeddings.position_embedding.weight"] @ turn)
    x = graph.encoder(x, _siglip_blocks(weights, "vision_model"), turn, "FastGelu")
    return graph.dense(x, linear(turn.T).then(weights.norm("vision_model.post_layernorm")))


def siglip_pool(graph: Graph, weights: Weights) -> str:
    """Map `tokens` to one vector in the text tower's space for each row of `masks`."""
    head, heads = "vision_model.head", 768 // HEAD_WIDTH
    tokens = graph.input("tokens", np.float32, ["tokens", 768])
    masks = graph.input("masks", np.bool_, ["regions", "tokens"])
    query, key, value = weights[f"{head}.attention.in_proj_weight"].reshape(3, heads, -1, 768)
    query_bias, _, value_bias = weights[f"{head}.attention.in_proj_bias"].reshape(3, heads, -1)

    # The query is a constant, so it folds into the keys; values are projected after pooling.
    probe = (query @ weights[f"{head}.probe"].ravel() + query_bias) / np.sqrt(HEAD_WIDTH)
    logits = graph.op("MatMul", np.einsum("hk,hkd->hd", probe, key), graph.op("Transpose", tokens))
    logits = graph.op("Where", masks, graph.op("Unsqueeze", logits, [1]), -1e9)
    x = graph.op("MatMul", graph.op("Softmax", logits), tokens)
    x = graph.dense(x, Affine(value.transpose(0, 2, 1), value_bias[:, None]))
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[1, 0, 2]), [-1, 768])
    x = graph.dense(x, weights.dense(f"{head}.attention.out_proj"))

    expand = weights.norm(f"{head}.layernorm").then(weights.dense(f"{head}.mlp.fc1"))
    y = graph.op("FastGelu", graph.dense(graph.norm(x, 768), expand))
    return graph.op("Add", x, graph.dense(y, weights.dense(f"{head}.mlp.fc2")))


def siglip_text(graph: Graph, weights: Weights) -> str:
    """Map 64 token `ids` to one vector."""
    turn = rotation(768)
    ids = graph.input("ids", np.int64, [1, 64])
    # SigLIP 2 knows 256,000 tokens. In int8, with a scale for each, their table takes 200 MB.
    table = weights.stored("text_model.embeddings.token_embedding.weight")
    scales = np.abs(table).max(axis=1, keepdims=True) / 127
    x = graph.op("Gather", np.rint(table / scales).astype(np.int8), ids)
    x = graph.op("Mul", graph.op("Cast", x, to=TensorProto.FLOAT), graph.op("Gather", scales, ids))
    x = graph.op("Add", x, weights["text_model.embeddings.position_embedding.weight"])
    blocks = _siglip_blocks(weights, "text_model")
    x = graph.encoder(graph.op("MatMul", x, turn), blocks, turn, "FastGelu")
    last = linear(turn.T).then(weights.norm("text_model.final_layer_norm"))
    x = graph.op("Gather", x, -1, axis=1)
    return graph.dense(x, last.then(weights.dense("text_model.head")))


NETWORKS: dict[str, Callable[[Graph, Weights], str]] = {
    network.__name__: network for network in (dinov2_tokens, siglip_tokens, siglip_pool, siglip_text)
}


def build(network: str, weights: Path, int8: bool) -> bytes:
    """Return the ONNX model of one of `NETWORKS`."""
    graph = Graph(int8)
    return graph.serialise(NETWORKS[network](graph, Weights(weights)))


def int8_probe() -> bytes:
    """Return a model that sums each row of `x`, with weights at the top of the int8 range."""
    graph = Graph(int8=True)
    x = graph.input("x", np.float32, [16, 64])
    return graph.serialise(graph.project(x, linear(np.ones((64, 64)))))


def _patches(graph: Graph, embed: Affine, size: int, mean: list[float], std: list[float]) -> str:
    """Embed uint8 `pixels`, a grid of flat patches with one colour after another, into (rows, columns, width)."""
    pixels = graph.input("pixels", np.uint8, ["rows", "columns", 3 * size**2])
    means, deviations = np.repeat(mean, size**2), np.repeat(std, size**2)
    standardise = Affine(np.diag(1 / (255 * deviations)), -means / deviations)
    return graph.dense(graph.op("Cast", pixels, to=TensorProto.FLOAT), standardise.then(embed))


def _dinov2_block(weights: Weights, name: str) -> Block:
    attention = f"{name}.attention"
    query, key, value = (
        weights.norm(f"{name}.norm1").then(weights.dense(f"{attention}.attention.{part}"))
        for part in ("query", "key", "value")
    )
    first, second = (linear(np.diag(weights[f"{name}.layer_scale{i}.lambda1"])) for i in (1, 2))
    return Block(
        query,
        key,
        value,
        mix=weights.dense(f"{attention}.output.dense").then(first),
        expand=weights.norm(f"{name}.norm2").then(weights.dense(f"{name}.mlp.fc1")),
        shrink=weights.dense(f"{name}.mlp.fc2").then(second),
    )


def _siglip_blocks(weights: Weights, tower: str) -> Iterator[Block]:
    def block(name: str) -> Block:
        query, key, value = (
            weights.norm(f"{name}.layer_norm1").then(weights.dense(f"{name}.self_attn.{part}_proj"))
            for part in "qkv"
        )
        return Block(
            query,
            key,
            value,
            mix=weights.dense(f"{name}.self_attn.out_proj"),
            expand=weights.norm(f"{name}.layer_norm2").then(weights.dense(f"{name}.mlp.fc1")),
            shrink=weights.dense(f"{name}.mlp.fc2"),
        )

    return (block(f"{tower}.encoder.layers.{i}") for i in range(DEPTH))
