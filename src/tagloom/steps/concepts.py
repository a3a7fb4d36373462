"""A codebook of region concepts, with a name and example crops for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from pydantic import Field

from tagloom.concepts.carriers import enough_images
from tagloom.concepts.codebook import ConceptCodebook, Strike
from tagloom.concepts.corrections import Corrections, parse_rule
from tagloom.inputs.content import photo_of
from tagloom.labels import YES, Labels
from tagloom.learn.normalise import unit
from tagloom.neural.naming import PROMPTS, SURROUNDINGS, THINGS, embed_phrases, nearest_phrases
from tagloom.neural.registry import BackboneName, checkpoint_of, reads_text
from tagloom.pipeline.rows import take
from tagloom.steps.base import FittedStep

MOST_IMAGES = 12_000  # the codebook is fitted on about this many at most
MASK_SIDE = 18


class Concepts(FittedStep):
    """Reads region vectors, image vectors, region maps and looks, and gives each concept's degree."""

    stage = "encode"

    size: int = Field(2000, ge=2, le=20_000)
    context: float = Field(0.1, ge=0, lt=1)
    whitening: float = Field(0.45, ge=0, le=0.5)
    marks: bool = False
    corrections: Corrections = Corrections()  # filled in from `rename`, `strike` and the app
    backbone: BackboneName = "fast"
    seed: int = 0

    def completed(self, reads: list[str]) -> list[str]:
        return [*reads, f"{reads[2].partition('.')[0]}.looks"] if len(reads) == 3 else reads

    def prepare(self) -> None:
        for file in PROMPTS if reads_text(self.backbone) else ():
            embed_phrases(checkpoint_of(self.backbone), file)

    def estimator(self) -> ConceptCodebook:
        return ConceptCodebook(self.size, self.context, self.whitening, self.seed, self.marks)

    def fit(self, model: Any, labels: Labels, vectors: Any, scenes: Any, maps: Any, looks: Any) -> None:
        rows = np.arange(len(labels.images))
        if len(rows) > MOST_IMAGES:
            spoken_of = {spot[0] for known in self.corrections.known for spot in known.spots}
            needed = rows[[photo_of(image) in spoken_of for image in labels.images]]
            rows = np.union1d(enough_images(labels.matrix == YES, MOST_IMAGES), needed)
            vectors, scenes, maps = (take(column, rows) for column in (vectors, scenes, maps))
            labels = labels.of(labels.images[row] for row in rows)
        model.fit(
            vectors, scenes, maps, labels.matrix == YES, self._anchors(labels, maps), self._strikes(labels)
        )
        model.examples_[..., 0] = rows[model.examples_[..., 0]]

    def describe(self, model: Any, labels: Labels, vectors: Any, scenes: Any, maps: Any, looks: Any) -> None:
        examples, known, renamed = model.examples_, self.corrections.known, dict(self.corrections.rename)
        model.example_images_ = np.array(labels.images)[examples[..., 0]]
        model.example_masks_ = np.array([[_square(maps[i] == r) for i, r in own] for own in examples])
        names = self._names(examples, vectors, scenes, maps, looks)
        for anchor in sorted(np.flatnonzero(model.anchored_ >= 0), key=lambda k: known[k].name in renamed):
            names[model.anchored_[anchor]] = renamed.get(known[anchor].name, known[anchor].name)
        model.names_, model.mark_names_ = names[: len(model.centres_)], names[len(model.centres_) :]

    def apply(self, model: ConceptCodebook, vectors: Any, scenes: np.ndarray, *_: Any) -> np.ndarray:
        return model.transform(vectors, scenes)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str]:
        return model.names_

    def _anchors(self, labels: Labels, maps: Any) -> list[list[tuple[int, int]]]:
        """Find the regions at each known concept's spots, in those of its photos that are being learned from."""
        rows = {photo_of(image): row for row, image in enumerate(labels.images)}

        def region_at(row: int, *place: float) -> tuple[int, int]:
            return row, int(maps[row][tuple(np.multiply(place, maps[row].shape).astype(int))])

        return [
            [region_at(rows[photo], *place) for photo, *place in known.spots if photo in rows]
            for known in self.corrections.known
        ]

    def _strikes(self, labels: Labels) -> list[Strike]:
        known = [known.name for known in self.corrections.known]
        return [
            Strike(None if label is None else labels.names.index(label), list(map(known.index, names)))
            for label, names in map(parse_rule, self.corrections.strike)
            if label is None or label in labels.names
        ]

    def _names(self, examples: np.ndarray, vectors: Any, scenes: Any, maps: Any, looks: Any) -> list[str]:
        """Name concepts after their (image, region) examples. Applying a model needs none of what this imports."""
        from tagloom.concepts.appearance import appearance_of
        from tagloom.concepts.names import distinct_names, plain_name, worded_name

        seen = [appearance_of([maps[i] == r for i, r in own], [looks[i] for i, _ in own]) for own in examples]
        drafts = list(map(plain_name, seen))
        if reads_text(self.backbone):
            checkpoint = checkpoint_of(self.backbone)
            regions = np.array([[vectors[i][r] for i, r in own] for own in examples], np.float32)
            things = nearest_phrases(unit(regions).mean(axis=1), checkpoint, THINGS)
            around = nearest_phrases(unit(scenes[examples[..., 0], 0]).mean(axis=1), checkpoint, SURROUNDINGS)
            drafts = list(map(worded_name, seen, things, around, strict=True))
        taken = {known.name for known in self.corrections.known} | {new for _, new in self.corrections.rename}
        return distinct_names(drafts, seen, taken)


def _square(mask: np.ndarray) -> np.ndarray:
    shares = np.asarray(Image.fromarray(np.float32(mask)).resize((MASK_SIDE,) * 2, Image.Resampling.BOX))
    return shares >= min(0.5, shares.max())
