"""The degrees to which images meet the conditions of rules."""

import numpy as np
from numba import njit

from tagloom.bags import Bags

NO_TERM = -1


class Conditions:
    """Evaluates conjunctions of terms on a set of images.

    An image's degree for a condition is the maximum over its regions.
    """

    def __init__(self, memberships: Bags, conjunction: str) -> None:
        # All first regions come first, then all second ones. Images with more regions lead, so that
        # each such layer lines up with the start of the one before, and maxima are taken a layer at a time.
        self._order = np.argsort(-np.diff(memberships.starts), kind="stable")
        owners = memberships.owners
        layers = np.arange(len(owners)) - memberships.starts[owners]
        rows = np.lexsort((np.argsort(self._order)[owners], layers))
        self._columns = np.ascontiguousarray((memberships.rows[rows] if layers.any() else memberships.rows).T)
        self._starts = np.cumsum([0, *np.bincount(layers)])
        self._minimum = conjunction == "minimum"

    def degrees(self, terms: np.ndarray) -> np.ndarray:
        """Return (rules, images) for a (rules, length) array of terms padded with `NO_TERM`."""
        return _degrees(self._columns, self._starts, self._order, terms, self._minimum)


@njit(cache=True, nogil=True, fastmath=True)
def _degrees(
    columns: np.ndarray, starts: np.ndarray, order: np.ndarray, terms: np.ndarray, minimum: bool
) -> np.ndarray:
    degrees = np.empty((len(terms), len(order)), np.float32)
    best, scratch = np.empty(len(order), np.float32), np.empty(len(order), np.float32)
    single = len(starts) == 2 and starts[1] == len(order)
    for rule in range(len(terms)):
        if single:
            _join(columns, 0, terms[rule], minimum, degrees[rule])
            continue
        best[:] = 0
        for layer in range(len(starts) - 1):
            joint = scratch[: starts[layer + 1] - starts[layer]]
            _join(columns, starts[layer], terms[rule], minimum, joint)
            for place in range(len(joint)):
                best[place] = max(best[place], joint[place])
        for place, image in enumerate(order):
            degrees[rule, np.uintp(image)] = best[place]
    return degrees


@njit(cache=True, nogil=True, fastmath=True)
def _join(columns: np.ndarray, start: int, terms: np.ndarray, minimum: bool, joint: np.ndarray) -> None:
    joint[:] = 1
    for term in terms:
        if term != NO_TERM:
            column = columns[term, start:]
            for row in range(len(joint)):
                joint[row] = min(joint[row], column[row]) if minimum else joint[row] * column[row]
