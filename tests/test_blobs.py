import hashlib
import http.server
import re
import shutil
import tarfile
import threading
from functools import partial
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from helpers import read_json, read_rows, tagloom, write_rows
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from tagloom import ManifoldRanking, SHMRFKMeans, TagloomError, WordNet, normalised_cuts
from tagloom.bags import Bags
from tagloom.learn.annotation.blob_words import CMRM, Translation
from tagloom.learn.cluster.links import soft_constraints
from tagloom.learn.cluster.soft_counts import soft_counts
from tagloom.vision.normalised_cuts import cut_graph, normalised_cut
from tagloom.words import locate
from tagloom.words.similarity import label_distances, lin_similarity
from tagloom.words.wordnet import FILES


def test_cuts_follow_colour_and_leave_a_flat_image_whole():
    image = np.full((80, 120, 3), (60, 110, 220), np.uint8)
    assert normalised_cuts(image, max_cut=0.05).max() == 0
    image[50:], image[10:35, 20:50] = (40, 140, 40), (250, 220, 30)
    found = normalised_cuts(image, max_cut=0.05)
    assert len(set(zip(found.ravel(), image[..., 0].ravel(), strict=True))) == found.max() + 1 == 3


def test_a_split_is_near_the_best_there_is():
    ratios = []
    for seed in range(20):
        points = np.random.default_rng(seed).random((9, 2))
        weights = np.exp(-8 * np.square(points[:, None] - points).sum(axis=2)) - np.eye(9)
        best = min(normalised_cut(weights, np.array([0, *p])) for p in product([0, 1], repeat=8) if any(p))
        ratios.append(normalised_cut(weights, cut_graph(weights, 2)) / best)
    assert np.mean(ratios) < 1.02


@given(st.integers(0, 10**6), st.floats(0, 5))
def test_the_objective_never_rises_and_is_what_it_says(seed, weight):
    random = np.random.default_rng(seed)
    X, a = random.normal(size=(120, 3)), random.integers(120, size=200)
    links = np.column_stack([a, (a + random.integers(1, 120, 200)) % 120, random.uniform(-1, 1, 200)])
    model = SHMRFKMeans(6, weight, weight, max_iter=200, init=X[:6]).fit(X, constraints=links)
    assert (np.diff(model.objectives_) <= 1e-3).all()

    first = np.square(X[:, None] - X[:6]).sum(axis=2).argmin(axis=1)
    unit = weight * sum(X[first == k].var(axis=0).sum() * np.sum(first == k) for k in range(6)) / 120

    def objective(labels):
        broken = sum(abs(s) for i, j, s in links if (labels[int(i)] == labels[int(j)]) == (s < 0))
        return np.square(X - model.cluster_centers_[labels]).sum() + unit * broken

    assert model.objectives_[-1] == pytest.approx(objective(model.labels_), rel=1e-4)
    for row, cluster in product(range(3), range(6)):
        assert (
            objective(np.where(np.arange(120) == row, cluster, model.labels_)) > model.objectives_[-1] - 1e-2
        )


def test_without_constraints_it_is_k_means():
    X = np.random.default_rng(0).normal(size=(2000, 4))
    ours = SHMRFKMeans(10, init=X[:10], max_iter=200).fit(X)
    peer = KMeans(10, init=X[:10], tol=0).fit(X)
    np.testing.assert_array_equal(ours.labels_, peer.labels_)
    assert ours.objectives_[-1] == pytest.approx(peer.inertia_, rel=1e-5)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_link_holds_once_it_outweighs_the_distance(sign):
    X = np.array([-1, 1] * 50 + [9, 11] * 50 + [4.0])[:, None]
    partner = 100 if sign > 0 else 0  # it costs about 36 - 16 to move the last point to the right

    def moves(strength):
        model = SHMRFKMeans(2, 40, 40, init=[[0], [10]])
        return model.fit(X, constraints=[(200, partner, sign * strength)]).labels_[200] == 1

    assert [moves(strength) for strength in (0.1, 0.4, 0.55, 1)] == [False, False, True, True]


def test_only_neighbours_in_other_images_are_linked():
    regions = Bags.of([np.array([[x], [x + 0.01]], np.float32) for x in (0, 0.1, 50, 50.1, 90, 90.1)])
    yes = np.array([[1, 0], [1, 0], [1, 0], [0, 1], [1, 1], [1, 0]], bool)
    links = soft_constraints(regions, yes, np.eye(2), neighbours=2)
    found = {(int(a) // 2, int(b) // 2, round(s, 3)) for a, b, s in links}
    assert found == {(0, 1, 1), (2, 3, -1), (4, 5, 0.167)}
    assert label_distances(yes, np.array([[1, 0.4], [0.4, 1]]), np.array([[3, 0], [4, 5]])) == pytest.approx(
        [0.6, 0.15]
    )


@given(st.integers(0, 10**6), st.floats(0, 0.95))
def test_ranking_by_iteration_equals_the_closed_form(seed, alpha):
    random = np.random.default_rng(seed)
    X, start = random.normal(size=(30, 4)), random.random((30, 3))
    direct, iterated = (ManifoldRanking(alpha, solver=s).fit(X, start) for s in ("direct", "iterate"))
    np.testing.assert_allclose(iterated.ranking_, direct.ranking_, atol=1e-7)
    np.testing.assert_allclose(
        direct.ranking_, alpha * direct.affinity_ @ direct.ranking_ + (1 - alpha) * start
    )


def test_the_baselines_learn_which_blob_means_which_word():
    pairs = np.array([np.eye(5)[list(pair)].sum(axis=0) for pair in combinations(range(5), 2)])
    for model in (Translation(), CMRM()):
        assert model.fit(pairs, pairs[:, ::-1]).label_scores(np.eye(5)).argmax(axis=1).tolist() == [
            4,
            3,
            2,
            1,
            0,
        ]


@pytest.fixture(scope="module")
def wordnet_folder():
    return locate.find_wordnet("auto") or pytest.skip("needs WordNet (Debian's wordnet-base)")


@pytest.mark.filterwarnings("ignore")
def test_lin_similarity_agrees_with_nltk(wordnet_folder, tmp_path, monkeypatch):
    import nltk
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    folder = Path(shutil.copytree(wordnet_folder, tmp_path / "dict"))
    (folder / "lexnames").write_text("".join(f"{number:02} part{number} 1\n" for number in range(45)))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(WordNetCorpusReader, "map_wn", lambda *_: None)
    peer, ours = WordNetCorpusReader(str(folder), None), WordNet(folder)
    content = {"n": {int(sense): count for sense, count in ours.uses.items()} | {0: ours.total}}

    words = ["tiger", "bears", "sky", "water", "geese", "sea lion", "churches", "cat"]
    senses = [peer.synsets(word.replace(" ", "_"), "n") for word in words]
    expected = [
        [max(a.lin_similarity(b, content) for a in one for b in other) for other in senses] for one in senses
    ]
    found = lin_similarity([*words, "鸟"], ours)
    np.testing.assert_allclose(found[:-1, :-1], expected, atol=1e-9)
    assert np.isnan(found[-1]).all()

    feline = peer.synset("feline.n.01")
    below = {feline, *feline.closure(lambda sense: sense.hyponyms() + sense.instance_hyponyms())}
    assert content["n"][feline.offset()] == len(below) + sum(
        name.count() for s in below for name in s.lemmas()
    )


def test_wordnet_is_fetched_once_and_checked(tmp_path, monkeypatch):
    with tarfile.open(tmp_path / "w.tar.gz", "w:gz") as archive:
        for name in FILES:
            archive.addfile(tarfile.TarInfo(f"WordNet-3.0/dict/{name}"))
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("TAGLOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("WNSEARCHDIR", raising=False)
    monkeypatch.setattr(locate, "SYSTEM_FOLDERS", [])
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(locate, "URL", f"http://127.0.0.1:{server.server_port}/w.tar.gz")
        locate.fetch_wordnet.__wrapped__()
        assert locate.find_wordnet("auto") is None
        monkeypatch.setattr(
            locate, "SHA256", hashlib.sha256((tmp_path / "w.tar.gz").read_bytes()).hexdigest()
        )
        locate.fetch_wordnet.__wrapped__()
        server.shutdown()
    assert locate.find_wordnet("auto") == tmp_path / "cache/WordNet-3.0/dict"
    with pytest.raises(TagloomError, match="not a WordNet folder"):
        locate.find_wordnet(str(tmp_path))


def test_the_blob_methods_run(finished, tmp_path, wordnet_folder):
    methods = ["blob-ranking", "neural-blob-ranking", "cmrm", "translation"]
    options = [f"--method={m}" for m in methods] + [
        "--set=evaluation.refit=no",
        "--set=neural-blob-ranking.blobs.wordnet=none",
    ]
    tagloom("run", "images", "--labels=labels.csv", "--out", tmp_path, *options, cwd=finished)
    for method in methods:
        assert read_json(tmp_path / method / "metrics.json")["map"] > 0.6, method
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "was Lin's, on WordNet" in report
    assert "WordNet was turned off" in report
    assert (
        set(re.findall('id="(cited-.*?)"', report)) >= set(re.findall('href="#(cited-.*?)"', report)) != set()
    )
    assert "times as likely" in tagloom("explain", finished / "images/collage-055.jpg", "--model", tmp_path)


def test_a_recipe_can_start_from_a_table(tmp_path):
    rows = [
        {"id": f"{i:03}", "blobs": f"{i % 4}|{4 + i % 3}", "labels": f"w{i % 4}" if i < 40 else ""}
        for i in range(44)
    ]
    write_rows(tmp_path / "t.csv", rows)
    table = "--set=cmrm.blobs={step: table, reads: [image], count: 7}"
    tagloom("run", "t.csv", "--labels=t.csv", "--method=cmrm", table, cwd=tmp_path)
    expected = [{"image": f"{40 + i:03}", "labels": f"w{i}"} for i in range(4)]
    assert read_rows(tmp_path / "results/tags.csv") == expected
    tagloom("tag", "t.csv", "--model=results", "--out=again.csv", cwd=tmp_path)
    assert read_rows(tmp_path / "again.csv")[40:] == expected
    assert "embedding reads pictures" in tagloom("run", "t.csv", "--labels=t.csv", cwd=tmp_path, ok=False)


@pytest.mark.parametrize("nearest", [1, 3, 99])
def test_soft_counts_equal_a_plain_loop(nearest):
    random = np.random.default_rng(0)
    images, centres = [random.normal(size=(n, 4)) for n in (1, 600, 5)], random.normal(size=(9, 4))
    expected = np.zeros((3, 9))
    for counts, regions in zip(expected, images, strict=True):
        for distances in np.square(regions[:, None] - centres).sum(axis=2):
            shares = np.exp(-distances / 0.7) * (distances <= np.sort(distances)[:nearest].max())
            counts += shares / shares.sum()
    np.testing.assert_allclose(
        soft_counts(Bags.of(images), centres, nearest, 0.7), expected, rtol=1e-4, atol=1e-7
    )


def test_the_graph_is_the_one_that_the_formula_gives():
    X = np.random.default_rng(0).normal(size=(600, 5)) * [1, 2, 3, 4, 5]
    distances = cdist(X / X.std(axis=0), X / X.std(axis=0), "cityblock") + np.diag(np.full(600, np.inf))
    ties = np.exp(-distances / (0.2 * np.median(distances.min(axis=1))))
    expected = ties / np.sqrt(np.outer(ties.sum(axis=1), ties.sum(axis=1)))
    np.testing.assert_allclose(ManifoldRanking().fit(X, X[:, 0]).affinity_, expected, atol=1e-9)
