import io
import json
from base64 import b64decode

import numpy as np
import pandas as pd
import pytest
from helpers import read_json, read_rows, tagloom, write_rows
from PIL import Image
from scipy.stats import spearmanr
from skimage import data

from tagloom import TagloomError, find_faces
from tagloom.faces.geometry import FEATURES, PARTS, measure_face
from tagloom.faces.landmarks import PART_OF_POINT
from tagloom.faces.language import Faces
from tagloom.faces.names import class_names
from tagloom.search.faces import find_faces as find_by_words


def box(x, y, width, height):
    return [(x + width * i / 2, y + height * j / 2) for i, j in ((-1, -1), (1, -1), (1, 1), (-1, 1))]


def drawn_face(eyes=10, mouth=20):
    return np.array(
        box(0, 0, 40, eyes) + box(100, 0, 40, eyes) + box(50, 50, 30, 60) + box(50, 110, 80, mouth)
    )


def test_measurements_ignore_size_and_tilt():
    turned = drawn_face() @ (2.5 * np.array([[0.8, 0.6], [-0.6, 0.8]])) + 300
    eye = dict(zip(FEATURES, measure_face(turned, np.repeat(range(4), 4))[0], strict=True))
    assert [eye[name] for name in ("height", "width", "area", "perimeter", "corner")] == pytest.approx(
        [10, 40, 400, 100, 90]
    )


def test_every_face_of_a_group_is_found_and_measured_alike():
    face, group = (
        Image.fromarray(data.astronaut()).crop((125, 20, 325, 240)),
        Image.new("RGB", (1300, 800), "grey"),
    )
    group.paste(face.resize((500, 550)), (20, 100))
    group.paste(face.resize((300, 330)).rotate(15), (560, 30))
    group.paste(face, (900, 500))
    group.paste(face.resize((110, 121)), (1150, 100))
    faces = find_faces(np.asarray(group))
    assert [found.problem for found in faces] == ["", "", "", "too small to measure"]
    mouths = [measure_face(found.outline, PART_OF_POINT)[3, 1] for found in faces[:3]]
    assert np.ptp(mouths) < 0.06 * np.mean(mouths)
    assert find_faces(data.coffee()) == []


@pytest.fixture(scope="module")
def faces():
    sizes = [(eyes, mouth) for eyes in (6, 10, 14) for mouth in (10, 20, 30)]
    return Faces(np.array([measure_face(drawn_face(*size), np.repeat(range(4), 4)) for size in sizes]))


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("large eyes and small mouth", [6]),
        ("Big eyes, with a thin mouth", [6]),
        ("not large eyes and large mouth height", [2]),
        ("medium right eye and medium mouth or small eyes and not large lips", [0, 4]),
    ],
)
def test_queries(faces, query, best):
    assert np.flatnonzero(faces.memberships(query) > 0.999).tolist() == best


@pytest.mark.parametrize(
    ("query", "cause"),
    [("larg eyes", "Did you mean 'large'"), ("large", "a size and a part"), ("eyes", "a size")],
)
def test_a_query_that_cannot_be_read(faces, query, cause):
    with pytest.raises(TagloomError, match=cause):
        faces.memberships(query)


def test_sentences(faces):
    assert list(faces.sentences())[6].startswith("Large eyes, a medium nose and a small mouth")


def test_a_face_is_found_by_its_own_sentence_and_by_no_contradiction():
    faces = Faces(np.random.default_rng(0).lognormal(size=(80, len(PARTS), len(FEATURES))))
    sentences = list(faces.sentences())
    assert any("unusually" in sentence for sentence in sentences)
    assert all(faces.fits(sentence)[number] for number, sentence in enumerate(sentences))
    assert not faces.fits("large eyes and small eyes").any()
    assert (faces.fits("the nose is not wide") == ~faces.fits("wide nose")).all()


def test_classes_are_named_by_what_most_of_their_members_share():
    #                   height, width, area
    kinds = np.array([[20, 30, 500], [8, 28, 100], [13, 32, 300], [13, 26, 300]])
    classes = np.repeat(np.arange(4), [15, 15, 35, 35])
    measurements = np.pad(kinds[classes], ((0, 0), (0, 3))) + np.random.default_rng(0).normal(
        0, 0.1, (100, 6)
    )
    names = class_names("left_eye", measurements, classes, 4)
    assert names == [
        "very large, round left eye",
        "very small, slim left eye",
        "slim left eye",
        "round left eye",
    ]
    measurements[:, 0] = measurements[:, 1] * np.random.default_rng(1).uniform(0.4, 0.5, 100)
    assert class_names("nose", measurements, classes, 4)[2:] == [
        "medium, wider nose",
        "medium, narrower nose",
    ]


def test_own_landmarks_and_own_labels(tmp_path):
    random, rows, labels = np.random.default_rng(0), [], []
    for number in range(30):
        points = drawn_face(6 + 4 * (number % 3)) + random.normal(0, 0.2, (16, 2))
        rows += [
            {"image": f"{number}.jpg", "part": PARTS[i // 4], "x": x, "y": y}
            for i, (x, y) in enumerate(points)
        ]
        labels.append(
            {"image": f"{number}.jpg", "planted": number % 3, "partly": number % 3 if number < 20 else ""}
        )
    write_rows(tmp_path / "points.csv", rows)
    write_rows(tmp_path / "sizes.csv", labels)
    tagloom("faces", "points.csv", "--classes=3", "--reference=sizes.csv", cwd=tmp_path)
    comparison = read_json(tmp_path / "results/faces/metrics.json")["comparison"]
    assert len(comparison["references"]) == 2
    assert {row["method"] for row in comparison["rows"]} == {
        "afs-granules",
        "afsgd",
        "can",
        "fcm",
        "fcmgd",
        "kmeans-tree",
    }
    assert all(row["adjusted_rand"] > 0.7 for row in comparison["rows"] if row["method"] == "afs-granules")
    hits = tagloom("search", "large", "eyes", "--in=results", "--top=10", cwd=tmp_path).splitlines()
    assert {int(hit.partition(".")[0]) % 3 for hit in hits} == {2}
    hits = tagloom(
        "search", "large eyes", "--in=results", "--top=99", "--min-score=0.7", cwd=tmp_path
    ).splitlines()
    assert 0 < len(hits) < 10
    assert min(float(hit.partition("\t")[2]) for hit in hits) >= 0.7
    assert "your own landmarks" in tagloom("explain", "a.jpg", "--model=results", cwd=tmp_path, ok=False)


def test_one_photograph_is_measured_but_not_described(tmp_path):
    (tmp_path / "images").mkdir()
    Image.fromarray(data.astronaut()).save(tmp_path / "images/a.png")
    Image.fromarray(data.coffee()).save(tmp_path / "images/b.png")
    assert "at least 5" in tagloom("faces", "images", cwd=tmp_path)
    assert read_rows(tmp_path / "results/skipped.csv") == [{"image": "b.png", "reason": "no face found"}]
    assert len(pd.read_parquet(tmp_path / "results/faces/measurements.parquet")) == len(PARTS) * len(FEATURES)


@pytest.fixture(scope="module")
def london(shared, tmp_path_factory):
    tagloom("faces", shared / "london/neutral", "--out", out := tmp_path_factory.mktemp("london"))
    return out


def test_eye_areas_agree_with_londons_landmarks(shared, london, tmp_path):
    tagloom("faces", shared / "london/neutral_landmarks.csv", "--out", tmp_path)
    areas = []
    for out in (tmp_path, london):
        table = pd.read_parquet(out / "faces/measurements.parquet")
        assert list(table) == ["image", "face", "part", "feature", "value"]
        areas.append(table.query("part == 'right_eye' and feature == 'area'").value)
    assert spearmanr(*areas)[0] > 0.7
    assert len(read_rows(london / "faces/descriptions.csv")) == 102


def test_the_pages_about_london(shared, london, page):
    page.goto((london / "report.html").as_uri())
    assert page.locator(".face-classes").count() == page.locator(".plot").count() == 4
    assert "data:image/jpeg" in page.eval_on_selector(".tile", "t => getComputedStyle(t).backgroundImage")
    page.click("text=every face with its sentence")
    assert page.locator("#faces tr .tile").count() == 102

    row, sheet = read_rows(london / "faces/descriptions.csv")[7], london / "sheet.html"
    portrait = shared / "london/neutral" / row["image"]
    (face,) = json.loads(
        tagloom("explain", portrait, "--model", london, "--json", "--html", london / "one.html")
    )
    assert [face["description"], *(own["class"] for own in face["parts"].values())] == list(row.values())[2:]
    page.goto((london / "one.html").as_uri())
    assert page.locator(".tile").count() == 1 + len(PARTS)
    for name in {own[part] for own in read_rows(london / "faces/descriptions.csv") for part in PARTS}:
        assert find_by_words(london / "faces", [name], [], 5, least=0)[0][0].score > 0, name

    assert row["image"] in tagloom("search", row["description"], "--in", london, "--top=99", "--html", sheet)
    page.goto(sheet.as_uri())
    shown = page.get_attribute(f"img[alt='{row['image']}']", "src").partition(",")[2]
    framed = np.asarray(Image.open(io.BytesIO(b64decode(shown))), int)
    left, top, right, _ = np.multiply(face["box"], len(framed)).astype(int)
    assert (framed[top + 1, left:right] @ [1, 0, -1]).mean() > 80  # yellow
