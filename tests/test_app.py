"""`tagloom open`, through its addresses. test_app_in_browsers.py has what needs a browser."""

import http.client
import io
import json
import random
import re
import shutil
import signal
import socket
import sqlite3
import threading
import time
from contextlib import closing, suppress
from urllib.parse import urlsplit

import numpy as np
import psutil
import pytest
import requests
from apps import FOREIGN, MARKUP, ODD_FILES, App, tags_in, truth, wait_for
from helpers import read_json, read_rows, tagloom
from PIL import Image
from scipy.special import expit, logit

from tagloom.config.loading import load_config
from tagloom.inputs.content import content_id
from tagloom.learn.kernels.correction import Corrector
from tagloom.learn.kernels.solver import Solver
from tagloom.learn.normalise import unit
from tagloom.learn.questions import Stability
from tagloom.pipeline.awaited import older_note
from tagloom.planning.launch import start
from tagloom.record.store import ANSWER, open_record

LABELS = ["astronaut", "bricks", "cat", "coffee", "ground", MARKUP, FOREIGN]


def answers_in(out):
    with open_record(out) as record:
        return {(s.photo, s.label): bool(s.yes) for s in record.statements(ANSWER)}


def shown(app, labels, view):
    return {(path, label) for label in labels for path in app.all_tiles("label", name=label, show=view)}


def some(tiles, count):
    return dict(list(tiles.items())[:count])


def test_every_tag_can_be_seen(app):
    assert {card.get("aria-label") for card in app.page().find_class("card")} == set(LABELS)
    assert shown(app, LABELS, "new") == tags_in(app.out, "predicted")
    assert shown(app, LABELS, "given") == tags_in(app.out, "given")
    assert len(shown(app, ["ground"], "new")) > 60  # more than a page
    assert len(app.all_tiles("photos")) == 300
    assert list(app.tiles("photos", within="deep")) == ODD_FILES[-1:]


def test_it_finds_what_the_command_finds(app, library):
    def printed(*arguments):
        lines = tagloom("search", *arguments, "--in", app.out, "--top=999").splitlines()
        return [line.partition("\t")[0] for line in lines]

    assert list(app.all_tiles("search", q="Ground not cat")) == printed("ground", "--not=cat") != []
    example = library / "images/collage-100.jpg"
    assert list(app.all_tiles("search", like=content_id(example))) == printed("--like", example)
    assert "Did you mean 'ground'?" in app.page("search", q="grund").text_content()


def test_any_format_is_shown(app, library):
    for name in ODD_FILES:
        picture = app.get("picture", image=content_id(library / "images" / name), large="true")
        image = Image.open(io.BytesIO(picture.content), formats=["JPEG"])
        assert np.abs(np.asarray(image, int) - Image.open(library / "images" / name)).mean() < 4


def test_update_gives_the_tags_that_were_taught(app, library):
    rockets, photos = truth(library, "rocket"), app.all_tiles("photos")
    app.post("labels", name="Things|rocket", photos=[photos[p]["data-photo"] for p in sorted(rockets)[:4]])
    for label, right in [("Things > rocket", rockets)] * 3 + [("cat", truth(library, "cat"))]:
        asked = app.tiles("teach", name=label)
        assert len(asked) == 12
        assert not any(tile["data-answer"] for tile in asked.values())
        app.answer(asked, label, right)
    app.answer(some(app.tiles("label", name="ground", show="new"), 2), "ground", False)
    app.answer(some(app.tiles("label", name="coffee", show="given"), 1), "coffee", False)
    app.settle()
    labels = [*LABELS, "Things > rocket"]
    new, given, rejected = (shown(app, labels, view) for view in ("new", "given", "rejected"))
    found = {path for path, label in new if label == "Things > rocket"}
    assert len(found & rockets) >= max(20, 0.9 * len(found))
    assert app.status()["offer"] == "Update the files"
    assert "lack what you last taught" in older_note(app.out)

    tagloom("update", "--in", app.out)
    assert tags_in(app.out, "predicted") == new
    assert tags_in(app.out, "given") | tags_in(app.out, "accepted") == given
    assert tags_in(app.out, "rejected") == rejected
    app.settle()
    assert shown(app, labels, "new") == new
    assert not app.status()["offer"]


def test_answers_count_before_the_next_fit(app, library):
    rockets, photos = truth(library, "rocket"), app.all_tiles("photos")
    app.post("labels", name="rocket", photos=[photos[path]["data-photo"] for path in sorted(rockets)[:5]])
    asked = app.tiles("teach", name="rocket")
    assert "learning" in app.page("label", name="rocket").find_class("quality")[0].text_content()
    assert len(rockets.intersection(asked)) >= 8  # under a third of all photos have one


def test_a_correction_is_the_solvers_regression():
    generator, solver = np.random.default_rng(0), Solver(1, 1000, 0, 0)
    vectors = generator.normal(size=(4, 32))[np.arange(60) % 4] + 0.3 * generator.normal(size=(60, 32))
    vectors, chances = np.rint(30 * vectors).astype(np.int8), np.full(60, 0.5, np.float32)
    corrected = Corrector(vectors).corrected(
        chances, np.array([0, 1]), np.array([True, False]), np.array([2])
    )
    points = unit(unit(vectors.astype(float)) - unit(vectors.astype(float)).sum(axis=0) / 70)
    rows, targets = np.r_[0, 1, 2, 0:60], np.r_[3.5, -3.5, np.zeros(61)]
    fit = solver.solve_exact(points[rows], targets[:, None], np.r_[[0.2] * 3, [1.6] * 60])
    np.testing.assert_allclose(
        corrected, expit(solver.regress(points, points[rows], fit.dual)[:, 0]), atol=0.01
    )
    assert logit(corrected[::4]).min() > 0 > logit(corrected[1::4]).max()


def test_a_label_settles_when_answers_stop_moving_it():
    stability, chances = Stability(), np.repeat([0.9, 0.01], 100)
    assert stability.is_moving(0, chances / 2) is None
    assert stability.is_moving(12, chances) is None
    assert stability.is_moving(24, chances) is True
    assert stability.is_moving(36, chances - 0.005) is False


def test_an_answer_can_be_changed_and_taken_back(app):
    (path, _), *_ = (tiles := some(app.tiles("label", name="cat", show="new"), 1)).items()
    for yes, said, view in [(False, "no", "rejected"), (True, "yes", "given"), (None, "", "new")]:
        assert app.answer(tiles, "CAT", yes) == [said]
        assert list(answers_in(app.out).values()) == [yes] * (yes is not None)
        assert path in app.all_tiles("label", name="cat", show=view)


def test_a_parent_and_its_children(app):
    one, other = ({path: tile} for path, tile in some(app.tiles("photos", start=100), 2).items())
    for name, tiles in (("Birds > Heron", one), ("Birds > Gull", other), ("Birds", other)):
        app.post("labels", name=name, photos=[tile["data-photo"] for tile in tiles.values()])
    app.answer(one, "Birds", False)
    assert app.answer(one, "heron", None) == ["no"]  # the no is the parent's, so the yes must stay
    app.answer(one, "Birds", None)
    assert one.keys() == app.tiles("label", name="heron", show="given").keys()

    app.post("preview", action="write", only=["Birds", "Birds > Heron"])
    app.settle()
    assert {total[0].text for total in app.page("keywords").find_class("total")} == {"Birds", "Birds > Heron"}


def test_an_edit_to_the_label_file_is_noticed(library, tmp_path):
    labels = shutil.copy(library / "labels.csv", tmp_path / "labels.csv")
    with App(
        shutil.copytree(library / "out", tmp_path / "out"), library / "images", "--labels", labels
    ) as app:
        app.settle()
        app.post("preview", action="write")
        app.settle()
        preview = app.page("keywords").xpath("//*[@name='preview']/@value")[0]
        with labels.open("a") as file:
            file.write("scan.tif,cat\n")
        assert "Preview again" in app.post("apply", ok=False, preview=preview)["error"]
        app.settle()
        assert "scan.tif" in app.tiles("label", name="cat", show="given")
        assert app.status()["offer"] == "Update the files"


def test_a_spot_check_gives_the_verdict(app):
    drawn = app.tiles("check", name="ground")
    assert list(drawn) == [
        r["image"] for r in read_rows(app.out / "spot-checks.csv") if r["label"] == "ground"
    ]
    photos = [tile["data-photo"] for tile in drawn.values()]
    answers = [{"photo": photo, "label": "ground", "yes": n > 0} for n, photo in enumerate(photos)]
    app.post("answers", answers=answers, sample={"label": "ground", "photos": photos, "of": 200})
    app.settle()
    told = re.search(r"(\d+) of (\d+) spot checks right", app.page("label", name="ground").text_content())
    assert 15 < int(told[1]) + 1 == int(told[2]) <= 20  # a burst counts once
    assert told[0] in tagloom("update", "--in", app.out)


def test_a_label_can_be_forgotten(app):
    photos = [tile["data-photo"] for tile in some(app.tiles("photos"), 3).values()]
    app.post("labels", name="rokcet", photos=photos)
    app.settle()
    assert "--ignore" in app.post("forget", ok=False, name="cat")["error"]
    app.post("forget", name="rokcet")
    assert app.get("label", name="rokcet").status_code == 404
    assert not answers_in(app.out)


def test_a_new_label_is_learned_in_spite_of_only(library, tmp_path):
    with App(shutil.copytree(library / "out", tmp_path / "out"), library / "images", "--only=cat") as app:
        photos = app.all_tiles("photos")
        app.post(
            "labels",
            name="rocket",
            photos=[photos[p]["data-photo"] for p in sorted(truth(library, "rocket"))[:20]],
        )
        app.settle()
    tagloom("update", "--in", app.out)
    assert {label for _, label in tags_in(app.out, "predicted")} == {"cat", "rocket"}


def test_bad_requests_change_nothing(app):
    photo = next(iter(app.tiles("photos").values()))["data-photo"]
    good = {"photo": photo, "label": "cat", "yes": True}
    for wrong, named in [
        ({"photo": "0" * 32}, "no longer in"),
        ({"label": "kat"}, "'cat'"),
        ({"yes": "perhaps"}, "yes"),
    ]:
        assert named in app.post("answers", ok=False, answers=[good, good | wrong])["error"]
    for name in ("", " ", "=a cat", "|", "x" * 301):
        app.post("labels", ok=False, name=name, photos=[photo])
    assert app.web.post(app.address + "answers", data="[1").status_code == 400
    assert app.get("photos", start=-1).status_code == 400
    assert app.tiles("photos", start=10**30) == {}
    assert not answers_in(app.out)


def test_only_its_own_pages_are_answered(app, library):
    address = urlsplit(app.address)

    def status(path, method="GET", **headers):
        with closing(http.client.HTTPConnection(address.hostname, address.port)) as connection:
            connection.request(method, path, b"{}" if method == "POST" else None, headers)
            return connection.getresponse().status

    assert [
        c.laddr.ip for c in psutil.Process(app.process.pid).net_connections() if c.status == "LISTEN"
    ] == ["127.0.0.1"]
    assert status(address.path) == 200
    assert status(address.path, Host="localhost:9000", Origin="http://localhost:9000") == 200  # a tunnel
    for path in (
        "/",
        "/status",
        "/static/app.js",
        f"{address.path[:-2]}/",
        f"{address.path[:-1]}x/",
        "/%C3%A9/",
    ):
        assert status(path) == 403
    for host in ("example.org", "127.0.0.1.example.org", "localhost@example.org", ""):
        assert status(address.path, Host=host) == 403
    for origin in ("http://example.org", "null", "http://127.0.0.1:1"):
        assert status(f"{address.path}prepare", "POST", Origin=origin) == 403
    assert status(f"{address.path}answers", "POST", **{"Content-Length": str(10**9)}) == 413
    for path in ("static/../server.py", "static/%2e%2e/server.py", f"picture?image={library}/labels.csv"):
        assert status(address.path + path) == 404
    assert status(f"{address.path}picture?image=collage-000.jpg") == 404


def test_a_run_at_the_same_time_loses_no_answer(app):
    tiles, said = app.all_tiles("photos"), {}
    app.answer(some(tiles, 1), "cat", True)
    run = threading.Thread(target=lambda: said.update(run=tagloom("update", "--in", app.out)))
    run.start()
    for turn in range(10**6):
        path, tile = list(tiles.items())[turn % 300]
        app.answer({path: tile}, "coffee", yes := turn % 7 == 0)
        said[tile["data-photo"], "coffee"] = yes
        if not run.is_alive():
            break
    assert "new tag" in said.pop("run")
    assert said.items() <= answers_in(app.out).items()


def test_an_answer_waits_for_another_writer(app):
    tiles = some(app.tiles("photos"), 1)
    with closing(sqlite3.connect(app.out / "record.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(6, other.commit).start()  # SQLite by itself gives up after five seconds
        assert app.answer(tiles, "cat", True) == ["yes"]


def test_kills_lose_no_acknowledged_answer(library, tmp_path):
    out, generator, said = shutil.copytree(library / "out", tmp_path / "out"), random.Random(0), {}
    for label in LABELS[:4]:
        with App(out) as app, suppress(requests.RequestException):
            tiles = app.all_tiles("photos")
            threading.Timer(generator.uniform(0.05, 0.5), app.process.kill).start()
            for path, tile in tiles.items():
                app.answer({path: tile}, label, yes := generator.random() < 0.5)
                said[tile["data-photo"], label] = yes
        assert said.items() <= answers_in(out).items()
    assert said


def test_ctrl_c_says_what_is_left_to_do(app):
    app.answer(some(app.tiles("photos"), 1), "cat", True)
    app.process.send_signal(signal.SIGINT)
    assert app.process.wait(30) == 0
    assert "tagloom update" in app.log.read_text()
    assert not (app.out / ".tagloom/app").exists()


def test_what_cannot_be_opened_is_named(app, library, tmp_path):
    def refusal(*arguments):
        return tagloom("open", *arguments, "--no-browser", ok=False)

    assert "already open" in refusal("--in", app.out)
    assert "holds no run" in refusal("--in", tmp_path / "none")
    assert "does not exist" in refusal(tmp_path / "none", "--in", tmp_path / "new")
    assert "Give IMAGES" in refusal("--in", app.out, "--word=heron")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Choose another" in refusal("--in", library / "out", "--port", taken.getsockname()[1])
    assert not (tmp_path / "new").exists()
    (app.out / ".tagloom/settings.json").unlink()
    assert "Repeat your `tagloom run`" in refusal(library / "images", "--in", app.out)


def test_a_run_that_fails_is_shown(library, tmp_path):
    (tmp_path / "labels.csv").write_text("image,labels\nnone.jpg,cat\n")
    shutil.copytree(library / "out/.tagloom/cache/features", tmp_path / "out/.tagloom/cache/features")
    with App(
        tmp_path / "out", library / "images", "--labels", tmp_path / "labels.csv", "--set=methods=embedding"
    ) as app:
        assert "labels.csv" in wait_for(lambda: app.status()["problem"])
        assert "The run has stopped" in app.page().text_content()
        shutil.copy(library / "labels.csv", tmp_path)
        app.post("update")
        app.settle()
        assert shown(app, ["cat"], "new") == {
            tag for tag in tags_in(library / "out", "predicted") if tag[1] == "cat"
        }


def test_a_backbone_that_cannot_read_refuses_words(library, tmp_path):
    with App(
        shutil.copytree(library / "out", tmp_path / "out"), library / "images", "--set=backbone=fast"
    ) as app:
        assert "Pick a few photos" in app.post("labels", ok=False, name="heron")["error"]
        assert app.post("labels", name="Cat")["go"] == "teach?name=cat"


def test_labelled_photos_are_read_first_in_small_shards(library, tmp_path, monkeypatch):
    monkeypatch.setattr("tagloom.steps.backbone.Backbone.images_per_job", 96)
    settings = {"images": library / "images", "labels": library / "labels.csv", "out": tmp_path}
    plan = start(load_config(overrides=settings.items()), 2, dry=True)
    shards = [
        job.spec.images for job in sorted(plan.jobs.values(), key=lambda j: -j.priority) if job.priority
    ]
    order = [image for shard in shards for image in shard]
    labelled = {content_id(library / "images" / row["image"]) for row in read_rows(library / "labels.csv")}
    assert set(order[:70]) == labelled
    assert len(order) == len(set(order)) == 300
    assert [len(shard) for shard in shards[:3]] == [6, 6, 12]


def test_it_learns_from_the_photos_that_have_been_read(library, tmp_path):
    """The run's later shards are missing, as they are while it is going on."""
    out = shutil.copytree(library / "out", tmp_path / "out")
    plan = read_json(out / ".tagloom/plan.json")["jobs"]
    last = min((path for path in plan if plan[path]["priority"]), key=lambda path: plan[path]["priority"])
    (out / last).unlink()
    with App(out) as app:
        wait_for(lambda: app.tiles("photos"))
        assert len(app.all_tiles("photos")) == 300 - plan[last]["images"]
        assert {path for path, _ in shown(app, ["cat"], "new")} & truth(library, "cat")
        assert app.status()["offer"] == "Go on reading"
        app.post("update")
        app.settle()
        assert shown(app, LABELS, "new") == tags_in(library / "out", "predicted")


@pytest.mark.accurate
def test_a_word_has_the_photos_read_again(app, library):
    app.post("labels", name="launch=a white rocket on its launch pad")
    before = {tag for tag in tags_in(app.out, "given") if tag[1] == "cat"}
    while not (asked := app.tiles("teach", name="launch")):
        assert shown(app, ["cat"], "given") == before
        assert not app.status()["problem"]
        time.sleep(0.5)
    app.answer(asked, "launch", rockets := truth(library, "rocket"))
    app.settle()
    new = shown(app, ["launch"], "new")
    assert len({path for path, _ in new} & rockets) >= max(20, 0.9 * len(new))
    assert set(some(app.tiles("search", q="a spacecraft before lift-off", weak="true"), 10)) <= rockets
    without_cats = app.all_tiles("search", q="a spacecraft before lift-off not cat", weak="true")
    assert len(rockets.intersection(without_cats)) > 10
    assert {path for path, _ in before}.isdisjoint(without_cats)
    tagloom("update", "--in", app.out)
    assert {tag for tag in tags_in(app.out, "predicted") if tag[1] == "launch"} == new


def test_where_a_tag_is_is_drawn_as_explain_has_it(app, library):
    path = min(path for path, label in tags_in(app.out, "predicted") if label == "cat")
    page = app.page("photo", image=content_id(library / "images" / path), label="cat")
    layer = Image.open(io.BytesIO(app.get(page.xpath("//*[@id='where']/img/@src")[0]).content))
    (why,) = json.loads(
        tagloom("explain", library / "images" / path, "--model", app.out, "--label=cat", "--json")
    )
    drawn = Image.fromarray(np.array(why["mask"], bool)).resize(layer.size).getbbox()
    np.testing.assert_allclose(layer.getbbox(), drawn, atol=12)
    assert "No rules yet" in app.page("rules").text_content()
    assert app.get("region", image="nothing", mask="01,1").status_code == 400
