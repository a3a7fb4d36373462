"""Our integer kernels against plain floating point, also on the inputs that are likeliest to overflow."""

import numpy as np
import pytest
from scipy.special import ndtr, softmax
from skimage import data

from tagloom.neural import network
from tagloom.neural.avx2.attention import attend
from tagloom.neural.avx2.maps import multiply, pack
from tagloom.neural.avx2.session import SplitSession, gelu, norm
from tagloom.neural.backbones import load_backbone

pytestmark = pytest.mark.skipif(not network.has_avx2(), reason="needs AVX2")
RANDOM = np.random.default_rng(0)


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"), [(1, 5, 3), (7, 130, 17), (257, 384, 64), (97, 1536, 16)]
)
def test_maps_match_floats(rows, inputs, outputs):
    x = (RANDOM.normal(size=(rows, inputs)) * 10 ** RANDOM.uniform(-3, 3, (rows, 1))).astype(np.float32)
    weight, bias = RANDOM.normal(size=(inputs, outputs)), RANDOM.normal(size=outputs)
    found = multiply(x, *pack(weight, bias))
    sizes = np.linalg.norm(x, axis=1, keepdims=True)
    assert error((found - bias) / sizes, x @ weight / sizes) < 0.025


@pytest.mark.parametrize("filled", [1, 2, 3, 4, 8, 30, 64, 127, 128, 256])
def test_no_sum_overflows_where_a_token_lies_along_a_column(filled):
    along = np.zeros((8, 256))
    along[0, :filled] = 1
    along[1], along[2:, :filled] = -along[0], RANDOM.normal(size=(6, filled))
    along[2, 2::4] = along[2, 3::4] = 0
    found = multiply(along.astype(np.float32), *pack(along.T, np.zeros(8)))
    lengths = np.linalg.norm(along, axis=1)
    assert np.abs((found - along @ along.T) / np.outer(lengths, lengths)).max() < 0.04


def test_zeros_give_the_bias():
    assert (
        multiply(np.zeros((2, 9), np.float32), *pack(np.zeros((9, 2)), np.ones(2))).tolist() == [[1, 1]] * 2
    )


@pytest.mark.parametrize(("count", "heads", "width"), [(1, 1, 8), (37, 2, 9), (257, 6, 64), (1030, 1, 72)])
@pytest.mark.parametrize("alike", [False, True])
def test_attention_matches_floats(count, heads, width, alike):
    qkv = np.ones((count, 3, heads, width)) if alike else 1.5 * RANDOM.normal(size=(count, 3, heads, width))
    query, key, value = qkv.transpose(1, 2, 0, 3)
    expected = softmax(query @ key.mT / np.sqrt(width), axis=-1) @ value
    found = attend(qkv.reshape(count, -1).astype(np.float32), heads)
    assert error(found, expected.swapaxes(0, 1).reshape(count, -1)) < 0.01


def test_norm_and_gelu_match_their_formulas():
    x = RANDOM.normal(1, 6, (50, 99)).astype(np.float32)
    expected = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 0.5)
    np.testing.assert_allclose(norm(x, 0.5), expected, atol=1e-5)
    np.testing.assert_allclose(gelu(x.copy()), x * ndtr(x), atol=5e-4)


def test_a_cpu_without_vnni_runs_the_backbone_by_them(monkeypatch):
    monkeypatch.setattr(network, "int8_saturates", lambda: True)
    backbone = load_backbone.__wrapped__()
    found, expected = (own.embed(data.chelsea()) for own in (backbone, load_backbone(int8=False)))
    assert isinstance(backbone._networks[0]._session, SplitSession)
    assert error(found.vector, expected.vector) < 0.14  # a cosine of 0.99
