"""Runs and estimators as a notebook sees them: data frames, probabilities and words."""

import numpy as np
import pandas as pd
import pytest
from helpers import read_rows, tagloom
from PIL import Image
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline

from tagloom import (
    DITC,
    PLSA,
    Codebook,
    FuzzyPartition,
    KernelTagger,
    RuleTagger,
    Run,
    SVMTagger,
    TagloomError,
)


def test_a_run_as_data_frames(finished):
    run = Run(finished / "out")
    scores, new = run.scores(), run.tags().query("source == 'predicted'")
    assert scores.shape == (60, 9)
    assert [scores.at[image, label] for image, label in zip(new.image, new.label, strict=True)] == list(
        new.score
    )
    assert run.embeddings().shape == (60, 384)
    assert run.embeddings().index.equals(scores.index)
    assert run.rules().rule.str.startswith("cat ← ").any()
    with pytest.raises(TagloomError, match="has no rules"):
        run.rules("embedding")


def test_files_arrays_and_the_command_give_a_runs_scores(finished, tmp_path):
    run, file = Run(finished / "out"), finished / "images/collage-059.jpg"
    model, expected, rgb = run.model(), run.scores().loc[file.name], np.asarray(Image.open(file))
    (exif := Image.Exif())[0x112] = 6
    Image.open(file).rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    found = model.predict_proba([file, rgb, rgb / 255, Image.open(file), Image.open(tmp_path / "turned.png")])
    assert found.index.tolist() == [str(file), 1, 2, 3, 4]
    np.testing.assert_allclose(found, [expected] * 5, atol=1e-4)
    assert [len(model.predict_proba(own)) for own in (rgb, rgb[..., 0], np.stack([rgb] * 3), [])] == [
        1,
        1,
        3,
        0,
    ]
    kept = model.tag(file)[str(file)]
    assert kept
    assert model.tag(file, scores=True)[str(file)] == pytest.approx(expected[kept].to_dict(), abs=1e-4)

    for _ in range(2):  # it replaces its own table
        tagloom("tag", file, "--model", finished / "out", "--out", tmp_path / "new.csv", "--scores")
    (row,) = read_rows(tmp_path / "new.csv")
    np.testing.assert_allclose([float(row[f"score: {k}"]) for k in expected.index], expected, atol=1e-4)
    for wrong, said in ((rgb.transpose(2, 0, 1), "colours last"), (rgb * 1.0, "floats from 0 to 1")):
        with pytest.raises(TagloomError, match=said):
            model.predict_proba(wrong)
    with pytest.raises(TagloomError, match=r"broken\.jpg cannot be used"):
        model.predict_proba(finished / "images/broken.jpg")


@pytest.mark.parametrize("as_matrix", [False, True])
@pytest.mark.parametrize(
    "tagger", [KernelTagger(0.03, 0.3), SVMTagger(), RuleTagger()], ids=lambda k: type(k).__name__
)
def test_probabilities_mean_what_they_say(tagger, as_matrix):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 3))
    y = random.random(3000) < (truth := 1 / (1 + np.exp(1 - 2 * X[:, 0])))
    tagger.fit(X[:1000], np.column_stack([~y, y])[:1000].astype(int) if as_matrix else y[:1000])
    assert log_loss(y[1000:], tagger.predict_proba(X[1000:])[:, 1]) < log_loss(y[1000:], truth[1000:]) + 0.04


TABLE = pd.DataFrame(
    {"mass": [1, np.nan, 3, 5], "coat": ["red", "grey", None, "dun"], "site": pd.Categorical([2, 7, 2, 2])}
)


def test_a_partition_takes_gaps_and_categories():
    partition = FuzzyPartition(peaks=[1, 5]).set_output(transform="pandas").fit(TABLE)
    new = pd.DataFrame({"mass": [2, None], "coat": ["blue", "red"], "site": [2, np.nan]})
    assert [row[row > 0].to_dict() for _, row in partition.transform(new).iterrows()] == [
        {"mass is low": 0.75, "mass is high": 0.25, "site is 2": 1},
        {"coat is red": 1, "mass is missing": 1},
    ]
    terms = partition.set_params(cumulative=True).fit(TABLE).transform(new).iloc[0]
    assert terms[["mass is above 3", "mass is below 3", "coat is not red"]].tolist() == [0.25, 0.75, 1]


def test_a_table_means_the_same_however_its_values_are_written():
    ages = np.arange(18, 90)
    table = pd.DataFrame({"member": ages % 2 == 0, "seen": 1.7e9 + ages, "name": [f"p{age}" for age in ages]})
    y = pd.DataFrame({"old": ages > 60, "even": table.member}).astype(int)
    table.loc[0, "seen"] = np.nan
    written = table.assign(seen=table.seen.astype(object).fillna("?").astype(str))
    tagger = RuleTagger(max_rules=1).fit(written, y)
    assert [line.partition(" (")[0][:32] for line in str(tagger).splitlines()] == [
        "old if seen is above 1700000066",
        "even if member is True",
    ]
    np.testing.assert_array_equal(
        tagger.label_scores(table.astype({"member": int})), tagger.label_scores(written)
    )
    with pytest.raises(ValueError, match="'seen' held numbers"):
        tagger.predict(table.assign(seen="never"))


def test_rules_are_in_a_tables_words_and_give_its_scores():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    tagger = RuleTagger(max_rules=5).fit(X[::2], y[::2].map({0: "malignant", 1: "benign"}))
    assert np.mean((tagger.predict(X[1::2]) == "benign") == y[1::2]) > 0.92
    table, terms = tagger.rule_table(), tagger.partition_.set_output(transform="pandas").transform(X)
    assert str(tagger).startswith(f"benign if {table.condition[0]} (")
    by_hand = sum(
        rule.weight * terms[rule.terms].prod(axis=1) for rule in table.query("label == 'benign'").itertuples()
    )
    np.testing.assert_allclose(tagger.label_scores(X)[:, 0], tagger.bias_[0] + by_hand, atol=1e-4)

    pipeline = make_pipeline(FuzzyPartition(3), RuleTagger()).fit(*load_iris(return_X_y=True, as_frame=True))
    assert "petal width (cm) is low" in pipeline[-1].describe(pipeline[:-1].get_feature_names_out())


@pytest.mark.parametrize("estimator", [PLSA(2), DITC(2), Codebook(2)], ids=lambda k: type(k).__name__)
def test_top_terms(estimator):
    counts = pd.DataFrame([[5, 9, 0, 0], [0, 0, 9, 5]] * 2, columns=["reed", "heron", "otter", "river"])
    assert sorted(estimator.fit(counts, [0, 1] * 2).top_terms(n=2)) == [["heron", "reed"], ["otter", "river"]]
