"""The last job of a tagging run: its report."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from tagloom.dataset.collection import Collection
from tagloom.inputs.tables import read_table, write_csv
from tagloom.pipeline.folders import DUPLICATES
from tagloom.pipeline.specs import ReportSpec
from tagloom.record.reviews import QUESTION_FILES
from tagloom.record.tags import FILE
from tagloom.report.confusion import cells_of
from tagloom.report.frame import write_report
from tagloom.report.gallery import Gallery
from tagloom.report.pictures import Pictures
from tagloom.report.plots import line_plot
from tagloom.report.publishing import new_tags
from tagloom.report.questions import questions_of
from tagloom.report.suspects import suspects_of
from tagloom.report.sweeps import Sweep
from tagloom.report.verdicts import ENOUGH_TESTED, VERDICTS, Verdict, held_out_result
from tagloom.retrieval import RECALLS
from tagloom.search.index import Index


def report(spec: ReportSpec) -> dict[str, Any]:
    """Write the questions, suspects.csv, skipped.csv, report.html and run.json."""
    collection = Collection.load(spec.collection)
    first = next(iter(spec.methods))
    tags = new_tags(Path(FILE), spec.methods[first].final, collection)
    skipped = _skipped(spec, collection)
    metrics = {name: json.loads(Path(name, "metrics.json").read_bytes()) for name in spec.methods}
    usable = [path for path in collection.manifest.ids if path not in skipped]
    run = {
        "images": str(collection.manifest.root),
        "task": collection.task,
        "demo": collection.demo,
        "usable": len(usable),
        "labelled": len(set(collection.given.images).intersection(usable)),
        "answers": collection.answers,
        "in_bursts": sum(n for n in Counter(collection.bursts.values()).values() if n > 1),
        "labels": len(collection.labels.names),
        "unwanted": collection.unwanted,
        "new_tags": sum(map(len, tags.values())),
        "tagged": sum(map(bool, tags.values())),
        "notes": collection.notes,
    }
    groups = [row[1] for row in read_table(Path(DUPLICATES)).rows.values()]
    run["duplicates"] = {"images": len(groups), "groups": len(set(groups))}
    run["held_back"] = [label for label, cut in metrics[first]["thresholds"].items() if cut is None]
    questions = questions_of(spec.methods[first].final, collection, Index(Path(first)))
    for name, own in zip(QUESTION_FILES, questions, strict=True):
        write_csv(Path(name), ["image", "label"], own)
    run["questions"], suspects = len(questions[0]), suspects_of(spec.methods[first].final, collection)
    rows = ((s.path, s.label, f"{s.score:.4g}", s.instead) for s in suspects)
    write_csv(Path("suspects.csv"), ["image", "label", "score", "instead"], rows)
    measure = "accuracy" if collection.task == "classification" else "f1"
    sweeps = [Sweep(view, measure) for view in spec.sweeps]
    gallery = Gallery(spec.methods, collection)
    run["sweeps"] = [{"method": sweep.method, "cells": sweep.rows} for sweep in sweeps]
    write_report(
        "report.html",
        spec,
        run,
        list(skipped.items()),
        source=collection.source,
        metrics=metrics,
        examples=dict(zip(collection.labels.names, collection.labels.examples.tolist(), strict=True)),
        given=Counter(label for labels in tags.values() for label in labels),
        quality={m: {k: Verdict(**v) for k, v in own["verdicts"].items()} for m, own in metrics.items()},
        verdicts=VERDICTS,
        enough=ENOUGH_TESTED,
        result=held_out_result(metrics[first]),
        gallery=gallery,
        suspects=len(suspects),
        confused={m: cells_of(own, collection) for m, own in metrics.items() if "confusion" in own},
        curves=_curves(metrics),
        views={name: gallery.views(name) for name in spec.methods},
        sweeps=sweeps,
        pictures=Pictures(collection.files, spec.thumbnails),
    )
    return {}


def _curves(metrics: dict[str, Any]) -> dict[str, str]:
    """Plot precision against recall for the shortest and the longest queries."""
    curves = {method: m.get("precision_recall", {}) for method, m in metrics.items()}
    lengths = list(next(iter(curves.values())))
    axes: dict[str, Any] = {"xlabel": "recall", "ylabel": "precision", "ylim": (0, 1.03)}
    return {
        n: line_plot(
            {m: dict(zip(RECALLS, c[n], strict=True)) for m, c in curves.items()},
            5.6,
            title=f"{n}-word queries",
            **axes,
        )
        for n in dict.fromkeys(lengths[:1] + lengths[-1:])
    }


def _skipped(spec: ReportSpec, collection: Collection) -> dict[str, str]:
    reasons = {k: why for view in spec.methods.values() for k, why in view.final.decisions.skipped.items()}
    unusable = {path: reasons[image] for path, image in collection.manifest.ids.items() if image in reasons}
    return dict(sorted((collection.manifest.skipped | unusable).items()))
