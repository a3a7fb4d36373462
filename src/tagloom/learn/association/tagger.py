"""Pruning mined rules, and tagging by their votes."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils import Tags, check_scalar
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from tagloom.bags import Bags, is_bags
from tagloom.errors import NothingLearnedError, TagloomError
from tagloom.labels import UNKNOWN, YES
from tagloom.learn.association.categories import is_mixed
from tagloom.learn.association.conditions import Conditions
from tagloom.learn.association.miner import RuleMiner
from tagloom.learn.association.partition import FuzzyPartition
from tagloom.learn.association.printed_gain import printed_survivors
from tagloom.learn.association.soft_labels import soft_labels
from tagloom.learn.association.voting import select, weigh
from tagloom.learn.association.wording import ReadableRulesMixin
from tagloom.learn.base import Tagger, base_rates
from tagloom.learn.validation import validate_bags
from tagloom.parallel import thread_map

MAX_DEGREES = 200_000_000  # rules of one label times images
TABLE_BEAM = 30


class RuleTagger(ReadableRulesMixin, Tagger):
    """Mine fuzzy association rules, prune them, and score images by the remaining rules.

    A label's log-odds are its bias plus the sum, over its rules, of the rule's weight times the degree
    to which the image meets the rule. The weights are non-negative and are fitted by logistic
    regression.

    Parameters
    ----------
    miner : RuleMiner or None, default=None
        The miner, which is cloned and fitted. None uses the default settings, but a beam of 30 after
        a partition. To reuse the rules of a fitted miner, wrap it in `sklearn.frozen.FrozenEstimator`.
    pruning : {"exact", "printed", "none"}, default="exact"
        "exact" selects each label's rules greedily, by `min_gain` and `max_rules`. With ``min_gain=0``
        and ``max_rules=None`` it drops only the rules whose weight is zero, which changes no score.
        "printed" is the information gain test of [1]_. "none" keeps every rule.
    min_gain : float, default=0.5
        With "exact" pruning, selection stops when the next rule lowers the penalised log-loss, summed
        over the images, by fewer bits than this. A label's first rule is exempt.
    max_rules : int or None, default=40
        With "exact" pruning, the largest number of rules for one label. None sets no limit.
    penalty : float, default=0.3
        The strength of the L2 penalty on the weights. Must be positive.
    n_jobs : int or None, default=None
        The number of threads. None means 1, except in a `joblib.parallel_config` context, and -1 means
        all processors.
    partition : "auto", FuzzyPartition or None, default="auto"
        What turns `X` into memberships. It is cloned and fitted. None means that `X` holds memberships. "auto"
        is None if every value is a number from 0 to 1, and otherwise ``FuzzyPartition(cumulative=True)``.
    smoothing : float, default=0
        The share of each label's weight, from 0 to 1, that is moved to samples whose look-alikes have
        the label, before rules are chosen and weighted. It helps short rule books for rare labels.

    Attributes
    ----------
    rules_ : structured ndarray of shape (n_rules,)
        The kept rows of the miner's `rules_`, sorted by label and then by decreasing weight.
    weights_ : ndarray of shape (n_rules,)
        The weight of each rule.
    bias_ : ndarray of shape (n_labels,)
        The log-odds of each label for an image that meets no rule.
    n_mined_ : int
        The number of rules before pruning.
    conjunction_ : str
        The miner's `conjunction`.
    label_names_ : ndarray of shape (n_labels,)
        The columns of `y` if that was a data frame, and otherwise `classes_`.
    partition_ : FuzzyPartition or None
        The fitted partition, whose columns the rules' terms are.
    scaling_ : ndarray of shape (2,)
        The slope and the offset by which `predict_proba` turns scores into log-odds.
    classes_ : ndarray of shape (n_labels,)
        The sorted classes, or the column numbers if `y` was a matrix.
    multilabel_ : bool
        Whether `y` was a matrix.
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
    >>> RuleTagger().fit(X, ["cat", "cat", "dog", "dog"]).predict([[0.9, 0.1]])
    array(['cat'], dtype='<U3')
    """

    partition_: FuzzyPartition | None = None

    def __init__(
        self,
        miner: Any = None,
        pruning: str = "exact",
        min_gain: float = 0.5,
        max_rules: int | None = 40,
        penalty: float = 0.3,
        n_jobs: int | None = None,
        partition: Any = "auto",
        smoothing: float = 0,
    ) -> None:
        self.miner = miner
        self.pruning = pruning
        self.min_gain = min_gain
        self.max_rules = max_rules
        self.penalty = penalty
        self.n_jobs = n_jobs
        self.partition = partition
        self.smoothing = smoothing

    def fit(self, X: Any, y: Any) -> Self:
        """Mine the rules, prune them and fit their weights.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or list of ndarray
            A table, or memberships from 0 to 1: one row for each sample, or one array of shape
            (n_regions, n_features) for each image.
        y : array-like of shape (n_samples,) or (n_samples, n_labels)
            One class for each sample, or a matrix of 1 (yes), 0 (no) and -1 (unknown) with at least two
            columns.

        Returns
        -------
        self : object
            The fitted estimator.

        Raises
        ------
        NothingLearnedError
            If mining or pruning leaves no rule.
        TagloomError
            If there are too many rules to mine or to weight.
        """
        if self.pruning not in ("exact", "printed", "none"):
            raise ValueError(f"pruning must be 'exact', 'printed' or 'none', got {self.pruning!r}.")
        if self.max_rules is not None:
            check_scalar(self.max_rules, "max_rules", Integral, min_val=1)
        check_scalar(self.penalty, "penalty", Real, min_val=0, include_boundaries="neither")
        check_scalar(self.smoothing, "smoothing", Real, min_val=0, max_val=1)
        partition = self.partition
        if partition == "auto":
            partition = None if _are_memberships(X) else FuzzyPartition(cumulative=True)
        self.partition_ = (
            None if partition is None else clone(partition).set_output(transform="default").fit(X)
        )
        bags = self._memberships(X, reset=True)
        labels = self._read_labels(y, bags.size)
        self.label_names_ = (
            np.array(y.columns) if self.multilabel_ and hasattr(y, "columns") else self.classes_
        )
        usual = RuleMiner(n_jobs=self.n_jobs).set_params(**{"beam": TABLE_BEAM} if self.partition_ else {})
        miner = usual if self.miner is None else clone(self.miner)
        groups = {"groups": self.partition_.term_groups()} if self.partition_ else {}
        mined = miner.fit(bags.split(bags.rows) if is_bags(X) else bags.rows, labels, **groups).rules_
        if (most := np.bincount(mined["label"]).max()) * bags.size > MAX_DEGREES:
            raise TagloomError(
                f"One label has {most:,} rules, too many to weigh on {bags.size:,} images. "
                "Raise the miner's min_support or min_confidence, or set a smaller beam."
            )
        self.n_mined_, self.conjunction_ = len(mined), miner.conjunction
        conditions = Conditions(bags, self.conjunction_)
        yes, priors = (labels == YES).astype(np.float32), logit(base_rates(labels))
        targets = soft_labels(bags, labels, self.smoothing) if self.smoothing else yes

        def fit_label(label: int) -> tuple[np.ndarray, np.ndarray, float]:
            rules = mined[mined["label"] == label]
            if self.pruning == "printed":
                rules = rules[printed_survivors(rules["terms"], conditions, label, yes)]
            known = labels[:, label] != UNKNOWN
            if not len(rules):
                return rules, np.zeros(0), priors[label]
            degrees = conditions.degrees(rules["terms"].copy())
            degrees = degrees if known.all() else degrees.compress(known, axis=1)
            chosen, weights, bias = self._vote(degrees, targets[known, label], priors[label])
            return rules[chosen], weights, bias

        fitted = thread_map(fit_label, range(labels.shape[1]), self.n_jobs)
        rules, weights, biases = zip(*fitted, strict=True)
        self.rules_, self.weights_ = np.concatenate(rules), np.concatenate(weights)
        self.bias_ = np.array(biases)
        if not len(self.rules_):
            raise NothingLearnedError(f"0 rules: none passes the {self.pruning} pruning test.")
        self.scaling_ = np.array([1.0, 0.0])
        if not self.multilabel_:  # each class has its own log-odds, and together they count evidence twice
            self._fit_scaling(self._scores(conditions, bags.size), labels)
        return self

    def label_scores(self, X: Any) -> np.ndarray:
        """Score every label by its rules.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features), or list of ndarray
            A table, or memberships from 0 to 1: one row for each sample, or one array of shape
            (n_regions, n_features) for each image.

        Returns
        -------
        scores : ndarray of shape (n_samples, n_labels)
            The log-odds of each label.
        """
        check_is_fitted(self)
        bags = self._memberships(X, reset=False)
        return self._scores(Conditions(bags, self.conjunction_), bags.size)

    def _memberships(self, X: Any, reset: bool) -> Bags:
        if self.partition_ is None:
            return validate_bags(self, X, reset=reset, ensure_non_negative=reset)
        terms = self.partition_.transform(X)
        validate_data(self, X[0] if is_bags(X) else X, reset=reset, skip_check_array=True)
        return Bags.of(terms) if is_bags(X) else Bags.single(terms)

    def _scores(self, conditions: Conditions, count: int) -> np.ndarray:
        scores = np.tile(self.bias_, (count, 1))
        for label in np.unique(self.rules_["label"]):
            voting = (self.rules_["label"] == label) & (self.weights_ > 0)
            scores[:, label] += self.weights_[voting] @ conditions.degrees(self.rules_["terms"][voting])
        return scores

    def _vote(
        self, degrees: np.ndarray, truth: np.ndarray, prior: float
    ) -> tuple[np.ndarray, np.ndarray, float]:
        """Return one label's kept rules, strongest first, with their weights and the bias."""
        penalty = float(self.penalty)
        if self.pruning == "exact" and (self.min_gain or self.max_rules):
            nats, most = self.min_gain * np.log(2), self.max_rules or len(degrees)
            chosen, weights, bias = select(degrees, truth, penalty, prior, nats, most)
        else:
            chosen, weights = np.arange(len(degrees)), np.zeros(len(degrees))
            bias = weigh(degrees, truth, penalty, weights, prior)[0]
        if self.pruning == "exact":
            chosen, weights = chosen[weights > 0], weights[weights > 0]
        order = np.argsort(-weights, kind="stable")
        return chosen[order], weights[order], bias

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.partition is None
        tags.input_tags.allow_nan = tags.input_tags.string = self.partition is not None
        return tags


def _are_memberships(X: Any) -> bool:
    if is_mixed(X):
        return hasattr(X, "columns") and all(kind == np.dtype(bool) for kind in X.dtypes)
    values = check_array(Bags.of(X).rows if is_bags(X) else X, ensure_all_finite="allow-nan")
    return bool(values.min() >= 0 and values.max() <= 1)
