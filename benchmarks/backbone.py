"""The backbone's images a second, decoding included, beside PyTorch and OpenVINO at their best."""

from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import torch
from harness import CORES, DATA, row, timed
from llvmlite import binding, ir
from numba import njit
from numba.core import types
from numba.extending import intrinsic
from PIL import Image
from runtimes import openvino_model, pixels, torch_model

from tagloom import load_backbone, read_image
from tagloom.parallel import blocks, thread_map
from tagloom.steps.backbone import Backbone

SETS = {"Corel5k": "corel5k/images/*/*", "Flowers-102": "flowers102/images/**/*.jpg"}
IMAGES, SIDE = 120, Backbone().side


def with_tagloom(files):
    return thread_map(
        lambda file: load_backbone().embed(read_image(file, SIDE)).patches.size // 384, files, CORES
    )


def with_openvino(model, batch, files):
    from openvino import AsyncInferQueue

    queue = AsyncInferQueue(model, CORES + 1)
    for part in blocks(len(files), batch):
        queue.start_async({0: pixels(list(map(Image.open, files[part])))})
    queue.wait_all()


def with_torch(model, streams, batch, files):
    @torch.inference_mode()
    def embed(part):
        torch.set_num_threads(CORES // streams)
        model(torch.from_numpy(pixels(list(map(Image.open, files[part])))).bfloat16())

    thread_map(embed, blocks(len(files), batch), streams)


def peers():
    """Every way of sharing the cores, with each batch size."""
    half = torch_model().bfloat16()
    for streams, batch in product({1, CORES}, (1, 4, 8)):
        yield ("OpenVINO", streams, batch), partial(with_openvino, openvino_model(streams, batch), batch)
        yield ("PyTorch", streams, batch), partial(with_torch, half, streams, batch)


@intrinsic
def vnni(_):
    """Issue 24 independent int8 dot products, of 64 multiplications each."""

    def generate(context, builder, signature, arguments):
        binding.initialize_native_asmparser()
        code = "\n".join(f"vpdpbusd %zmm30, %zmm31, %zmm{register}" for register in range(24))
        builder.asm(ir.FunctionType(ir.VoidType(), []), code, "", [], side_effect=True)

    return types.void(), generate


@njit(nogil=True)
def spin(rounds):
    for _ in range(rounds):
        vnni()


def peak():
    """The cores' int8 multiplications a second, or NaN without AVX-512 VNNI."""
    if "avx512_vnni" not in Path("/proc/cpuinfo").read_text():
        return np.nan
    return CORES * 10**8 * 24 * 64 / timed(lambda: thread_map(spin, [10**8] * CORES, CORES))[0]


def rate(embed, files):
    embed(files[:8])
    return len(files) / timed(lambda: embed(files), 1)[0]


if __name__ == "__main__":
    sets = {name: sorted(DATA.glob(pattern))[::40][:IMAGES] for name, pattern in SETS.items()}
    ways = dict(peers())
    rates = {way: rate(embed, sets["Corel5k"][:64]) for way, embed in ways.items()}
    best = [max((way for way in ways if way[0] == name), key=rates.get) for name in ("OpenVINO", "PyTorch")]
    most = peak()
    row(
        "images a second",
        "tagloom",
        *(f"{n}, {s} streams, batches of {b}" for n, s, b in best),
        "ratio",
        "share of peak",
    )
    for name, files in sets.items():
        rounds = [[rate(embed, files) for embed in (with_tagloom, *map(ways.get, best))] for _ in range(5)]
        ours, *theirs = np.median(rounds, axis=0)
        tokens = np.array(with_tagloom(files)) + 1
        products = np.mean(12 * (12 * 384**2 * tokens + 2 * 384 * tokens**2))
        row(name, ours, *theirs, ours / max(theirs), float(ours * products / most))
    row("peak, 10⁹ int8 multiplications a second", most / 1e9)
