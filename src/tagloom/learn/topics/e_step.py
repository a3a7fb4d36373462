"""PLSA's E-step, for dense and for sparse counts."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import issparse

TINY = np.float32(1e-12)  # keeps products of probabilities clear of the slow subnormal range


class Expectation(NamedTuple):
    """With R = counts / (mixtures @ topics): R @ topics.T, mixtures.T @ R, and the log-likelihood."""

    by_document: np.ndarray
    by_word: np.ndarray | None
    likelihood: float


def expect(counts: Any, mixtures: np.ndarray, topics: np.ndarray, fitting: bool) -> Expectation:
    """Take one E-step on a block of documents. Unless `fitting`, only `by_document` is worked out."""
    if issparse(counts):
        columns = np.ascontiguousarray(topics.T)
        by_document, by_word = (np.zeros_like(mixtures), np.zeros_like(columns if fitting else columns[:0]))
        total = _sparse(counts.indptr, counts.indices, counts.data, mixtures, columns, by_document, by_word)
        return Expectation(by_document, by_word.T if fitting else None, total)
    chances = mixtures @ topics
    likelihood = _dot(counts.ravel(), np.log(chances).ravel()) if fitting else 0.0
    ratios = np.divide(counts, chances, out=chances)
    return Expectation(ratios @ topics.T, mixtures.T @ ratios if fitting else None, likelihood)


@njit(cache=True, nogil=True, fastmath=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += np.float64(a[i] * b[i])
    return total


@njit(cache=True, nogil=True, fastmath=True)
def _sparse(
    pointers: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    mixtures: np.ndarray,
    columns: np.ndarray,
    by_document: np.ndarray,
    by_word: np.ndarray,
) -> float:
    likelihood = 0.0
    for document in range(len(mixtures)):
        mixture, own = mixtures[document], by_document[document]
        for entry in range(pointers[document], pointers[document + 1]):
            column, chance = columns[words[entry]], np.float32(0)
            for topic in range(len(mixture)):
                chance += mixture[topic] * column[topic]
            ratio = counts[entry] / chance
            for topic in range(len(mixture)):
                own[topic] += ratio * column[topic]
            if len(by_word):
                likelihood += counts[entry] * np.log(chance)
                shared = by_word[words[entry]]
                for topic in range(len(mixture)):
                    shared[topic] += ratio * mixture[topic]
    return likelihood
