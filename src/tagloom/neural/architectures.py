"""The networks, as ONNX graphs made from their published safetensors weights.

Those for images take `pixels`: (images, rows, columns, values) in uint8, each patch with one colour after another.
"""

from collections.abc import Callable, Iterator
from math import isqrt
from typing import Any

import numpy as np

from tagloom.neural.avx2.building import SplitGraph
from tagloom.neural.checkpoints import Checkpoint
from tagloom.neural.graph import Affine, Block, Graph, linear, rotation
from tagloom.neural.sizes import ACTIVATIONS, Sizes
from tagloom.neural.weights import Weights

IMAGENET = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
HALVES = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
SMOOTHED = {
    "antialias": 1,
    "exclude_outside": 1,
    "cubic_coeff_a": -0.5,
}  # as PyTorch resizes with antialiasing


def dinov2_tokens(graph: Graph, weights: Weights, checkpoint: Checkpoint) -> str:
    """Give the class token, any registers, and the patch tokens, on a grid of any shape."""
    sizes = Sizes.of(checkpoint.config)
    turn, registers = rotation(sizes.hidden_size), sizes.num_register_tokens
    embed = weights.dense("embeddings.patch_embeddings.projection").then(linear(turn))
    patches = _patches(graph, embed, IMAGENET | checkpoint.preprocessor)
    positions = weights["embeddings.position_embeddings"][0] @ turn
    smoothed = SMOOTHED if checkpoint.config["model_type"] == "dinov2_with_registers" else {}
    x = _placed(graph, patches, positions[1:], mode="cubic", **smoothed)

    first = weights["embeddings.cls_token"] @ turn + positions[0]
    first = np.hstack([first, weights["embeddings.register_tokens"] @ turn]) if registers else first
    for_each = graph.op("Expand", first, graph.op("Concat", graph.op("Shape", x, end=1), [1, 1], axis=0))
    blocks = (_dinov2_block(weights, f"encoder.layer.{i}", sizes) for i in range(sizes.num_hidden_layers))
    x = graph.encoder(graph.op("Concat", for_each, x, axis=1), blocks, turn, sizes)
    return graph.dense(x, linear(turn.T).then(weights.norm("layernorm")))


def siglip_tokens(graph: Graph, weights: Weights, checkpoint: Checkpoint) -> str:
    """Give the patch tokens."""
    sizes = Sizes.of(checkpoint.config)
    turn = rotation(sizes.hidden_size)
    embed = weights.dense("embeddings.patch_embedding").then(linear(turn))
    if sizes.any_grid:  # NaFlex has the colours of each pixel together
        embed = embed._replace(weight=np.vstack([embed.weight[colour::3] for colour in range(3)]))
    x = _patches(graph, embed, HALVES | checkpoint.preprocessor)
    positions = weights["embeddings.position_embedding.weight"] @ turn
    if sizes.any_grid:
        x = _placed(graph, x, positions, mode="linear", **SMOOTHED)
    else:
        x = graph.op("Add", graph.op("Reshape", x, [0, -1, len(turn)]), positions)
    x = graph.encoder(x, _siglip_blocks(weights, "encoder", sizes), turn, sizes)
    return graph.dense(x, linear(turn.T).then(weights.norm("post_layernorm")))


def siglip_pool(graph: Graph, weights: Weights, checkpoint: Checkpoint) -> str:
    """Map `tokens` to one vector in the text tower's space for each row of `masks`."""
    sizes = Sizes.of(checkpoint.config)
    width, heads = sizes.hidden_size, sizes.num_attention_heads
    tokens = graph.input("tokens", np.float32, ["tokens", width])
    masks = graph.input("masks", np.bool_, ["regions", "tokens"])
    query, key, value = weights["head.attention.in_proj_weight"].reshape(3, heads, -1, width)
    query_bias, _, value_bias = weights["head.attention.in_proj_bias"].reshape(3, heads, -1)

    # The query is a constant, so it folds into the keys; values are projected after pooling.
    probe = (query @ weights["head.probe"].ravel() + query_bias) / np.sqrt(width // heads)
    logits = graph.op("MatMul", np.einsum("hk,hkd->hd", probe, key), graph.op("Transpose", tokens))
    logits = graph.op("Where", masks, graph.op("Unsqueeze", logits, [1]), -1e9)
    x = graph.op("MatMul", graph.op("Softmax", logits), tokens)
    x = graph.dense(x, Affine(value.transpose(0, 2, 1), value_bias[:, None]))
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[1, 0, 2]), [-1, width])
    x = graph.dense(x, weights.dense("head.attention.out_proj"))

    expand = weights.norm("head.layernorm").then(weights.dense("head.mlp.fc1"))
    y = graph.op(ACTIVATIONS[sizes.hidden_act], graph.dense(graph.norm(x, sizes), expand))
    return graph.op("Add", x, graph.dense(y, weights.dense("head.mlp.fc2")))


def siglip_text(graph: Graph, weights: Weights, checkpoint: Checkpoint) -> str:
    """Map token `ids` to one vector."""
    sizes = Sizes.of(checkpoint.config, "text")
    turn = rotation(sizes.hidden_size)
    ids = graph.input("ids", np.int64, [1, sizes.max_position_embeddings])
    # SigLIP 2 knows 256,000 tokens. In int8, with a scale for each, their table takes 200 MB.
    table = weights.single("text_model.embeddings.token_embedding.weight")
    scales = np.maximum(np.abs(table).max(axis=1, keepdims=True) / 127, 1e-30)
    x = graph.op("Gather", np.rint(table / scales).astype(np.int8), ids)
    x = graph.op("Mul", graph.cast(x), graph.op("Gather", scales, ids))
    x = graph.op("Add", x, weights["text_model.embeddings.position_embedding.weight"])
    blocks = _siglip_blocks(weights, "text_model.encoder", sizes)
    x = graph.encoder(graph.op("MatMul", x, turn), blocks, turn, sizes)
    last = linear(turn.T).then(weights.norm("text_model.final_layer_norm"))
    x = graph.op("Gather", x, -1, axis=1)
    return graph.dense(x, last.then(weights.dense("text_model.head")))


NETWORKS: dict[str, Callable[[Graph, Weights, Checkpoint], str]] = {
    network.__name__: network for network in (dinov2_tokens, siglip_tokens, siglip_pool, siglip_text)
}


def build(network: str, checkpoint: Checkpoint, precision: str) -> bytes:
    """Return one of `NETWORKS` as an ONNX model or, for the precision "split", as our own kernels read it."""
    graph = SplitGraph() if precision == "split" else Graph(precision)
    return graph.serialise(NETWORKS[network](graph, Weights(checkpoint.weights()), checkpoint))


def int8_probe() -> bytes:
    """Return a model that sums each row of `x`, with weights at the top of the int8 range."""
    graph = Graph("int8")
    x = graph.input("x", np.float32, [16, 64])
    return graph.serialise(graph.project(x, linear(np.ones((64, 64)))))


def _patches(graph: Graph, embed: Affine, preprocessor: dict[str, Any]) -> str:
    """Embed `pixels` into (images, rows, columns, width)."""
    pixels = graph.input("pixels", np.uint8, ["images", "rows", "columns", len(embed.weight)])
    means, deviations = (np.repeat(preprocessor[key], len(embed.weight) // 3) for key in IMAGENET)
    standardise = Affine(np.diag(1 / (255 * deviations)), -means / deviations)
    return graph.dense(graph.cast(pixels), standardise.then(embed))


def _placed(graph: Graph, patches: str, positions: np.ndarray, **how: Any) -> str:
    """Add a square of learned positions, resized by one matrix product along each axis, and flatten the grid."""
    side, width = isqrt(len(positions)), positions.shape[1]
    rows, columns = (
        graph.cast(graph.op("Resize", np.eye(side, dtype=np.float32), "", "", size, axes=[0], **how))
        for size in (graph.op("Shape", patches, start=axis, end=axis + 1) for axis in (1, 2))
    )
    resized = graph.op("MatMul", rows, positions.reshape(side, -1))
    resized = graph.op("MatMul", columns, graph.op("Reshape", resized, [-1, side, width]))
    return graph.op("Reshape", graph.op("Add", patches, resized), [0, -1, width])


def _dinov2_block(weights: Weights, name: str, sizes: Sizes) -> Block:
    attention, before = f"{name}.attention", weights.norm(f"{name}.norm2")
    query, key, value = (
        weights.norm(f"{name}.norm1").then(weights.dense(f"{attention}.attention.{part}"))
        for part in ("query", "key", "value")
    )
    first, second = (linear(np.diag(weights[f"{name}.layer_scale{i}.lambda1"])) for i in (1, 2))
    mix = weights.dense(f"{attention}.output.dense").then(first)
    if sizes.use_swiglu_ffn:
        both = before.then(weights.dense(f"{name}.mlp.weights_in"))
        gate, expand = map(Affine, np.hsplit(both.weight, 2), np.split(both.bias, 2), strict=True)
        return Block(
            query, key, value, mix, expand, weights.dense(f"{name}.mlp.weights_out").then(second), gate
        )
    expand = before.then(weights.dense(f"{name}.mlp.fc1"))
    return Block(query, key, value, mix, expand, weights.dense(f"{name}.mlp.fc2").then(second))


def _siglip_blocks(weights: Weights, encoder: str, sizes: Sizes) -> Iterator[Block]:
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

    return (block(f"{encoder}.layers.{i}") for i in range(sizes.num_hidden_layers))
