from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import average_precision_score, balanced_accuracy_score

from tagloom import KernelTagger, metrics
from tagloom.evidence import Evidence
from tagloom.learn import whitening
from tagloom.learn.calibration.decider import Decider
from tagloom.learn.calibration.logistic import fit_logistic
from tagloom.learn.calibration.probabilities import LabelCalibrator
from tagloom.learn.calibration.typicality import strangers_below
from tagloom.learn.kernels.open_set import OpenSetTagger
from tagloom.learn.kernels.solver import Solver
from tagloom.learn.normalise import unit
from tagloom.learn.questions import most_telling


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_kernel_tagger_equals_scikit_learn(random):
    X, y = random.normal(size=(40, 5)), random.integers(2, size=(40, 3))
    ours, peer = KernelTagger(0.6, 0.2).fit(X, y), KernelRidge(0.2, kernel="rbf", gamma=0.3)
    np.testing.assert_allclose(ours.label_scores(X + 0.1), peer.fit(X, y).predict(X + 0.1), atol=1e-8)
    refitted = [peer.fit(np.delete(X, i, 0), np.delete(y, i, 0)).predict(X[[i]])[0] for i in range(40)]
    np.testing.assert_allclose(ours.left_out_, refitted, atol=1e-5)


def test_low_rank_form_with_every_landmark_is_exact(random):
    X, y = random.normal(size=(60, 5)), random.integers(2, size=(60, 3))
    exact, low_rank = KernelTagger().fit(X, y), KernelTagger(max_exact=10, n_landmarks=60).fit(X, y)
    np.testing.assert_allclose(low_rank.label_scores(X), exact.label_scores(X), atol=1e-4)
    np.testing.assert_allclose(low_rank.left_out_, exact.left_out_, atol=1e-4)


def test_low_rank_form_with_few_landmarks_is_a_ridge_on_nystroem_features(random, monkeypatch):
    monkeypatch.setattr("tagloom.learn.kernels.solver.BLOCK", 16)
    X, y = random.normal(size=(70, 5)), random.integers(2, size=(70, 3))
    ours = KernelTagger(0.6, 0.2, max_exact=10, n_landmarks=15).fit(X, y)
    features, peer = Nystroem(gamma=0.3, n_components=15).fit(ours.points_), Ridge(0.2, fit_intercept=False)
    rows, new = features.transform(X), features.transform(X + 0.1)
    np.testing.assert_allclose(ours.label_scores(X + 0.1), peer.fit(rows, y).predict(new), atol=1e-5)
    refitted = [peer.fit(np.delete(rows, i, 0), np.delete(y, i, 0)).predict(rows[[i]])[0] for i in range(70)]
    np.testing.assert_allclose(ours.left_out_, refitted, atol=1e-5)


def test_unknown_is_not_no():
    X, y = [[0.0], [0.1], [0.2], [5], [5.1]], np.array([[1, 0], [0, 0], [0, 0], [0, 1], [0, 1]])
    as_no = KernelTagger().fit(X, y).label_scores([[0.1]])
    y[1:3, 0] = -1
    without = KernelTagger().fit(np.take(X, [0, 3, 4], axis=0), y[[0, 3, 4]]).label_scores([[0.1]])
    assert KernelTagger().fit(X, y).label_scores([[0.1]])[0, 0] == pytest.approx(without[0, 0], abs=1e-5)
    assert without[0, 0] > as_no[0, 0] + 0.4


def test_sure_targets_equal_a_solve_for_each_label(random):
    X, targets, sure = random.normal(size=(30, 4)), random.normal(size=(30, 3)), random.random((30, 3)) < 0.3
    ridges, solver = random.uniform(1, 5, 30), Solver(0.6, 100, 100, 0)
    fit = solver.solve_exact(X, targets, ridges, sure, 0.1)
    peer = KernelRidge(1, kernel="rbf", gamma=0.3)
    for label, weights in enumerate(1 / np.where(sure.T, 0.1, ridges)):
        np.testing.assert_allclose(
            fit.dual[:, label], peer.fit(X, targets[:, label], weights).dual_coef_, atol=1e-8
        )
        parts = ([np.delete(a, i, 0) for a in (X, targets[:, label], weights)] for i in range(30))
        refitted = [peer.fit(*part).predict(X[[i]])[0] for i, part in enumerate(parts)]
        np.testing.assert_allclose(fit.left_out[:, label], refitted, atol=1e-5)
    exact, low_rank = solver.solve(X, targets, ridges), solver._replace(max_exact=5).solve(X, targets, ridges)
    np.testing.assert_allclose(low_rank.left_out, exact.left_out, atol=1e-4)


def test_a_stranger_scores_nothing_and_an_unlabelled_photo_as_if_it_were_new(random):
    centres, kinds = np.eye(30)[:3], np.arange(80) % 2
    X, labels = unit(centres[kinds] + 0.05 * random.normal(size=(80, 30))), np.eye(2)[kinds]
    labels[20:] = -1
    model = OpenSetTagger(Solver(1, 100, 100, 0)).fit(X, Evidence.plain(labels))
    np.testing.assert_allclose(model.scores(centres).relative, [[1, 0], [0, 1], [0, 0]], atol=0.1)
    np.testing.assert_allclose(model.scores(X[20:]).relative, model.left_out_.relative[20:], atol=1e-5)


def test_the_share_of_labels_that_are_left_out_is_recovered(random):
    odds = random.normal(-2, 5, (3000, 3))
    given = (odds + random.logistic(size=odds.shape) > 0) & (random.random(odds.shape) < [1, 0.7, 0.4])
    calibrator = LabelCalibrator().fit(odds, Evidence.plain(given))
    np.testing.assert_allclose(calibrator.propensities_, np.mean(given, axis=0, where=odds > 4), atol=0.04)
    assert np.abs(expit(calibrator.log_odds(odds)) - expit(odds)).mean() < 0.02


def test_only_an_excess_of_untypical_photos_shuts_any_out(random):
    examples, alike = random.normal(size=(2, 500))
    assert strangers_below(examples, alike) < -2
    assert strangers_below(examples, np.full(7, -1.0)) == -np.inf
    assert -2 < strangers_below(examples, np.r_[alike, random.normal(-3, 1, 500)]) < 0


def test_photos_that_are_nearly_as_typical_as_the_examples_are_no_strangers(random):
    assert strangers_below(random.normal(0.9, 0.03, 100), random.normal(0.75, 0.03, 300)) < 0.65


def test_answers_about_many_words_leave_the_plainest_photos_their_tags(random):
    """The answers are about photos in doubt, whose scores then say nothing about them."""
    scores = np.r_[
        random.normal(-0.5, 1, (24, 20)), random.normal(3.5, 0.5, (50, 20)), np.full((400, 20), -6)
    ]
    matrix = np.r_[random.random((24, 20)) < 0.4, np.full((450, 20), -1)].astype(np.int8)
    evidence = replace(Evidence.plain(matrix), labelled=np.zeros(474, bool), stated=matrix >= 0)
    decider = Decider(bounded=True).fit(scores, evidence, named=True)
    assert decider.decide(scores).kept[24:74].mean() > 0.5


def test_questions_are_in_doubt_and_unlike_each_other():
    vectors, doubt = np.eye(3)[[0, 0, 0, 1, 2]], np.array([1, 0.99, 0.98, 0.6, 0])
    assert most_telling(doubt, vectors, 5).tolist() == [0, 3, 1, 2]
    assert most_telling(doubt, None, 2).tolist() == [0, 1]


def test_logistic_equals_scikit_learn(random):
    X, weights = random.normal(size=(200, 3)), random.random(200)
    yes = X @ [2, -1, 0] + random.logistic(size=200) > 0
    peer = LogisticRegression(alpha=2, fit_intercept=False, tol=1e-10).fit(X, yes, weights)
    found = fit_logistic(X, yes, weights, np.zeros(4), 2 * np.eye(4), np.full(200, np.inf))
    np.testing.assert_allclose(found[:3], peer.coef_[0], atol=1e-4)


def miscalibrated(random, count):
    odds = random.normal(np.linspace(-6, 0, 12), 2.5, (count, 12))
    return 3 * odds + 4, (odds + random.logistic(size=odds.shape) > 0).astype(int), odds


def test_calibration_recovers_true_probabilities(random):
    scores, labels, _ = miscalibrated(random, 2000)
    calibrator = LabelCalibrator().fit(scores, Evidence.plain(labels))
    scores, _, odds = miscalibrated(random, 2000)
    assert np.abs(expit(calibrator.log_odds(scores)) - expit(odds)).mean() < 0.01


@pytest.mark.parametrize("exclusive", [False, True])
def test_decisions(random, exclusive):
    scores, labels, _ = miscalibrated(random, 500)
    scores[:20] = np.nan
    decider = Decider(exclusive=exclusive).fit(scores, Evidence.plain(labels))
    score, rank, kept = decider.decide([[-40.0] * 12, [-40.0] * 10 + [30, 40]])
    assert np.isfinite(score).all()
    assert (np.sort(rank) == np.arange(1, 13)).all()
    assert kept.sum(axis=1).tolist() == [0, 1 if exclusive else 2]


def test_annotation_scores_by_hand():
    truth = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 1, 0]])
    given = np.array([[1, 0, 0, 1], [1, 0, 1, 0], [1, 0, 0, 1]], bool)
    found = metrics.annotation_scores(given, truth)
    precision, recall = ((2 / 3 + 0 + 1) / 3, (1 + 0 + 1 / 2) / 3)  # the last word is in no test image
    assert (found["precision"], found["recall"], found["n_plus"]) == pytest.approx((precision, recall, 2))
    assert found["f1"] == pytest.approx(2 * precision * recall / (precision + recall))


def test_metrics_equal_scikit_learn(random):
    scores, classes = random.integers(6, size=(80, 4)), random.integers(4, size=80)
    truth = np.eye(4, dtype=int)[classes]
    assert metrics.mean_average_precision(scores, truth) == pytest.approx(
        average_precision_score(truth, scores)
    )
    accuracy = metrics.mean_class_accuracy(metrics.confusion(scores.argmax(axis=1), truth))
    assert accuracy == pytest.approx(balanced_accuracy_score(classes, scores.argmax(axis=1)))


def test_wide_rows_are_whitened_like_narrow_ones(monkeypatch):
    rows = np.random.default_rng(0).normal(size=(300, 80)) * 0.8 ** np.arange(80)
    exact = whitening.whitening_map(rows, 0.35, 12)[1]
    monkeypatch.setattr(whitening, "MOST_EXACT", 50)
    np.testing.assert_allclose(abs(whitening.whitening_map(rows, 0.35, 12)[1]), abs(exact), atol=1e-3)


@pytest.mark.parametrize(
    ("ridge", "spread", "kind"), [(0.05, 1, "float32"), (1e-6, 1, "float64"), (0.05, 300, "float64")]
)
def test_float32_is_used_only_where_it_changes_no_score(random, ridge, spread, kind):
    X, y = (
        spread + unit(random.normal(size=(300, 8))).astype(np.float32) - 1,
        random.integers(2, size=(300, 3)),
    )
    single, double = (KernelTagger(ridge=ridge).fit(rows, y) for rows in (X, X.astype(float)))
    assert single.dual_.dtype == kind
    np.testing.assert_allclose(single.label_scores(X), double.label_scores(X), atol=1e-4)
    np.testing.assert_allclose(single.left_out_, double.left_out_, atol=1e-4)
