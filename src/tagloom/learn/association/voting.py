"""One label's rules as a logistic model of their degrees, with weights that cannot be negative.

Rows are taken by index. Those of a loop over the array are not known to numba as contiguous, and are not vectorised.
"""

import numpy as np
from numba import njit

NEWTON_STEPS = 25
TOLERANCE = 1e-2  # in nats
SWEEPS = 20


@njit(cache=True, nogil=True, fastmath=True)
def weigh(
    degrees: np.ndarray, truth: np.ndarray, penalty: float, weights: np.ndarray, bias: float
) -> tuple[float, float, np.ndarray]:
    """Fit `weights` in place. Return the bias, the penalised loss in nats, and each image's P(yes).

    The method is damped Newton steps, each solved by coordinate descent.
    """
    odds = _log_odds(degrees, weights, bias)
    loss, chance = _loss(odds, truth, weights, penalty)
    for _ in range(NEWTON_STEPS):
        curvature = chance * (np.float32(1) - chance) + np.float32(1e-7)
        residual = truth - chance
        target, shift = _newton_target(degrees, residual, curvature, weights, penalty)
        change = _log_odds(degrees, target - weights, shift)
        step, before = np.float32(1), loss
        while True:
            trial = weights + step * (target - weights)
            loss, chance = _loss(odds + step * change, truth, trial, penalty)
            if loss <= before + 1e-6 or step < 1e-3:
                break
            step *= np.float32(0.4)
        weights[:], odds, bias = trial, odds + step * change, bias + float(step) * shift
        if before - loss < TOLERANCE:
            break
    return bias, loss, chance


@njit(cache=True, nogil=True, fastmath=True)
def select(
    degrees: np.ndarray, truth: np.ndarray, penalty: float, bias: float, min_gain: float, max_rules: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Add rules one at a time while each gains `min_gain` nats, given those already kept.

    The next rule is nominated by its score statistic; its gain is then measured by refitting.
    Returns the chosen rows of `degrees`, their weights and the bias.
    """
    most = min(max_rules, len(degrees))
    chosen, kept = np.empty(most, np.intp), np.empty((most, len(truth)), np.float32)
    weights = np.zeros(0)
    bias, loss, chance = weigh(kept[:0], truth, penalty, weights, bias)
    free, prior = np.ones(len(degrees), np.bool_), penalty + 1e-3
    seen = _sums(degrees, truth) + prior
    while len(weights) < most:
        expected = _sums(degrees, chance) + prior
        excess = np.log(seen / expected)
        promise = (seen * excess - seen + expected) * (free & (excess > 0))  # by a Poisson test
        rule = promise.argmax()
        if promise[rule] <= 0:
            break
        size = len(weights) + 1
        chosen[size - 1], kept[size - 1], free[rule] = rule, degrees[rule], False
        trial = np.append(weights, excess[rule])
        trial_bias, trial_loss, chance = weigh(kept[:size], truth, penalty, trial, bias)
        if loss - trial_loss < min_gain and size > 1:
            break
        weights, bias, loss = trial, trial_bias, trial_loss
    return chosen[: len(weights)], weights, bias


@njit(cache=True, nogil=True, fastmath=True)
def _sums(degrees: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Add up a value over the images that meet each rule."""
    sums = np.empty(len(degrees))
    for rule in range(len(degrees)):
        row = degrees[rule]
        total = np.float32(0)
        for image in range(len(row)):
            total += row[image] * values[image]
        sums[rule] = total
    return sums


@njit(cache=True, nogil=True, fastmath=True)
def _newton_target(
    degrees: np.ndarray, residual: np.ndarray, curvature: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[np.ndarray, float]:
    """Minimise the quadratic approximation of the loss. Centring the degrees eliminates the bias."""
    total = curvature.sum()
    shift = residual.sum() / total
    residual -= curvature * shift
    target, means, spreads = weights.copy(), np.empty(len(weights)), np.empty(len(weights))
    for rule in range(len(degrees)):
        row = degrees[rule]
        first, second = np.float32(0), np.float32(0)
        for image in range(len(row)):
            first += row[image] * curvature[image]
            second += row[image] * row[image] * curvature[image]
        means[rule], spreads[rule] = first / total, max(second - first * first / total, 0) + penalty
    for _ in range(SWEEPS):
        progress = 0.0
        for rule in range(len(degrees)):
            row = degrees[rule]
            slope = np.float32(0)
            for image in range(len(row)):
                slope += row[image] * residual[image]
            move = max((slope - penalty * target[rule]) / spreads[rule], -target[rule])
            if move != 0:
                amount, mean = np.float32(move), np.float32(means[rule])
                for image in range(len(row)):
                    residual[image] -= amount * curvature[image] * (row[image] - mean)
                target[rule] += move
                shift -= move * mean
                progress += spreads[rule] * move * move
        if progress < TOLERANCE:
            break
    return target, shift


@njit(cache=True, nogil=True, fastmath=True)
def _log_odds(degrees: np.ndarray, weights: np.ndarray, bias: float) -> np.ndarray:
    odds = np.full(degrees.shape[1], bias, np.float32)
    for rule in range(len(degrees)):
        row = degrees[rule]
        weight = np.float32(weights[rule])
        if weight != 0:
            for image in range(len(row)):
                odds[image] += weight * row[image]
    return odds


@njit(cache=True, nogil=True, fastmath=True)
def _loss(
    odds: np.ndarray, truth: np.ndarray, weights: np.ndarray, penalty: float
) -> tuple[float, np.ndarray]:
    chance = np.empty_like(odds)
    loss, product = 0.5 * penalty * np.sum(weights * weights), 1.0
    for image in range(len(odds)):
        value = odds[image]
        tail = np.exp(-abs(value))
        chance[image] = (1 if value > 0 else tail) / (1 + tail)
        loss += max(value, 0) - value * truth[image]
        product *= 1.0 + tail  # multiply the terms, so that one logarithm serves many images
        if product > 1e200:
            loss, product = loss + np.log(product), 1.0
    return loss + np.log(product), chance
