"""What a job is told. The planner writes these as JSON, and jobs read nothing else of the config."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, field_serializer

from tagloom.evidence import Evidence
from tagloom.inputs.scanned import Files
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.batch import Batch, restore
from tagloom.pipeline.chain import FINAL, Chain
from tagloom.pipeline.folders import PUBLISHED
from tagloom.pipeline.rows import Shards, open_result


class Sources(BaseModel):
    """Where a chain's fitted models and stored results are, by step."""

    chain: Chain
    models: dict[str, Path] = {}
    shards: dict[str, list[Path]] = {}

    @property
    def paths(self) -> list[Path]:
        """Every file named here."""
        return [*self.models.values(), *(path for paths in self.shards.values() for path in paths)]

    def within(self, out: Path) -> Self:
        """Return the same with paths that do not start in the output folder."""
        models = {name: out / path for name, path in self.models.items()}
        shards = {name: [out / path for path in paths] for name, paths in self.shards.items()}
        return self.model_copy(update={"models": models, "shards": shards})

    def batch(self, images: Sequence[str], fold: int | None = None) -> Batch:
        """Open the files. With `fold`, cross-fitted steps are those fitted without that fold."""
        stored = {name: Shards(paths) for name, paths in self.shards.items() if name != FINAL}
        return Batch(self.chain, images, stored, {n: self.model(n, fold) for n in self.models})

    def model(self, name: str, fold: int | None = None) -> Any:
        """Load one step's estimator, or None if nothing could be learned without that fold."""
        node, file = self.chain[name], open_result(self.models[name])
        held_out = fold is not None and node.cross_fitted
        state = file.get("folds", fold or 0) if held_out else file.get("model")
        return None if state is None else restore(node, state)

    def left_out(self, name: str) -> dict[str, Any]:
        """Load a step's leave-one-out results for its training images."""
        return open_result(self.models[name]).get("left_out")

    @property
    def decisions(self) -> Shards:
        """The last step's `score`, `rank` and `kept`."""
        return Shards(self.shards[FINAL])

    @cached_property
    def vocabulary(self) -> list[str]:
        """The labels, in the order of the last step's columns."""
        return open_result(self.models[FINAL]).get("labels")

    @property
    def trained_on(self) -> list[str]:
        """The examples and counter-examples that could be used, in the order in which steps saw them."""
        return open_result(self.models[FINAL]).get("trained_on")


class Training(NamedTuple):
    """What is known of a split's training images, the unlabelled ones too, and the fold of each."""

    evidence: Evidence
    folds: np.ndarray

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what the planner wrote."""
        file = Artifact(path)
        return cls(Evidence(**file.get("labels")), file.get("folds"))


class Spec(BaseModel):
    """One job."""

    title: str  # for people: "fuzzy-rules, prune"
    # In a sweep, settings that learn nothing are a result, not an error.
    may_fail: bool = False


class ApplySpec(Spec):
    """Run one step on a shard of images."""

    name: str
    sources: Sources
    images: list[str]
    files: Files  # if the step reads images
    thumbnails: Path

    @field_serializer("files")
    def _own_files(self, files: Files) -> Files:
        return files.of(self.images) if files else files


class FitSpec(Spec):
    """Fit one step."""

    name: str
    sources: Sources
    training: Path


class Trial(BaseModel):
    """One split's results, and the file with its test images' true labels."""

    sources: Sources
    truth: Path


class EvaluateSpec(Spec):
    """Measure a method on one or more splits."""

    trials: list[Trial]
    task: str
    words: int
    protocol: str


class PublishSpec(Spec):
    """Write one method's folder."""

    method: str
    sources: Sources
    collection: Path
    metrics: Path
    thumbnails: Path


class DuplicatesSpec(Spec):
    """Group the copies, by the shards of a backbone. With none, only the same pictures are found."""

    collection: Path
    features: list[Path]


class DescribeSpec(Spec):
    """Write the folder of a faces method."""

    method: str
    sources: Sources
    collection: Path
    part: str
    references: dict[str, dict[str, str]]


class MethodView(BaseModel):
    """What the report shows of one method."""

    final: Sources
    first_trial: Trial | None = None


class SweepView(BaseModel):
    """A grid of settings for one method, with each cell's metrics."""

    method: str
    settings: list[str]
    cells: list[tuple[list[Any], Path]]
    in_use: list[bool]  # by cell: it has the settings of the run itself


class ReportSpec(Spec):
    """Write the report and the files that span methods."""

    collection: Path
    methods: dict[str, MethodView]
    sweeps: list[SweepView]
    thumbnails: Path
    scan_seconds: float
    stages: dict[str, list[Path]]


def published_spec(folder: Path) -> dict[str, Any] | None:
    """Return the spec of the job that wrote a method's folder, if that is still in its output folder."""
    markers = (folder.resolve().parent / PUBLISHED / "methods" / folder.resolve().name).glob("*.npz")
    specs = (path for marker in markers if (path := marker.with_suffix(".json")).is_file())
    return next((json.loads(path.read_bytes()).get("spec") for path in specs), None)
