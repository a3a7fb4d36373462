"""DINOv2-small on the stock runtimes, in bf16 at 224 × 224."""

import sys

import numpy as np
from harness import CORES
from PIL import Image

from tagloom.files import user_cache
from tagloom.neural.checkpoints import DINOV2

sys.modules["openvino_telemetry"] = None  # OpenVINO then sends no usage figures
MEAN, STD = np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]) * 255


def pixels(images):
    """Turn Pillow images into a batch."""
    for image in images:
        image.draft("RGB", (224, 224))
    batch = np.stack([image.convert("RGB").resize((224, 224), Image.Resampling.BICUBIC) for image in images])
    return np.ascontiguousarray(((batch - MEAN) / STD).transpose(0, 3, 1, 2))


def torch_model():
    """The reference model, with its positions resized once and not on every call."""
    import torch
    from transformers import AutoModel

    model = AutoModel.from_pretrained(DINOV2.repository, revision=DINOV2.revision).eval()
    embeddings = model.embeddings
    resized = embeddings.interpolate_pos_encoding(torch.zeros(1, 257, 384), 224, 224).detach()
    embeddings.position_embeddings = torch.nn.Parameter(resized)
    embeddings.interpolate_pos_encoding = lambda *_: embeddings.position_embeddings
    return model


def openvino_model(streams, batch):
    """Converted once and kept, as a user would."""
    import openvino

    if not (path := user_cache() / f"benchmark/dinov2-{batch}.xml").exists():
        import torch

        example = torch.zeros(batch, 3, 224, 224)
        openvino.save_model(
            openvino.convert_model(torch_model(), example_input=example, input=[example.shape]), path
        )
    settings = {"INFERENCE_PRECISION_HINT": "bf16", "NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": CORES}
    return openvino.Core().compile_model(path, "CPU", settings)
