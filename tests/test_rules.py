from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit
from sklearn.frozen import FrozenEstimator

from tagloom import FuzzyPartition, RuleMiner, RuleTagger, TagloomError
from tagloom.bags import Bags
from tagloom.errors import NothingLearnedError
from tagloom.learn.association.conditions import Conditions
from tagloom.learn.association.printed_gain import printed_gain, printed_survivors
from tagloom.learn.association.soft_labels import soft_labels
from tagloom.learn.association.voting import weigh

EVERY_RULE = {"min_support": 0, "min_hits": 0, "min_lift": 0, "beam": None, "support_within": "all"}

# The worked example of Li, Li and Zhang (2015), with its misprints put right.
A1 = [10, 5, 12, 33, 51, 45, 30, 57, 45, 23.4, 27, 20.1]
A2 = [10, 25, 18, 54, 48, 46.5, 10.5, 15, 9, 39, 49.5, 33]
WORDS = ["ACEF", "AD", "ACE", "ABC", "BCDF", "ABE", "CD", "AC", "ACE", "BDF", "BCD", "ABDF"]
SUPPORT_AND_CONFIDENCE = [
    [(0.20, 0.88), (0.05, 0.24), (0.11, 0.50), (0.12, 0.54)],
    [(0.30, 0.55), (0.34, 0.62), (0.37, 0.68), (0.32, 0.58)],
    [(0.17, 0.74), (0.11, 0.48), (0.18, 0.81), (0.06, 0.26)],
    [(0.20, 0.79), (0.00, 0.00), (0.24, 0.95), (0.07, 0.27)],
    [(0.34, 0.70), (0.25, 0.51), (0.25, 0.51), (0.29, 0.60)],
    [(0.12, 0.48), (0.25, 1.00), (0.17, 0.68), (0.14, 0.55)],
]


@pytest.fixture
def example():
    memberships = FuzzyPartition(peaks=[0, 30, 60]).fit_transform(np.column_stack([A1, A2]))
    return memberships, np.array([[word in words for word in "ABCDEF"] for words in WORDS], int)


def test_worked_example(example):
    memberships, labels = example
    np.testing.assert_allclose(memberships[3], [0, 0.9, 0.1, 0, 0.2, 0.8], atol=1e-6)
    found = np.zeros((6, 6, 2))
    for rule in RuleMiner(max_terms=1, **EVERY_RULE).fit(memberships, labels).rules_:
        found[rule["terms"][0], rule["label"]] = rule["hits"] / 12, rule["hits"] / rule["cover"]
    np.testing.assert_allclose(found[:, :4], SUPPORT_AND_CONFIDENCE, atol=0.01)


def test_printed_gain_follows_the_formulas(example):
    memberships, labels = example
    degree, total = memberships[:, 5], 12
    t1, t2 = degree.sum(), degree @ labels[:, 2]
    t3 = total - t1
    root = -sum(c / total * np.log2(c / total) for c in labels.sum(axis=0))
    g1 = t1 / total * -(t2 / t1) * np.log2(t2 / t1)
    g2 = t3 / total * -sum(t / t3 * np.log2(t / t3) for t in (1 - degree) @ labels)
    assert printed_gain(degree[None], 2, labels)[0] == pytest.approx(root - g1 - g2, abs=1e-5)


def brute_force(bags, labels, sets, support, confidence, within, conjunction):
    join, rules = {"product": np.prod, "minimum": np.min}[conjunction], {}
    for length in (1, 2, 3):
        for terms in combinations(range(bags[0].shape[1]), length):
            if len({term // sets for term in terms}) < length:
                continue
            degree = np.array([join(bag[:, terms], axis=1).max() for bag in bags], float)
            for label, column in enumerate(labels.T):
                hits, cover = degree[column == 1].sum(), degree[column != -1].sum()
                base = (column == 1).sum() if within == "label" else (column != -1).sum()
                if hits > 0 and hits >= support * base and hits / cover >= confidence:
                    rules[label, terms] = hits, cover
    return rules


def as_dict(rules):
    return {(r["label"], tuple(r["terms"][r["terms"] >= 0])): (r["hits"], r["cover"]) for r in rules}


@given(
    seed=st.integers(0, 10**6),
    regions=st.sampled_from([1, 3]),
    crisp=st.booleans(),
    support=st.sampled_from([0.0131, 0.1037]),
    confidence=st.sampled_from([0, 0.4013]),
    within=st.sampled_from(["label", "all"]),
    conjunction=st.sampled_from(["product", "minimum"]),
    beam=st.sampled_from([None, 10_000]),
)
def test_miner_equals_brute_force(seed, regions, crisp, support, confidence, within, conjunction, beam):
    random = np.random.default_rng(seed)
    features = [random.random((random.integers(1, regions + 1), 4)) for _ in range(25)]
    bags = FuzzyPartition(3, crisp=crisp).fit_transform(features)
    labels = random.choice([1, 0, -1], (25, 3), p=[0.45, 0.45, 0.1])
    expected = brute_force(bags, labels, 3, support, confidence, within, conjunction)
    miner = RuleMiner(3, support, 0, confidence, 0, within, beam, conjunction, terms_per_feature=3)
    found = as_dict(miner.fit(bags, labels).rules_)
    assert found.keys() == expected.keys()
    np.testing.assert_allclose([found[k] for k in expected], list(expected.values()), atol=1e-4)


@given(seed=st.integers(0, 10**6), sets=st.integers(2, 8), distinct=st.sampled_from([1, 2, 5, 1000]))
def test_memberships_sum_to_one(seed, sets, distinct):
    values = np.random.default_rng(seed).integers(distinct, size=(40, 2))
    partition = FuzzyPartition(sets).fit(values)
    assert (np.diff(partition.peaks_) > 0).all()
    memberships = partition.transform(np.vstack([values, [[-5, 1e6]]])).reshape(-1, 2, sets)
    np.testing.assert_allclose(memberships.sum(axis=2), 1, atol=1e-6)
    assert memberships[-1, 0, 0] == memberships[-1, 1, -1] == 1


@pytest.fixture
def planted():
    """Label 0 needs features 0 and 1 both high; label 1 needs feature 2 low."""
    features = np.random.default_rng(0).random((900, 8))
    labels = np.column_stack([(features[:, :2] > 0.65).all(axis=1), features[:, 2] < 0.3])
    return FuzzyPartition(3).fit_transform(features), labels.astype(int)


def test_pruning_finds_the_planted_rules(planted):
    memberships, labels = planted
    miner = FrozenEstimator(RuleMiner(terms_per_feature=3).fit(memberships[:600], labels[:600]))
    taggers = {
        pruning: RuleTagger(miner, pruning, min_gain=3).fit(memberships[:600], labels[:600])
        for pruning in ("exact", "none")
    }
    exact = taggers["exact"].rules_
    assert exact[exact["label"] == 0]["terms"][0].tolist() == [2, 5, -1]
    assert exact[exact["label"] == 1]["terms"][0].tolist() == [6, -1, -1]
    assert len(exact) < len(taggers["none"].rules_) / 10
    assert len(taggers["none"].rules_) == len(miner.rules_)
    assert (taggers["exact"].predict(memberships[600:]) == labels[600:]).mean() > 0.96


def test_pruning_with_no_bar_changes_no_score(planted):
    pruned, whole = (
        RuleTagger(min_gain=0, max_rules=None).fit(*planted),
        RuleTagger(pruning="none").fit(*planted),
    )
    assert len(pruned.rules_) == np.count_nonzero(whole.weights_) < len(whole.rules_)
    np.testing.assert_allclose(pruned.label_scores(planted[0]), whole.label_scores(planted[0]), atol=1e-6)


def test_the_printed_test_drops_what_contains_a_failed_condition():
    yes = np.array([[1, 1], [0, 0], [0, 1], [0, 0]], np.float32)
    memberships = np.array([[1, 1, 1], [1, 0, 0], [0, 0, 1], [1, 0, 0]], np.float32)
    terms = np.array([[0, -1], [1, -1], [0, 1], [1, 2]])
    conditions = Conditions(Bags(memberships, np.arange(5)), "product")
    gains = printed_gain(conditions.degrees(terms), 0, yes)
    with patch("tagloom.learn.association.printed_gain.printed_gain", return_value=gains * [-1, 1, 1, 1]):
        assert printed_survivors(terms, conditions, 0, yes).tolist() == [False, True, False, True]
    assert printed_survivors(terms, conditions, 0, yes).all()


def test_threads_do_not_change_the_rules(planted):
    one, two = (RuleTagger(n_jobs=n).fit(*planted) for n in (1, 2))
    np.testing.assert_array_equal(one.rules_, two.rules_)
    np.testing.assert_array_equal(one.weights_, two.weights_)


def test_weights_match_a_general_optimiser(planted):
    degrees, truth = np.ascontiguousarray(planted[0].T), planted[1][:, 0].astype(np.float32)

    def loss(x):
        return 0.15 * x[1:] @ x[1:] - log_expit((2 * truth - 1) * (x[0] + x[1:] @ degrees)).sum()

    best = minimize(loss, np.zeros(25), bounds=[(None, None)] + [(0, None)] * 24)
    weights = np.zeros(24)
    bias, reported, _ = weigh(degrees, truth, 0.3, weights, -2.0)
    assert reported == pytest.approx(loss(np.r_[bias, weights]), rel=1e-3)
    assert reported == pytest.approx(best.fun, rel=0.01)


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"min_support": 0.9, "support_within": "all"}, "Lower min_support"),
        ({"min_confidence": 0.999}, "Lower min_confidence"),
    ],
)
def test_no_rules_names_the_threshold(planted, settings, advice):
    with pytest.raises(NothingLearnedError, match=f"0 rules.*{advice}"):
        RuleMiner(max_terms=1, **settings).fit(*planted)


def test_an_explosion_is_refused():
    random = np.random.default_rng(0)
    with pytest.raises(TagloomError, match=r"candidates.*beam"):
        RuleMiner(**EVERY_RULE).fit(random.random((8, 20_000)), random.integers(2, size=(8, 8)))


def test_soft_labels_move_to_look_alikes_and_keep_their_sum():
    X = np.repeat(np.eye(4), 30, axis=0) + np.random.default_rng(0).uniform(0, 0.05, (120, 4))
    labels = np.zeros((120, 2), np.int8)
    labels[:10, 0], labels[60:90, 1], labels[10, 0] = 1, 1, -1
    soft = soft_labels(Bags(X, np.arange(121)), labels, 0.75)
    assert soft.sum(axis=0) == pytest.approx([10, 30], rel=0.02)
    assert soft[:10, 0].min() > soft[11:30, 0].max()
    assert soft[11:30, 0].min() > 10 * soft[30:, 0].max()
    assert soft[10, 0] == 0


@given(st.lists(st.integers(1, 5), min_size=1, max_size=9), st.sampled_from(["product", "minimum"]))
def test_an_images_degree_is_that_of_its_best_region(sizes, conjunction):
    random, join = np.random.default_rng(sizes), {"product": np.prod, "minimum": np.min}[conjunction]
    images = [random.random((size, 4), np.float32) for size in sizes]
    terms = np.array([[0, 2], [3, -1], [1, 3]], np.int32)
    naive = [[join(image[:, own[own >= 0]], axis=1).max() for image in images] for own in terms]
    np.testing.assert_allclose(Conditions(Bags.of(images), conjunction).degrees(terms), naive, rtol=1e-6)
