"""What users get from few labels, partial labels or words alone, under default settings.

python few_labels.py [tags] [answers] [flower] [strangers] [trust]

Besides Corel5k and Scene-15, TAGLOOM_DATA holds flowers17/ (the photos), caltech101/ (class folders) and coco/
(any folders in COCO's own layout). Of the scenes and flowers, only every second photo is used: defaults were
chosen on the others. TAGLOOM_WORK names a folder in which to keep the features.
"""

import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from harness import CORES, DATA, metrics, row

from tagloom.config.loading import load_config
from tagloom.metrics import average_precision
from tagloom.pipeline.job import run_job
from tagloom.planning.launch import start

WORK = Path(os.environ.get("TAGLOOM_WORK") or (scratch := tempfile.TemporaryDirectory()).name)
FLOWERS = [
    "daffodil",
    "snowdrop",
    "lily of the valley",
    "bluebell",
    "crocus",
    "iris",
    "tiger lily",
    "tulip",
    "fritillary",
    "sunflower",
    "daisy",
    "coltsfoot",
    "dandelion",
    "cowslip",
    "buttercup",
    "windflower",
    "pansy",
]


def truth_of(labels):
    """A table of yes and no, from each file's labels."""
    return (
        pd.Series({str(file): "|".join(own) for file, own in labels.items()}).str.get_dummies().astype(bool)
    )


def by_folder(files):
    return truth_of({file: [file.parent.name.replace("_", " ")] for file in files})


def scenes():
    return by_folder(sorted((DATA / "scene15/images").glob("*/*"))[1::2])


def caltech():
    folders = sorted(set((DATA / "caltech101").iterdir()) - {DATA / "caltech101/Faces_easy"})
    return by_folder(file for folder in folders[1::2] for file in sorted(folder.glob("*.jpg"))[-30:])


def flowers():
    files = sorted((DATA / "flowers17").glob("image_*.jpg"))[1::2]
    return truth_of({file: [FLOWERS[(int(file.stem[6:]) - 1) // 80]] for file in files})


def coco():
    photos = {}
    for path in sorted((DATA / "coco").glob("*/annotations/instances_*.json")):
        part = json.loads(path.read_bytes())
        names = {category["id"]: category["name"] for category in part["categories"]}
        for image in part["images"]:
            own = {names[a["category_id"]] for a in part["annotations"] if a["image_id"] == image["id"]}
            photos[image["id"]] = path.parents[1] / path.stem.split("_")[1] / image["file_name"], own
    return truth_of(dict(photos.values()))


class Run:
    """The workflow's jobs, done in this process to save starting it hundreds of times."""

    def __init__(self, truth, given=None, test=(), **settings):
        for folder in (images := WORK / "images", out := WORK / "out"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
        self.names = pd.Series(
            [f"{n:05}{Path(file).suffix}" for n, file in enumerate(truth.index)], truth.index
        )
        for file, name in self.names.items():
            (images / name).symlink_to(file)
        self.truth, self.out, self.given = truth.rename(self.names), out, truth.rename(self.names) & False
        self.settings = {
            "images": images,
            "out": out,
            "cache": WORK / "cache",
            "methods": "embedding",
        } | settings
        if given is not None:
            self.given |= given.rename(self.names).reindex_like(self.given).fillna(False).astype(bool)
            rows = [(name, "|".join(own.index[own]), "") for name, own in self.given.iterrows() if own.any()]
            rows += [(self.names[file], "|".join(truth.columns[truth.loc[file]]), "test") for file in test]
            pd.DataFrame(rows, columns=["image", "labels", "split"]).to_csv(WORK / "labels.csv", index=False)
            self.settings["labels"] = WORK / "labels.csv"
        self.update()

    def update(self):
        plan = start(load_config(overrides=self.settings.items()), CORES)
        plan.store()
        with chdir(plan.out):
            for output in filter(plan.pending().__contains__, plan.jobs):
                assert run_job(plan.out, Path(output), CORES)

    def answer(self, count):
        """Answer the first questions about each label truly."""
        asked = pd.read_csv(self.out / "questions.csv").groupby("label").head(count)
        asked["answer"] = [
            "yes" if self.truth.at[pair] else "no" for pair in zip(asked.image, asked.label, strict=True)
        ]
        asked.to_csv(self.out / f"review-{len(list(self.out.glob('review*')))}.csv", index=False)
        self.update()

    def new_tags(self, method="embedding", sources=("predicted",)):
        tags = pd.read_parquet(self.out / method / "tags.parquet")
        tags = tags[tags.source.isin(sources)]
        return tags.assign(right=[self.truth.at[pair] for pair in zip(tags.image, tags.label, strict=True)])

    def counts(self, sources=("predicted",)):
        """New tags that are right, new tags, and true tags that were not given."""
        tags = self.new_tags(sources=sources)
        return np.array([tags.right.sum(), len(tags), (self.truth & ~self.given).sum().sum()])


def shares(counts):
    right, tags, missing = np.sum(counts, axis=0)
    return f"{right / max(tags, 1):.0%} right, {right / missing:.0%} found, of {tags:,.0f} tags"


def examples(truth, count, random):
    """So many photos for each label, which are given that label alone."""
    given = truth & False
    for label in truth:
        given.loc[random.permutation(truth.index[truth[label] & ~given.any(axis=1)])[:count], label] = True
    return given


def some_classes(truth, count, random, least=10):
    return truth[sorted(random.permutation(truth.columns[truth.sum() >= least])[:count])]


def on_half(truth, random):
    return truth & (random.random((len(truth), 1)) < 0.5)


def one_each(truth, random):
    draws = truth * random.random(truth.shape)
    return truth & draws.eq(draws.max(axis=1), axis=0)


def tags():
    for collection in (scenes, flowers, caltech, coco):
        truth, found = collection(), {}
        for random in map(np.random.default_rng, range(100, 110 if collection is coco else 103)):
            few = some_classes(truth, (truth.sum() >= 10).sum() // 2, random)
            cases = {
                "complete on half": (truth, on_half(truth, random)),
                "one a photo, on half": (truth, one_each(on_half(truth, random), random)),
                "five each of half the classes": (few, examples(few, 5, random)),
            }
            for case, arguments in cases.items():
                found.setdefault(case, []).append(Run(*arguments).counts())
            found.setdefault("words for half the classes", []).append(Run(few, words=list(few)).counts())
        named = truth.loc[:, truth.sum() >= 5]
        found["words for all classes"] = [Run(named, words=list(named)).counts()]
        for case, counts in found.items():
            row(collection.__name__, case, shares(counts))


def answers():
    table = pd.read_csv(DATA / "corel5k/labels.csv").fillna("")
    truth = truth_of({DATA / "corel5k/images" / r.image: r.labels.split("|") for r in table.itertuples()})
    tested = (table.split == "test").to_numpy()
    truth = truth.loc[:, (truth[~tested].sum() >= 50) & (truth[tested].sum() >= 8)]

    def learning_curve(backbone, seed):
        given = examples(truth[~tested], 3, np.random.default_rng(seed))
        run = Run(truth, given, truth.index[tested], backbone=backbone)
        for turn in range(6):
            if turn:
                run.answer(10)
            scores = pd.read_parquet(run.out / "embedding/scores.parquet").pivot(
                index="image", columns="label"
            )
            scores, true = scores.score.loc[run.truth.index[tested]], run.truth[tested]
            yield np.mean([average_precision(scores[k].to_numpy(), true[k].to_numpy()) for k in true])

    for backbone in ("fast", "accurate"):
        curves = np.array([list(learning_curve(backbone, seed)) for seed in range(100, 103)])
        title = f"Corel5k, {truth.shape[1]} words, {backbone}: mAP after 0, 10 … 50 answers"
        row(title, *curves.mean(axis=0).tolist(), f"at last {curves[:, -1].round(3)}")


def flower():
    before, after, predicted = [], [], []
    for random in map(np.random.default_rng, range(100, 110)):
        five = some_classes(flowers(), 5, random)
        one = five[five.any(axis=1)].iloc[:, [random.integers(5)]]
        before.append((run := Run(one, examples(one, 3, random))).counts())
        for _ in range(5):
            run.answer(10)
        after.append(run.counts(("predicted", "accepted")))
        predicted.append(run.counts())
    row("one flower among five, 3 examples", shares(before))
    row("and 50 answers", shares(after), f"predicted alone: {shares(predicted)}")


def strangers():
    truth, methods = scenes(), ["embedding", "concept-rules"]
    for precision in (None, 0.9):
        found = []
        for random in map(np.random.default_rng, range(100, 105)):
            known = some_classes(truth, 10, random)
            run = Run(known, examples(known, 50, random), methods=methods, precision=precision)
            kinds = run.truth.any(axis=1) & ~run.given.any(axis=1), ~run.truth.any(axis=1)
            found.append(
                [[kind.index[kind].isin(run.new_tags(m).image).mean() for kind in kinds] for m in methods]
            )
        for method, (own, others) in zip(methods, np.mean(found, axis=0), strict=True):
            row(
                f"10 of 15 classes, {method}, precision {precision}",
                f"{own:.1%} of theirs tagged, {others:.1%} of others",
            )


def trust():
    collections, found = [scenes(), flowers(), caltech(), coco()], []
    for seed in range(200):
        random, truth = np.random.default_rng(seed), collections[seed % 4]
        if seed % 4 < 3:
            truth = some_classes(truth, random.integers(3, 11), random)
            truth = truth[truth.any(axis=1)]
        truth = truth.sample(min(len(truth), random.integers(80, 400)), random_state=seed)
        truth = some_classes(truth, random.integers(2, 11), random, least=5)
        given = truth & (random.random((len(truth), 1)) < random.uniform(0.2, 0.8))
        run = Run(truth, one_each(given, random) if random.random() < 0.3 else given)
        right = run.new_tags().groupby("label").right.mean()
        found += [
            (own["verdict"], right[k])
            for k, own in metrics(run.out, "embedding")["verdicts"].items()
            if own["new"]
        ]
    for verdict, right in pd.DataFrame(found).groupby(0)[1]:
        row(verdict, f"{len(right)} labels", f"{(right >= 0.7).mean():.1%} with 7 in 10 right")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["tags", "answers", "flower", "strangers", "trust"]:
        globals()[part]()
