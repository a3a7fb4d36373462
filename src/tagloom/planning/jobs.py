"""The list of jobs that Snakemake is given, and where their files go."""

import json
import sys
from itertools import repeat
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from tagloom.digests import digest
from tagloom.files import remove, write_text
from tagloom.pipeline.artifacts import Artifact, DamagedFileError, save
from tagloom.pipeline.folders import PLAN
from tagloom.pipeline.job import PROVISIONAL
from tagloom.pipeline.specs import Spec

SMALL = 2000  # images


class Job(BaseModel):
    """Paths are relative to the output folder, where jobs run."""

    rule: str
    line: str  # what it does, for people
    work: str  # the function that it calls with its spec
    spec: Spec | None = Field(default=None, exclude=True)
    inputs: list[str]
    outputs: list[str] = []  # files at fixed names, besides the one that the job is listed under
    threads: int = 1
    images: int = 0  # how many it works on
    labels: int = 0
    costly: bool = False  # it decodes images, or does as much work on each
    gpu: bool = False
    priority: int = 0  # only the jobs that decode images have one, and the highest starts first

    @property
    def small(self) -> bool:
        """Whether it is over sooner than a cluster would start it."""
        return self.images <= SMALL and not self.costly

    def megabytes(self, input_megabytes: float) -> int:
        """A generous bound on its memory. A fit holds its inputs, and perhaps a kernel matrix."""
        held = (
            6 * input_megabytes + 12 * min(self.images, 20_000) ** 2 / 1e6
            if self.work.endswith(":fit")
            else 0
        )
        scores = min(60 * self.images * self.labels / 1e6, 16_000)  # beyond that they go in batches
        return round(2500 + held + scores + 0.003 * self.images)

    @property
    def minutes(self) -> int:
        """A generous bound on its time."""
        return 10 + round(
            self.images * (2 if self.costly else 0.2 if self.work.endswith(":fit") else 0.05) / 60
        )


class Plan(BaseModel):
    """Jobs by output. An output's name is a digest of all that decides its content."""

    out: Path
    cache: Path
    scratch: Path | None = None  # if given, it takes all but the results of the steps that are not fitted
    cores: int
    prefix: str | None  # how Snakemake is to spell the output folder, or None if it is to work in it
    jobs: dict[str, Job] = {}
    verify_cache: bool = False  # read artifacts whole to find damage, and not just their headers
    incomplete: bool = False  # some corrections can be applied only by a run after this one
    kept: dict[Path, dict[str, Any]] = Field(default={}, exclude=True)
    shards: dict[Path, dict[str, Path]] = Field(default={}, exclude=True)
    members: dict[Path, list[str]] = Field(default={}, exclude=True)  # the images of each shard

    def add(self, output: Path, inputs: list[Path], **job: Any) -> Path:
        """List a job."""
        self.jobs[output.as_posix()] = Job(inputs=list(dict.fromkeys(map(Path.as_posix, inputs))), **job)
        if output not in self.members:  # it has been opened already
            self.open(output)
        return output

    def keep(self, tree: dict[str, Any], key: str | None = None) -> Path:
        """Set aside part of the scan's result for jobs to read."""
        self.kept[path := (self.scratch or self.cache) / "scan" / f"{key or digest(tree)}.npz"] = tree
        return path

    def shard_of(self, folder: Path) -> dict[str, Path]:
        """Map images to the shards in one step's folder, starting from those that earlier runs left."""
        if folder not in self.shards:
            self.shards[folder] = {}
            for file in sorted((self.out / folder).glob("*.npz")):
                if (
                    file.stem != "fit"
                    and (shard := self.open(path := folder / file.name))
                    and "images" in shard
                ):
                    # Every step's shards name the same images, which are then held in memory once.
                    self.assign(
                        path, list(map(sys.intern, [*shard.plain("images"), *shard.plain("skipped")]))
                    )
        return self.shards[folder]

    def assign(self, shard: Path, images: list[str]) -> None:
        """Say which images a shard holds, or is to hold."""
        self.members[shard] = images
        self.shards[shard.parent].update(zip(images, repeat(shard)))

    def open(self, path: Path) -> Artifact | None:
        """Open an artifact if it is there. One that is damaged or provisional is removed, to be made again."""
        try:
            artifact = Artifact(self.out / path)
            if self.verify_cache:
                artifact.get()
            if PROVISIONAL not in artifact:
                return artifact
        except FileNotFoundError, DamagedFileError:
            pass
        remove(self.out / path)
        return None

    def log(self, output: str) -> Path:
        """Return where a job's messages go."""
        return self.cache / "logs" / f"{Path(output).parent.name.rpartition('-')[2]}-{Path(output).stem}.log"

    def store(self) -> None:
        """Write what jobs read: the scan's results, each job's spec beside its output, and this plan."""
        for path, tree in self.kept.items():
            if self.open(path) is None:
                save(self.out / path, tree)
        pending = self.pending().keys()
        for output, job in self.jobs.items():
            # To Snakemake, a newer spec means that files with fixed names are out of date.
            path, done = (self.out / output).with_suffix(".json"), pending.isdisjoint([output, *job.inputs])
            if job.spec and not (job.outputs and done and path.exists()):
                about = {"work": job.work, "inputs": job.inputs, "replaces": bool(job.outputs)}
                text = json.dumps(about | {"spec": job.spec.model_dump(mode="json")})
                if job.outputs or not path.exists() or path.read_text() != text:
                    write_text(path, text)
        write_text(self.out / PLAN, self.model_dump_json())

    def pending(self) -> dict[str, Job]:
        """Return the jobs that must run for the files with fixed names to be up to date."""
        found: dict[str, Job] = {}
        wanted = [output for output, job in self.jobs.items() if job.outputs]
        for output in wanted:
            job = self.jobs[output] if output in self.jobs and output not in found else None
            if job and not all((self.out / path).exists() for path in (output, *job.outputs)):
                found[output] = job
                wanted += job.inputs
        return found
