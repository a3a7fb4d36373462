"""Our ONNX graphs against the reference implementation in transformers."""

import platform
import shutil
import sys

import numpy as np
import pytest
from helpers import command
from PIL import Image
from skimage import data

from tagloom.errors import TagloomError
from tagloom.neural.backbones import load_backbone
from tagloom.neural.checkpoints import DINOV2, SIGLIP
from tagloom.neural.registry import checkpoint_of


def cosine(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def reference(checkpoint):
    transformers = pytest.importorskip("transformers", reason="needs the reference extra")
    return transformers.AutoModel.from_pretrained(
        checkpoint.repository, revision=checkpoint.revision
    ).requires_grad_(False)


def tensor(rgb, size, mean, std):
    import torch

    pixels = np.asarray(Image.fromarray(rgb).resize(size, Image.Resampling.BICUBIC)) / 255
    return torch.tensor((pixels - mean) / std, dtype=torch.float32).permute(2, 0, 1)[None]


@pytest.mark.parametrize("rgb", [data.chelsea(), data.coffee().transpose(1, 0, 2)], ids=["wide", "tall"])
def test_dinov2_matches_transformers(rgb):
    model = reference(DINOV2)
    exact = load_backbone("fast", int8=False).embed(rgb)
    rows, columns, _ = exact.patches.shape
    pixels = tensor(rgb, (columns * 14, rows * 14), [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    expected = model(pixels).last_hidden_state[0].numpy()
    np.testing.assert_allclose(exact.vector[0], expected[0], atol=2e-3)
    np.testing.assert_allclose(exact.patches.reshape(-1, 384), expected[1:], atol=5e-3)
    assert cosine(load_backbone("fast").embed(rgb).vector, exact.vector).min() > 0.99


@pytest.mark.accurate
@pytest.mark.parametrize("name", ["accurate", SIGLIP.repository])
def test_siglip_matches_transformers(name):
    from tagloom.neural.text import embed_text

    checkpoint, backbone = checkpoint_of(name), load_backbone(name)
    model, rgb = reference(checkpoint), data.chelsea()
    expected = model.vision_model(tensor(rgb, (224, 224), 0.5, 0.5))
    assert cosine(backbone.embed(rgb).vector[0], expected.pooler_output[0].numpy()) > 0.99
    pooled = backbone.pool(expected.last_hidden_state[0].numpy(), np.ones((1, 196), bool))
    np.testing.assert_allclose(pooled, expected.pooler_output.numpy(), atol=1e-3)

    from transformers import AutoTokenizer

    phrases = ["a photo of a cat.", "Tall grass, in the wind", "Möwe am Strand"]
    tokenizer = AutoTokenizer.from_pretrained(checkpoint.repository, revision=checkpoint.revision)
    ids = tokenizer([p.lower() for p in phrases], padding="max_length", max_length=64, return_tensors="pt")
    expected = model.text_model(ids.input_ids).pooler_output.numpy()
    assert cosine(embed_text(phrases, checkpoint), expected).min() > 0.99


@pytest.mark.skipif(
    not shutil.which("valgrind") or platform.machine() != "x86_64", reason="needs valgrind on x86"
)
def test_int8_stays_right_without_vnni(tmp_path, monkeypatch):
    """Valgrind's CPU has AVX2 and no VNNI, so there the usual int8 kernel overflows."""
    np.save(tmp_path / "cat.npy", cat := data.chelsea())
    script = (
        "import numpy as np; from tagloom.neural import backbones, network; assert network.int8_saturates(); "
        "network.has_avx2 = lambda: False; "  # as for the networks that our own kernels do not run
        "np.save('seen.npy', backbones.load_backbone(tokens=36).embed(np.load('cat.npy')).vector)"
    )
    # This builds the graph too, which under Valgrind would take many minutes.
    monkeypatch.setattr("tagloom.neural.network.has_avx2", lambda: False)
    here = load_backbone.__wrapped__(tokens=36).embed(cat).vector
    command("valgrind", "--tool=none", sys.executable, "-c", script, cwd=tmp_path)
    assert cosine(np.load(tmp_path / "seen.npy"), here).min() > 0.99


def test_a_local_model_is_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGLOOM_MODELS", str(tmp_path))
    with pytest.raises(TagloomError, match="is missing"):
        DINOV2.fetch("model.safetensors")
    (tmp_path / "dinov2-small").mkdir()
    (tmp_path / "dinov2-small/model.safetensors").write_bytes(b"cut short")
    with pytest.raises(TagloomError, match="damaged"):
        DINOV2.fetch("model.safetensors")
