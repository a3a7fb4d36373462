"""A library and an output folder, worked on by the product's own code but with scores that a test dictates."""

from functools import cache
from types import SimpleNamespace

import numpy as np
from helpers import write_rows
from photo_programs import new_photo, touch
from pyarrow import parquet

from tagloom.config.loading import load_config
from tagloom.dataset.gathering import take_statements
from tagloom.inputs.scan import scan
from tagloom.keywords import syncing
from tagloom.pipeline.folders import HASHES
from tagloom.report.publishing import write_tables
from tagloom.search.index import Index

HERON, CRANE = "Birds > Heron", "Birds > Crane"
LABELS = [HERON, CRANE, "Köln", "sky"]
defaults = cache(load_config)


class Desk:
    """Two photos in `examples/` give the vocabulary. Results leave them out."""

    def __init__(self, folder, out="out", labels=LABELS):
        self.photos, self.out, self.source = folder / "photos", folder / out, "keywords"
        self.results = self.out / "method"
        self.out.mkdir(parents=True)
        if not self.photos.exists():
            new_photo(self.photos / "examples/1.jpg", 1001, *labels[:-1])
            new_photo(self.photos / "examples/2.jpg", 1002, labels[-1])

    def __truediv__(self, name):
        return self.photos / name

    def run(self, predicted=None, reviews=()):
        """`predicted` gives labels, or labels with scores, by path. Return the table of tags."""
        config = defaults().model_copy(update={"out": self.out, "reviews": list(reviews)})
        self.collection = take_statements(scan(self.photos, self.out / HASHES), self.source, config)
        ids, names = self.collection.manifest.ids, self.collection.verdicts.names
        scores = {image: np.full(len(names), 0.01, np.float32) for image in ids.values()}
        for path, labels in (predicted or {}).items():
            for label in labels:
                scores[ids[path]][names.index(label)] = labels[label] if isinstance(labels, dict) else 0.9

        def columns(output, batches):
            for batch in batches:
                score = np.array([scores[image] for image in batch])
                yield {"score": score, "kept": score > 0.1, "rank": (-score).argsort().argsort() + 1}[output]

        decisions = SimpleNamespace(images=list(scores), columns=columns)
        decider = SimpleNamespace(propensities_=np.zeros(len(names)), thresholds_=0.1)
        self.sources = SimpleNamespace(
            decisions=decisions, vocabulary=names, chain={}, model=lambda _: decider
        )
        write_tables(self.results, self.sources, self.collection)
        (self.results / "model.npz").touch()
        return self.tags()

    def tags(self):
        rows = parquet.read_table(self.results / "tags.parquet").to_pylist()
        return {(r["image"], r["label"]): r["source"] for r in rows if not r["image"].startswith("examples/")}

    def write(self, embed=False, dry_run=False, **choice):
        predictions, names = syncing.read_predictions(self.results), Index(self.results).labels
        return syncing.write(
            self.out, [self.photos], predictions, names, syncing.Choice(**choice), embed, dry_run
        )

    def undo(self, embed=False, dry_run=False):
        return syncing.undo(self.out, self.photos, embed, dry_run)

    def answer(self, image, label, answer, name=None, **more):
        path = self.out / (name or f"review-{len(list(self.out.glob('review*')))}.csv")
        write_rows(path, [{"image": image, "label": label, "answer": answer, **more}])
        touch(path)
        return path

    def snapshot(self):
        return {path: path.read_bytes() for path in self.photos.rglob("*") if path.is_file()}
