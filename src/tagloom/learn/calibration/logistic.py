"""Small logistic regressions with a Gaussian prior, on labels that are sometimes left out."""

import numpy as np
from scipy.special import expit, log_expit


def fit_logistic(
    X: np.ndarray,
    yes: np.ndarray,
    weights: np.ndarray,
    prior: np.ndarray,
    precision: np.ndarray,
    offsets: np.ndarray,
) -> np.ndarray:
    """Return the most probable coefficients, by damped Fisher scoring from the prior's mean.

    A true yes is seen only with a certain probability, the propensity. Its logit is the last coefficient,
    which has no column in `X`, plus the sample's offset. An infinite offset means that none is missed.
    """

    def loss(coefficients: np.ndarray) -> float:
        away, odds = coefficients - prior, X @ coefficients[:-1]
        seen = expit(coefficients[-1] + offsets)
        missed = (1 - seen) * expit(odds) + expit(-odds)
        likelihood = np.where(yes, np.log(seen) + log_expit(odds), np.log(missed + 1e-300))
        return away @ precision @ away / 2 - weights @ likelihood

    coefficients, before = prior.astype(float), loss(prior)
    for _ in range(100):
        odds, seen = X @ coefficients[:-1], expit(coefficients[-1] + offsets)
        chance, missed = seen * expit(odds), (1 - seen) * expit(odds) + expit(-odds) + 1e-300
        slopes = np.column_stack([X * expit(-odds)[:, None], 1 - seen])  # of log(chance)
        gradient = (weights * np.where(yes, -1, chance / missed)) @ slopes + precision @ (
            coefficients - prior
        )
        step = np.linalg.solve((slopes.T * (weights * chance / missed)) @ slopes + precision, gradient)
        if gradient @ step < 1e-6:
            return coefficients - step
        while (after := loss(coefficients - step)) > before and np.abs(step).max() > 1e-9:
            step /= 2
        coefficients, before = coefficients - step, after
    return coefficients
