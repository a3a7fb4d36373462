from itertools import combinations

import numpy as np
import pytest
from helpers import read_json, tagloom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from skimage import data
from sklearn.metrics import adjusted_rand_score

from tagloom import DITC, colour_descriptors, dense_sift
from tagloom.learn.calibration.blending import blend_weights
from tagloom.learn.colour.discriminative import DiscriminativeColours
from tagloom.learn.colour.levels import ColourLevels, Patches
from tagloom.steps.colour_patches import ColourPatches
from tagloom.steps.visual_words import VisualWords
from tagloom.vision.colour import COLOUR_NAMES, colour_name_table
from tagloom.vision.sift import as_vectors
from tagloom.vision.turning import turned


def information(joint):
    joint = joint / joint.sum()
    return (joint * np.log(joint / np.outer(joint.sum(axis=1), joint.sum(axis=0)))).sum()


@given(st.integers(0, 10**6), st.sampled_from([2, 4, 15]), st.sampled_from([np.asarray, csr_array]))
def test_the_loss_never_rises_and_is_the_information_lost(seed, clusters, form):
    X, y = np.random.default_rng(seed).poisson(0.7, (24, 60)) + np.eye(24, 60), np.arange(24) % 4
    model = DITC(clusters, smoothing=0.5, tol=0).fit(form(X), y)
    assert (np.diff(model.losses_) <= 1e-7).all()
    joint = X.T @ np.eye(4)[y]
    joint += 0.5 * joint.mean(axis=0)
    members = np.eye(model.labels_.max() + 1)[model.labels_]
    assert model.losses_[-1] == pytest.approx(information(joint) - information(members.T @ joint), abs=1e-5)
    np.testing.assert_allclose(model.transform(form(X)), X @ members)


def test_ditc_recovers_planted_groups():
    random = np.random.default_rng(0)
    profiles = np.array([[8, 1, 1], [5, 4, 1], [1, 8, 1], [1, 5, 4], [1, 1, 8], [4, 1, 5]])
    groups, y = random.permutation(180) % 6, np.arange(90) % 3
    X = random.poisson(profiles[groups].T[y] * random.uniform(2, 6, 180))
    assert adjusted_rand_score(groups, DITC(6, smoothing=0).fit(X, y).labels_) == 1


@given(st.integers(0, 10**6), st.sampled_from([-1, 0.3, 1]))
def test_descent_ends_where_no_single_change_helps(seed, weight):
    joint = np.random.default_rng(seed).gamma(0.4, size=(4, 12, 5))
    problem = DiscriminativeColours(joint, np.ones((4, 12), bool), weight)
    whole = joint.sum(axis=2) / joint.sum(axis=(1, 2))[:, None]

    def cost(sizes):
        chosen = problem.chosen(sizes)
        colours, shapes = whole * chosen, (joint * chosen[..., None]).sum(axis=1)
        shapes /= shapes.sum(axis=1, keepdims=True)
        pairs = sum(
            np.minimum(*colours[[i, j]]).sum() - weight * np.minimum(*shapes[[i, j]]).sum()
            for i, j in combinations(range(4), 2)
        )
        return pairs - np.minimum(whole, colours).sum()

    found = problem.descend()
    others = [np.where(np.arange(4) == c, size, found) for c in range(4) for size in range(1, 13)]
    assert cost(found) <= min(map(cost, others)) + 1e-4


def test_each_levels_parts_partition_their_parent():
    random = np.random.default_rng(0)
    palettes, classes = random.dirichlet([0.5] * 40, 3), np.arange(18) % 3
    images = [
        Patches(
            random.choice(40, 200, p=palettes[c]),
            *random.integers(9, size=(2, 200)),
            np.ones(200, np.float32),
        )
        for c in classes
    ]
    model = ColourLevels(3, evenness=0, rest=1, whole=1).fit(images, np.eye(3)[classes], (40, 9, 9))
    assert set(model.depths_.ravel()) == {0, 1, 2, 3}
    for image in images:
        for depths, parts in zip(model.depths_, model.histograms(image), strict=True):
            masks = [
                True,
                *(m for n in (1, 2, 3) for m in (depths[image.colour] >= n, depths[image.colour] == n - 1)),
            ]
            np.testing.assert_allclose(
                parts, [np.bincount(image.joint, image.weight * mask, 9) for mask in masks]
            )
            np.testing.assert_allclose(parts[[0, 1, 3]], parts[[1, 3, 5]] + parts[[2, 4, 6]])


def test_colour_descriptors_lie_on_sifts_grid():
    image = np.zeros((45, 70, 3), np.uint8)
    image[:, :32], image[:, 32:] = (220, 20, 20), (250, 250, 250)
    found, rgb = colour_descriptors(image)
    assert found.shape[:2] == dense_sift(image[..., 0]).shape[:2]
    assert [COLOUR_NAMES[found[0, j, :11].argmax()] for j in (0, -1)] == ["red", "white"]
    np.testing.assert_allclose(found[0, 3], (found[0, 0] + found[0, -1]) / 2, atol=1e-5)
    assert found[0, 0, 11:].sum() > 0.7 > 0.01 > found[0, -1, 11:].sum()
    assert rgb[0, 3].tolist() == [235, 135, 135]


@pytest.mark.parametrize(("degrees", "least"), [(90, 0.99), (45, 0.9)])
def test_a_turned_descriptor_is_the_same_whichever_way_up_its_patch_is(degrees, least):
    def middle(image):
        return as_vectors(dense_sift(np.asarray(image)[16:64, 16:64], 32, 8, root=True)[1:2, 1])

    corners = np.random.default_rng(0).integers(100, 330, (40, 2))
    patches = [Image.fromarray(data.camera()[y : y + 80, x : x + 80]) for y, x in corners]
    upright, other = (
        np.concatenate([middle(patch.rotate(angle, Image.Resampling.BICUBIC)) for patch in patches])
        for angle in (0, degrees)
    )
    assert (
        np.median((turned(upright) * turned(other)).sum(axis=1))
        > least
        > np.median((upright * other).sum(axis=1))
    )


def test_blending_follows_the_learner_that_knows():
    random = np.random.default_rng(0)
    labels = np.eye(5, dtype=np.int8)[np.arange(400) % 5]
    scores = labels[..., None] * [0, 2, 1] + random.normal(size=(400, 5, 3))
    scores[:, 4], scores[:9] = np.nan, np.nan  # a label and some images have no held-out score
    assert blend_weights(scores, labels) == pytest.approx([0, 2 / 3, 1 / 3], abs=0.07)
    assert blend_weights(scores * np.nan, labels) == pytest.approx([1 / 3] * 3)


def test_our_colour_names_mostly_agree_with_the_usual_table(shared):
    usual = np.load(shared / "color-names/w2c.npz")["probability"]
    assert np.mean(colour_name_table().argmax(axis=1) == usual.argmax(axis=1)) > 0.7


def shirts(folder, grey=False):
    random = np.random.default_rng(0)
    lawns = random.integers((40, 100, 40), (110, 170, 90), (3, 3))  # the same for every class
    for name, colour in {"reds": (210, 20, 30), "blues": (20, 60, 200), "yellows": (240, 220, 30)}.items():
        (folder / "images" / name).mkdir(parents=True)
        for number in range(12):
            image = np.full((96, 128, 3), lawns[number % 3]) + random.normal(0, 9, (96, 128, 1))
            top, left = random.integers(15, 45, 2)
            image[top : top + 36, left + 10 : left + 46] = colour
            Image.fromarray(image.clip(0, 255).astype(np.uint8)).convert("L" if grey else "RGB").save(
                folder / f"images/{name}/{number}.png"
            )


@pytest.fixture(scope="module")
def found_shirts(tmp_path_factory):
    shirts(tmp_path := tmp_path_factory.mktemp("shirts"))
    (tmp_path / "c.yaml").write_text(
        "methods: [color-levels, mined, reduced, early-fusion, late-fusion, color-attention]\n"
        "evaluation: {refit: false, holdout: 0.3, bursts: false}\n"
        "color-levels: {words: &few {colour_words: 30, shape_words: 20, joint_words: 60}, turned: *few}\n"
        "mined: {like: levels-alone, levels: {ditc: 40}, reduce: {by: patterns, size: 10}}\n"
        "reduced: {like: levels-alone, reduce: {by: pca, size: 8}, learn: {kernel: linear}}\n"
    )
    tagloom("run", "images", "--labels=folders", "--config=c.yaml", cwd=tmp_path)
    return tmp_path


def test_the_methods_find_the_shirts(found_shirts):
    out = found_shirts / "results"
    for method in read_json(out / "run.json")["methods"]:
        assert read_json(out / method / "metrics.json")["accuracy"] > 0.85, method
    share = read_json(out / "color-levels/metrics.json")["weight_1"]
    why = tagloom("explain", "images/reds/0.png", "--model=results", cwd=found_shirts)
    assert "colours (red)" in why
    assert f"colour levels make {share:.0%}" in why


def test_the_report_shows_the_levels(found_shirts, page):
    page.goto((found_shirts / "results/report.html").as_uri())
    assert page.locator(".swatch").count() > 3
    assert page.locator(".levels .tile").count() > 3


def test_what_does_not_fit_gets_advice(finished, tmp_path):
    shirts(tmp_path, grey=True)
    output = tagloom("run", "images", "--labels=folders", "--method=color-levels", cwd=tmp_path, ok=False)
    assert "images are grey" in output
    assert "sparse-topics" in output
    output = tagloom(
        "run",
        "images",
        "--labels=labels.csv",
        "--method=color-levels",
        "--out",
        tmp_path / "o",
        cwd=finished,
        ok=False,
    )
    assert "exactly one label" in output


@pytest.mark.parametrize("dimensions", [8, None])
def test_a_patch_gets_its_nearest_word_whatever_space_the_words_span(dimensions):
    patches = ColourPatches().extract(data.coffee())
    inputs = [[patches[name]] for name in ("value", "colours", "places", "rgb")]
    step = VisualWords(colour_words=20, shape_words=200, dimensions=dimensions)
    step.fit(model := step.estimator(), None, *inputs)
    distances = cdist(as_vectors(patches["value"]), model.centres_[1])
    (words,) = step.apply(model, *inputs)["shape"]
    np.testing.assert_allclose(distances[np.arange(len(words)), words], distances.min(axis=1), atol=1e-5)
    assert np.linalg.matrix_rank(np.diff(model.centres_[1], axis=0), 1e-4) == (dimensions or 128)
