"""What a rule's terms are called, what they look like, and where in an image they are met."""

from typing import Any

import numpy as np

from tagloom.concepts.corrections import AND, SETTING
from tagloom.pipeline.batch import Batch
from tagloom.steps.hand_made import IN_REGION
from tagloom.views.base import Picture, Term, View

SHOWN = 4  # examples of a concept


def examples_of(codebook: Any, concept: int) -> list[Picture]:
    """Return the regions that are most like a concept or, past the last concept, like a watermark."""
    shown = dict(
        zip(codebook.example_images_[concept].tolist(), codebook.example_masks_[concept], strict=True)
    )
    return [Picture(image, mask) for image, mask in shown.items()][:SHOWN]


class Terms:
    """Terms about named features, of the whole image or of the region that meets the rule."""

    def __init__(self, view: View) -> None:
        self.view, self.chain = view, view.model.chain
        names = Batch(self.chain, [], {}, view.model.estimators).column_names(view.node.reads[0])
        self.names = names or [f"x{i}" for i in range(view.estimator.n_features_in_)]
        textures = [
            view.model.estimators[k] for k, node in self.chain.items() if node.step == "texture-topics"
        ]
        self._shown = {
            name: [Picture(image) for image in own.example_images_[number].tolist()]
            for own in textures
            for number, name in enumerate(own.names_)
        }

    def term(self, column: int, label: int) -> Term:
        """Describe a term of one of a label's rules."""
        feature, _, amount = self.names[column].rpartition(" is ")
        return Term(
            self.names[column], examples=self._shown.get(feature, []) if amount.endswith("high") else []
        )

    def joined(self, terms: list[Term]) -> str:
        """Write a rule's condition."""
        return " and ".join(term.text for term in terms)

    def place(self, batch: Batch, row: int, region: int, column: int) -> Picture | None:
        """Return the region that met a term, unless the term is about the whole image."""
        if not self.names[column].startswith(IN_REGION):
            return None
        regions = self.view.model.region_maps(batch)[row]
        return Picture(batch.images[row], regions == region)


class ConceptTerms(Terms):
    """Terms about concepts. Each is met by the image's region that is most like its concept."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._step = view.model.step_of("concepts")
        self._codebook = view.model.estimators[self._step]
        self._best: dict[str, np.ndarray] = {}
        self._each = len(self.names) // len(self._codebook.names_)
        self.names = self._codebook.names_ if self._each == 1 else self.names  # "is high" goes without saying

    def term(self, column: int, label: int) -> Term:
        concept, codebook = column // self._each, self._codebook
        setting = hasattr(codebook, "things_") and not codebook.things_[label, concept]
        return Term(self.names[column], examples=examples_of(codebook, concept), setting=setting)

    def joined(self, terms: list[Term]) -> str:
        return AND.join(term.text + SETTING * term.setting for term in terms)

    def place(self, batch: Batch, row: int, region: int, column: int) -> Picture:
        vectors, scenes, maps = (batch[read] for read in self.chain[self._step].reads[:3])
        if batch.images[row] not in self._best:
            self._best[batch.images[row]] = self._codebook.best_regions([vectors[row]], scenes[[row]])[1][0]
        return Picture(batch.images[row], maps[row] == self._best[batch.images[row]][column // self._each])
