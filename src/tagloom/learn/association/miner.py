"""Level-wise mining of fuzzy class association rules."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_scalar

from tagloom.bags import Bags
from tagloom.errors import NothingLearnedError, TagloomError
from tagloom.labels import NO, UNKNOWN, YES
from tagloom.learn.association.conditions import NO_TERM, Conditions
from tagloom.learn.association.counting import SLACK, extend, information
from tagloom.learn.association.wording import ReadableRulesMixin
from tagloom.learn.base import label_matrix
from tagloom.learn.validation import validate_bags
from tagloom.parallel import blocks, thread_map

MAX_CANDIDATES = 2_000_000_000  # (condition, term, label) triples to count in one level
MAX_RULES = 10_000_000  # frequent rules to hold from one level
MOST_JOINTS = 2_000_000  # (condition, row) pairs in one batch


def rule_table(size: int, max_terms: int) -> np.ndarray:
    """Return an empty table of rules. `hits` and `cover` are fuzzy counts of images."""
    fields = [("label", "i4"), ("terms", "i4", (max_terms,)), ("hits", "f8"), ("cover", "f8")]
    return np.zeros(size, fields)


class RuleMiner(ReadableRulesMixin, BaseEstimator):
    """Mine class association rules ``terms -> label`` from fuzzy or binary items, after [1]_.

    Rules are found level by level, as in Apriori. An image meets a rule to the degree that its
    best region does. A rule's *hits* are the sum of those degrees over the images that have the label,
    and its *cover* is the sum over all images on which the label is known. Its confidence is hits /
    cover.

    Parameters
    ----------
    max_terms : int, default=3
        The largest number of terms in a rule.
    min_support : float, default=0.05
        The minimum hits, as a share of the images that `support_within` selects.
    min_hits : float, default=2.0
        The minimum hits, as a number of images.
    min_confidence : float, default=0.0
        The minimum confidence.
    min_lift : float, default=2.0
        The minimum confidence, as a multiple of the label's base rate.
    support_within : {"label", "all"}, default="label"
        "label" measures support among the images that have the label. It also caps `min_hits` at a
        third of those images, and caps the confidence that `min_lift` requires at a fifth of the way
        from the base rate to 1. "all" is the classic definition: support is measured among all images
        on which the label is known, and there are no caps.
    beam : int or None, default=100
        For each label and level, keep and extend only this many rules, those with the highest
        information gain. None finds every rule.
    conjunction : {"product", "minimum"}, default="product"
        The t-norm that combines the memberships of a rule's terms.
    terms_per_feature : int, default=1
        The number of consecutive columns that describe one feature. A rule has at most one term from
        each feature.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.

    Attributes
    ----------
    rules_ : structured ndarray of shape (n_rules,)
        The rules, sorted by label. The fields are `label` (an index into `classes_`), `terms`
        (`max_terms` column numbers, padded with -1), `hits` and `cover`.
    classes_ : ndarray of shape (n_labels,)
        The sorted classes, or the column numbers if `y` was a matrix.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The names of those features. Defined only if `X` had string column names.

    References
    ----------
    .. [1] Li Zhixin, Li Lingzhi and Zhang Canlong, "Automatic image annotation based on fuzzy
       association rules and decision trees", CAAI Transactions on Intelligent Systems 10(4), 2015.

    Examples
    --------
    >>> X = [[1, 0], [0.8, 0.2], [0, 1], [0.2, 0.8]]
    >>> rules = RuleMiner(max_terms=1).fit(X, ["cat", "cat", "dog", "dog"]).rules_
    >>> (rules["hits"] / rules["cover"]).round(2)
    array([0.9, 0.9])
    """

    def __init__(
        self,
        max_terms: int = 3,
        min_support: float = 0.05,
        min_hits: float = 2.0,
        min_confidence: float = 0.0,
        min_lift: float = 2.0,
        support_within: str = "label",
        beam: int | None = 100,
        conjunction: str = "product",
        terms_per_feature: int = 1,
        n_jobs: int | None = None,
    ) -> None:
        self.max_terms = max_terms
        self.min_support = min_support
        self.min_hits = min_hits
        self.min_confidence = min_confidence
        self.min_lift = min_lift
        self.support_within = support_within
        self.beam = beam
        self.conjunction = conjunction
        self.terms_per_feature = terms_per_feature
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Mine the rules.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_terms), or list of ndarray
            Memberships from 0 to 1: one row for each image, or one array of shape (n_regions, n_terms)
            for each image.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            One class for each sample, or a matrix of 1 (yes), 0 (no) and -1 (unknown) with at least two
            columns.
        groups : array-like of shape (n_terms,) or None, default=None
            A number for each term, in the place of `terms_per_feature`. A rule has one term at most with each.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        NothingLearnedError
            If no rule passes the thresholds.
        TagloomError
            If one level has over 2 billion candidates or, without a beam, over 10 million frequent
            rules.
        """
        self._check_settings()
        bags = validate_bags(self, X, reset=True, ensure_non_negative=True)
        labels, self.classes_, _ = label_matrix(y, bags.size)
        examples, known = (labels == YES).sum(axis=0), (labels != UNKNOWN).sum(axis=0)
        rates = examples / np.maximum(known, 1)
        if self.support_within == "label":
            min_hits = np.maximum(self.min_support * examples, np.minimum(self.min_hits, examples / 3))
            lifted = np.minimum(self.min_lift * rates, rates + (1 - rates) / 5)
        else:
            min_hits = np.maximum(self.min_support * known, self.min_hits)
            lifted = self.min_lift * rates
        min_confidence = np.maximum(self.min_confidence, lifted) * SLACK

        groups = np.arange(bags.rows.shape[1]) // self.terms_per_feature if groups is None else groups
        if len(groups) != bags.rows.shape[1]:
            raise ValueError(f"There are {bags.rows.shape[1]} terms, but {len(groups)} groups.")
        kept, best = [], 0.0
        for level in self._levels(bags, labels, np.asarray(groups, np.intp), min_hits, (examples, known)):
            confidence = level["hits"] / level["cover"]
            kept.append(level[confidence >= min_confidence[level["label"]]])
            best = max(best, confidence.max(initial=0))
        rules = np.concatenate(kept)
        if not len(rules):
            raise NothingLearnedError(self._advice(best))
        self.rules_ = rules[np.argsort(rules["label"], kind="stable")]
        return self

    def _levels(
        self, bags: Bags, labels: np.ndarray, groups: np.ndarray, min_hits: np.ndarray, totals: tuple
    ) -> Iterator[np.ndarray]:
        """Yield the frequent rules with one term, then those with two, and so on."""
        each_row = Conditions(Bags.single(bags.rows), self.conjunction)
        data = bags.rows, bags.owners, _marks(labels), groups
        level = rule_table(labels.shape[1], self.max_terms)
        level["label"], level["terms"] = np.arange(len(level)), NO_TERM
        for length in range(self.max_terms):
            if len(level) * len(groups) > MAX_CANDIDATES:
                raise self._explosion(length + 1, f"{len(level) * len(groups):,} candidates")
            level = self._next_level(level, length, data, each_row, min_hits, totals)
            yield level
            if not len(level):
                return

    def _next_level(
        self,
        level: np.ndarray,
        length: int,
        data: tuple,
        each_row: Conditions,
        min_hits: np.ndarray,
        totals: tuple,
    ) -> np.ndarray:
        parents, which = _distinct_rows(level["terms"][:, :length])
        wanted = csr_array((np.ones(len(level), bool), (which, level["label"])))
        options = self.beam is None, self.conjunction == "minimum"
        rows, _, (pointers, _), _ = data
        # With one row for each image, covers are sums of products, which BLAS gives many times faster.
        linear = self.conjunction == "product" and len(rows) == len(pointers) - 1

        def count(part: slice) -> np.ndarray:
            joints = each_row.degrees(parents[part])
            covers = joints[: None if linear else 0] @ rows
            limits = np.column_stack([min_hits, floor, *totals])
            found, counts = extend(
                *data, parents[part], joints, covers, _pair(wanted[part]), limits, *options
            )
            rules = rule_table(len(found), self.max_terms)
            rules["label"] = found[:, 2]
            rules["hits"], rules["cover"] = counts.T
            rules["terms"] = NO_TERM
            terms = np.column_stack([parents[part][found[:, 0]], found[:, 1]])
            rules["terms"][:, : length + 1] = terms if self.beam is None else np.sort(terms, axis=1)
            return rules

        # Count in batches of bounded size. Later batches keep only rules as good as the beam's worst.
        size = min(500_000 * len(parents) // len(level) // rows.shape[1], MOST_JOINTS // len(rows))
        parts = blocks(len(parents), max(1, size))
        floor = np.full(len(min_hits), -np.inf)
        found = [level[:0]]
        for batch in blocks(len(parts), 4):
            found += thread_map(count, parts[batch], self.n_jobs)
            if self.beam is None:
                if sum(map(len, found)) > MAX_RULES:
                    raise self._explosion(length + 1, f"over {MAX_RULES:,} frequent rules")
            elif sum(map(len, found[1:])) > len(found[0]) / 2 or batch.stop == len(parts):
                best, floor = _best(np.concatenate(found), self.beam, *totals)
                found = [best]
        return np.concatenate(found)

    def _check_settings(self) -> None:
        check_scalar(self.max_terms, "max_terms", Integral, min_val=1)
        check_scalar(self.min_support, "min_support", Real, min_val=0, max_val=1)
        check_scalar(self.min_confidence, "min_confidence", Real, min_val=0, max_val=1)
        if self.beam is not None:
            check_scalar(self.beam, "beam", Integral, min_val=1)
        if self.conjunction not in ("product", "minimum"):
            raise ValueError(f"conjunction must be 'product' or 'minimum', got {self.conjunction!r}.")
        if self.support_within not in ("label", "all"):
            raise ValueError(f"support_within must be 'label' or 'all', got {self.support_within!r}.")

    def _advice(self, best_confidence: float) -> str:
        if best_confidence == 0:
            return (
                f"0 rules: no condition has enough support. Lower min_support ({self.min_support}) "
                f"or min_hits ({self.min_hits})."
            )
        name = "min_confidence" if best_confidence < self.min_confidence else "min_lift"
        return (
            f"0 rules: the best confidence with enough support is {best_confidence:.2f}. "
            f"Lower {name} ({getattr(self, name)}) or min_support ({self.min_support})."
        )

    def _explosion(self, length: int, amount: str) -> TagloomError:
        return TagloomError(
            f"Rules with {length} terms would mean {amount}. Raise min_support "
            f"({self.min_support}), lower max_terms ({self.max_terms}) or set a smaller beam "
            f"({self.beam})."
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.positive_only = True
        return tags


def _marks(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """List each image's labels in CSR form. An unknown label is offset by the number of labels."""
    images, columns = np.divmod(np.flatnonzero(labels != NO), labels.shape[1])
    columns += labels.shape[1] * (labels[images, columns] == UNKNOWN)
    return np.searchsorted(images, np.arange(len(labels) + 1)), columns


def _pair(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    return matrix.indptr.astype(np.intp), matrix.indices.astype(np.intp)


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique(axis=0, return_inverse=True), but many times faster on small integers."""
    which = np.zeros(len(rows), np.intp)
    for column in rows.T:
        which = np.unique(which * (int(column.max(initial=0)) + 2) + column, return_inverse=True)[1]
    distinct = np.empty((which.max(initial=-1) + 1, rows.shape[1]), rows.dtype)
    distinct[which] = rows
    return distinct, which


def _best(rules: np.ndarray, beam: int, *totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each label's `beam` most informative distinct rules, and the gain needed to join them."""
    which = _distinct_rows(np.column_stack([rules["label"], rules["terms"]]))[1]
    rules = rules[np.unique(which, return_index=True)[1]]
    gain = information(rules["hits"], rules["cover"], *(total[rules["label"]] for total in totals))
    order = np.lexsort((-gain, rules["label"]))
    rules, gain = rules[order], gain[order]
    place = np.arange(len(rules)) - np.searchsorted(rules["label"], rules["label"])
    floor = np.full(len(totals[0]), -np.inf)
    floor[rules["label"][place == beam - 1]] = gain[place == beam - 1]
    return rules[place < beam], floor
