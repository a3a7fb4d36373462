"""The images of a run and what the user has said about them."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from tagloom.inputs.content import photo_of
from tagloom.inputs.scan import Manifest
from tagloom.inputs.scanned import Files
from tagloom.labels import NO, YES, Labels
from tagloom.pipeline.artifacts import Artifact
from tagloom.record.tags import ACCEPTED, GIVEN, REJECTED, is_answer
from tagloom.record.teaching import Taught


@dataclass
class Collection:
    """`given` is what the label file or the keywords say, and `verdicts` where the whole record leaves it."""

    manifest: Manifest
    given: Labels  # by path
    verdicts: Labels  # by photo, in the codes of `record.tags`; it has every label
    task: str
    source: str = ""
    sides: dict[str, str] = field(default_factory=dict)  # path -> "train" or "test"
    bursts: dict[str, str] = field(default_factory=dict)  # content id -> one member of its burst
    groups: dict[str, str] = field(default_factory=dict)  # content id -> its group, which takes in its burst
    unwanted: list[str] = field(default_factory=list)  # the labels that `only` and `ignore` leave out
    samples: dict[str, dict[str, Any]] = field(default_factory=dict)  # the record's fact `SAMPLES`
    taught: Taught = field(default_factory=dict)  # the labels that were begun in the app
    corrections: dict[str, Any] = field(default_factory=dict)  # the fields of `Corrections`
    waiting: list[str] = field(default_factory=list)  # the corrected concepts that no rule book has named yet
    notes: list[str] = field(default_factory=list)
    demo: bool = False

    @cached_property
    def labels(self) -> Labels:
        """All that can be learned from, by path. An answer says nothing of a photo's other labels."""
        verdicts, copies = self.verdicts, self.manifest.copies
        answered = np.flatnonzero(((verdicts.matrix == ACCEPTED) | (verdicts.matrix == REJECTED)).any(axis=1))
        paths = sorted(
            {*self.given.images, *(path for row in answered for path in copies[verdicts.images[row]])}
        )
        names = sorted(set(verdicts.names) - set(self.unwanted))
        labels, codes = self.given.over(names, NO).of(paths), self.verdicts_of(paths).over(names).matrix
        labels.matrix[codes >= GIVEN] = YES
        labels.matrix[codes >= REJECTED] = NO
        return labels

    def of(self, paths: Iterable[str]) -> Self:
        """Select some of the images."""
        manifest = Manifest(self.manifest.root, {path: self.manifest.ids[path] for path in paths})
        return replace(
            self,
            manifest=manifest,
            given=self.given.of(path for path in self.given.images if path in manifest.ids),
            verdicts=self.verdicts.of(photo for photo in self.verdicts.images if photo in manifest.copies),
            sides={path: side for path, side in self.sides.items() if path in manifest.ids},
        )

    def burst_of(self, image: str) -> str:
        """Name what an image shares with its copies and its burst."""
        return photo_of(self.bursts.get(image, image))

    def unit_of(self, image: str) -> str:
        """Name what an image counts as one with: its copies, its burst and its group."""
        return self.groups.get(image) or self.burst_of(image)

    def verdicts_of(self, paths: list[str]) -> Labels:
        """Return the verdicts about some images."""
        return self.verdicts.of(self.manifest.photos[path] for path in paths)

    @property
    def answers(self) -> int:
        """The number of verdicts that come from a review or from removing a keyword."""
        return int(is_answer(self.verdicts.matrix).sum())

    @cached_property
    def rejected(self) -> dict[str, list[str]]:
        """The labels that the user has said no to, by photo id."""
        rejected: dict[str, list[str]] = {}
        for row, column in np.argwhere(self.verdicts.matrix >= REJECTED).tolist():
            rejected.setdefault(self.verdicts.images[row], []).append(self.verdicts.names[column])
        return rejected

    @property
    def files(self) -> Files:
        """Where each content can be read."""
        return self.manifest.files

    def tree(self) -> dict[str, Any]:
        """Return the form that is saved."""
        manifest = {
            "root": str(self.manifest.root),
            "ids": self.manifest.ids,
            "skipped": self.manifest.skipped,
            "tops": self.manifest.tops,
        }
        return {f.name: getattr(self, f.name) for f in fields(self)} | {
            "manifest": manifest,
            "given": self.given.tree(),
            "verdicts": self.verdicts.tree(),
        }

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a saved `tree`."""
        tree = Artifact(path).get()
        manifest = Manifest(**tree["manifest"] | {"root": Path(tree["manifest"]["root"])})
        tables = {name: Labels(**tree[name]) for name in ("given", "verdicts")}
        return cls(**tree | {"manifest": manifest} | tables)
