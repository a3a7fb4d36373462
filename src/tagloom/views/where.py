"""Where in an image a label's thing is."""

from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

from tagloom.concepts.carriers import Pointer
from tagloom.learn.normalise import unit
from tagloom.pipeline.chain import FINAL, source
from tagloom.pipeline.model import Model

SHARPNESS = 6  # a patch shares its score with others by exp(SHARPNESS × their cosine)
BLUR = 0.75  # in patches
CUT = 0.7  # a patch is in the mask if it scores so much of the best
EXAMPLES_WORTH_A_WORD = 5


def pointing_step(model: Model) -> str:
    """Name the step that has learned where things are in a backbone's patches, or "" if none has."""
    learned = (name for name, estimator in model.estimators.items() if hasattr(estimator, "pointer_"))
    return next((k for k in learned if model.chain[source(model.chain[k].reads[0])].step == "backbone"), "")


class Where:
    """Scores every patch of one image. Only regions are stored, so the image passes through the backbone again."""

    def __init__(self, model: Model, image: str, file: Path) -> None:
        self._model, self._image, self._file, self._step = model, image, file, pointing_step(model)
        self._features = model.chain[source(model.chain[self._step].reads[0])].instance

    def mask(self, label: int) -> np.ndarray:
        """Return the patches that show a label most. If nothing tells them apart, it is all of them."""
        estimators, (vectors, alike) = self._model.estimators, self._patches
        scores = _to_best(Pointer(*estimators[self._step].pointer_).scores(vectors)[..., label])
        if text := self._model.step_of("text"):
            fits = unit(vectors) @ estimators[text].words_[label]
            scores += _to_best(fits - fits.min()) / (
                1 + estimators[FINAL].examples_[label] / EXAMPLES_WORTH_A_WORD
            )
        scores = gaussian_filter((alike @ scores.ravel()).reshape(scores.shape), BLUR, mode="nearest")
        return scores >= min(CUT * scores.max(), scores.max())

    @cached_property
    def _patches(self) -> tuple[np.ndarray, np.ndarray]:
        """Each patch as if it were a region, and the weights by which patches share their scores."""
        step = self._features
        backbone = step.on_cpu
        grid = backbone.embed(step.open(self._file, self._image)).patches
        tokens = grid.reshape(-1, grid.shape[2])
        own = unit(unit(tokens) - unit(tokens).mean(axis=0))
        vectors = backbone.pool(tokens, np.eye(len(tokens), dtype=bool)).reshape(*grid.shape[:2], -1)
        return vectors, softmax(SHARPNESS * own @ own.T, axis=1)


def _to_best(scores: np.ndarray) -> np.ndarray:
    return scores / max(np.abs(scores).max(), 1e-9)
