import numpy as np
import pandas as pd
import pytest
from helpers import read_json, scores, tagloom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from skimage import data
from sklearn.decomposition import sparse_encode

from tagloom import LassoCoder, dense_sift, pool_cells, pyramid
from tagloom.learn.normalise import unit
from tagloom.pipeline.model import Model
from tagloom.views import views_of


def naive_sift(grey, top, left, cell):
    padded = np.pad(grey.astype(float), 1, "edge")
    dx, dy = (padded[1:-1, 2:] - padded[1:-1, :-2]) / 2, (padded[2:, 1:-1] - padded[:-2, 1:-1]) / 2
    dx[:, [0, -1]] = 0
    length, angle = np.hypot(dx, dy), np.arctan2(dy, dx)
    values = np.zeros((4, 4, 8))
    for i, j, direction in np.ndindex(values.shape):
        apart = np.abs((angle - direction * np.pi / 4 + np.pi) % (2 * np.pi) - np.pi)
        share = length * np.sin(np.maximum(np.pi / 4 - apart, 0)) / np.sin(np.pi / 4)
        rows, columns = (
            np.maximum(1 - np.abs(np.arange(size) - (start + (k + 0.5) * cell - 0.5)) / cell, 0)
            for size, start, k in ((grey.shape[0], top, i), (grey.shape[1], left, j))
        )
        values[i, j, direction] = rows @ share @ columns * np.exp(-((i - 1.5) ** 2 + (j - 1.5) ** 2) / 8)
    return 512 * unit(np.minimum(unit(values.ravel()), 0.2))


@pytest.mark.parametrize(("patch", "step"), [(16, 8), (12, 3), (24, 12)])
def test_sift_equals_a_naive_version(patch, step):
    grey = data.camera()[100:151, 200:261]
    found = dense_sift(grey, patch, step)
    assert found.shape[:2] == ((51 - patch) // step + 1, (61 - patch) // step + 1)
    for i, j in [(0, 0), (1, 2), (len(found) - 1, found.shape[1] - 1)]:
        np.testing.assert_allclose(
            found[i, j], naive_sift(grey, i * step, j * step, patch // 4).clip(0, 255), atol=0.6
        )


def test_flat_and_tiny_images_give_zeros():
    assert not dense_sift(np.full((40, 40), 9), root=True).any()
    assert dense_sift(np.zeros((1, 1))).shape == (1, 1, 128)
    codes = LassoCoder(8).fit_transform(np.zeros((20, 128)))
    assert codes.nnz == 0


@given(
    seed=st.integers(0, 10**6),
    alpha=st.sampled_from([0.01, 0.15, 0.6]),
    coding=st.sampled_from(["signed", "positive"]),
    width=st.sampled_from([3, 20]),
    offset=st.sampled_from([0, 2]),
)
def test_codes_meet_the_optimality_conditions(seed, alpha, coding, width, offset):
    random = np.random.default_rng(seed)
    atoms, X = (unit(random.normal(offset, size=(count, width))) for count in (70, 30))
    atoms[1], atoms[2] = atoms[0], 0
    codes = LassoCoder(dictionary=atoms, alpha=alpha, coding=coding).fit_transform(X).toarray()
    slopes = (X - codes @ atoms) @ atoms.T
    np.testing.assert_allclose(slopes[codes != 0], alpha * np.sign(codes[codes != 0]), atol=2e-5)
    assert (slopes if coding == "positive" else np.abs(slopes)).max() <= alpha + 2e-5
    assert coding == "signed" or codes.min() >= 0


@pytest.mark.parametrize("coding", ["signed", "positive"])
def test_the_objective_matches_scikit_learn(coding):
    X = dense_sift(data.camera()[::2, ::2]).reshape(-1, 128) / 512
    coder = LassoCoder(200, coding=coding).fit(X)
    atoms, X = coder.components_.astype(float), X[::10]
    peer = sparse_encode(
        X, atoms, algorithm="lasso_cd", alpha=0.15, positive=coding == "positive", max_iter=20_000
    )
    ours, theirs = (
        np.square(X - codes @ atoms).sum(axis=1) / 2 + 0.15 * np.abs(codes).sum(axis=1)
        for codes in (coder.transform(X).toarray(), peer)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_hard_codes_pick_the_nearest_atom():
    coder = LassoCoder(dictionary=np.eye(3), coding="hard")
    assert coder.fit_transform([[0.1, 0.9, 0.3], [0, 0, 0]]).toarray().tolist() == [[0, 1, 0], [0, 0, 0]]


def test_pooling_equals_a_naive_version():
    random = np.random.default_rng(0)
    codes, places = random.normal(size=(300, 5)), random.random((300, 2))
    cells = [(n, (i, j)) for n in (1, 2, 4) for i in range(n) for j in range(n)]
    groups = [np.abs(codes[((places * n).astype(int) == cell).all(axis=1)]) for n, cell in cells]
    sums, maxima = pool_cells(csr_array(codes), places)
    np.testing.assert_allclose(pyramid(sums), [group.sum(axis=0) for group in groups], rtol=1e-5)
    np.testing.assert_allclose(
        pyramid(maxima, pooling="max"), [group.max(axis=0) for group in groups], rtol=1e-5
    )


METHODS = ["sparse-topics", "paper-sparse-topics", "neural-sparse-topics", "scspm", "spm", "fuzzy-rules"]


@pytest.fixture(scope="module")
def textures(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("textures")
    for name in ("brick", "grass", "gravel"):
        (tmp_path / "images" / name).mkdir(parents=True)
        for number in range(12):
            top, left = 128 * (number // 4), 128 * (number % 4)
            Image.fromarray(getattr(data, name)()[top : top + 96, left : left + 96]).save(
                tmp_path / f"images/{name}/{number}.png"
            )
    Image.new("L", (200, 200), 80).save(tmp_path / "images/flat.png")
    Image.new("L", (1, 1)).save(tmp_path / "images/dot.png")
    settings = [
        "evaluation={train_per_class: 8, repeats: 2, refit: false}",
        "sparse-topics.codes.atoms=64",
        "sparse-topics.cells.size=20",
        "sparse-topics.wide-codes.atoms=48",
        "sparse-topics.wide-cells.size=10",
        "fuzzy-rules.textures.size=6",
        "fuzzy-rules.fine-textures.size=6",
    ]
    tagloom(
        "run",
        "images",
        "--labels=folders",
        *(f"--method={m}" for m in METHODS),
        *(f"--set={s}" for s in settings),
        cwd=tmp_path,
    )
    return tmp_path


def test_the_methods_tell_textures_apart_over_repeated_splits(textures):
    out = textures / "results"
    for method in METHODS:
        metrics = read_json(out / method / "metrics.json")
        assert metrics["accuracy"] > 0.8, method
        assert len(metrics["splits"]) == 2
        assert np.isfinite(scores(out, method).score).all()
    assert len(list(out.glob(".tagloom/cache/features/sift-*"))) == 4  # each serves all splits
    assert len(list(out.glob(".tagloom/cache/encode/patch_codes-*"))) == 8 * 2  # scspm shares its codes
    assert "most through topics" in tagloom("explain", "images/brick/0.png", "--model=results", cwd=textures)
    terms = np.concatenate(pd.read_parquet(out / "fuzzy-rules/rules.parquet").terms.tolist())
    assert any(term.startswith("pattern ") and " edges) is " in term for term in terms)


def test_only_a_pattern_that_is_high_is_pictured(textures):
    (view,) = views_of(model := Model.load(textures / "results", "fuzzy-rules"))
    terms = [term for _, rules in view.book().values() for rule in rules for term in rule.terms]
    assert any(term.examples for term in terms)
    for term in terms:
        assert bool(term.examples) == ("pattern" in term.text and term.text.endswith("high"))
        assert all(picture.image in model.examples for picture in term.examples)


def test_the_report_shows_every_topic_that_it_cites(textures, page):
    page.goto((textures / "results/report.html").as_uri())
    assert page.locator("[id=cited-sparse-topics-29]").count() == 1  # the last of the wide patches
    assert page.locator(".topic .tile").count() >= 20 * 6
    cited = page.eval_on_selector_all(
        ".why a", "all => all.map(a => document.querySelector(a.hash).innerText)"
    )
    assert cited
    assert all("speaks for" in topic for topic in cited)
