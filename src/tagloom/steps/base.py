"""The two kinds of step that recipes are made of.

A step's fields are its settings. Its result is one array for each image, or a dict of such
outputs; a recipe reads the first as `name` and any of them as `name.output`. `name.model` is a
fitted step's estimator, and is passed to `fit` alone.
"""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from tagloom.errors import TagloomError
from tagloom.inputs.content import read_content
from tagloom.inputs.images import read_image

Stage = Literal["segment", "features", "encode", "learn", "decide"]
# One array for each image: stacked if their shapes agree, and otherwise a list.
Column = np.ndarray | list[np.ndarray]


def joined(columns: Sequence[Column]) -> np.ndarray:
    """Return one flat row for each image, for learners that need features of a fixed size."""
    if any(isinstance(column, list) for column in columns):
        raise TagloomError("This step needs the same number of features for every image, not regions.")
    flat = [np.reshape(column, (len(column), -1)) for column in columns]
    return flat[0] if len(flat) == 1 else np.hstack(flat)


class Step(BaseModel):
    """Settings, and what every step may say about itself."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    stage: ClassVar[Stage]
    images_per_job: ClassVar[int] = 10_000
    # The settings that cannot change its result, so that changing them reruns nothing.
    unkeyed: ClassVar[frozenset[str]] = frozenset()
    # The step that stands in for this one, on its first read alone, when a table is given in the place of images.
    for_table: ClassVar[str | None] = None

    @classmethod
    def from_table(cls, table: Path, settings: dict[str, Any]) -> dict[str, Any]:
        """Return the further settings that follow from such a table."""
        return {}

    @property
    def on_device(self) -> bool:
        """Whether its jobs need a GPU."""
        return False

    def needed(self) -> bool:
        """Whether the step has anything to add under these settings. If not, it is left out."""
        return True

    def completed(self, reads: list[str]) -> list[str]:
        """Given what a recipe has the step read, return what it does read under these settings."""
        return reads

    def prepare(self) -> None:
        """Fetch what the step needs. Called once, before any job starts."""

    def provenance(self) -> dict[str, str]:
        """Name what, besides settings and code, the result depends on. It is part of the key."""
        return {}

    def output_names(self) -> tuple[str, ...]:
        """Name the outputs, so that a recipe that reads another is refused before any job."""
        return ("value",)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str] | None:
        """Name the result's last axis, given the names of the first input's."""
        return None


class ImageStep(Step):
    """Works on each image alone. Results are cached by the image's content."""

    images_per_job: ClassVar[int] = 1000
    # `image` arrives as uint8 RGB, shrunk to fit this many pixels each way.
    side: int = 256
    reads_table: ClassVar[bool] = False

    @property
    def at_once(self) -> int:
        """The number of images that `extract_all` is given."""
        return 1

    def open(self, file: Path, content: str) -> Any:
        """Return what the step gets when it reads `image`."""
        return read_image(read_content(file, content), self.side, file)

    def extract(self, *inputs: Any, **_: Any) -> np.ndarray | dict[str, np.ndarray]:
        """Return the result for one image, from one argument for each thing that the step reads."""
        raise NotImplementedError

    def extract_all(self, inputs: Sequence[Sequence[Any]]) -> list[Any]:
        """Do the same for some images, given each one's arguments."""
        return [self.extract(*own) for own in inputs]


class FittedStep(Step):
    """Is fitted on training images, and then applied to any.

    What is saved of the estimator is its attributes that end in `_`. They must be arrays, numbers,
    text, or lists and dicts of those.
    """

    supervised: ClassVar[bool] = True
    # It is also fitted on a sample of the unlabelled images, and its labels are an `Evidence`.
    sees_unlabelled: ClassVar[bool] = False
    # It needs exactly one label on every image.
    classes_only: ClassVar[bool] = False
    # Its result is worth storing, and not working out again wherever it is read.
    costly: ClassVar[bool] = False
    # It is fitted on what its inputs give for each image when fitted without that image.
    fits_on_held_out: ClassVar[bool] = False
    # No step reads it. It belongs to a method wherever what it reads is there.
    only_explains: ClassVar[bool] = False
    # Its fit is given every core from this many training images.
    threaded_from: ClassVar[int] = 1000
    # It is fitted on at most this many of the training images, evenly drawn.
    sample: ClassVar[int | None] = None
    # Its cost is quadratic, so a run with more training images than this is refused before any work.
    limit: ClassVar[int | None] = None

    def estimator(self) -> Any:
        """Return the unfitted estimator. By default it is a bare object for `fit` to fill in."""
        return SimpleNamespace()

    def fit(self, model: Any, labels: Any, *inputs: Any, **_: Any) -> None:
        """Fit the estimator in place. `labels` is a `Labels`, with a row for each image in the inputs."""
        model.fit(*inputs, labels.matrix if self.supervised else None)

    def describe(self, model: Any, labels: Any, *inputs: Any, **_: Any) -> None:
        """Add to a fitted estimator what only people read, such as names. A fold's estimator goes without."""

    def apply(self, model: Any, *inputs: Any, **_: Any) -> Column | dict[str, Column]:
        """Return the result for some images."""
        if not hasattr(model, "transform"):
            raise TagloomError(
                f"{type(self).__name__} gives nothing for an image. Read its estimator, as STEP.model."
            )
        return model.transform(*inputs)

    def figures(self, model: Any) -> dict[str, float]:
        """Return numbers about the fit, for metrics.json and the tables of sweeps."""
        return {}


class ScoringStep(FittedStep):
    """Gives each image a score for each label, on about the scale of log-odds."""

    stage: ClassVar[Stage] = "learn"
    # It has held-out scores of its own in `left_out`, so no folds need be fitted for it.
    leaves_one_out: ClassVar[bool] = False

    def apply(self, model: Any, *inputs: Any, **_: Any) -> Column | dict[str, Column]:
        return model.label_scores(*inputs)

    def left_out(self, model: Any) -> Column | dict[str, Column]:
        """Return each training image's result from a fit without it."""
        raise NotImplementedError
