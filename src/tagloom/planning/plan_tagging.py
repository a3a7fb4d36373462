"""Planning the methods that learn from labels."""

from functools import cached_property
from pathlib import Path

from tagloom.config.recipes import chain_of
from tagloom.config.sweeps import grids_of
from tagloom.dataset.splits import Split, Splits
from tagloom.digests import code_digest, digest
from tagloom.errors import TagloomError
from tagloom.pipeline.chain import FINAL, Chain
from tagloom.pipeline.folders import DUPLICATES, MODEL_FILE
from tagloom.pipeline.specs import DuplicatesSpec, EvaluateSpec, MethodView, PublishSpec, SweepView, Trial
from tagloom.planning.plan_steps import StepPlanner
from tagloom.planning.planner import Planner
from tagloom.record import tags
from tagloom.record.reviews import QUESTION_FILES
from tagloom.search.index import FILE
from tagloom.views import view_files

PUBLISHING, EVALUATE = "tagloom.report.publishing", "tagloom.pipeline.evaluation:evaluate"
FIND_DUPLICATES = "tagloom.duplicates.groups:find_duplicates"


class TaggingPlanner(Planner):
    """Each method is fitted for tagging, measured on the trials, and swept on validation images."""

    report = "tagloom.report.tagging:report"
    report_files = (*Planner.report_files, "suspects.csv", *QUESTION_FILES)

    def add_method(self, method: str, chain: Chain) -> MethodView:
        if self.collection.task != "classification" and any(
            getattr(n.instance, "classes_only", False) for n in chain.values()
        ):
            raise TagloomError(
                f"{method} needs exactly one label on each image, and some of yours have several. "
                "Use `embedding` or `concept-rules`, or `fuzzy-rules` for hand-made features."
            )
        steps = StepPlanner(self.plan, self.collection.files, method, chain, self._splits.final)
        final = steps.results(list(self.collection.files))
        metrics, trials = self._add_evaluation(method, chain, self._splits.trials, self._splits.protocol)
        spec = PublishSpec(
            title=method,
            method=method,
            sources=final,
            collection=self.saved,
            metrics=metrics,
            thumbnails=self.thumbnails,
        )
        names = "scores.parquet", tags.FILE, "metrics.json", MODEL_FILE, FILE, *view_files(chain)
        outputs, key = [f"{method}/{name}" for name in names], (steps.keys[FINAL], metrics.name)
        marker = self.publish(
            f"methods/{method}", spec, [*final.paths, metrics], outputs, f"{PUBLISHING}:publish", key
        )
        if method == self.config.methods[0]:
            inputs, outputs = [marker, *final.shards[FINAL]], [tags.FILE, "tags.csv"]
            self.publish("tags", spec, inputs, outputs, f"{PUBLISHING}:publish_tags", marker.stem)
        return MethodView(final=final, first_trial=next(iter(trials), None))

    def add_duplicates(self, methods: dict[str, MethodView]) -> None:
        finals = (view.final for view in methods.values())
        shards = next(
            (own.shards[k] for own in finals for k, node in own.chain.items() if node.step == "backbone"), []
        )
        spec = DuplicatesSpec(title="duplicates", collection=self.saved, features=shards)
        key = [path.parent.name for path in shards[:1]], self.collection.manifest.key
        self.publish("duplicates", spec, shards, [DUPLICATES], FIND_DUPLICATES, key, plain=True)

    def add_sweeps(self) -> list[SweepView]:
        def add_cell(method: str, chain: Chain) -> Path:
            protocol = "validation images, drawn from the training images"
            return self._add_evaluation(method, chain, [self._splits.validation], protocol, may_fail=True)[0]

        return [
            SweepView(
                method=method,
                settings=settings,
                cells=[(values, add_cell(method, chain)) for values, chain in cells],
                in_use=[chain == chain_of(self.config, method) for _, chain in cells],
            )
            for method, settings, cells in grids_of(self.config)
        ]

    @cached_property
    def _splits(self) -> Splits:
        return Splits(self.collection, self.config)

    def _add_evaluation(
        self, method: str, chain: Chain, splits: list[Split], protocol: str, may_fail: bool = False
    ) -> tuple[Path, list[Trial]]:
        trials, keys = [], []
        for split in splits:
            ids = [self.collection.manifest.ids[path] for path in split.test]
            given, units = self.collection.given.of(split.test), list(map(self.collection.unit_of, ids))
            truth = self.plan.keep({"labels": given.tree(), "ids": ids, "units": units})
            steps = StepPlanner(self.plan, self.collection.files, method, chain, split, may_fail)
            trials.append(Trial(sources=steps.results(list(dict.fromkeys(ids))), truth=truth))
            keys.append([steps.keys[FINAL], truth.name])
        task, words = self.collection.task, self.config.evaluation.words
        spec = EvaluateSpec(
            title=method, may_fail=may_fail, trials=trials, task=task, words=words, protocol=protocol
        )
        key = digest(code_digest(*EVALUATE.split(":")), keys, task, words, protocol)
        inputs = [path for trial in trials for path in trial.sources.paths]
        size = {
            "images": sum(len(split.test) for split in splits),
            "labels": len(self.collection.verdicts.names),
        }
        output, line = self.plan.cache / f"evaluate/metrics/{key}.npz", f"{method}, on {protocol}"
        return self.plan.add(
            output, inputs, rule="evaluate", line=line, work=EVALUATE, spec=spec, **size
        ), trials
