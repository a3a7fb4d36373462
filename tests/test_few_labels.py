"""Starting from little, on made-up feature tables whose whole truth is known."""

import numpy as np
import pandas as pd
import pytest
from helpers import read_json, read_rows, scores, tagloom, write_rows

from tagloom import TagloomError
from tagloom.cli.summary import summary
from tagloom.config.loading import load_config
from tagloom.pipeline.job import run_job
from tagloom.planning.launch import start

RECIPE = {"features": {"step": "table"}, "normalise": {"reads": ["features"]}}
KINDS = ["Birds > Heron", "Birds > Gull", "otter", "fox", "boat", "tree"]


class Library:
    """600 photos. Each shows one kind of thing, or with `several` up to three."""

    def __init__(self, folder, several=False):
        self.folder, self.out, self.random = folder, folder / "out", np.random.default_rng(0)
        shown = np.eye(6, dtype=bool)[self.random.integers(6, size=(3 if several else 1, 600))].any(axis=0)
        self.truth = pd.DataFrame(shown, [f"p{n:03}" for n in range(600)], KINDS)
        features = 6 * shown @ np.eye(6, 40) + self.random.normal(size=(600, 40))
        table = pd.DataFrame(features).add_prefix("x").assign(image=self.truth.index)
        table.to_parquet(folder / "features.parquet")

    def examples(self, count, *kinds):
        return {image: kind for kind in kinds for image in self.truth.index[self.truth[kind]][:count]}

    def complete(self, count):
        return {image: "|".join(own.index[own]) for image, own in self.truth[:count].iterrows()}

    def run(self, labels=None, columns=None, source="labels.csv", **settings):
        if labels is not None:
            rows = {"image": list(labels), "labels": list(labels.values())}
            write_rows(self.folder / "labels.csv", rows | (columns or {}))
        paths = {
            "images": self.folder / "features.parquet",
            "labels": source and self.folder / source,
            "out": self.out,
        }
        config = load_config(
            overrides=(paths | {"methods": "embedding", "embedding": RECIPE} | settings).items()
        )
        (plan := start(config, 1)).store()
        assert all(
            run_job(self.out, self.out / job, 1) for job in filter(plan.pending().__contains__, plan.jobs)
        )
        self.summary, self.metrics = summary(self.out), read_json(self.out / "embedding/metrics.json")
        self.verdicts = self.metrics["verdicts"]
        self.tags = pd.read_parquet(self.out / "tags.parquet")
        self.new = self.tags[self.tags.source == "predicted"]

    def quality(self, *kinds):
        """The share of new tags that are right, and of the missing ones that were found."""
        right = sum(self.truth.at[pair] for pair in zip(self.new.image, self.new.label, strict=True))
        missing = self.truth[list(kinds or KINDS)].sum().sum() - (self.tags.source == "given").sum()
        return right / len(self.new), right / missing

    def answer(self, name, say=None):
        """Type answers into a file of questions where it lies."""
        asked = pd.read_csv(self.out / name)
        asked["answer"] = [self.truth.at[pair] for pair in zip(asked.image, asked.label, strict=True)]
        asked["answer"] = asked.answer if say is None else say(asked)
        asked.to_csv(self.out / name, index=False)
        return asked


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # jobs change the working directory
    return Library(tmp_path)


@pytest.mark.parametrize("kinds", [["otter"], ["otter", "fox", "boat"]])
def test_five_examples_find_their_kinds_and_no_others(library, kinds):
    library.run(library.examples(5, *kinds))
    right, found = library.quality(*kinds)
    assert right > 0.95
    assert found > 0.7
    assert {own["verdict"] for own in library.verdicts.values()} <= {"unsure", "check"}
    assert "100%" not in library.summary


def test_one_column_of_ones_and_zeros(library):
    table = library.truth[:90][["otter"]].astype(int)
    table.rename_axis("image").to_csv(library.folder / "labels.csv")
    library.run()
    assert min(library.quality("otter")) > 0.85


@pytest.mark.parametrize("precision", [None, 0.7, 0.9])
def test_a_photo_of_none_of_the_labels_gets_none(library, precision):
    library.run(library.examples(30, *KINDS[:4]), precision=precision)
    strangers = library.truth.index[library.truth.boat | library.truth.tree]
    assert library.new.image.isin(strangers).sum() <= 4
    assert library.quality(*KINDS[:4])[1] > 0.75


def test_omissions_are_weighed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    library = Library(tmp_path, several=True)
    complete = library.complete(600)
    library.run(complete)
    assert min(library.metrics["propensities"].values()) > 0.95
    assert library.new.empty

    library.run({image: library.random.choice(labels.split("|")) for image, labels in complete.items()})
    assert list(library.metrics["propensities"].values()) == pytest.approx([0.4] * 6, abs=0.12)
    right, found = library.quality()
    assert right > 0.95
    assert found > 0.55
    assert "weak" not in {own["verdict"] for own in library.verdicts.values()}


def test_a_test_images_own_labels_do_not_reach_its_scores(library):
    labels = library.complete(200) | {"p199": "something else"}
    library.run(labels, {"split": ["train"] * 150 + ["test"] * 50})
    (kind,) = library.truth.columns[library.truth.loc["p199"]]
    assert scores(library.out, "embedding").query("image == 'p199' and kept").label.tolist() == [kind]
    assert "p199" not in set(library.new.image)
    assert not {row["image"] for row in read_rows(library.out / "questions.csv")} & set(list(labels)[150:])


def test_stray_and_invisible_labels_are_held_back_and_named(library):
    labels = library.complete(300)
    for number, image in enumerate(labels):
        labels[image] += "|June" * (number % 5 == 0) + f"|stray {number}" * (number < 7)
    library.run(labels)
    assert set(library.new.label) == set(KINDS)
    assert "pictures may not show it): June." in library.summary
    assert "give three or more): stray 0, stray 1" in library.summary


def test_only_and_ignore(library):
    labels = library.complete(200)
    library.run(labels, only=["birds"], ignore=["Gull"])
    assert set(library.new.label) == {"Birds > Heron"}
    assert min(library.quality("Birds > Heron")[0], len(library.new) / 50) > 0.95
    assert (library.tags.source == "given").sum() == 200
    assert "Not learned, as you asked: Birds > Gull, boat" in library.summary
    with pytest.raises(TagloomError, match="Did you mean 'otter'"):
        library.run(labels, ignore=["oter"])
    with pytest.raises(TagloomError, match="leave no label"):
        library.run(labels, only=["fox"], ignore=["fox"])


def test_a_group_stays_on_one_side_and_counts_once(library):
    labels, sites = library.complete(300), [f"Site {n % 6}" for n in range(300)]
    library.run(labels, {"Camera Site": sites}, group="camera site")
    tested = {int(image[1:]) % 6 for image in library.metrics["splits"][0]["images"]}
    assert len(library.metrics["splits"][0]["images"]) == 50 * len(tested) > 0
    assert all(own["judged"] <= 6 and own["verdict"] != "trust" for own in library.verdicts.values())
    with pytest.raises(TagloomError, match="no column 'site'"):
        library.run(labels, {"Camera Site": sites}, group="site")
    with pytest.raises(TagloomError, match="both train and test: site 0"):
        library.run(labels, {"site": sites, "split": ["train"] * 200 + ["test"] * 100}, group="site")


def test_answers_typed_into_the_questions_are_kept_and_teach(library):
    library.run(library.examples(3, "fox"))
    before, asked = library.quality("fox")[1], library.answer("questions.csv")
    assert len(asked) == 50
    assert 0.1 < asked.answer.mean() < 0.9
    library.run()
    assert (library.tags.source == "accepted").sum() == asked.answer.sum()
    assert (library.tags.source == "rejected").sum() == (~asked.answer).sum()
    assert not set(asked.image) & {row["image"] for row in read_rows(library.out / "questions.csv")}
    library.new = library.tags[library.tags.source.isin(["accepted", "predicted"])]
    right, found = library.quality("fox")
    assert right > 0.95
    assert found >= max(before, 0.9)


def test_a_mistyped_answer_column_is_not_overwritten(library):
    library.run(library.examples(3, "fox"))
    typed = pd.read_csv(library.out / "questions.csv").assign(anwser="yes").to_csv(index=False)
    (library.out / "questions.csv").write_text(typed)
    with pytest.raises(TagloomError, match="needs the columns image, label and answer"):
        library.run(library.examples(4, "fox"))
    assert (library.out / "questions.csv").read_text() == typed


def test_spot_checks_measure_the_new_tags(library):
    library.run(library.examples(30, "fox", "otter"))
    assert library.verdicts["fox"]["verdict"] != "weak"
    # To this user, half of what looks like a fox is none.
    asked = library.answer("spot-checks.csv", lambda asked: (asked.label == "otter") | (asked.index % 2 == 0))
    assert asked.label.value_counts().tolist() == [20, 20]
    library.run()
    assert library.verdicts["fox"]["verdict"] != "trust"
    assert library.verdicts["otter"]["verdict"] == "trust"
    assert "check: 10 of 20 spot checks right" in library.summary
    assert "trust: 20 of 20 spot checks right" in library.summary
    assert "(30 accepted by you, " in library.summary


def test_answers_picked_from_the_spot_checks_are_no_sample(library):
    library.run(library.examples(30, "fox", "otter"))
    library.answer("spot-checks.csv", lambda asked: np.where(asked.index % 20 >= 8, "yes", ""))
    library.run()
    assert not any(own["sampled"] for own in library.verdicts.values())


def test_answers_about_one_label_leave_the_others_tags(library):
    library.run(library.examples(5, "fox", "otter", "boat"))
    before = (library.new.label == "boat").sum()
    library.answer("questions.csv", lambda asked: np.where(asked.label == "fox", asked.index % 2, ""))
    library.run()
    assert (library.new.label == "boat").sum() > 0.9 * before


def test_a_few_right_tags_do_not_show_a_high_precision(library):
    library.run(library.examples(8, "fox", "otter"), precision=0.95)
    assert "the precision that you asked): fox, otter" in library.summary


def test_a_sweep_names_no_winner_among_equals(library, page):
    library.run(library.examples(60, *KINDS), sweep={"embedding.learn.gamma": [0.5, 1, 2, 2000]})
    cells = read_json(library.out / "run.json")["sweeps"][0]["cells"]
    assert [cell["tied"] for cell in cells] == [True, True, True, False]
    assert [cell["in_use"] for cell in cells] == [False, True, False, False]
    assert all(cell["interval"][0] < 0.95 for cell in cells)  # even where every photo was right
    page.goto((library.out / "report.html").as_uri())
    assert f"{cells[0]['photos']} independent validation photos. The 3 shaded rows cannot" in page.inner_text(
        "main"
    )


def test_a_cell_of_the_confusion_matrix_leads_to_its_images(library, page):
    labels = library.examples(30, *KINDS)
    wrong = next(image for image, kind in labels.items() if kind == "fox")
    sides = ["test" if image == wrong or n % 5 == 0 else "train" for n, image in enumerate(labels)]
    library.run(labels | {wrong: "otter"}, {"split": sides})
    page.goto((library.out / "report.html").as_uri())
    assert not page.locator(".cell:visible").count()
    page.click(".confusion tr:has(th:text-is('otter')) a:text-is('1')")
    assert page.inner_text(".cell:visible").split() == [
        *["otter,", "taken", "for", "fox", "Back", "to", "the", "table"],
        wrong,
    ]


def test_every_method_takes_one_label(finished, tmp_path):
    rows = [row for row in read_rows(finished / "labels.csv") if "grass" in row["labels"]]
    write_rows(tmp_path / "l.csv", [row | {"labels": "grass"} for row in rows[:12]])
    methods = [
        "embedding",
        "concept-rules",
        "fuzzy-rules",
        "svm",
        "jec",
        "plsa-words",
        "blob-ranking",
        "cmrm",
    ]
    options = [*(f"--method={method}" for method in methods), "--set=blob-ranking.blobs.wordnet=none"]
    assert "1 label (tagging)" in tagloom(
        "run", finished / "images", "--labels=l.csv", *options, cwd=tmp_path
    )
    for method in methods[:2]:
        table = scores(tmp_path / "results", method).set_index("image").score
        assert table[[row["image"] for row in rows[12:]]].mean() > 2 * table.median()
    tagloom(
        "explain",
        finished / "images" / rows[-1]["image"],
        "--model=results",
        "--method=concept-rules",
        cwd=tmp_path,
    )


def test_only_labels_with_evidence_against_them_are_suspect(library):
    labels = library.complete(200)
    library.run(labels)
    assert not read_rows(library.out / "suspects.csv")
    wrong = library.truth.index[library.truth.fox][0]
    library.run(labels | {wrong: "boat"})
    assert [(r["image"], r["instead"]) for r in read_rows(library.out / "suspects.csv")] == [(wrong, "fox")]


def test_forgetting_the_labels_does_not_replace_a_folders_results(library):
    library.run(library.examples(3, "Birds > Heron"))
    with pytest.raises(TagloomError, match="had labels"):
        library.run(source=None)
    library.answer("spot-checks.csv")
    library.run()
    assert library.verdicts["Birds > Heron"]["sampled"]


def test_nothing_to_learn_from_is_named(library):
    with pytest.raises(TagloomError, match="No image has a label in labels"):
        library.run({"p000": ""})
    with pytest.raises(TagloomError, match="cannot read words, and these have no example: swan"):
        library.run(library.examples(3, "fox"), words=["swan", "Fox"], backbone="fast")


@pytest.mark.accurate
def test_from_no_labels_to_words_and_answers(finished, tmp_path, page):
    truth = {row["image"]: row["labels"] for row in read_rows(finished / "labels.csv")}
    assert "ready to be searched" in tagloom("run", finished / "images", cwd=tmp_path)
    page.goto((tmp_path / "results/report.html").as_uri())
    assert "ready to be searched" in page.inner_text(".lead")
    for query in ("a cup of coffee", "eine Tasse Kaffee"):
        hits = [
            line.split("\t")[0]
            for line in tagloom("search", query, "--in=results", "--top=5", cwd=tmp_path).splitlines()
        ]
        assert len(hits) == 5
        assert all("coffee" in truth.get(image, "coffee") for image in hits)

    words = ["--word=Pets > Felix=a tabby cat", "--word=Pets", "--word=coffee", "--word=giraffe"]
    assert "giraffe." in tagloom("run", finished / "images", *words, cwd=tmp_path)
    tagged = [row["image"] for row in read_rows(tmp_path / "results/tags.csv") if "Felix" in row["labels"]]
    assert len(tagged) >= 5
    assert set(tagged) <= set(
        scores(tmp_path / "results", "embedding").query("label == 'Pets' and kept").image
    )
    assert all("cat" in truth.get(image, "cat") for image in tagged)

    asked = [row for row in read_rows(tmp_path / "results/questions.csv") if row["label"] == "coffee"]
    answers = [row | {"answer": "coffee" in truth[row["image"]]} for row in asked if row["image"] in truth]
    write_rows(tmp_path / "review.csv", answers[:10])
    tagloom("update", "--in=results", "--review=review.csv", cwd=tmp_path)
    table = scores(tmp_path / "results", "embedding").query("label == 'Pets > Felix' and kept")
    assert len(table) >= 0.8 * len(tagged)
    assert len(list(tmp_path.glob("results/.tagloom/cache/features/*"))) == 1
