"""A method as it runs: its steps in order, with every setting filled in."""

from functools import cached_property
from typing import Any, Literal

from pydantic import BaseModel

from tagloom.steps import step_class

STAGES = ("scan", "segment", "features", "encode", "learn", "decide", "evaluate", "report")
OWN_STEPS = "own"  # the folder in the cache of steps from other packages
IMAGE = "image"  # what a step reads to get the pixels
MODEL = "model"  # the output that stands for a fitted step's estimator
FINAL = "decide"  # the name of a recipe's last step


class Node(BaseModel, frozen=True):
    """One step of a method. It can be planned with and passed round without importing the step."""

    step: str
    settings: dict[str, Any]
    reads: list[str]
    code: str
    made_with: dict[str, str]
    kind: Literal["image", "fitted"]
    stored: bool  # its result is kept in the cache
    cross_fitted: bool  # it is also fitted without each fold, to give held-out results

    @property
    def applied_reads(self) -> list[str]:
        """What it reads for each image, which leaves out other steps' estimators."""
        return [read for read in self.reads if not read.endswith(f".{MODEL}")]

    @property
    def score_sources(self) -> set[str]:
        """The steps that it reads for more than how typical an image is."""
        return {source(read) for read in self.reads if not read.endswith(".typical")}

    @cached_property
    def instance(self) -> Any:
        """The step itself."""
        return step_class(self.step)(**self.settings)


Chain = dict[str, Node]


def source(read: str) -> str:
    """Return the step that `name` or `name.output` comes from."""
    return read.partition(".")[0]


def scoring_steps(chain: Chain) -> list[str]:
    """Name the steps that scores come from, and not those that only say how typical an image is."""
    reached = [FINAL]
    for name in reached:
        reached += chain[name].score_sources & chain.keys()
    return [name for name in chain if name in reached]


def describes_faces(chain: Chain) -> bool:
    """Whether a method describes faces. Every other learns from labels and gives tags."""
    return chain[FINAL].step == "granules"
