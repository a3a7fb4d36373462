import numpy as np
import pytest
from helpers import read_rows, tagloom
from PIL import Image
from sklearn.metrics import average_precision_score

from tagloom import TagloomError
from tagloom.pipeline.artifacts import save
from tagloom.retrieval import queries, retrieval_scores
from tagloom.search.index import FILE, Index, index_tree
from tagloom.search.query import Search


@pytest.fixture
def search(tmp_path):
    labels = ["Animals > Heron", "Animals > Otter", "sea", "sea lion"]
    table = np.array([[1.4, 0, 0.9, 0], [0.8, 0, 0.5, 0], [0, 0.6, 0.1, 0], [0.1, 0, 1.9, 0.7]])
    cells = np.nonzero(table)
    save(
        tmp_path / FILE,
        index_tree(
            tmp_path, dict.fromkeys("abcd", ""), labels, [*cells, table[cells], table[cells] > 1], None, None
        ),
    )
    return Search(Index(tmp_path))


@pytest.mark.parametrize(
    ("words", "without", "expected"),
    [
        (["HERON"], [], {"a": 1, "b": 0.8}),
        (["heron", "sea"], [], {"a": 0.9, "b": 0.4}),
        (["animals and not sea"], [], {"c": 0.54}),
        (["sea"], ["heron"], {"d": 0.9}),
        (["sea", "lion"], [], {"d": 0.7}),
        (["otter", "heron"], [], {}),
    ],
)
def test_queries(search, words, without, expected):
    hits = search.find(words, without)
    assert [hit.image for hit in hits] == list(expected)
    assert {hit.image: hit.score for hit in hits} == pytest.approx(expected)


def test_an_unknown_word_gets_near_spellings(search):
    with pytest.raises(TagloomError, match="Did you mean 'heron'"):
        search.find(["herron"])


def test_likeness_without_a_backbone(search, tmp_path):
    assert [hit.image for hit in search.find(like=tmp_path / "a")] == ["a", "b", "d"]


def test_retrieval_scores():
    random = np.random.default_rng(0)
    truth, scores = random.integers(2, size=(30, 4)), random.random((30, 4))
    assert queries(np.array([[1, 1, 1], [1, 1, 0], [0, 0, 1]]), 2) == [(0, 1)]
    each = [
        average_precision_score(truth[:, q].all(axis=1), scores[:, q].prod(axis=1)) for q in queries(truth, 3)
    ]
    mean, curve = retrieval_scores(scores, truth, 3)
    assert mean == pytest.approx(np.mean(each))
    assert (np.diff(curve) <= 0).all()
    assert retrieval_scores(truth + 0.01, truth, 2)[1].tolist() == [1] * 11


def hits(finished, *arguments):
    lines = tagloom("search", *arguments, "--in=out", cwd=finished).splitlines()
    return {image: float(score) for image, score in (line.split("\t") for line in lines)}


def test_the_command_and_its_contact_sheet(finished, page, tmp_path):
    rows = read_rows(finished / "labels.csv") + read_rows(finished / "out/tags.csv")
    expected = {row["image"] for row in rows if "grass" in row["labels"] and "cat" not in row["labels"]}
    found = hits(finished, "grass", "--not=cat", "--top=99", "--html", tmp_path / "sheet.html")
    assert found.keys() == expected
    assert max(found) >= "collage-048" > min(found)
    assert list(found.values()) == sorted(found.values(), reverse=True)
    assert hits(finished, "grass", "bricks") == {}

    page.goto((tmp_path / "sheet.html").as_uri())
    assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == len(found)


def test_images_like_a_new_one(finished, tmp_path):
    Image.open(finished / "images/collage-007.jpg").rotate(2).save(tmp_path / "new.png")
    for image in (tmp_path / "new.png", "collage-007.jpg"):
        assert list(hits(finished, "--like", image, "--top=1")) == ["collage-007.jpg"]
