"""The images of a run and what the user has said about them."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from tagloom.inputs.scan import Manifest
from tagloom.labels import NO, YES, Labels
from tagloom.pipeline.artifacts import Artifact


@dataclass
class Collection:
    """Each value has one of two sources: `given` by the label file or keywords, or an answer in a review."""

    manifest: Manifest
    given: Labels  # by path
    task: str
    source: str = ""
    answers: list[tuple[str, str, int]] = field(default_factory=list)  # path, label, YES or NO
    sides: dict[str, str] = field(default_factory=dict)  # path -> "train" or "test"
    bursts: dict[str, str] = field(default_factory=dict)  # content id -> one member of its burst
    notes: list[str] = field(default_factory=list)
    demo: bool = False

    @cached_property
    def labels(self) -> Labels:
        """All that is known, by path. An answer overrules what was given, and says nothing of other labels."""
        names = sorted({*self.given.names, *(label for _, label, value in self.answers if value == YES)})
        answers = [answer for answer in self.answers if answer[1] in names]
        labels = self.given.over(names, NO).of(
            sorted({*self.given.images, *(path for path, _, _ in answers)})
        )
        row = {path: number for number, path in enumerate(labels.images)}
        for path, label, value in answers:
            labels.matrix[row[path], names.index(label)] = value
        return labels

    @cached_property
    def rejected(self) -> dict[str, list[str]]:
        """The labels that the user has rejected, by content id."""
        rejected: dict[str, list[str]] = {}
        for path, label, value in self.answers:
            if value == NO:
                rejected.setdefault(self.manifest.ids[path], []).append(label)
        return rejected

    @cached_property
    def files(self) -> dict[str, Path]:
        """Where each content can be read."""
        return {image: self.manifest.root / path for image, path in self.manifest.paths.items()}

    def tree(self) -> dict[str, Any]:
        """Return the form that is saved."""
        manifest = {
            "root": str(self.manifest.root),
            "ids": self.manifest.ids,
            "skipped": self.manifest.skipped,
        }
        return {f.name: getattr(self, f.name) for f in fields(self)} | {
            "manifest": manifest,
            "given": self.given.tree(),
        }

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a saved `tree`."""
        tree = Artifact(path).get()
        manifest = Manifest(**tree["manifest"] | {"root": Path(tree["manifest"]["root"])})
        return cls(**tree | {"manifest": manifest, "given": Labels(**tree["given"])})
