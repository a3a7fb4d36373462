"""A codebook of region concepts, with a name and example crops for each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image
from pydantic import Field

from tagloom.labels import YES, Labels
from tagloom.learn.cluster.concepts import ConceptCodebook
from tagloom.neural.checkpoints import checkpoint_of, reads_text
from tagloom.neural.naming import nearest_phrases
from tagloom.neural.text import prepare_text
from tagloom.steps.base import FittedStep

EXAMPLES = 3
NAMED_BY = 8  # a concept is named after this many images that show it best
MASK_SIDE = 18


class Concepts(FittedStep):
    """Reads region vectors, image vectors and region maps, and gives each concept's degree.

    Labels only name the concepts. The step is cross-fitted all the same, as an image is closer to
    concepts that it helped to form than a new image would be.
    """

    stage = "encode"

    size: int = Field(2000, ge=2, le=20_000)
    context: float = Field(0.25, ge=0, lt=1)
    whitening: float = Field(0.45, ge=0, le=0.5)
    backbone: str = "fast"
    seed: int = 0

    def prepare(self) -> None:
        if reads_text(self.backbone):
            prepare_text(checkpoint_of(self.backbone))

    def estimator(self) -> ConceptCodebook:
        return ConceptCodebook(self.size, self.context, self.whitening, self.seed)

    def fit(self, model: Any, labels: Labels, vectors: Any, scenes: np.ndarray, maps: Any) -> None:
        degrees, regions = model.fit(vectors, scenes).best_regions(vectors, scenes)
        count = min(NAMED_BY, len(degrees))
        images = np.argpartition(-degrees.T, np.arange(count), axis=1)[:, :count]
        shown = np.stack([images, np.take_along_axis(regions.T, images, axis=1)], axis=-1)

        model.example_images_ = np.array(labels.images)[images[:, :EXAMPLES]]
        model.example_masks_ = np.array(
            [[_square(maps[i] == r) for i, r in best[:EXAMPLES]] for best in shown]
        )
        if reads_text(self.backbone):
            names = nearest_phrases(
                np.array([np.mean([vectors[i][r] for i, r in best], axis=0, dtype=float) for best in shown]),
                checkpoint_of(self.backbone),
            )
        else:
            names = [_words_with(labels, best) for best in images]
        model.names_ = [f"[{name} #{number}]" for number, name in enumerate(names)]

    def apply(self, model: ConceptCodebook, vectors: Any, scenes: np.ndarray, maps: Any) -> np.ndarray:
        return model.transform(vectors, scenes)

    def column_names(self, model: Any, inputs: Sequence[str] | None) -> Sequence[str]:
        return model.names_


def _words_with(labels: Labels, images: np.ndarray) -> str:
    """Name the two labels that these images share most, the rarer first among equals."""
    shared = (1 / np.sqrt(np.arange(1, len(images) + 1))) @ (labels.matrix[images] == YES)
    strength = shared / np.maximum(labels.examples, 1) ** 0.2
    best = np.argsort(-strength, kind="stable")[:2]
    return "seen with " + ", ".join(labels.names[j] for j in best if strength[j] >= strength.max() / 2)


def _square(mask: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(mask).resize((MASK_SIDE, MASK_SIDE), Image.Resampling.NEAREST))
