"""Copies and near-copies in duplicates.csv, and stacks in the app."""

import re

import numpy as np
from apps import App
from helpers import tagloom
from PIL import Image, ImageEnhance
from skimage import data

from tagloom import Run
from tagloom.duplicates import candidates
from tagloom.learn.normalise import unit


def test_cells_find_the_pairs_that_comparing_all_would(monkeypatch):
    monkeypatch.setattr(candidates, "CELL", 100)
    random = np.random.default_rng(0)
    vectors = unit(np.tile(random.normal(size=(1000, 128)), (2, 1)) + 0.1 * random.normal(size=(2000, 128)))
    naive = np.argwhere(np.triu(vectors @ vectors.T >= candidates.ALIKE, 1))
    np.testing.assert_array_equal(candidates.nearest_pairs(np.float32(vectors)), naive)


def test_copies_are_listed_and_bursts_are_only_stacked(tmp_path):
    (images := tmp_path / "images").mkdir()
    for name in (names := ["astronaut", "chelsea", "coffee"]):
        (photo := Image.fromarray(getattr(data, name)())).save(images / f"{name}.png")
        width, height = photo.size
        photo.resize((width // 3, height // 3)).save(images / f"{name} small.jpg", quality=40)
        cut = photo.crop((width // 10, 0, width, height * 19 // 20))
        ImageEnhance.Brightness(cut).enhance(0.8).save(images / f"{name} cut.jpg")
    (images / "=coffee.png").write_bytes((images / "coffee.png").read_bytes())
    for shot, left in enumerate((20, 260)):  # the same scene, through which something moves
        scene, exif = Image.fromarray(data.rocket()), Image.Exif()
        scene.paste(Image.fromarray(data.chelsea()).resize((90, 90)), (left, 250))
        exif.get_ifd(0x8769)[0x9003] = f"2020:05:05 10:00:0{shot}"
        scene.save(images / f"shot {shot}.jpg", exif=exif)
        Image.new("L", (99, 99), shot).save(images / f"dark {shot}.png")

    run = "run", "images", "--method=embedding", "--word=cat", "--labels=l.csv"
    (tmp_path / "l.csv").write_text(
        "image,labels\nchelsea.png,cat\nchelsea cut.jpg,cat\nchelsea small.jpg,cat\n"
    )
    assert "10 images are copies or near-copies, in 3 groups" in tagloom(*run, cwd=tmp_path)
    groups = Run(tmp_path / "results").duplicates().groupby("group").image.agg(set)
    assert sorted(map(sorted, groups)) == sorted(sorted(k.name for k in images.glob(f"*{n}*")) for n in names)

    with App(tmp_path / "results") as app:
        page = app.get("photos").text
        assert re.findall(r"(\d) alike<", page) == ["4", "3", "3", "2"]
        assert not re.search("cut.jpg|small.jpg", page)
        assert page.count('class="tile" ') == 6
        assert app.get("photos", apart="true").text.count('class="tile" ') == 14
        assert (
            "shot " in app.get(re.findall(r'href="([^"]*)#stack', page)[-1]).text.partition('id="stack"')[2]
        )
