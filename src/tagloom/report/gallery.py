"""A sample of tagged images, each with every method's tags and reasons."""

from typing import NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.labels import YES
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.results import model_of
from tagloom.pipeline.specs import MethodView, Sources
from tagloom.views.explanation import Explainer, Explanation

CARDS = 36
TAGS = 6


class Card(NamedTuple):
    """`labels` are the user's own, or None for an unlabelled image."""

    image: str
    path: str
    labels: list[str] | None
    tags: dict[str, list[Explanation]]


class Gallery:
    """Shows only images that the models did not learn from.

    If every image is labelled and learned from, it shows held-out images under the models that
    were measured on them.
    """

    def __init__(self, methods: dict[str, MethodView], collection: Collection) -> None:
        self._methods, self._collection = methods, collection
        sources = {name: view.final for name, view in methods.items()}
        unseen = self._unseen(next(iter(sources.values())))
        trials = {name: view.first_trial for name, view in methods.items() if view.first_trial}
        self.held_out = bool(trials) and not unseen
        if self.held_out:
            sources = {name: trial.sources for name, trial in trials.items()}
            tested = set(Artifact(next(iter(trials.values())).truth).get("ids"))
            unseen = [image for image in collection.files if image in tested]
        sample = [unseen[i] for i in np.linspace(0, len(unseen) - 1, min(CARDS, len(unseen))).astype(int)]
        self.explainers = {
            name: Explainer(model_of(name, found, collection), found.batch(sample))
            for name, found in sources.items()
        }
        usable = [set(explainer.batch.images) for explainer in self.explainers.values()]
        self.cards = [self._card(image) for image in sample if all(image in images for images in usable)]

    def batch(self, method: str) -> Batch:
        """Return the gallery's images, under the method's final model."""
        return self._methods[method].final.batch([card.image for card in self.cards])

    def _unseen(self, sources: Sources) -> list[str]:
        said = {self._collection.manifest.ids[path] for path in self._collection.labels.images}
        scored = set(sources.decisions.images) - said.intersection(sources.trained_on)
        return [image for image in self._collection.files if image in scored]

    def _card(self, image: str) -> Card:
        path, labels = self._collection.manifest.paths[image], self._collection.labels
        own = [labels.names[j] for j in np.flatnonzero(labels.of([path]).matrix[0] == YES)]
        tags = {}
        for name, explainer in self.explainers.items():
            row = explainer.batch.images.index(image)
            tags[name] = [explainer.explain(row, label) for label in explainer.best_labels(row)[:TAGS]]
        return Card(image, path, own or None, tags)
