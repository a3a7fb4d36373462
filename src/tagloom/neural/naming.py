"""Phrases for SigLIP's vectors, from a list of things that regions often show."""

from functools import cache

import numpy as np

from tagloom.neural.checkpoints import Checkpoint
from tagloom.neural.text import embed_text, listed


def nearest_phrases(vectors: np.ndarray, checkpoint: Checkpoint) -> list[str]:
    """Return each vector's most similar phrase, with a penalty on phrases similar to all the vectors."""
    phrases, embedded = _phrases(checkpoint)
    fit = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)) @ embedded.T
    return [phrases[best] for best in (fit - 0.7 * fit.mean(axis=0)).argmax(axis=1)]


@cache
def _phrases(checkpoint: Checkpoint) -> tuple[list[str], np.ndarray]:
    phrases = listed("phrases.txt")
    return phrases, embed_text([f"a close-up photo of {phrase}" for phrase in phrases], checkpoint)
