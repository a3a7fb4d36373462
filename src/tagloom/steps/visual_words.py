"""Three codebooks: of colour, of shape, and of both together."""

from types import SimpleNamespace

import numpy as np
from pydantic import Field

from tagloom.bags import sample_rows
from tagloom.errors import TagloomError
from tagloom.labels import Labels
from tagloom.learn.cluster.kmeans import Codebook, cluster_means, nearest
from tagloom.learn.cluster.subspace import Subspace
from tagloom.parallel import thread_map
from tagloom.steps.base import Column, FittedStep
from tagloom.steps.colour_patches import BYTE
from tagloom.vision.sift import as_vectors
from tagloom.vision.turning import turned

KINDS = ("colour", "shape", "joint")
PATCHES = 80_000  # to fit on
GREY = 6  # a patch whose channels differ by less is grey


class VisualWords(FittedStep):
    """Reads SIFT, colours, places and mean colours. Gives each patch's three words and its `weight`.

    An image's weights sum to 1, and fall away from its middle with the deviation `centre`.
    With `turn`, a patch has the same words whichever way up it is. Each codebook is fitted within
    its descriptors' first `dimensions` principal components.
    """

    stage = "encode"
    supervised = False
    costly = True
    sample = 4000
    threaded_from = 20
    images_per_job = 800

    colour_words: int = Field(300, ge=2, le=4096)
    shape_words: int = Field(400, ge=2, le=4096)
    joint_words: int = Field(1000, ge=2, le=16_384)
    shape_weight: float = Field(1.2, gt=0)
    centre: float | None = Field(0.25, ge=0.05)
    turn: bool = False
    dimensions: int | None = Field(32, ge=1)
    seed: int = 0

    def output_names(self) -> tuple[str, ...]:
        return (*KINDS, "weight")

    def fit(
        self,
        model: SimpleNamespace,
        labels: Labels,
        sift: Column,
        colours: Column,
        places: Column,
        rgb: Column,
    ) -> None:
        if np.mean([(np.ptp(patches, axis=1) >= GREY).mean() > 0.01 for patches in rgb]) < 0.1:
            raise TagloomError(
                "These images are grey, and this method tells classes apart by colour. "
                "Use `sparse-topics` or `embedding`."
            )
        *sample, shades = (sample_rows(column, PATCHES, self.seed) for column in (sift, colours, rgb))
        sizes = self.colour_words, self.shape_words, self.joint_words
        reduced = thread_map(self._reduced, self._vectors(*sample))
        books = [
            Codebook(n, 8, random_state=self.seed).fit(X) for n, (_, X) in zip(sizes, reduced, strict=True)
        ]
        model.centres_ = [
            space.restore(book.cluster_centers_) for (space, _), book in zip(reduced, books, strict=True)
        ]
        model.swatches_ = cluster_means(
            shades.astype(float), books[0].labels_, np.zeros((len(model.centres_[0]), 3))
        )

    def apply(
        self, model: SimpleNamespace, sift: Column, colours: Column, places: Column, rgb: Column
    ) -> dict[str, Column]:
        spaces = thread_map(Subspace.of, model.centres_)
        books = [
            (space, space.project(centres)) for space, centres in zip(spaces, model.centres_, strict=True)
        ]

        def describe(image: int) -> list[np.ndarray]:
            pairs = zip(self._vectors(sift[image], colours[image]), books, strict=True)
            words = [nearest(space.project(X), book, 1).astype(np.uint16) for X, (space, book) in pairs]
            weights = np.exp(-np.square((places[image] - 0.5) / (self.centre or np.inf)).sum(axis=1) / 2)
            return [*words, (weights / weights.sum()).astype(np.float32)]

        columns = zip(*thread_map(describe, range(len(sift))), strict=True)
        return dict(zip((*KINDS, "weight"), map(list, columns), strict=True))

    def _reduced(self, X: np.ndarray) -> tuple[Subspace, np.ndarray]:
        space = Subspace.of(X, self.dimensions)
        return space, space.project(X)

    def _vectors(self, sift: np.ndarray, colours: np.ndarray) -> list[np.ndarray]:
        shape, colour = as_vectors(sift), colours / np.float32(BYTE)
        shape = turned(shape) if self.turn else shape
        return [colour, shape, np.hstack([shape * np.float32(self.shape_weight), colour])]
