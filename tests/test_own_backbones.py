"""Any DINOv2 or SigLIP, any ONNX graph, and devices. Small random models stand in for the hub's large ones."""

import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import onnx
import pytest
from helpers import command, read_json, read_rows, tagloom
from PIL import Image
from skimage import data
from test_backbones import cosine, tensor

from tagloom import Model, TagloomError, fit_model, load_backbone
from tagloom.neural import devices
from tagloom.neural.registry import pinned

SMALL = {"hidden_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
SIGLIP = SMALL | {"intermediate_size": 70}
IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def saved(folder, kind, config, half=False, **options):
    transformers = pytest.importorskip("transformers", reason="needs the reference extra")
    import torch

    torch.manual_seed(0)
    model = (kind := getattr(transformers, kind))(kind.config_class(**config)).requires_grad_(False).eval()
    for weight in model.parameters():
        weight += 0.1 * torch.randn_like(weight)
    (model.bfloat16() if half else model).save_pretrained(folder, **options)
    return model.float()


@pytest.mark.parametrize(
    ("kind", "config", "options"),
    [
        (
            "Dinov2Model",
            {"use_swiglu_ffn": True, "patch_size": 8, "qkv_bias": False},
            {"max_shard_size": "50KB"},
        ),
        ("Dinov2WithRegistersModel", {"num_register_tokens": 3, "patch_size": 14, "image_size": 518}, {}),
        ("Dinov2ForImageClassification", {"layer_norm_eps": 0.1}, {"half": True}),
    ],
)
def test_any_dinov2_matches_transformers(tmp_path, kind, config, options):
    model, rgb = saved(tmp_path, kind, SMALL | config, **options).base_model, data.chelsea()
    found, size = load_backbone(tmp_path, int8=False).embed(rgb), model.config.patch_size
    rows, columns, _ = found.patches.shape
    expected = model(tensor(rgb, (columns * size, rows * size), *IMAGENET)).last_hidden_state[0].numpy()
    np.testing.assert_allclose(found.vector[0], expected[0], atol=1e-3)
    np.testing.assert_allclose(found.patches.reshape(-1, 48), expected[-rows * columns :], atol=1e-3)
    assert cosine(load_backbone(tmp_path).embed(rgb).vector, found.vector).min() > 0.99


def test_a_siglip_of_other_sizes_matches_transformers(tmp_path):
    model = saved(tmp_path, "SiglipVisionModel", SIGLIP | {"image_size": 90, "patch_size": 14})
    backbone, expected = (
        load_backbone(tmp_path, int8=False),
        model(tensor(data.chelsea(), (90, 90), 0.5, 0.5)),
    )
    np.testing.assert_allclose(backbone.embed(data.chelsea()).vector[0], expected.pooler_output[0], atol=1e-3)
    assert not backbone.reads_text


def test_naflex_matches_transformers(tmp_path):
    import torch

    model = saved(tmp_path, "Siglip2VisionModel", SIGLIP | {"num_patches": 64})
    found = load_backbone(tmp_path, int8=False, tokens=64).embed(data.chelsea())
    rows, columns, _ = found.patches.shape
    pixels = tensor(data.chelsea(), (columns * 16, rows * 16), 0.5, 0.5).reshape(3, rows, 16, columns, 16)
    patches = pixels.permute(1, 3, 2, 4, 0).reshape(1, rows * columns, -1)
    expected = model(patches, torch.ones(1, rows * columns), torch.tensor([[rows, columns]]))
    np.testing.assert_allclose(found.vector[0], expected.pooler_output[0], atol=1e-3)


def test_a_name_on_the_hub_is_pinned_and_then_needs_no_network(monkeypatch, tmp_path):
    monkeypatch.setenv("TAGLOOM_CACHE", str(tmp_path))
    name = pinned("facebook/dinov2-with-registers-small")
    assert len(name.partition("@")[2]) == 40
    script = f"from tagloom import load_backbone; print(load_backbone({name!r}).weights['revision'])"
    assert command(sys.executable, "-c", script, cwd=tmp_path, HF_HUB_OFFLINE="1").strip() in name
    with pytest.raises(TagloomError, match=r"not a DINOv2 or SigLIP.*ONNX"):
        pinned("timm/resnet18.a1_in1k")


@pytest.mark.parametrize(
    ("status", "said"), [(429, "limiting"), (404, "no such model"), (None, "Connect to")]
)
def test_a_failed_download_names_its_cause(tmp_path, status, said):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(status)

        do_GET = do_HEAD

    script = """
import time, pytest
time.sleep = lambda seconds: None
from tagloom.neural.registry import DINOV2, pinned
for ask in (DINOV2.weights, lambda: pinned("facebook/dinov2-base")):
    with pytest.raises(ValueError) as error:
        ask()
    print(error.value)
"""
    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        where = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "TAGLOOM_CACHE"), str(tmp_path))
        where |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HUB_OFFLINE": str(int(not status)),
        }
        lines = command(sys.executable, "-c", script, cwd=tmp_path, TAGLOOM_MODELS="", **where).splitlines()
        hub.shutdown()
    assert [said in line and ("Connect" in line) == (not status) for line in lines] == [True, True]


def graph(file, body, outputs, given="float[N, 3, 64, 64]", about="size: 64\nmean: 0.5\nstd: 0.25"):
    """Write a model whose `map` is of random 8 × 8 filters."""
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 17]> g ({given} x) => ({outputs}) {{ {body} }}'
    )
    filters = np.random.default_rng(0).normal(size=(24, 3, 8, 8)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(filters, "w"))
    onnx.save(model, file)
    file.with_suffix(".yaml").write_text(about)
    return file


MAP = "c = Conv<strides = [8, 8]>(x, w) map = Relu(c)"
POOLED = f"{MAP} mean = GlobalAveragePool(map)"
TOKENS = (
    f"{MAP} s = Constant<value_ints = [0, 24, 64]>() f = Reshape(map, s) m = ReduceMax<axes = [2]>(f) "
    "all = Concat<axis = 2>(m, f) tokens = Transpose<perm = [0, 2, 1]>(all)"
)


def test_a_graphs_layouts_give_the_same_features(tmp_path):
    rgb = data.chelsea()
    plain = load_backbone(graph(tmp_path / "map.onnx", MAP, "float[N, 24, 8, 8] map")).embed(rgb)
    pixels = (np.asarray(Image.fromarray(rgb).resize((64, 64), Image.Resampling.BICUBIC)) / 255 - 0.5) / 0.25
    filters = onnx.numpy_helper.to_array(onnx.load(tmp_path / "map.onnx").graph.initializer[0])
    expected = np.maximum(np.einsum("ryxuc,fcyu->rxf", pixels.reshape(8, 8, 8, 8, 3), filters), 0)
    np.testing.assert_allclose(plain.patches, expected, atol=1e-3)

    tokens = load_backbone(
        graph(tmp_path / "tokens.onnx", TOKENS, "float[4, 65, 24] tokens", "float[4, 3, 64, 64]")
    )
    np.testing.assert_allclose(tokens.embed(rgb).patches, expected, atol=1e-3)
    np.testing.assert_allclose(tokens.embed(rgb).vector[0], expected.max(axis=(0, 1)), atol=1e-3)
    last = f"t = Transpose<perm = [0, 3, 1, 2]>(x) {MAP.replace('(x', '(t')} y = Transpose<perm = [0, 2, 3, 1]>(map)"
    backbone = load_backbone(graph(tmp_path / "last.onnx", last, "float[N, 8, 8, 24] y", "float[N, H, W, 3]"))
    np.testing.assert_allclose(backbone.embed(rgb).patches, expected, atol=1e-3)
    pooled = load_backbone(graph(tmp_path / "mean.onnx", POOLED, "float[N, 24, 1, 1] mean"))
    np.testing.assert_allclose(pooled.embed(rgb).vector, plain.vector, atol=1e-3)
    assert (backbone.has_patches, pooled.has_patches) == (True, False)


@pytest.mark.parametrize(
    ("about", "said"),
    [
        ("", "must hold lines"),
        ("size: 64", "does not give the `mean`"),
        ("size: 32\nmean: 0\nstd: 1", "another `size`"),
        ("size: 64\nmean: 0\nstd: 0", "std"),
        ("size: 64\nmean: 0\nstd: 1\npatches: mop", "Did you mean 'map'"),
    ],
)
def test_a_wrong_description_is_named(tmp_path, about, said):
    with pytest.raises(TagloomError, match=said):
        load_backbone(graph(tmp_path / "m.onnx", MAP, "float[N, 24, 8, 8] map", about=about)).prepare()


def test_a_graph_with_no_patches_runs_and_its_model_refuses_other_weights(finished, tmp_path):
    file = graph(tmp_path / "mean.onnx", POOLED, "float[N, 24, 1, 1] mean")
    images, photo = finished / "images", finished / "images/collage-001.jpg"
    tagloom("run", images, "--labels", finished / "labels.csv", "--set=backbone=mean.onnx", cwd=tmp_path)
    assert read_json(tmp_path / "results/embedding/metrics.json")["map"] > 0.5
    assert "Nothing to be done" in tagloom("update", "--in", tmp_path / "results", cwd=finished)
    assert tagloom("search", "--like", photo, "--in", tmp_path / "results").startswith("collage-")
    assert json.loads(tagloom("explain", photo, "--model", tmp_path / "results", "--json"))[0]["mask"] == [
        [1]
    ]

    sent = shutil.copy(tmp_path / "results/embedding/model.npz", tmp_path / "sent.npz")
    assert str(tmp_path).encode() not in sent.read_bytes()
    tag = "tag", photo, "--model", sent, "--out", tmp_path / "new.csv"
    assert "mean.onnx is not in" in tagloom(*tag, cwd=finished, ok=False)
    tagloom(*tag, cwd=finished, TAGLOOM_MODELS=str(tmp_path))
    file.with_suffix(".yaml").write_text("size: 64\nmean: 0\nstd: 1")
    assert "was made with revision" in tagloom(*tag, cwd=tmp_path, ok=False)


@pytest.fixture
def device(monkeypatch):
    """The CPU's provider under another name takes the path of a GPU: float16, batches and the check."""
    monkeypatch.setitem(devices.ALIASES, "other", "cpu")
    return "other"


def test_a_device_gives_the_cpus_result_for_each_image_of_a_batch(device):
    images = [data.chelsea(), data.astronaut(), data.coffee()[:300, :451], data.astronaut()[::-1]]
    found = load_backbone(tokens=36, device=device).embed_all(images)
    for own, rgb in zip(found, images, strict=True):
        assert cosine(own.patches, load_backbone(int8=False, tokens=36).embed(rgb).patches).min() > 0.99


def test_a_device_that_disagrees_or_is_absent_is_refused(device, monkeypatch):
    backbone = load_backbone(tokens=37, device=device)
    monkeypatch.setattr(backbone, "_input", lambda rgb, given=backbone._input: 255 - given(rgb))
    with pytest.raises(TagloomError, match="does not agree"):
        backbone.embed(data.chelsea())
    with pytest.raises(TagloomError, match="has no device 'cdua', only: "):
        load_backbone(device="cdua")


def test_a_model_from_a_device_scores_on_the_cpu(device, finished, tmp_path):
    labels = {
        finished / "images" / k["image"]: k["labels"].split("|")
        for k in read_rows(finished / "labels.csv")[:20]
    }
    model = fit_model(
        labels | {finished / "images/broken.jpg": []}, settings={"device": device, "batch": 8, "tokens": 36}
    )
    model.save(tmp_path / "model.npz")
    here = Model.load(tmp_path / "model.npz")
    assert here.chain["features"].settings["device"] == "cpu"
    np.testing.assert_allclose(
        here.predict_proba(data.chelsea()), model.predict_proba(data.chelsea()), atol=0.02
    )


def test_only_the_backbones_jobs_ask_for_a_gpu(finished, tmp_path):
    settings = "--labels", finished / "labels.csv", "--set=device=cuda", "--out", tmp_path
    listed = tagloom("run", finished / "images", *settings, "--", "-n").splitlines()
    assert {"backbone:" in line for line in listed if "gpu=1" in line} == {True}
    assert "onnxruntime-gpu" in tagloom("run", finished / "images", *settings, ok=False)
