"""Each backbone's images a second, beside PyTorch and OpenVINO on the same pixels: `python backbone.py [NAME]...`.

All use one image at a time on each core. A peer counts if its summaries keep a mean cosine of 0.99 with float32's.
"""

import sys
from functools import partial

import numpy as np
import torch
from harness import CORES, DATA, row, timed
from llvmlite import binding, ir
from numba import njit
from numba.core import types
from numba.extending import intrinsic
from PIL import Image
from runtimes import CHECKPOINTS, openvino_model, pixels, torch_forms

from tagloom import load_backbone
from tagloom.learn.normalise import unit
from tagloom.neural.sizes import Sizes
from tagloom.parallel import thread_map

IMAGES, ROUNDS, LEAST_COSINE = {"fast": 48, "accurate": 16}, 5, 0.99
FEATURES = binding.get_host_cpu_features()
# The instruction that multiplies most bytes, how many, and the registers that it can write to.
INSTRUCTION, PRODUCTS = (
    ("vpdpbusd %zmm14, %zmm15, %zmm", 64)
    if FEATURES.get("avx512vnni")
    else ("vpmaddubsw %ymm14, %ymm15, %ymm", 32)
)


def with_tagloom(name, images):
    return thread_map(lambda image: load_backbone(name).embed(np.asarray(image)).vector[0], images, CORES)


def with_openvino(name, model, images):
    from openvino import AsyncInferQueue

    queue, found = AsyncInferQueue(model, CORES + 1), {}
    queue.set_callback(
        lambda request, number: found.update({number: request.get_output_tensor(1).data[0].copy()})
    )
    for number, image in enumerate(images):
        queue.start_async({0: pixels(name, [image])}, number)
    queue.wait_all()
    return [found[number] for number in range(len(images))]


def with_torch(name, model, kind, images):
    @torch.inference_mode()
    def embed(image):
        torch.set_num_threads(1)
        return model(torch.from_numpy(pixels(name, [image])).to(kind)).pooler_output[0].float().numpy()

    return thread_map(embed, images, CORES)


def runtimes(name):
    for precision, model, kind in torch_forms(name):
        yield f"PyTorch, {precision}", partial(with_torch, name, model, kind)
    for precision in ("f32", "int8", "int8 weights", *["bf16"] * FEATURES.get("avx512bf16", False)):
        yield f"OpenVINO, {precision}", partial(with_openvino, name, openvino_model(name, precision))
    yield "tagloom", partial(with_tagloom, name)


@intrinsic
def multiply(_):
    """Issue 14 independent multiplying instructions."""

    def generate(context, builder, signature, arguments):
        binding.initialize_native_asmparser()
        code = "\n".join(f"{INSTRUCTION}{register}" for register in range(14))
        builder.asm(ir.FunctionType(ir.VoidType(), []), code, "", [], side_effect=True)

    return types.void(), generate


@njit(nogil=True)
def spin(rounds):
    for _ in range(rounds):
        multiply()


def peak():
    """The cores' int8 multiplications a second."""
    return CORES * 10**8 * 14 * PRODUCTS / timed(lambda: thread_map(spin, [10**8] * CORES, CORES))[0]


def multiplications(name, image):
    """Those of the blocks, for one image."""
    sizes = Sizes.of(CHECKPOINTS[name].config)
    tokens, width = load_backbone(name).embed(np.asarray(image)).patches[..., 0].size, sizes.hidden_size
    return sizes.num_hidden_layers * (12 * width**2 * tokens + 2 * width * tokens**2)


def compare(name):
    files = sorted(DATA.glob("flowers102/**/*.jpg"))[::160][: IMAGES[name]]
    images, ways = [Image.open(file).resize((330, 220)) for file in files], dict(runtimes(name))
    found = {way: unit(np.array(embed(images))) for way, embed in ways.items()}
    cosines = {way: float((own * found["PyTorch, float32"]).sum(axis=1).mean()) for way, own in found.items()}
    rounds = [[timed(partial(embed, images), 1)[0] for embed in ways.values()] for _ in range(ROUNDS)]
    rates = dict(zip(ways, (len(images) / np.median(rounds, axis=0)).tolist(), strict=True))
    for way in ways:
        row(name, way, rates[way], f"{cosines[way]:.4f}")
    ours = rates.pop("tagloom")
    best = max(rate for way, rate in rates.items() if cosines[way] >= LEAST_COSINE)
    row(name, "ratio; share of the peak", ours / best, ours * multiplications(name, images[0]) / peak())


if __name__ == "__main__":
    row("backbone", "runtime", "images a second", "cosine")
    for backbone in sys.argv[1:] or CHECKPOINTS:
        compare(backbone)
    row("peak, 10⁹ int8 multiplications a second", peak() / 1e9)
