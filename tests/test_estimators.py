"""scikit-learn's own checks, on every public estimator."""

import doctest

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import check_estimator

import tagloom

PUBLIC = [getattr(tagloom, name) for name in tagloom.__all__]
ESTIMATORS = [kind for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, BaseEstimator)]
SETTINGS = {
    # The checks fit on noise, in which the default thresholds rightly find no rule.
    "RuleMiner": {"min_lift": 0},
    "RuleTagger": {"miner": tagloom.RuleMiner(min_lift=0)},
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_scikit_learn_checks(kind):
    results = check_estimator(kind(**SETTINGS.get(kind.__name__, {})), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_it_has_an_example_for_the_doctests_to_run(kind):
    assert any(example.want for example in doctest.DocTestParser().get_examples(kind.__doc__))
