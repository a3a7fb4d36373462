"""One method's results, opened so that any label or photo can be looked up at once."""

from functools import cached_property
from typing import Any

import numpy as np

from tagloom.app.fitted import Fitted
from tagloom.dataset.collection import Collection
from tagloom.labels import UNKNOWN, Labels
from tagloom.learn.kernels.correction import Corrector
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.chain import FINAL
from tagloom.pipeline.model import Model
from tagloom.pipeline.results import model_of
from tagloom.pipeline.rows import Shards
from tagloom.record import tags
from tagloom.report.questions import askable
from tagloom.report.suspects import Suspect, suspects_of
from tagloom.search.index import Index


class Results:
    """A row is an image, in the order of `paths`. Scores stay in their files, which are mapped into memory."""

    def __init__(self, fitted: Fitted) -> None:
        self.method, self.sources, self.verdicts = fitted.method, fitted.sources, fitted.verdicts
        self.collection, self.index = Collection.load(fitted.collection), Index(fitted.folder).loaded()
        self.paths, self.ids = self.index.paths, self.index.ids
        self.photos = [self.collection.manifest.photos[path] for path in self.paths]
        self.row = {path: row for row, path in enumerate(self.paths)}
        self.columns = {label: j for j, label in enumerate(self.sources.vocabulary)}
        self.decider = self.sources.model(FINAL)

        self._given = _ByRow(self.collection.given, self.paths)
        self._said = _ByRow(self.collection.verdicts, self.photos)
        self._shards: list[dict[str, Any]] = []
        places: dict[str, tuple[int, int]] = {}
        for shard in map(Artifact, self.sources.shards[FINAL]):
            if images := shard.get("images"):
                places |= {image: (len(self._shards), row) for row, image in enumerate(images)}
                self._shards.append({k: shard.get("outputs", k, mmap=True) for k in ("score", "kept")})
        self._places = np.array([places[image] for image in self.ids]).reshape(-1, 2)
        starts = np.cumsum([0, *(len(shard["score"]) for shard in self._shards)])
        self._order = starts[self._places[:, 0]] + self._places[:, 1]

    def decisions(self, label: str, output: str) -> np.ndarray:
        """Return every image's `score` or `kept` for one of the labels in `columns`."""
        return np.concatenate([shard[output][:, self.columns[label]] for shard in self._shards])[self._order]

    def scores_of(self, row: int) -> dict[str, float]:
        """Return one image's score for each label."""
        shard, place = self._places[row]
        return dict(zip(self.columns, self._shards[shard]["score"][place].tolist(), strict=True))

    def given(self, label: str) -> np.ndarray:
        """Return for every image whether the label was given, left out, or neither."""
        return self._given.column(label)

    def said(self, label: str) -> np.ndarray:
        """Return where the record had left the label when these results were made, in its codes."""
        return self._said.column(label)

    def beliefs(self, label: str) -> np.ndarray:
        """Return every image's score, or 0 or 1 where the user had spoken."""
        said = self.said(label)
        return np.where(said >= tags.GIVEN, tags.is_yes(said), self.decisions(label, "score"))

    def rows_of(self, photo: str) -> list[int]:
        """List a photo's copies."""
        return [self.row[path] for path in self.collection.manifest.copies.get(photo, ()) if path in self.row]

    def batch(self, row: int) -> Batch:
        """Return one image under the model, from its stored features."""
        return Batch(self.model.chain, [self.ids[row]], self._stored, self.model.estimators)

    @cached_property
    def model(self) -> Model:
        """The fitted steps."""
        return model_of(self.method, self.sources, self.collection)

    @cached_property
    def corrector(self) -> Corrector | None:
        """None for a method that has no backbone."""
        return Corrector(self.index.vectors) if self.index.backbone else None

    @cached_property
    def askable(self) -> np.ndarray:
        """Which images may be asked about."""
        return askable(self.collection, self.paths)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The given labels that look wrong."""
        return suspects_of(self.sources, self.collection)

    @cached_property
    def _stored(self) -> dict[str, Shards]:
        return {name: Shards(paths) for name, paths in self.sources.shards.items() if name != FINAL}


class _ByRow:
    """A table of labels, read one label at a time for a fixed list of images."""

    def __init__(self, labels: Labels, images: list[str]) -> None:
        place = {image: row for row, image in enumerate(labels.images)}
        self._matrix, self._rows = labels.matrix, np.array([place.get(image, -1) for image in images], int)
        self._columns = {label: j for j, label in enumerate(labels.names)}

    def column(self, label: str) -> np.ndarray:
        if label not in self._columns:
            return np.full(len(self._rows), UNKNOWN, np.int8)
        return np.append(self._matrix[:, self._columns[label]], np.int8(UNKNOWN))[self._rows]
