"""Phrases for SigLIP's vectors, from lists of what regions often show and of where."""

from functools import cache

import numpy as np

from tagloom.learn.normalise import unit
from tagloom.neural.checkpoints import Checkpoint
from tagloom.neural.text import listed, remembered_words

THINGS, SURROUNDINGS = "phrases.txt", "surroundings.txt"
PROMPTS = {THINGS: "a close-up photo of {}.", SURROUNDINGS: "a photo taken {}."}


def nearest_phrases(vectors: np.ndarray, checkpoint: Checkpoint, file: str) -> list[str]:
    """Return each vector's most similar phrase, with a penalty on phrases similar to all the vectors."""
    fit, phrases = unit(vectors) @ embed_phrases(checkpoint, file).T, listed(file)
    return [phrases[best] for best in (fit - 0.5 * fit.mean(axis=0)).argmax(axis=1)]


@cache
def embed_phrases(checkpoint: Checkpoint, file: str) -> np.ndarray:
    """Return the vectors of one of the lists."""
    return remembered_words(listed(file), checkpoint, PROMPTS[file])
