"""The last job of a faces run: its report."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.faces.classes import LEAST_FACES, features_of
from tagloom.faces.geometry import DESCRIBED_BY, PARTS
from tagloom.pipeline.specs import ReportSpec, Sources
from tagloom.report.face_survey import Survey
from tagloom.report.frame import write_report
from tagloom.report.pictures import Pictures
from tagloom.report.plots import interval_plot

TYPICAL = 5


def report(spec: ReportSpec) -> dict[str, Any]:
    """Write skipped.csv, report.html and run.json."""
    collection = Collection.load(spec.collection)
    sections = {method: FacesSection(method, view.final, collection) for method, view in spec.methods.items()}
    first = next(iter(sections.values()))
    few = f"Describing faces takes at least {LEAST_FACES} different ones to compare. These are only measured."
    run = {
        "images": str(collection.manifest.root),
        "task": collection.task,
        "faces": len(first.survey.images),
        "usable": len(set(first.survey.images)),
        "notes": [] if first.parts else [few],
    }
    skipped = sorted([*collection.manifest.skipped.items(), *first.survey.skipped])
    write_report(
        "faces.html",
        spec,
        run,
        skipped,
        sections=sections,
        pictures=Pictures(collection.files, spec.thumbnails, 1024),
    )
    return {}


class FacesSection:
    """Each part's classes, largest first, with their most typical faces."""

    def __init__(self, method: str, sources: Sources, collection: Collection) -> None:
        self.survey = Survey.of(sources, collection)
        self.metrics = json.loads(Path(method, "metrics.json").read_bytes())
        self.parts = {part: self._part(part) for part in self.metrics["classes"]}

    def _part(self, part: str) -> dict[str, Any]:
        model, values = self.survey.model.of(part), features_of(self.survey.measurements, part)
        classes = []
        for c, about in enumerate(self.metrics["classes"][part]):
            members = np.flatnonzero(self.survey.classes[:, PARTS.index(part)] == c)
            distances = np.abs((values[members] - model.granules_[c, 1]) / model.span_).sum(axis=1)
            typical = members[np.argsort(distances, kind="stable")[:TYPICAL]]
            crops = [(self.survey.images[i], crop) for i in typical if (crop := self.survey.picture(i, part))]
            classes.append(about | {"crops": crops, "bounds": model.granules_[c]})
        classes.sort(key=lambda about: -about["mean_area"])
        intervals = {about["name"]: about["bounds"] for about in classes}
        return {
            "classes": classes,
            "plot": interval_plot(intervals, DESCRIBED_BY[part], values[:: len(values) // 300 + 1]),
        }
