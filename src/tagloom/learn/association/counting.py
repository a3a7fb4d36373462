"""The miner's inner loop: support and confidence of every one-term extension of a condition."""

import numpy as np
from numba import njit

SLACK = 1 - 1e-6  # a tolerance, so that float32 rounding cannot put a sum just below its threshold
FAST_MATH = {"reassoc", "contract", "nsz", "arcp", "nnan"}  # infinities must survive: a floor can be -inf


@njit(cache=True, nogil=True, fastmath=FAST_MATH)
def extend(
    rows: np.ndarray,
    owners: np.ndarray,
    marks: tuple[np.ndarray, np.ndarray],
    groups: np.ndarray,
    parents: np.ndarray,
    joints: np.ndarray,
    covers: np.ndarray,
    wanted: tuple[np.ndarray, np.ndarray],
    limits: np.ndarray,
    ordered: bool,
    minimum: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Count `parent and term -> label` for each parent, each term and the parent's wanted labels.

    One pass over the images that meet a parent serves all terms and all labels. `owners` gives each
    row's image, and `joints` the degree to which it meets each parent. If the `covers` of all
    extensions are given, only the images that have a wanted label are visited.

    `marks` and `wanted` are CSR (pointers, indices) pairs. `marks` lists each image's labels, with an
    unknown label offset by the number of labels. `wanted` lists the labels for which each parent is
    frequent. With `ordered`, only terms after the parent's last are added. `limits` has a row for each
    label: the least hits, the least gain, its examples, and the images on which it is known.

    Returns int (parent, term, label) and float (hits, cover) for each rule within the limits.
    """
    n_terms, n_labels = rows.shape[1], len(limits)
    slot, best = np.full(2 * n_labels, -1), np.empty(n_terms, np.float32)
    found, counts = np.empty((1024, 3), np.int32), np.empty((1024, 2))
    met, (pointers, marked), size = np.empty(len(rows), np.uint32), marks, 0
    for parent in range(len(joints)):
        joint = joints[parent]
        labels = wanted[1][wanted[0][parent] : wanted[0][parent + 1]]
        first = parents[parent].max() + 1 if ordered and parents.shape[1] else 0
        width = n_terms - first
        slot[labels] = np.arange(len(labels))
        slot[labels + n_labels] = np.arange(len(labels), 2 * len(labels))
        sums = np.zeros((2 * len(labels), width))
        cover = covers[parent, first:].astype(np.float64) if len(covers) else np.zeros(width)

        count = 0
        for row in range(len(rows)):  # without a branch, as which rows are met is unpredictable
            met[count] = row
            count += joint[row] > 0
        for place in range(count):
            row, image = met[place], owners[met[place]]
            if len(covers):
                last = -1
                for mark in range(pointers[image], pointers[image + 1]):
                    last = max(last, slot[marked[mark]])
                if last < 0:
                    continue
            further, degree = place > 0 and owners[met[place - 1]] == image, joint[row]
            for term in range(width):
                member = rows[row, np.uintp(first + term)]
                value = min(degree, member) if minimum else degree * member
                best[term] = max(best[term], value) if further else value
            if place + 1 < count and owners[met[place + 1]] == image:
                continue
            for term in range(0 if len(covers) else width):
                cover[term] += best[term]
            for mark in range(pointers[image], pointers[image + 1]):
                target = slot[marked[mark]]
                if target >= 0:
                    for term in range(width):
                        sums[target, term] += best[term]
        slot[labels] = -1
        slot[labels + n_labels] = -1

        for term in parents[parent]:
            for other in range(width):
                if groups[first + other] == groups[term]:
                    sums[:, other] = 0
        while size + len(labels) * width > len(found):
            found, counts = np.concatenate((found, found)), np.concatenate((counts, counts))
        for i, label in enumerate(labels):
            min_hits, floor, yes, total = limits[label]
            for term in range(width):
                hits = sums[i, term]
                if hits > 0 and hits >= min_hits * SLACK:
                    covered = max(hits, cover[term] - sums[len(labels) + i, term])
                    if floor == -np.inf or _reaches(floor, hits, covered, yes, total):
                        found[size, 0], found[size, 1], found[size, 2] = parent, first + term, label
                        counts[size, 0], counts[size, 1] = hits, covered
                        size += 1
    return found[:size], counts[:size]


@njit(cache=True, nogil=True, error_model="numpy")
def information(hits: np.ndarray, cover: np.ndarray, yes: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Return each condition's information gain about its label, negated if it makes the label rarer."""
    return np.array([_gain(hits[i], cover[i], yes[i], total[i]) for i in range(len(hits))])


@njit(cache=True, nogil=True, error_model="numpy", inline="always")
def _reaches(floor: float, hits: float, cover: float, yes: float, total: float) -> bool:
    """Pearson's statistic is never below the gain, and needs no logarithm."""
    rate = yes / total
    excess = max(hits - cover * rate, 0)
    if excess * excess * total < 0.999 * floor * cover * (total - cover) * rate * (1 - rate):
        return False
    return _gain(hits, cover, yes, total) >= floor - 1e-9


@njit(cache=True, nogil=True, error_model="numpy")
def _gain(hits: float, cover: float, yes: float, total: float) -> float:
    rate, rest, gain = yes / total, max(total - cover, 1e-9), 0.0
    for part, size in ((hits, cover), (min(max(yes - hits, 0), rest), rest)):
        for seen, expected in ((part, size * rate), (size - part, size * (1 - rate) + 1e-12)):
            gain += seen * np.log(seen / expected) if seen > 0 else 0
    return gain if hits > cover * rate else -gain
