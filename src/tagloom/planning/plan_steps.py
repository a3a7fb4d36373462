"""From a chain and a split to jobs. Equal steps get equal keys, and so are done once."""

from collections import Counter
from collections.abc import Iterable
from itertools import compress
from math import ceil
from pathlib import Path

import numpy as np

from tagloom.dataset.splits import Split
from tagloom.digests import digest
from tagloom.errors import TagloomError
from tagloom.inputs.scanned import Files
from tagloom.labels import UNKNOWN
from tagloom.pipeline.chain import IMAGE, MODEL, OWN_STEPS, Chain, source
from tagloom.pipeline.folders import THUMBNAILS
from tagloom.pipeline.specs import ApplySpec, FitSpec, Sources
from tagloom.planning.jobs import Plan
from tagloom.steps import STEPS
from tagloom.steps.base import Step

MOST_SHUFFLED = 5000
SMALLEST_SHARE = 25  # a shard for each core, unless that makes them under 1/25 of a full one
FIRST_SHARES = (16, 8, 4, 2)  # a long read begins with shards this much smaller, which the app can soon show
ON_DEVICE = 8  # a device's shards are so many times as large
FIT, APPLY = "tagloom.pipeline.fitting:fit", "tagloom.pipeline.job:apply"


class StepPlanner:
    """Adds to a plan the jobs that one method needs on one split."""

    def __init__(
        self, plan: Plan, files: Files, method: str, chain: Chain, split: Split, may_fail: bool = False
    ) -> None:
        self._plan, self._files, self._method = plan, files, method
        self._chain, self._split, self._may_fail = chain, split, may_fail
        self.keys: dict[str, str] = {}
        self._folders: dict[str, Path] = {}
        for name, node in chain.items():
            reads = [(self.keys.get(source(read), read), read.partition(".")[2]) for read in node.reads]
            learned = None
            if node.kind != "image":
                learned = split.key(
                    node.instance.supervised or node.cross_fitted, node.instance.sees_unlabelled
                )
            settings = {k: value for k, value in node.settings.items() if k not in node.instance.unkeyed}
            self.keys[name] = key = digest(
                settings, node.code, node.made_with, node.cross_fitted, reads, learned
            )
            stage = node.instance.stage if node.step in STEPS else OWN_STEPS
            cache = plan.cache if node.kind == "image" else plan.scratch or plan.cache
            self._folders[name] = cache / stage / f"{self._rule(name)}-{key}"

    @property
    def image_folders(self) -> list[Path]:
        """Where the results are of the steps that work on each image alone."""
        return [self._folders[name] for name, node in self._chain.items() if node.kind == "image"]

    def results(self, images: list[str]) -> Sources:
        """Plan every fit, and every stored step's results for these images."""
        fitted = [f"{name}.{MODEL}" for name, node in self._chain.items() if node.kind == "fitted"]
        return self._sources([*(name for name, node in self._chain.items() if node.stored), *fitted], images)

    def _rule(self, name: str) -> str:
        return step.replace("-", "_") if (step := self._chain[name].step) in STEPS else "step"

    def _sources(self, reads: Iterable[str], images: list[str]) -> Sources:
        """Find stored results, and for the others the model and, in turn, what it reads."""
        sources, pending = Sources(chain=self._chain), list(reads)
        for read in pending:
            name, _, output = read.partition(".")
            if name not in self._chain or (name in sources.shards and output != MODEL):
                continue
            if self._chain[name].stored and output != MODEL:
                sources.shards[name] = self._shards(name, images)
            else:
                sources.models[name] = self._fit(name)
                pending += self._chain[name].applied_reads if output != MODEL else []
        return sources

    def _fit(self, name: str) -> Path:
        node, output = self._chain[name], self._folders[name] / "fit.npz"
        training = self._split.evidence if node.instance.sees_unlabelled else self._split.training
        if (limit := node.instance.limit) and len(training.images) > limit:
            raise TagloomError(
                f"{self._method} compares all pairs of training images in its step {node.step!r}, and takes at "
                f"most {limit:,}, not {len(training.images):,}. Train on fewer, or use the method `embedding`."
            )
        if output.as_posix() not in self._plan.jobs:
            sources = self._sources(node.reads, training.images)
            tree = {"labels": self._split.evidence.tree(), "folds": self._split.folds}
            labels = self._plan.keep(tree, self._split.key(labels=True, unlabelled=True))
            spec = FitSpec(title=f"{self._method}, {name}", name=name, sources=sources, training=labels)
            threads = self._plan.cores if len(training.images) >= node.instance.threaded_from else 1
            self._add(output, spec, "fit", work=FIT, threads=threads, images=len(training.images))
        return output

    def _shards(self, name: str, images: list[str]) -> list[Path]:
        """Reuse the shards that hold any of these images, and add new ones for the rest."""
        step, folder = self._chain[name].instance, self._folders[name]
        shard_of = self._plan.shard_of(folder)
        if getattr(step, "fits_on_held_out", False):  # its fit gives the training images' results
            shard_of |= dict.fromkeys(self._split.training.images, self._fit(name))
        decodes, shards = self._decodes(name), list(map(shard_of.get, images))
        if not all(shards):
            images = self._training_first(images) if decodes else images
            for part in self._cut([k for k in images if k not in shard_of], step, decodes):
                self._plan.assign(folder / f"{digest(part)}.npz", part)
            shards = list(map(shard_of.get, images))
        wanted = Counter(map(id, shards))  # a path is slow to hash
        paths = list(dict.fromkeys(filter(None, dict(zip(map(id, shards), shards, strict=True)).values())))
        for number, path in enumerate(paths, start=1):
            if path.as_posix() not in self._plan.jobs:
                members = self._plan.members[path]
                if wanted[id(path)] < len(members):
                    members = [k for k in members if shard_of[k] is path and k in self._files]
                self._apply(name, path, members, f"shard {number} of {len(paths)}")
                self._plan.jobs[path.as_posix()].priority = decodes * (len(paths) + 1 - number)
        return paths

    def _decodes(self, name: str) -> bool:
        return IMAGE in self._chain[name].reads and not self._chain[name].instance.reads_table

    def _training_first(self, images: list[str]) -> list[str]:
        """Put first the labelled images, and then the random sample of the others that is learned from."""
        evidence, wanted = self._split.evidence, set(images)
        known = set(compress(evidence.images, (evidence.matrix != UNKNOWN).any(axis=1)))
        # Many labelled images stay in the order of their paths, in which later jobs read them.
        first = [image for image in images if image in known] if len(known) > MOST_SHUFFLED else []
        return list(dict.fromkeys([*first, *(k for k in evidence.images if k in wanted), *images]))

    def _cut(self, images: list[str], step: Step, start_small: bool) -> list[list[str]]:
        """Make even shards, in a number that keeps every core busy to the end."""
        cores, most, first = self._plan.cores, step.images_per_job, list[list[str]]()
        if step.on_device:  # one job at a time has the device, and all the cores
            return _split(images, ceil(len(images) / (ON_DEVICE * most)))
        for share in FIRST_SHARES if start_small and len(images) > most else ():
            size = min(2 * ceil(most / share), len(images))
            first, images = first + _split(images[:size], 2), images[size:]
        needed = ceil(len(images) / most)
        count = max(needed, min(ceil(needed / cores) * cores, len(images) * SMALLEST_SHARE // most))
        return first + _split(images, count)

    def _apply(self, name: str, output: Path, images: list[str], part: str) -> None:
        node = self._chain[name]
        sources = self._sources(node.applied_reads, images)
        if node.kind != "image":
            sources.models[name] = self._fit(name)
        spec = ApplySpec(
            title=f"{self._method}, {name}",
            name=name,
            sources=sources,
            images=images,
            files=self._files if IMAGE in node.reads else Files(),
            thumbnails=self._plan.cache / THUMBNAILS,
        )
        costly = getattr(node.instance, "costly", self._decodes(name))
        device = {"gpu": True, "threads": self._plan.cores} if node.instance.on_device else {}
        self._add(output, spec, part, work=APPLY, images=len(images), costly=costly, **device)

    def _add(self, output: Path, spec: FitSpec | ApplySpec, part: str, **job: object) -> None:
        spec.may_fail, rule = self._may_fail, self._rule(spec.name)
        split = "every split" if self._chain[spec.name].kind == "image" else self._split.name
        line, labels = f"{spec.title}, {split}, {part}", len(self._split.training.names)
        self._plan.add(output, spec.sources.paths, rule=rule, line=line, spec=spec, labels=labels, **job)


def _split(images: list[str], count: int) -> list[list[str]]:
    return [part.tolist() for part in np.array_split(np.array(images), count) if len(part)] if images else []
