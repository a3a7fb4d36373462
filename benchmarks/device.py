"""A GPU beside PyTorch in half precision: `python device.py [DEVICE]`.

It needs onnxruntime-gpu, and no data: the photos are crops of scikit-image's.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from harness import row, timed
from joblib import cpu_count, parallel_config
from PIL import Image
from skimage import data
from transformers import Dinov2Config, Dinov2Model

from tagloom import load_backbone
from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.inputs.content import content_id
from tagloom.learn.normalise import unit
from tagloom.neural.checkpoints import DINOV2
from tagloom.parallel import blocks, thread_map
from tagloom.pipeline.batch import Batch

DEVICE, COUNT = sys.argv[1] if sys.argv[1:] else "cuda", 2048


def photos(count):
    random, sources = np.random.default_rng(0), [data.astronaut(), data.coffee(), data.chelsea()]
    for number in range(count):
        x, y = random.integers(0, 40, 2)
        yield sources[number % 3][y : y + 256, x : x + 384]


def network():
    """From bytes in the host's memory to all tokens there in float32, on a grid of 13 × 20, from 1 and 2 threads."""
    ours = load_backbone(device=DEVICE)
    some = list(photos(6))
    pairs = zip(ours.embed_all(some), load_backbone(int8=False).embed_all(some), strict=True)
    row(
        "least cosine of a patch",
        f"{min(np.sum(unit(a.patches) * unit(b.patches), -1).min() for a, b in pairs):.5f}",
    )
    theirs = (
        Dinov2Model(Dinov2Config(**DINOV2.config, image_size=518)).eval().half().cuda()
    )  # weights cost no time

    @torch.inference_mode()
    def peer(pixels):
        x = torch.from_numpy(pixels).cuda().permute(0, 3, 1, 2).half() / 58 - 2
        return theirs(x).last_hidden_state.float().cpu().numpy()

    for size in (1, 8, 32, 128):
        patches = np.stack([ours._input(some[0])] * size)
        works = (
            (ours._networks[0], {"pixels": patches}),
            (peer, {"pixels": np.zeros((size, 182, 280, 3), np.uint8)}),
        )
        rates, rounds = [], range(min(COUNT // size, 200))
        for work, inputs in works:
            work(**inputs)
            for threads in (1, 2):
                seconds = timed(
                    lambda w=work, i=inputs, t=threads, r=rounds: thread_map(lambda _: len(w(**i)), r, t)
                )[0]
                rates.append(len(rounds) * size / seconds)
        row(f"batch {size}", *rates, max(rates[:2]) / max(rates[2:]))


def step():
    """From JPEG files to all that the step `backbone` gives, in images a second."""
    with tempfile.TemporaryDirectory() as folder:
        for number, rgb in enumerate(photos(COUNT)):
            Image.fromarray(rgb).save(Path(folder, f"{number}.jpg"), quality=70 + number % 29)
        files = {content_id(file): file for file in Path(folder).iterdir()}
        for device, threads in (("cpu", cpu_count()), (DEVICE, 2), (DEVICE, 4), (DEVICE, cpu_count())):
            chain = chain_of(load_config(overrides=[("device", device)]), "embedding")
            with parallel_config("threading", n_jobs=threads):
                for part in (blocks(len(files), 64)[0], slice(None)):  # the first warms up
                    batch = Batch(chain, list(files)[part], {}, {})
                    seconds = timed(lambda batch=batch: batch.rows("features", files), 1)[0]
            row(device, f"{threads} threads", len(files) / seconds)


if __name__ == "__main__":
    network()
    step()
