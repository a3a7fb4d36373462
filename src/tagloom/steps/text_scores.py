"""What the text tower makes of each label's name."""

from types import SimpleNamespace

import numpy as np

from tagloom.labels import LEVEL, Labels
from tagloom.learn.normalise import unit
from tagloom.neural.text import embed_text, prepare_text
from tagloom.steps.base import ScoringStep

# The mean and deviation of the cosine between a photograph and a word that has nothing to do with it.
USUAL_MEAN, USUAL_SPREAD = 0.003, 0.025
WEIGHT_OF_USUAL = 20
# A word with no example may be in no image at all, so it must also fit well outright: by this much
# for each deviation that it is given.
POOR_FIT, FIT_PER_DEVIATION = 0.05, 0.012


class TextScores(ScoringStep):
    """Reads the backbone's `vector`, and gives how far each word stands above its usual fit.

    Only the `accurate` backbone has a text tower; with `fast` the step is left out.
    """

    supervised = False

    backbone: str = "fast"
    words: tuple[str, ...] = ()
    prompt: str = "a photo of {}."

    def needed(self) -> bool:
        return self.backbone == "accurate"

    def prepare(self) -> None:
        prepare_text()

    def fit(self, model: SimpleNamespace, labels: Labels, vectors: np.ndarray) -> None:
        words = [name.split(LEVEL)[-1].replace("_", " ") for name in labels.names]
        model.words_ = embed_text([self.prompt.replace("{}", word) for word in words])
        unseen = {word.casefold() for word in self.words}
        model.unseen_ = np.array([name.casefold() in unseen for name in labels.names])
        cosines = unit(vectors[:, 0]) @ model.words_.T
        own = len(cosines) / (len(cosines) + WEIGHT_OF_USUAL)
        model.mean_ = own * cosines.mean(axis=0) + (1 - own) * USUAL_MEAN
        model.spread_ = own * cosines.std(axis=0) + (1 - own) * USUAL_SPREAD

    def apply(self, model: SimpleNamespace, vectors: np.ndarray) -> np.ndarray:
        cosines = unit(vectors[:, 0]) @ model.words_.T
        most = np.where(model.unseen_, (cosines - POOR_FIT) / FIT_PER_DEVIATION, np.inf)
        return np.minimum((cosines - model.mean_) / model.spread_, most)
