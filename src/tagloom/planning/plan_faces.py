"""Planning the methods that describe faces."""

import numpy as np

from tagloom.dataset.splits import Split
from tagloom.evidence import Evidence
from tagloom.faces.references import read_references
from tagloom.pipeline.chain import FINAL, Chain
from tagloom.pipeline.folders import FACES_FILE
from tagloom.pipeline.specs import DescribeSpec, MethodView
from tagloom.planning.plan_steps import StepPlanner
from tagloom.planning.planner import Planner

FILES = ("measurements.parquet", "descriptions.csv", "faces.html", "metrics.json", FACES_FILE)


class FacesPlanner(Planner):
    """Classes are fitted on every image, as there are no labels to hold any out for."""

    report = "tagloom.report.faces:report"

    def add_method(self, method: str, chain: Chain) -> MethodView:
        images, settings = sorted(self.collection.files), self.config.evaluation
        nothing = Evidence.plain(np.zeros((len(images), 0)), images)
        everything = Split(nothing, np.zeros(len(images), np.int8), [], "all faces")
        steps = StepPlanner(self.plan, self.collection.files, method, chain, everything)
        sources = steps.results(images)
        references = read_references(settings.references, self.collection.manifest.ids)
        spec = DescribeSpec(
            title=method,
            method=method,
            sources=sources,
            collection=self.saved,
            part=settings.part,
            references=references,
        )
        key, outputs = (steps.keys[FINAL], settings.part, references), [f"{method}/{name}" for name in FILES]
        self.publish(
            f"methods/{method}", spec, sources.paths, outputs, "tagloom.report.face_files:describe", key
        )
        return MethodView(final=sources)
