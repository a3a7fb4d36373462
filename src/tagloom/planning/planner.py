"""The whole of a run as jobs, up to its report."""

from collections import defaultdict
from pathlib import Path

from tagloom.config.schema import Config
from tagloom.dataset.collection import Collection
from tagloom.digests import code_digest, digest, source_digest
from tagloom.pipeline.chain import Chain
from tagloom.pipeline.folders import PUBLISHED, THUMBNAILS
from tagloom.pipeline.specs import MethodView, ReportSpec, Spec, SweepView
from tagloom.planning.jobs import Plan

PACKAGE = Path(__file__).parents[1]


class Planner:
    """What planning a tagging run and a faces run have in common."""

    report: str
    report_files: tuple[str, ...] = ("report.html", "skipped.csv", "run.json")

    def __init__(self, plan: Plan, config: Config, collection: Collection) -> None:
        self.plan, self.config, self.collection = plan, config, collection
        tree = collection.tree()
        key = digest(tree | {"manifest": tree["manifest"] | {"ids": collection.manifest.key}})
        self.saved, self.thumbnails = plan.keep(tree, key), plan.cache / THUMBNAILS
        # Views and templates are loaded by name, and so are missed by following imports.
        views = [source_digest(path) for path in sorted(PACKAGE.glob("views/*.py"))]
        self._presentation = digest(
            views, [path.read_bytes() for path in sorted(PACKAGE.glob("report/templates/*"))]
        )
        self._published: list[Path] = []

    def add_method(self, method: str, chain: Chain) -> MethodView:
        """Plan one method, up to its folder."""
        raise NotImplementedError

    def add_sweeps(self) -> list[SweepView]:
        """Plan the sweeps."""
        return []

    def add_duplicates(self, methods: dict[str, MethodView]) -> None:
        """Plan duplicates.csv."""

    def add_run(self, chains: dict[str, Chain], scan_seconds: float) -> None:
        """Plan everything."""
        methods = {method: self.add_method(method, chain) for method, chain in chains.items()}
        self.add_duplicates(methods)
        sweeps, stages = self.add_sweeps(), defaultdict(list)
        for output in map(Path, self.plan.jobs):
            stages[output.parts[-3]].append(output)
        shared = {"collection": self.saved, "thumbnails": self.thumbnails, "scan_seconds": scan_seconds}
        spec = ReportSpec.model_validate(
            {"title": "report", "methods": methods, "sweeps": sweeps, "stages": stages} | shared
        )
        shown = [view.final for view in methods.values()]
        shown += [view.first_trial.sources for view in methods.values() if view.first_trial]
        inputs = [*self._published, *(path for sweep in sweeps for _, path in sweep.cells)]
        inputs += [path for sources in shown for path in sources.paths]
        key = [path.stem for path in self._published], [sweep.model_dump(mode="json") for sweep in sweeps]
        self.publish("report", spec, inputs, list(self.report_files), self.report, key)

    def publish(
        self,
        name: str,
        spec: Spec,
        inputs: list[Path],
        outputs: list[str],
        work: str,
        key: object,
        plain: bool = False,
    ) -> Path:
        """Plan a job that writes files at fixed names, and a marker that says which results they hold.

        A `plain` one shows no labels and no pages, and so is not done again when they change.
        """
        shown = () if plain else (self._presentation, self.saved.name)
        key = digest(code_digest(*work.split(":")), *shown, name, key)
        self._published.append(marker := PUBLISHED / name / f"{key}.npz")
        return self.plan.add(
            marker,
            inputs,
            rule=name.replace("methods/", "publish_").replace("-", "_"),
            line=", ".join(outputs),
            work=work,
            spec=spec,
            outputs=outputs,
            threads=self.plan.cores if name in ("report", "duplicates") else 1,
            images=len(self.collection.files),
            labels=len(self.collection.verdicts.names),
        )
