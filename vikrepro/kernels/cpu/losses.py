"""Sums of a loss and its derivatives, a row for each problem. The slack is the margin less the signed score."""

import numpy as np

from vikrepro.kernels import LINE_SEARCH_STEPS, LINE_SEARCH_TOLERANCE, Array, Loss
from vikrepro.kernels.cpu.runtime import BATCH_VALUES, for_each_batch, inlined, kernel

_HUGE = 1e300


@inlined
def _decay(x: float) -> float:
    """Return exp(-x) for x ≥ 0, to 1e-12: a series for exp(-x / 256), squared 8 times. Numba's exp is scalar."""
    t = min(x, 40.0) / -256
    value = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t / 720)))))
    for _ in range(8):
        value *= value
    return value


@inlined
def _log1p(x: float) -> float:
    """Return log(1 + x) for 0 ≤ x ≤ 1, to 1e-9, as 2 artanh(x / (2 + x))."""
    z = x / (2 + x)
    t = z * z
    return 2 * z * (1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t * (1 / 13 + t / 15)))))))


@inlined
def _derivatives(logistic: bool, slack: float) -> tuple[float, float, float]:
    """Return the loss, and its first and second derivatives."""
    excess = max(slack, 0.0)
    if not logistic:
        return excess * excess, 2 * excess, 2.0 if slack > 0 else 0.0
    decay = _decay(abs(slack))
    larger = 1 / (1 + decay)
    return excess + _log1p(decay), larger if slack > 0 else decay * larger, decay * larger * larger


@kernel
def _loss_terms(loss: Loss, signs: Array, shares: Array, scores: Array, residuals: Array, out: Array) -> None:
    logistic, margin = loss
    for row in range(len(out)):
        sign, share, score, residual = signs[row], shares[row], scores[row], residuals[row]
        total = curvature = 0.0
        for k in range(len(sign)):
            value, first, second = _derivatives(logistic, margin - sign[k] * score[k])
            total += share[k] * value
            curvature += share[k] * second
            residual[k] = -sign[k] * share[k] * first
        out[row, 0], out[row, 1] = total, curvature


@kernel
def _slopes(loss: Loss, sign: Array, share: Array, score: Array, move: Array, step: float) -> tuple[float, float]:
    logistic, margin = loss
    slope = bend = 0.0
    for k in range(len(sign)):
        _, first, second = _derivatives(logistic, margin - sign[k] * (score[k] + step * move[k]))
        slope -= share[k] * first * sign[k] * move[k]
        bend += share[k] * second * move[k] * move[k]
    return slope, bend


@kernel
def _line_search(
    loss: Loss, signs: Array, shares: Array, scores: Array, moved: Array, slope: Array, bend: Array, out: Array
) -> None:
    for row in range(len(out)):
        step, low, high = 0.0, 0.0, _HUGE
        for _ in range(LINE_SEARCH_STEPS):
            first, second = _slopes(loss, signs[row], shares[row], scores[row], moved[row], step)
            first, second = first + slope[row, 0] + step * bend[row, 0], second + bend[row, 0]
            low, high = step if first < 0 else low, step if first > 0 else high
            newton = step - first / max(second, 1 / _HUGE)
            previous, step = step, newton if low <= newton <= high else (low + high) / 2
            if abs(step - previous) <= LINE_SEARCH_TOLERANCE * step:
                break
        out[row, 0] = step


def _for_each_row(function: Array, loss: Loss, *arrays: Array) -> None:
    n_rows, n_examples = arrays[0].shape
    size = max(1, BATCH_VALUES // 4 // n_examples)
    for_each_batch(lambda rows: function(loss, *(array[rows] for array in arrays)), n_rows, size)


def loss_terms(loss: Loss, signs: Array, shares: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Return each row's Σ shares × loss, its second derivative by a bias, and its derivative by each score."""
    residuals, sums = np.empty(scores.shape), np.empty((len(scores), 2))
    _for_each_row(_loss_terms, loss, signs, shares, scores, residuals, sums)
    return sums[:, :1], sums[:, 1:], residuals


def line_search(
    loss: Loss, signs: Array, shares: Array, scores: Array, moved: Array, slope: Array, bend: Array
) -> Array:
    """Return the t ≥ 0 that minimises the loss at scores + t moved, plus slope t + bend t² / 2, for each row.

    The method is Newton's, with a bracket that keeps it from cycling.
    """
    steps = np.empty((len(scores), 1))
    _for_each_row(_line_search, loss, signs, shares, scores, moved, slope, bend, steps)
    return steps
