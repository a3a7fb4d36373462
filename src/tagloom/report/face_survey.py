"""All the faces of a run, one row each."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.faces.classes import FaceClasses, is_measured
from tagloom.faces.geometry import PARTS
from tagloom.faces.names import class_names
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL, source
from tagloom.pipeline.specs import Sources
from tagloom.views.base import Picture

MARGIN = 1.35  # a part's picture is so many times as wide as the part


class Outlines(NamedTuple):
    """What the landmarks step gave for one image. A table of landmarks has no `size`, and so no pictures."""

    image: str
    outlines: np.ndarray
    parts: np.ndarray
    problems: np.ndarray
    boxes: np.ndarray
    size: np.ndarray

    @classmethod
    def of(cls, batch: Batch, row: int) -> Self:
        """Read one image of a batch."""
        step = source(batch.chain[batch.chain[FINAL].reads[0]].reads[0])
        return cls(batch.images[row], *(batch[f"{step}.{output}"][row] for output in cls._fields[1:]))

    def face(self, face: int) -> Picture | None:
        """Picture one face."""
        return Picture(self.image, box=tuple(self.boxes[face].tolist())) if self.size.any() else None

    def part(self, face: int, part: str) -> Picture | None:
        """Picture one part of a face, outlined. Its scale is that of the face, so that sizes can be compared."""
        if not self.size.any():
            return None
        points, eyes = (
            self.outlines[face][self.parts == PARTS.index(part)],
            self.outlines[face][self.parts < 2],
        )
        reach = MARGIN / 2 * np.ptp(eyes, axis=0).max() * (0.33 if "eye" in part else 0.62)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        box = np.r_[(centre - reach) / self.size, (centre + reach) / self.size]
        return Picture(self.image, box=tuple(box.tolist()), outline=points / self.size)


@dataclass
class Survey:
    """`skipped` lists images with no face, and faces that could not be measured, as (image, reason)."""

    model: FaceClasses
    images: np.ndarray  # paths
    faces: np.ndarray  # numbers within the image, from 0 and from left to right
    measurements: np.ndarray
    classes: np.ndarray
    outlines: dict[str, Outlines]  # by path
    skipped: list[tuple[str, str]]

    @classmethod
    def of(cls, sources: Sources, collection: Collection) -> Self:
        """Gather a faces method's results."""
        ids, batch = collection.manifest.ids, sources.batch(list(collection.files))
        measure = sources.chain[FINAL].reads[0]
        row = {image: number for number, image in enumerate(batch.images)}
        paths = [path for path, image in ids.items() if image in row]
        outlines = {path: Outlines.of(batch, row[ids[path]]) for path in paths}
        columns = batch[measure], sources.decisions.column("", batch.images)
        measurements, classes = (np.concatenate([c[row[ids[path]]] for path in paths]) for c in columns)
        problems = np.concatenate([own.problems for own in outlines.values()])
        counts = [len(columns[0][row[ids[path]]]) for path in paths]
        images, faces = np.repeat(paths, counts), np.concatenate([np.arange(count) for count in counts])

        kept = is_measured(measurements)
        skipped = [(path, batch.skipped[image]) for path, image in ids.items() if image in batch.skipped]
        skipped += [
            (str(images[i]), f"face {faces[i]}: {problems[i] or 'its landmarks coincide'}")
            for i in np.flatnonzero(~kept)
        ]
        return cls(
            sources.model(FINAL),
            images[kept],
            faces[kept],
            measurements[kept],
            classes[kept],
            outlines,
            skipped,
        )

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The name of each class, by part. There are none if the faces are too few."""
        return {
            part: class_names(
                part, self.measurements[:, n], self.classes[:, n], len(self.model.of(part).granules_)
            )
            for n, part in enumerate(self.model.states_)
        }

    def picture(self, row: int, part: str = "") -> Picture | None:
        """Picture one of the faces, or a part of it."""
        outlines, face = self.outlines[self.images[row]], self.faces[row]
        return outlines.part(face, part) if part else outlines.face(face)
