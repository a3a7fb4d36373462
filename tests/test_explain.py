import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import read_json, read_rows, scores, tagloom, write_rows
from scipy.special import expit

IMAGE = "collage-050.jpg"


def explain(folder, *options, out="out", image=IMAGE):
    return tagloom("explain", folder / "images" / image, "--model", out, *options, cwd=folder)


def test_a_score_follows_from_its_explanation_alone(finished):
    table = scores(finished / "out", "concept-rules").query("image == @IMAGE").set_index("label")
    labels = [f"--label={label}" for label in table.index]
    explanations = json.loads(explain(finished, "--method=concept-rules", "--json", *labels))
    book = pd.read_parquet(finished / "out/concept-rules/rules.parquet")
    assert any(why["reasons"] for why in explanations)
    for why in explanations:
        total = why["base"]
        for reason in why["reasons"]:
            if not reason["terms"]:  # the rules that add next to nothing, together
                assert reason is why["reasons"][-1]
                total += reason["weight"]
                continue
            total += reason["weight"] * np.prod([term["degree"] for term in reason["terms"]])
            terms = [term["text"] for term in reason["terms"]]
            (weight,) = (
                r.weight for r in book.itertuples() if (r.label, list(r.terms)) == (why["label"], terms)
            )
            assert weight == pytest.approx(reason["weight"])
            assert all("of the picture" in term["region"] and term["examples"] for term in reason["terms"])
        assert expit(total) == pytest.approx(table.score[why["label"]], abs=1e-4)


def test_the_words_add_up_too_and_the_page_has_crops(finished, tmp_path, page):
    kept = scores(finished / "out", "concept-rules").query("kept and image >= 'collage-048'")
    most_tagged = kept.image.value_counts().idxmax()
    text = explain(finished, "--method=concept-rules", "--html", tmp_path / "why.html", image=most_tagged)
    for block in text.split("\n\n"):
        points = map(float, re.findall(r"^ +([+-]\d+\.\d+)  ", block, re.MULTILINE))
        assert expit(sum(points)) == pytest.approx(float(re.search(r": ([\d.]+), ", block)[1]), abs=1e-3)
    page.goto((tmp_path / "why.html").as_uri())
    pictures = page.eval_on_selector_all(".tile", "all => all.map(t => getComputedStyle(t).backgroundImage)")
    assert page.locator(".tile.here").count() >= 2
    assert all("data:image/jpeg" in picture for picture in pictures)


def test_embedding_names_labelled_images_that_have_the_label(finished):
    labels = {row["image"]: row["labels"] for row in read_rows(finished / "labels.csv")}
    for why in json.loads(explain(finished, "--json")):
        examples = [term["examples"][0] for reason in why["reasons"] for term in reason["terms"]]
        assert len(examples) >= 2
        assert all(why["label"] in labels[example] for example in examples)


def test_explain_names_a_mistake(finished):
    assert "Did you mean 'grass'" in tagloom(
        "explain", f"images/{IMAGE}", "--model=out", "--label=gras", cwd=finished, ok=False
    )
    assert "damaged" in tagloom("explain", "images/broken.jpg", "--model=out", cwd=finished, ok=False)


def test_the_default_methods_share_one_pass_of_the_backbone(finished):
    assert len(list((finished / "out/.tagloom/cache/features").iterdir())) == 1


def test_baselines_and_a_sweep(finished, tmp_path, page):
    methods = ["fuzzy-rules", "crisp-rules", "unpruned-rules", "svm", "jec", "plsa-words"]
    (tmp_path / "c.yaml").write_text(
        "fuzzy-rules: {mine: {beam: 20}}\n"
        "sweep:\n"
        "  fuzzy-rules.prune.max_rules: [1, 5]\n"
        "  fuzzy-rules.mine.min_hits: [1, 999]\n"
        "  fuzzy-rules.mine.support_within: all\n"
    )
    options = [f"--method={m}" for m in methods] + [
        "--config",
        tmp_path / "c.yaml",
        "--set=evaluation.refit=no",
    ]
    tagloom("run", "images", "--labels=labels.csv", "--out", tmp_path, *options, cwd=finished)
    for method in methods:
        assert read_json(tmp_path / method / "metrics.json")["map"] > 0.55, method  # chance is about 0.4

    cells = read_json(tmp_path / "run.json")["sweeps"][0]["cells"]
    assert [bool(cell["failure"]) for cell in cells] == [False, True, False, True]
    assert cells[0]["metrics"]["rules"] == 9 < cells[2]["metrics"]["rules"]
    assert not any(cell["in_use"] for cell in cells)
    assert all(cell["interval"][0] < cell["metrics"]["f1"] < cell["interval"][1] for cell in cells[::2])
    cache = tmp_path / ".tagloom/cache"
    assert len(list(cache.glob("features/sift-*"))) == 2  # one for each size of patch
    assert not list(cache.glob("segment/*"))
    assert len(list(cache.glob("learn/mine_rules-*"))) == 2 + 2  # fuzzy and crisp; two values in the sweep
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("table.sweep td", has_text="0 rules").count() == 2
    assert page.eval_on_selector("#sweeps ~ .plot", "plot => plot.naturalWidth") > 0

    why = json.loads(explain(finished, "--json", out=tmp_path))[0]
    assert expit(why["base"] + sum(r["weight"] * r["degree"] for r in why["reasons"])) == pytest.approx(
        why["score"], abs=1e-4
    )


@pytest.mark.accurate
def test_a_word_with_no_example(finished, tmp_path):
    rows = read_rows(finished / "labels.csv")
    write_rows(tmp_path / "l.csv", [row | {"labels": row["labels"].replace("|coffee", "")} for row in rows])
    options = ["--set=backbone=accurate", "--set=words=coffee,giraffe", "--set=evaluation.refit=false"]
    tagloom("run", "images", "--labels", tmp_path / "l.csv", "--out", tmp_path, *options, cwd=finished)
    table = scores(tmp_path, "embedding")
    truth = {row["image"]: "coffee" in row["labels"] for row in rows}
    coffee = table[(table.label == "coffee") & table.image.isin(truth)].sort_values("score", ascending=False)
    assert coffee.image.map(truth).head(8).all()
    assert table[table.label == "giraffe"].kept.sum() <= 2
    found = tagloom("search", "a tabby kitten", "--in", tmp_path, "--top=3", "--min-score=0.05").splitlines()
    cats = [row["image"] for row in rows if "cat" in row["labels"]]
    assert sum(line.split("\t")[0] in cats or line >= "collage-048" for line in found) == 3
    assert not tagloom("search", "a submarine", "--in", tmp_path)
    rules = pd.read_parquet(tmp_path / "concept-rules/rules.parquet")
    assert "brick" in " ".join(np.concatenate(rules[rules.label == "bricks"].terms.tolist()))


@pytest.mark.parametrize("name", ["features.csv", "features.parquet"])
def test_rules_on_a_table_name_its_columns(tmp_path, name):
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["redness", "contrast"])
    table = table.assign(
        image=[f"{n}.jpg" for n in range(60)], labels=np.where(table.redness > 0.5, "a", "b")
    )
    (table.to_csv if name.endswith("csv") else table.to_parquet)(tmp_path / name, index=False)
    recipe = "--set=fuzzy-rules.features={step: table, reads: [image]}"
    tagloom("run", name, "--labels", name, "--method=fuzzy-rules", recipe, cwd=tmp_path)
    terms = pd.read_parquet(tmp_path / "results/fuzzy-rules/rules.parquet").explode("terms")
    assert "redness is high" in terms.query("label == 'a'").terms.tolist()
    assert {term.partition(" is ")[0] for term in terms.terms} <= {"redness", "contrast"}
