"""The images of a run and what the user has said about them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagloom.inputs.scan import Manifest
from tagloom.labels import UNKNOWN, Labels
from tagloom.pipeline.artifacts import Artifact


@dataclass
class Collection:
    """`labels` and `sides` are by path."""

    manifest: Manifest
    labels: Labels
    source: str
    sides: dict[str, str]
    notes: list[str]
    task: str
    demo: bool

    @cached_property
    def files(self) -> dict[str, Path]:
        """Where each content can be read."""
        return {image: self.manifest.root / path for image, path in self.manifest.paths.items()}

    def by_content(self, paths: list[str]) -> Labels:
        """Join the labels of copies of one image, and order the images by content."""
        contents = [self.manifest.ids[path] for path in paths]
        images, copy_of = np.unique(contents, return_inverse=True)
        matrix = np.full((len(images), len(self.labels.names)), UNKNOWN, np.int8)
        np.maximum.at(matrix, copy_of, self.labels.of(paths).matrix)
        return Labels(images.tolist(), self.labels.names, matrix)

    def tree(self) -> dict[str, Any]:
        """Return the form that is saved."""
        manifest = {
            "root": str(self.manifest.root),
            "ids": self.manifest.ids,
            "skipped": self.manifest.skipped,
        }
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        return fields | {"manifest": manifest, "labels": self.labels.tree()}

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a saved `tree`."""
        tree = Artifact(path).get()
        manifest = Manifest(**tree["manifest"] | {"root": Path(tree["manifest"]["root"])})
        return cls(**tree | {"manifest": manifest, "labels": Labels(**tree["labels"])})
