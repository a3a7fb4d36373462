"""Topics by their strongest patches, and the cells and topics that decided a class."""

from functools import cached_property
from typing import Any

import numpy as np

from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import source
from tagloom.views.base import Evidence, Picture, Reason, Term, View, served, whereabouts
from tagloom.vision.sift import as_vectors

TOPICS = 30
PATCHES = 6
GRID = 64  # masks are this many steps each way


class TopicsView(View):
    """Presents a pyramid. Under a linear SVM, each cell's part in a score is exact."""

    template = "topics-section.html"
    _latest: tuple[str, Any] = "", None  # an image, and its `_strengths`

    def evidence(self, batch: Batch, row: int, label: int) -> Evidence:
        if self._linear is None:
            return Evidence([])
        weights, means = self._linear
        excess = batch[self.name][row] - means
        parts = weights[label] * excess
        present = parts * (excess > 0)
        unit = {"plsa": "topic", "pca": "component", "none": "word"}[self.estimator.reduce]
        reasons = []
        for cell in np.argsort(-parts.sum(axis=1), kind="stable")[:4]:
            if (total := float(parts[cell].sum())) > 0:
                mask, best = self._cell_masks[cell], np.argsort(-present[cell], kind="stable")[:3]
                where = "the whole picture" if mask.all() else f"the cell at the {whereabouts(mask)},"
                text = f"{where} adds {total:.2f}, most through {unit}s {', '.join(map(str, best + self._first))}"
                terms = [Term("", place=Picture(batch.images[row], mask))]
                terms += [self._topic(batch, row, k, mask) for k in best.tolist() if unit == "topic"]
                reasons.append(Reason(text, total, terms=terms))
        return Evidence(reasons)

    def serves(self, topic: int) -> str:
        """Name the classes that a topic speaks for, over all cells. Only a linear SVM tells."""
        if self._linear is None:
            return ""
        return served(self.model.labels, self._linear[0][..., topic - self._first].sum(axis=1))

    def strongest_patches(self, batch: Batch, cited: set[int]) -> dict[int, tuple[float, list[Picture]]]:
        """For the commonest and the `cited` topics: their share in some images, and the best patch of a few."""
        strengths, places = zip(
            *(self._strengths(batch, row) for row in range(len(batch.images))), strict=True
        )
        totals = np.sum([own.sum(axis=0) for own in strengths], axis=0) + 1e-12
        found, ours = {}, {topic - self._first for topic in cited}.intersection(range(len(totals)))
        for topic in sorted({*np.argsort(-totals, kind="stable")[:TOPICS].tolist(), *ours}):
            images = np.argsort([-own[:, topic].max() for own in strengths], kind="stable")[:PATCHES]
            patches = [
                Picture(batch.images[i], _round(places[i][strengths[i][:, topic].argmax()])) for i in images
            ]
            found[self._first + topic] = totals[topic] / totals.sum(), patches
        return found

    def _topic(self, batch: Batch, row: int, topic: int, cell: np.ndarray) -> Term:
        """Point at a topic's strongest patch in one cell of an image."""
        if self._latest[0] != batch.images[row]:
            self._latest = batch.images[row], self._strengths(batch, row)
        strengths, places = self._latest[1]
        inside = cell[tuple(np.minimum(GRID * places.T, GRID - 1).astype(int))]
        patch = Picture(
            batch.images[row], _round(places[np.argmax(np.where(inside, strengths[:, topic], -1))])
        )
        topic += self._first
        return Term(f"topic {topic}, which speaks most for {self.serves(topic)}", place=patch, cites=topic)

    def _strengths(self, batch: Batch, row: int) -> tuple[np.ndarray, np.ndarray]:
        """Return how strong each topic is in each patch of an image, and the patches' places."""
        descriptors, places = (
            batch[read][row] for read in self.model.chain[source(self.node.reads[0])].reads
        )
        topics = self.estimator.components_
        return abs(self._code(as_vectors(descriptors))) @ (topics / topics.sum(axis=0)).T, places

    @cached_property
    def _code(self) -> Any:
        return self.model.estimators[source(self.node.reads[0])].coder()

    @cached_property
    def _first(self) -> int:
        """Topics are numbered on from those of the pyramids before this one."""
        pyramids = [name for name, node in self.model.chain.items() if node.step == "pyramid"]
        earlier = (self.model.estimators[name] for name in pyramids[: pyramids.index(self.name)])
        return sum(len(other.components_) for other in earlier if other.reduce != "none")

    @cached_property
    def _linear(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The weights that a linear SVM gives this pyramid, as (labels, cells, values), and the values' means."""
        name = self.model.step_of("svm")
        if not name or self.name not in (reads := self.model.chain[name].reads):
            return None
        if (svm := self.model.estimators[name]).kernel != "linear":
            return None
        ends = np.cumsum([0, *getattr(svm, "widths_", [len(svm.mean_)])])
        own, shape = slice(*ends[reads.index(self.name) :][:2]), (len(self._cell_masks), -1)
        return svm.coef_[:, own].reshape(len(svm.coef_), *shape), svm.mean_[own].reshape(shape)

    @cached_property
    def _cell_masks(self) -> list[np.ndarray]:
        sides = (2**level for level in self.estimator.levels)
        return [
            np.kron(cell.reshape(n, n), np.ones((GRID // n,) * 2)) > 0
            for n in sides
            for cell in np.eye(n * n)
        ]


def _round(place: np.ndarray) -> np.ndarray:
    """A small square round a patch's centre."""
    near = np.abs(np.arange(GRID) + 0.5 - GRID * place[:, None]) < 3.5
    return np.outer(*near)
