"""Concepts that rest on the thing, their names, and the user's corrections."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from helpers import ROOT, read_rows, scores, small_collection, tagloom
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from skimage import data

from tagloom import Model, TagloomError, fit_model
from tagloom.concepts import carriers
from tagloom.concepts.appearance import Appearance, appearance_of
from tagloom.concepts.carriers import enough_images, find_carriers, padded
from tagloom.concepts.corrections import parse_rule, rule_text
from tagloom.concepts.marks import borders
from tagloom.concepts.names import distinct_names, plain_name
from tagloom.config.loading import load_config
from tagloom.config.recipes import chain_of
from tagloom.inputs.content import content_id
from tagloom.record.corrections import checked_name
from tagloom.views import views_of
from tagloom.vision.looks import looks_of


def planted(count=90):
    """Region 0 shows the image's label, and region 1 a setting that goes with it two times in three."""
    random = np.random.default_rng(0)
    kinds, labels = random.normal(size=(20, 32)), np.arange(count) % 3
    settings = 3 + np.where(random.random(count) < 0.5, labels, random.integers(3, size=count))
    shown = np.column_stack([labels, settings, random.integers(6, 20, (count, 2))])
    regions = np.float32(kinds[shown] + 0.4 * random.normal(size=(count, 4, 32)))
    return padded([own[: 3 + number % 2] for number, own in enumerate(regions)]), np.eye(3, dtype=bool)[
        labels
    ]


def test_the_thing_carries_its_label_and_the_setting_does_not():
    regions, yes = planted()
    found, pointer = find_carriers(regions, yes)
    assert (found.shares.argmax(axis=1) == 0).all()
    assert found.shares[:, 1].mean() < 0.1
    assert (pointer.scores(regions[:, 0]).argmax(axis=1) == yes.argmax(axis=1)).all()


def test_a_round_scores_each_image_as_a_regression_without_it_would(monkeypatch):
    regions, yes = planted(30)
    monkeypatch.setattr(carriers, "ROUNDS", 1)
    found, pointer = find_carriers(regions, yes)
    real = regions.any(axis=2)
    inputs = carriers._inputs(regions, pointer.centre).astype(float)
    for image, label, shares in zip(*found, strict=True):
        others = real & (np.arange(30) != image)[:, None]
        X, y = inputs[others], np.broadcast_to(yes[:, [label]], real.shape)[others]
        weights = np.linalg.solve(X.T @ X + carriers.RIDGE * np.eye(33), X.T @ y)
        naive = np.maximum(inputs[image] @ weights, carriers.LEAST) * real[image]
        np.testing.assert_allclose(shares, (naive / naive.max()) ** 2, atol=1e-3)


def test_a_sample_keeps_every_example_of_a_rare_label():
    yes = np.zeros((1000, 2), bool)
    yes[:900, 0], yes[[5, 500, 990], 1] = True, True
    rows = enough_images(yes, 50)
    assert len(rows) == 50
    assert {5, 500, 990} <= set(rows)


def test_a_frame_is_a_border_and_the_sky_is_not():
    regions = np.zeros((13, 20), np.uint8)
    regions[1:-1, 1:-1], regions[:4, 2:], regions[-1, :2] = 1, 2, 3
    assert borders(regions, 4).tolist() == [True, False, False, False]


def test_a_region_is_described_as_it_looks():
    rgb, mask = np.full((160, 160, 3), (60, 140, 50), np.uint8), np.zeros((16, 16), bool)
    mask[5:11, 4:12] = True
    rgb[50:110, 40:120] = np.where(np.arange(80)[:, None] // 5 % 2, (235, 130, 20), (5, 5, 5))
    name, _ = plain_name(appearance_of([mask], [looks_of(rgb, 16, 16)]))
    assert name == "upright streaks of orange and black, in the middle, against green"
    assert plain_name(appearance_of([np.indices((16, 16))[0] < 3], [looks_of(rgb, 16, 16)]))[0].startswith(
        "plain green, at the top"
    )


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["", "wide"]), st.integers(0, 2)), max_size=40)
)
def test_names_differ_without_numbers(concepts):
    seen = [Appearance("", "", "", "", (), (measure,) * 5) for *_, measure in concepts]
    names = distinct_names([(name, [detail]) for name, detail, _ in concepts], seen, {"a", "a, wide"})
    assert len({*names, "a", "a, wide"}) == len(concepts) + 2
    assert not re.search(r"\d", " ".join(names))


def test_a_rule_is_read_as_it_is_copied_or_typed():
    rule = "Birds > Heron", ["soft grey, tall", "level streaks of blue"]
    assert parse_rule(rule_text(*rule)) == rule
    assert parse_rule(" Birds > Heron<-soft  grey,\xa0tall + level streaks of blue (its setting)\n") == rule
    assert parse_rule(f"{rule_text(*rule)} (1,200 photos, 98% right, 10.1 points)") == rule
    for name in ("", "a + b", "a <- b", "a +", "x" * 200):
        with pytest.raises(TagloomError, match="cannot be called"):
            checked_name(name)


def rules_of(out):
    table = pd.read_parquet(out / "concept-rules/rules.parquet")
    return table.assign(terms=table.terms.map(list)).sort_values("images", ascending=False)


def test_every_rule_rests_on_its_thing_and_no_name_comes_from_a_label(finished):
    rules = rules_of(finished / "out")
    assert not any(setting[0] for setting in rules.setting)
    assert not rules.assign(terms=rules.terms.map(frozenset))[["label", "terms"]].duplicated().any()
    assert not re.search("|".join([r"\d", *rules.label]), " ".join(rules.terms.sum()))


@pytest.mark.parametrize("method", ["embedding", "concept-rules"])
@pytest.mark.parametrize("left", [10, 170])
def test_the_mask_is_on_the_thing_in_the_upright_image(finished, tmp_path, method, left):
    photo, cat = Image.fromarray(data.gravel()).convert("RGB").resize((288, 192)), np.zeros((192, 288), bool)
    photo.paste(Image.fromarray(data.chelsea()).crop((90, 0, 390, 300)).resize((110, 110)), (left, 70))
    cat[70:180, left : left + 110] = True
    (exif := Image.Exif())[0x112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    options = "--model", finished / "out", "--method", method, "--json", "--label=cat", "--label=gravel"
    found = json.loads(tagloom("explain", tmp_path / "turned.jpg", *options))
    for why, thing in zip(found, (cat, ~cat), strict=True):
        mask = np.asarray(Image.fromarray(np.array(why["mask"], bool)).resize((288, 192)))
        assert thing[mask].mean() > 0.8
        assert mask[thing].mean() > 0.4


def test_a_model_of_an_earlier_format_explains_with_a_mask(tmp_path):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    for method in ("embedding", "concept-rules"):
        options = "--model", ROOT / f"tests/fixtures/format-2/{method}.npz", "--html", tmp_path / "why.html"
        assert np.any(json.loads(tagloom("explain", tmp_path / "cat.png", *options, "--json"))[0]["mask"])


def test_a_recipe_that_does_not_name_the_looks_gets_them():
    reads = ["features.region_vectors", "features.vector", "features.regions"]
    config = load_config(overrides=[("concept-rules.concepts.reads", reads)])
    assert chain_of(config, "concept-rules") == chain_of(load_config(), "concept-rules")


def test_a_watermark_is_set_aside_and_shown(tmp_path):
    labels = {}
    for row in read_rows(small_collection(tmp_path, 60, 60) / "labels.csv"):
        labels[file := tmp_path / "images" / row["image"]] = row["labels"].split("|")
        if len(labels) % 4 == 0:
            labels[file].append("mine")
            draw = ImageDraw.Draw(photo := Image.open(file))
            draw.rectangle((200, 158, 284, 188), "white", "black", 2)
            draw.text((242, 173), "STUDIO", "black", anchor="mm", font_size=19)
            photo.save(file, quality=90)
    for marks in (False, True):
        (view,) = views_of(fit_model(labels, "concept-rules", {"concept-rules.concepts.marks": marks}))
        on_mark = [term.examples[0].mask[16, 15] for rule in view.book()["mine"][1] for term in rule.terms]
        assert any(on_mark) == marks
        assert [max(mark.labels, key=mark.labels.get) for mark in view.watermarks()] == ["mine"] * (not marks)


def likeness(out, before, name):
    """Correlate the degrees of a concept of the model `before` with those of each concept in a folder."""
    files = {content_id(file): file for file in sorted((out.parent / "images").glob("collage-0[0-4]*"))}
    now = Model.load(out, "concept-rules")
    then = before.batch(files)["concepts"][:, before.estimators["concepts"].names_.index(name)]
    return pd.Series(
        np.corrcoef(then, now.batch(files)["concepts"].T)[0, 1:], now.estimators["concepts"].names_
    )


def test_corrections_last_through_new_labels_and_a_fresh_folder(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "copy")
    out, before, rules = (
        folder / "out",
        Model.load(finished / "out", "concept-rules"),
        rules_of(finished / "out"),
    )
    cat, coffee, grass = (rules[rules.label == label].terms.iloc[0] for label in ("cat", "coffee", "grass"))
    run = (
        "run",
        "images",
        "--labels=labels.csv",
        "--method=concept-rules",
        "--config=c.yaml",
        "--set=evaluation.refit=true",
    )

    def configure(**settings):
        (folder / "c.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")

    configure(strike=cat[0][:-1])
    assert f"Did you mean {cat[0]!r}" in tagloom(*run, "--out=out", cwd=folder, ok=False)
    configure(rename={grass[0]: "a lawn, No. 1"})
    tagloom(*run, "--out=out", cwd=folder)
    pd.testing.assert_frame_equal(scores(out, "concept-rules"), scores(finished / "out", "concept-rules"))

    configure(rename={grass[0]: "a lawn, No. 1"}, strike=[cat[0], f"Coffee <- {' + '.join(coffee)}"])
    tagloom(*run, "--out=out", cwd=folder)
    assert "Run again" not in tagloom(*run, "--out=fresh", cwd=folder)
    pd.testing.assert_frame_equal(scores(out, "concept-rules"), scores(folder / "fresh", "concept-rules"))

    lines = (folder / "labels.csv").read_text().splitlines()
    (folder / "labels.csv").write_text("\n".join(lines[:1] + lines[7:]))
    tagloom("update", "--in=out", cwd=folder)
    rules = rules_of(out)
    assert likeness(finished / "out", before, cat[0]).max() > 0.95 > likeness(out, before, cat[0]).max()
    assert likeness(out, before, grass[0]).idxmax() == "a lawn, No. 1"
    assert not any(set(coffee) <= set(terms) for terms in rules[rules.label == "coffee"].terms)
    assert f"<s>{cat[0]}</s>" in (out / "concept-rules/rules.html").read_text(encoding="utf-8")


def test_a_crop_in_the_rule_book_enlarges(finished, page):
    page.goto((finished / "out/concept-rules/rules.html").as_uri())
    (tile := page.locator(".tile").first).click()
    assert page.locator("dialog .tile").bounding_box()["width"] > 4 * tile.bounding_box()["width"]
    page.keyboard.press("Escape")
    assert not page.locator("dialog").is_visible()
