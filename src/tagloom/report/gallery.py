"""A sample of tagged images, each with every method's tags and reasons."""

from typing import NamedTuple

import numpy as np

from tagloom.dataset.collection import Collection
from tagloom.labels import YES
from tagloom.pipeline.artifacts import Artifact
from tagloom.pipeline.batch import Batch
from tagloom.pipeline.results import model_of
from tagloom.pipeline.specs import MethodView, Sources
from tagloom.views import views_of
from tagloom.views.base import View
from tagloom.views.explanation import Explainer, Explanation

CARDS = 36
TAGS = 6
MOST_EXAMPLES = 1500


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
        self._sources, sample = (
            sources,
            [unseen[i] for i in np.linspace(0, len(unseen) - 1, min(CARDS, len(unseen))).astype(int)],
        )
        self.explainers = {
            name: Explainer(model_of(name, found, collection), found.batch(sample))
            for name, found in sources.items()
        }
        usable = [set(explainer.batch.images) for explainer in self.explainers.values()]
        self.cards = [self._card(image) for image in sample if all(image in images for images in usable)]

    def batch(self, method: str) -> Batch:
        """Return the gallery's images, under the model that the report presents."""
        return self._shown(method).batch([card.image for card in self.cards])

    def examples(self, method: str) -> Batch:
        """Return an even sample of the method's training images."""
        images = self._shown(method).trained_on
        return self._shown(method).batch(images[:: -(-len(images) // MOST_EXAMPLES)])

    def cited(self, method: str) -> set[int]:
        """Return the topics or blobs that the method's reasons name."""
        reasons = (reason for card in self.cards for why in card.tags[method] for reason in why.reasons)
        return {term.cites for reason in reasons for term in reason.terms if term.cites is not None}

    def views(self, method: str) -> list[View]:
        """Present the method's steps."""
        return views_of(model_of(method, self._shown(method), self._collection))

    def _shown(self, method: str) -> Sources:
        """It is the final model, unless reasons cite the topics or blobs of another by number."""
        return self._sources[method] if self.cited(method) else self._methods[method].final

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
