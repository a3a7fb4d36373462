"""What the text tower makes of each label's name."""

from types import SimpleNamespace

import numpy as np

from tagloom.labels import LEVEL, Labels
from tagloom.learn.kernels.plateaus import mean_of_best
from tagloom.learn.normalise import unit
from tagloom.neural.checkpoints import checkpoint_of, reads_text
from tagloom.neural.text import embed_subjects, embed_words, prepare_text
from tagloom.steps.base import ScoringStep
from tagloom.typed_words import phrases_of

# A word's fit is its cosine with a photo, less this share of that of the everyday subject that fits best.
RIVAL_SHARE = 0.5
POOR_FIT, PLAIN_FIT = 0.02, 0.057  # the fit of a word that has nothing to do with a photo, and of a true one
# By how much a word's best photos fit it better than any everyday subject: if it is absent, and if present.
ABSENT_MARGIN, PRESENT_MARGIN = -0.035, 0.008
WEIGHT_OF_POOR = 20


class TextScores(ScoringStep):
    """Reads the backbone's `vector`, and gives how well each word fits: 0 as usual, and 1 at its best.

    A word may suit no image at all, so its best counts as 1 only if it fits well outright. The step is
    left out if the backbone has no text tower.
    """

    supervised = False
    sees_unlabelled = True

    backbone: str = "fast"
    words: tuple[str, ...] = ()
    prompt: str = "a photo of {}."

    def needed(self) -> bool:
        return reads_text(self.backbone)

    def prepare(self) -> None:
        prepare_text(checkpoint_of(self.backbone))

    def fit(self, model: SimpleNamespace, labels: Labels, vectors: np.ndarray) -> None:
        checkpoint, phrases = checkpoint_of(self.backbone), phrases_of(self.words, labels.names)
        words = [phrases.get(name) or name.split(LEVEL)[-1].replace("_", " ") for name in labels.names]
        model.words_ = embed_words(words, checkpoint, self.prompt)
        model.subjects_ = embed_subjects(checkpoint)
        fits = _fits(model, vectors)
        own = len(fits) / (len(fits) + WEIGHT_OF_POOR)
        usual = np.minimum(own * np.median(fits, axis=0) + (1 - own) * POOR_FIT, 2 * POOR_FIT)
        best = np.maximum(mean_of_best(fits), usual + POOR_FIT)
        margins = mean_of_best(_fits(model, vectors, 1))
        present = np.interp(margins, [ABSENT_MARGIN, PRESENT_MARGIN], [0.1, 1])
        model.zeros_ = np.stack([usual, np.full_like(usual, POOR_FIT)])
        model.spans_ = np.stack([(best - usual) / present, np.full_like(usual, PLAIN_FIT - POOR_FIT)])

    def apply(self, model: SimpleNamespace, vectors: np.ndarray) -> np.ndarray:
        return ((_fits(model, vectors)[:, None] - model.zeros_) / model.spans_).min(axis=1).astype(np.float32)


def _fits(model: SimpleNamespace, vectors: np.ndarray, share: float = RIVAL_SHARE) -> np.ndarray:
    summaries = unit(vectors[:, 0])
    return summaries @ model.words_.T - share * (summaries @ model.subjects_.T).max(axis=1)[:, None]
