"""Small logistic regressions with a Gaussian prior, on labels that are sometimes left out."""

import numpy as np

FARTHEST = 600  # log-odds beyond which an exponential would overflow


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
    columns, slopes, omitted = np.ascontiguousarray(X.T), np.empty((len(prior), len(X))), np.exp(-offsets)

    def judge(coefficients: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the loss, and each sample's chances of a yes and of none. Fill in the slopes of the first's log."""
        against = np.exp((-coefficients[:-1] @ columns).clip(-FARTHEST, FARTHEST))
        left_out = omitted * np.exp(min(-coefficients[-1], 50))
        applies, seen = 1 / (1 + against), 1 / (1 + left_out)
        slopes[:-1], slopes[-1] = columns * (against * applies), left_out * seen
        chance, missed = seen * applies, (slopes[-1] + against) * applies
        away = coefficients - prior
        return away @ precision @ away / 2 - weights @ np.log(np.where(yes, chance, missed)), chance, missed

    coefficients = prior.astype(float)
    loss, chance, missed = judge(coefficients)
    for _ in range(100):
        ratios, before = weights * chance / missed, loss
        gradient = slopes @ np.where(yes, -weights, ratios) + precision @ (coefficients - prior)
        step = np.linalg.solve((slopes * ratios) @ slopes.T + precision, gradient)
        if gradient @ step < 1e-6:
            return coefficients - step
        loss, chance, missed = judge(coefficients - step)
        while loss > before and np.abs(step).max() > 1e-9:
            step /= 2
            loss, chance, missed = judge(coefficients - step)
        coefficients = coefficients - step
    return coefficients
