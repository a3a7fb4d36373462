"""The whole of a run as jobs: each method's results and metrics, the sweeps, and the report."""

from collections import defaultdict
from pathlib import Path

from tagloom.pipeline.chain import FINAL, Chain
from tagloom.pipeline.collection import Collection
from tagloom.pipeline.config import WORKFLOW
from tagloom.pipeline.digests import code_digest, digest
from tagloom.pipeline.jobs import STATE, Plan
from tagloom.pipeline.schema import Config
from tagloom.pipeline.specs import EvaluateSpec, MethodView, PublishSpec, ReportSpec, SweepView, Trial
from tagloom.pipeline.splits import Split, Splits
from tagloom.pipeline.sweeps import Grid
from tagloom.pipeline.wiring import Wiring, Workshop
from tagloom.views import view_files

REPORT_FILES = ["report.html", "tags.csv", "skipped.csv", "run.json"]
METHOD_FILES = ["scores.parquet", "metrics.json", "model.npz", "search.npz"]


class Planner:
    """Fills in a plan."""

    def __init__(self, plan: Plan, config: Config, collection: Collection, cores: int) -> None:
        self._plan, self._config, self._collection = plan, config, collection
        self._splits = Splits(collection, config)
        self._saved = plan.keep(collection.tree())
        self._thumbnails = plan.cache / "report/thumbnails"
        scripts = digest([p.read_bytes() for p in sorted(WORKFLOW.glob("workflow_scripts/*.py"))])
        self._workshop = Workshop(plan, collection.files, cores, scripts)

    def add_run(self, chains: dict[str, Chain], grids: list[Grid], scan_seconds: float) -> None:
        """Plan everything up to the report."""
        published, views = [], {}
        for method, chain in chains.items():
            marker, views[method] = self._add_method(method, chain)
            published.append(marker)
        sweeps = [self._add_sweep(grid) for grid in grids]

        stages = defaultdict(list)
        for output, job in self._plan.jobs.items():
            stages[job.stage].append(Path(output))
        spec = ReportSpec(
            title="report",
            collection=self._saved,
            methods=views,
            sweeps=sweeps,
            thumbnails=self._thumbnails,
            scan_seconds=scan_seconds,
            stages=stages,
        )
        code = code_digest("tagloom.report.build"), _presentation_digest()
        key = digest(code, list(map(str, published)), [s.model_dump(mode="json") for s in sweeps])
        shown = [view.final for view in views.values()]
        shown += [view.first_trial.sources for view in views.values() if view.first_trial]
        inputs = [*published, *(path for sweep in sweeps for _, path in sweep.cells)]
        inputs += [path for sources in shown for path in sources.paths]
        self._plan.add(
            _marker("report", key),
            spec,
            inputs,
            stage="report",
            script="report",
            outputs=REPORT_FILES,
            threads=self._workshop.cores,
        )

    def _add_method(self, method: str, chain: Chain) -> tuple[Path, MethodView]:
        wiring = Wiring(self._workshop, method, chain, self._splits.final)
        final = wiring.results(list(self._collection.files))
        metrics, trials = self._add_evaluation(method, chain, self._splits.trials, self._splits.protocol)
        spec = PublishSpec(
            title=method,
            method=method,
            sources=final,
            collection=self._saved,
            metrics=metrics,
            thumbnails=self._thumbnails,
        )
        code = code_digest("tagloom.pipeline.publishing"), _presentation_digest()
        marker = _marker(
            f"methods/{method}", digest(code, wiring.keys[FINAL], self._saved.name, metrics.name)
        )
        outputs = [f"{method}/{name}" for name in (*METHOD_FILES, *view_files(chain))]
        self._plan.add(
            marker, spec, [*final.paths, metrics], stage="report", script="publish", outputs=outputs
        )
        return marker, MethodView(final=final, first_trial=next(iter(trials), None), metrics=metrics)

    def _add_sweep(self, grid: Grid) -> SweepView:
        splits, protocol = ([self._splits.validation], "validation images, drawn from the training images")
        cells = [
            (values, self._add_evaluation(grid.method, chain, splits, protocol, tolerant=True)[0])
            for values, chain in grid.cells
        ]
        return SweepView(method=grid.method, settings=grid.settings, cells=cells)

    def _add_evaluation(
        self, method: str, chain: Chain, splits: list[Split], protocol: str, tolerant: bool = False
    ) -> tuple[Path, list[Trial]]:
        trials, keys = [], []
        for split in splits:
            ids = [self._collection.manifest.ids[path] for path in split.test]
            truth = self._plan.keep({"labels": self._collection.labels.of(split.test).tree(), "ids": ids})
            wiring = Wiring(self._workshop, method, chain, split, tolerant)
            sources = wiring.results(list(dict.fromkeys(ids)))
            trials.append(Trial(sources=sources, truth=truth))
            keys.append([wiring.keys[FINAL], truth.name])
        task, words = self._collection.task, self._config.evaluation.words
        spec = EvaluateSpec(
            title=method, tolerant=tolerant, trials=trials, task=task, words=words, protocol=protocol
        )
        key = digest(code_digest("tagloom.pipeline.evaluation"), keys, task, words, protocol)
        inputs = [path for trial in trials for path in trial.sources.paths]
        output = self._plan.path("evaluate", f"metrics/{key}")
        return self._plan.add(output, spec, inputs, stage="evaluate", script="evaluate"), trials


def _marker(name: str, key: str) -> Path:
    """Name the file that says which results the fixed file names now hold."""
    return STATE / "published" / name / f"{key}.npz"


def _presentation_digest() -> str:
    """Name what is loaded by name, and so is missed by following imports."""
    package = Path(__file__).parents[1]
    return digest(
        [p.read_bytes() for p in sorted([*package.glob("views/*.py"), *package.glob("report/templates/*")])]
    )
