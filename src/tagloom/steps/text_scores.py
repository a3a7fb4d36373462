"""What the text tower makes of each label's name."""

from types import SimpleNamespace

import numpy as np

from tagloom.labels import Labels
from tagloom.learn.kernels.plateaus import mean_of_best
from tagloom.learn.normalise import unit
from tagloom.neural.registry import BackboneName, checkpoint_of, reads_text
from tagloom.neural.text import embed_subjects, prepare_text, remembered_words
from tagloom.steps.base import ScoringStep
from tagloom.typed_words import phrases_of, text_of

# A fit is a cosine with a photo, less a share of that of the everyday subject that fits the photo best.
# These are that share, the fit of a name that has nothing to do with a photo, and that of a true one.
# A label's examples tell it from its rivals; a word has only its name.
FOR_A_WORD, FOR_A_LABEL = (0.5, 0.02, 0.057), (0, 0.06, 0.12)
# By how much a word's best photos fit it better than any everyday subject: if it is absent, and if present.
ABSENT_MARGIN, PRESENT_MARGIN = -0.035, 0.008
SAME_WORD = 0.95
WEIGHT_OF_POOR = 20


class TextScores(ScoringStep):
    """Reads the backbone's `vector`, and gives how well each word fits: 0 as usual, and 1 at its best.

    A word may suit no image at all, so its best counts as 1 only if it fits well outright. The step is
    left out if the backbone has no text tower.
    """

    supervised = False
    sees_unlabelled = True

    backbone: BackboneName = "fast"
    words: tuple[str, ...] = ()
    prompt: str = "a photo of {}."

    def needed(self) -> bool:
        return reads_text(self.backbone)

    def prepare(self) -> None:
        prepare_text(checkpoint_of(self.backbone))

    def fit(self, model: SimpleNamespace, labels: Labels, vectors: np.ndarray) -> None:
        checkpoint, phrases = checkpoint_of(self.backbone), phrases_of(self.words, labels.names)
        words = [text_of(name, phrases.get(name)) for name in labels.names]
        model.words_ = remembered_words(words, checkpoint, self.prompt)
        model.subjects_ = embed_subjects(checkpoint)
        is_word = np.array([name in phrases for name in labels.names], bool)
        model.shares_, poor, plain = np.where(is_word[:, None], FOR_A_WORD, FOR_A_LABEL).T
        fits = _fits(model, vectors)
        own = len(fits) / (len(fits) + WEIGHT_OF_POOR)
        usual = np.minimum(own * np.median(fits, axis=0) + (1 - own) * poor, 2 * poor)
        span = np.maximum(mean_of_best(fits) - usual, poor) / np.where(is_word, _presence(model, vectors), 1)
        model.zeros_, model.spans_ = np.stack([usual, poor]), np.stack([span, plain - poor])

    def apply(self, model: SimpleNamespace, vectors: np.ndarray) -> np.ndarray:
        return ((_fits(model, vectors)[:, None] - model.zeros_) / model.spans_).min(axis=1).astype(np.float32)


def _fits(model: SimpleNamespace, vectors: np.ndarray) -> np.ndarray:
    summaries = unit(vectors[:, 0])
    return summaries @ model.words_.T - model.shares_ * (summaries @ model.subjects_.T).max(axis=1)[:, None]


def _presence(model: SimpleNamespace, vectors: np.ndarray) -> np.ndarray:
    """Judge from 0.1 to 1 whether each word is in the collection: somewhere it must fit about as well as any.

    An everyday word, such as "bird", need not beat the run's other words, which may name kinds of it.
    """
    summaries = unit(vectors[:, 0])
    cosines, subject = summaries @ model.words_.T, (summaries @ model.subjects_.T).max(axis=1, keepdims=True)
    everyday = (model.words_ @ model.subjects_.T).max(axis=1) > SAME_WORD
    other = np.where(everyday, -1, cosines.max(axis=1, keepdims=True, initial=-1) - PRESENT_MARGIN)
    margins = mean_of_best(cosines - np.maximum(subject, other))
    return np.interp(margins, [ABSENT_MARGIN, PRESENT_MARGIN], [0.1, 1])
