"""The backbones on the stock runtimes, in each precision that they offer, for the grid of patches that we use."""

import copy
import sys
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
from harness import CORES, DATA
from PIL import Image

from tagloom.files import user_cache
from tagloom.neural.checkpoints import DINOV2, SIGLIP2

sys.modules["openvino_telemetry"] = None  # OpenVINO then sends no usage figures
CHECKPOINTS = {"fast": DINOV2, "accurate": SIGLIP2}
SIZES = {"fast": (280, 182), "accurate": (224, 224)}  # what ours see of a photo that is 3:2
STANDARD = {"fast": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), "accurate": (0.5, 0.5)}


def pixels(name, images):
    """Turn Pillow images into a batch."""
    batch = np.stack([image.resize(SIZES[name], Image.Resampling.BICUBIC) for image in images])
    mean, deviation = (255 * np.float32(values) for values in STANDARD[name])
    return np.ascontiguousarray(((batch - mean) / deviation).transpose(0, 3, 1, 2))


@cache
def torch_model(name):
    """The reference model, with its positions resized once and not on every call. It gives tokens and a summary."""
    import torch
    from transformers import AutoModel

    checkpoint = CHECKPOINTS[name]
    model = AutoModel.from_pretrained(checkpoint.repository, revision=checkpoint.revision).eval()
    if name == "accurate":
        return model.vision_model
    embeddings, (width, height) = model.embeddings, SIZES[name]
    tokens = torch.zeros(1, 1 + width * height // 14**2, 384)
    embeddings.position_embeddings.data = embeddings.interpolate_pos_encoding(tokens, height, width).detach()
    type(embeddings).interpolate_pos_encoding = lambda own, *_: own.position_embeddings
    return model


def torch_forms(name):
    """Yield each precision, the model in it, and the type of its input."""
    import torch

    model = torch_model(name)
    yield "float32", model, torch.float32
    if torch.cpu._is_avx512_bf16_supported():  # elsewhere it is emulated, and many times slower
        yield "bf16", copy.deepcopy(model).bfloat16(), torch.bfloat16
    each_channel = {torch.nn.Linear: torch.ao.quantization.per_channel_dynamic_qconfig}
    yield "int8", torch.ao.quantization.quantize_dynamic(model, each_channel), torch.float32


def openvino_file(name, form):
    """Converted once and kept, as a user would. `form` is float, int8 or "int8 weights"."""
    import openvino

    if not (path := user_cache() / f"benchmark/{name}-{form}.xml").exists():
        openvino.save_model(_converted(name, form), path)
    return path


def openvino_model(name, precision):
    """`precision` is f32, bf16, or one of the int8 forms."""
    import openvino

    form = precision if "int8" in precision else "float"
    settings = {"NUM_STREAMS": CORES, "INFERENCE_NUM_THREADS": CORES}
    settings |= {"INFERENCE_PRECISION_HINT": precision} if form == "float" else {}
    return openvino.Core().compile_model(openvino_file(name, form), "CPU", settings)


def _converted(name, form):
    import nncf
    import openvino
    import torch

    example = torch.zeros(1, 3, *SIZES[name][::-1])
    with TemporaryDirectory() as folder:
        torch.onnx.export(torch_model(name), (example,), file := f"{folder}/model.onnx", external_data=False)
        model = openvino.convert_model(file, share_weights=False)
    if form == "int8":
        photos = [
            pixels(name, [Image.open(file).convert("RGB")])
            for file in sorted(DATA.glob("corel5k/images/*/*"))[::160]
        ]
        return nncf.quantize(
            model, nncf.Dataset(photos), model_type=nncf.ModelType.TRANSFORMER, subset_size=len(photos)
        )
    return model if form == "float" else nncf.compress_weights(model)
