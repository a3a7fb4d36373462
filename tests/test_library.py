"""The archivist's job: keywords in, trusted tags out, better with every correction."""

import numpy as np
import pytest
from helpers import read_json, read_rows, scores, tagloom, write_rows
from PIL import Image
from skimage import data

from tagloom.config.loading import load_config
from tagloom.dataset.bursts import find_bursts
from tagloom.dataset.collection import Collection
from tagloom.dataset.splits import Splits
from tagloom.evidence import Evidence
from tagloom.inputs.demo import make_demo
from tagloom.inputs.scan import Manifest
from tagloom.keywords.fields import FLAT
from tagloom.keywords.xmp import Packet
from tagloom.labels import UNKNOWN, Labels
from tagloom.learn.calibration.decider import Decider
from tagloom.learn.calibration.thresholds import precise_thresholds
from tagloom.record.tags import ACCEPTED, REJECTED


def test_review_rerun_and_write(tmp_path, page):
    make_demo(tmp_path, 70, 56)
    rows = read_rows(tmp_path / "labels.csv")
    spoilt = next(row for row in rows if "night sky" not in row["labels"])
    spoilt["labels"] += "|night sky"
    for row in rows:
        packet = Packet(None)
        packet.add(FLAT, row["labels"].split("|"))
        (tmp_path / "images" / f"{row['image']}.xmp").write_bytes(bytes(packet))
    run = ["run", "images", "--labels=keywords", "--method=embedding"]
    tagloom(*run, cwd=tmp_path)
    out = tmp_path / "results"
    assert list(read_rows(out / "suspects.csv")[0].values())[:2] == [spoilt["image"], "night sky"]

    accepted, rejected = (tuple(row.values()) for row in read_rows(out / "questions.csv")[:2])
    answers = {accepted: "yes", rejected: "no", (spoilt["image"], "night sky"): "no"}
    write_rows(
        tmp_path / "answers.csv", [{"image": i, "label": k, "answer": a} for (i, k), a in answers.items()]
    )

    tagloom(*run, "--review=answers.csv", cwd=tmp_path)
    (tmp_path / "answers.csv").unlink()
    (tmp_path / "images" / rejected[0]).rename(tmp_path / "images/moved.jpg")
    tagloom(*run, cwd=tmp_path)
    table = scores(out, "embedding").set_index(["image", "label"])
    assert not table.kept["moved.jpg", rejected[1]]
    assert spoilt["image"] not in (out / "suspects.csv").read_text()
    assert f"{accepted[0]}\t1.0000" in tagloom("search", accepted[1], "--in", out, "--top=99")
    assert spoilt["image"] not in tagloom("search", "night sky", "--in", out, "--top=99")
    page.goto((out / "report.html").as_uri())
    assert "3 of your answers" in page.inner_text(".lead")

    before = {path: path.read_bytes() for path in (tmp_path / "images").iterdir()}
    assert accepted[0] in tagloom("xmp", "write", "--in", out, "--dry-run")
    assert {path: path.read_bytes() for path in (tmp_path / "images").iterdir()} == before
    tagloom("xmp", "write", "--in", out)
    assert accepted[1] in Packet((tmp_path / "images" / f"{accepted[0]}.xmp").read_bytes()).values(FLAT)
    assert "to 0 files" in tagloom("xmp", "write", "--in", out)
    assert "Nothing to be done" in tagloom(*run, cwd=tmp_path)  # it does not learn from its own tags
    tagloom("xmp", "undo", "--in", out)
    assert {path: path.read_bytes() for path in (tmp_path / "images").iterdir()} == before


def test_thresholds_keep_the_asked_precision_or_hold_a_label_back():
    random = np.random.default_rng(0)

    def draw(count):
        odds = random.normal([-2, -3, -9, -2], [3, 3, 1.5, 0.3], (count, 4))
        return odds, (odds + random.logistic(size=odds.shape) > 0).astype(int)

    odds, truth = draw(3000)
    decider, (odds, truth) = Decider(precision=0.9).fit(odds, Evidence.plain(truth)), draw(20_000)
    kept = decider.decide(odds).kept
    assert np.isinf(decider.thresholds_).tolist() == [False, False, True, True]
    assert [truth[kept[:, j], j].mean() for j in (0, 1)] == pytest.approx([0.9, 0.9], abs=0.04)


def test_an_asked_precision_is_not_spent_on_tags_that_are_known_to_be_wrong():
    chances, truth = np.array([[0.99]] * 30 + [[0.7], [0.4], [0.01]]), np.array([[1]] * 30 + [[0]] * 3)
    assert 0.7 < precise_thresholds(chances, truth, 0 * chances, 0.9, 0.3)[0] < 0.99


def test_bursts_do_not_flatter_the_test(tmp_path):
    """Labels are random by burst, so nothing can be learned that carries over to another."""
    random, photograph = np.random.default_rng(0), Image.fromarray(data.astronaut())
    for burst in range(36):
        folder = tmp_path / "images" / "ab"[random.integers(2)]
        folder.mkdir(parents=True, exist_ok=True)
        scene = photograph.rotate(random.uniform(0, 360), center=tuple(random.uniform(150, 360, 2)))
        for shot, (x, y) in enumerate(
            (random.integers(6, size=(3, 2)) + random.integers(80, 280, 2)).tolist()
        ):
            scene.crop((x, y, x + 150, y + 150)).save(folder / f"{burst}-{shot}.jpg")
    tagloom("run", "images", "--labels=folders", "--method=embedding", "--precision=90%", cwd=tmp_path)
    metrics = read_json(tmp_path / "results/embedding/metrics.json")
    tested = [path.partition("-")[0] for path in metrics["splits"][0]["images"]]
    assert len(tested) == 3 * len(set(tested))
    assert metrics["thresholds"] == {"a": None, "b": None}
    assert "held back" in (tmp_path / "results/report.html").read_text(encoding="utf-8")


def test_a_label_whose_examples_are_one_burst_is_given_only_on_request(tmp_path):
    for name in (names := ["astronaut", "chelsea", "coffee", "rocket"]):
        (tmp_path / "images" / name).mkdir(parents=True)
        for shot in range(7):
            folder = tmp_path / "images" / (name if shot else "")
            Image.fromarray(getattr(data, name)()[shot:, 2 * shot :]).save(folder / f"{name}-{shot}.jpg")
    output = tagloom("run", "images", "--labels=folders", cwd=tmp_path)
    assert "bursts" in output
    assert "too few different examples; give three or more): astronaut, chelsea, coffee, rocket" in output
    lifted = [f"--set={method}.decide.min_examples=1" for method in ("embedding", "concept-rules")]
    tagloom("run", "images", "--labels=folders", *lifted, cwd=tmp_path)
    for method in ("embedding", "concept-rules"):
        kept = scores(tmp_path / "results", method).query("kept and image.str.endswith('-0.jpg')")
        assert kept.label.tolist() == names


def test_shots_seconds_apart_need_be_less_alike(tmp_path):
    files = {}
    for number, (left, time) in enumerate([(0, "10:00:00"), (45, "10:00:02"), (90, "15:00:00")]):
        exif = Image.Exif()
        exif.get_ifd(0x8769)[0x9003] = f"2020:05:05 {time}"
        Image.fromarray(data.coffee()[:, left : left + 400]).save(tmp_path / f"{number}.jpg", exif=exif)
        files[str(number)] = tmp_path / f"{number}.jpg"
    labels = dict.fromkeys(files, frozenset([0]))
    assert find_bursts(files, labels, tmp_path / "memory.npz") == {"0": "0", "1": "0", "2": "2"}


def test_answers_are_learned_from_but_never_tested_on(tmp_path):
    ids = {f"{number:02}": f"content {number:02}" for number in range(40)}
    given = Labels(list(ids)[:20], ["a", "b"], np.eye(2, dtype=np.int8)[np.arange(20) % 2])
    verdicts = np.array([[REJECTED, UNKNOWN]] + [[ACCEPTED, UNKNOWN]] * 20, np.int8)
    answers = Labels([ids["00"], *list(ids.values())[20:]], given.names, verdicts)
    splits = Splits(Collection(Manifest(tmp_path, ids), given, answers, "tagging"), load_config())
    assert splits.final.training.matrix[[0, 1, 39]].tolist() == [[0, 0], [0, 1], [1, -1]]
    assert max(splits.trials[0].test) < "20"
