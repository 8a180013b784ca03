"""The squared-hinge solver: preconditioned conjugate gradients with exact line searches, on many problems at once."""

from typing import NamedTuple

import numpy as np

from vikrepro.classify.spaces import Space
from vikrepro.kernels import Array

_LINE_SEARCH_STEPS, _LINE_SEARCH_TOLERANCE = 30, 1e-3
_TINY = 1e-300


class Solution(NamedTuple):
    """A row for each problem. `scores` covers every example, whatever its share of the loss."""

    vectors: Array
    biases: Array
    scores: Array
    n_iterations: int
    converged: bool


def _dot(left: Array, right: Array) -> Array:
    return (left * right).sum(axis=1, keepdims=True)


def _precondition(space: Space, gradient: Array, cogradient: Array, curvature: Array, alpha: float) -> Array:
    """Divide by `curvature` times the covariance, plus alpha. Eigenvalues past the known ones count as the last."""
    values, vectors = space.spectrum
    tail = 1 / (curvature * values[:1].sum() + alpha)
    return tail * gradient + ((cogradient @ vectors.T) * (1 / (curvature * values + alpha) - tail)) @ vectors


def _line_search(space: Space, slack: Array, closing: Array, shares: Array, slope: Array, bend: Array) -> Array:
    """Return the t ≥ 0 that minimises Σ shares · max(0, slack - t closing)² + slope t + bend t² / 2, for each row.

    The derivative is piecewise linear, so Newton's method ends in a few steps; a bracket keeps it from cycling.
    """
    xp = space.xp
    step, low, high = xp.zeros_like(slope), xp.zeros_like(slope), xp.full_like(slope, np.inf)
    pull = 2 * shares * closing
    pull_slack, pull_closing = pull * slack, pull * closing
    for _ in range(_LINE_SEARCH_STEPS):
        active = slack > step * closing
        second = bend + _dot(active, pull_closing)
        first = slope + step * second - _dot(active, pull_slack)
        low, high = xp.where(first < 0, step, low), xp.where(first > 0, step, high)
        newton = step - first / xp.maximum(second, _TINY)
        previous, step = step, xp.where((newton >= low) & (newton <= high), newton, (low + high) / 2)
        if (xp.abs(step - previous) <= _LINE_SEARCH_TOLERANCE * step).all():
            break
    return step


def minimise(
    space: Space, signs: Array, shares: Array, alpha: float, tol: float, max_iter: int, start: Solution | None = None
) -> Solution:
    """Minimise Σᵢ sharesᵢ max(0, 1 - signsᵢ (w · xᵢ + b))² + alpha/2 |w|², for each row of `signs` and `shares`.

    A row has converged when |gradient|² / (2 alpha), which bounds its distance from the minimum once the bias is
    optimal, and the bias's own Newton decrement are together under `tol` times its objective.
    """
    xp = space.xp
    if start is None:
        vectors, biases = xp.zeros((len(signs), space.size)), xp.zeros((len(signs), 1))
        scores = xp.zeros(signs.shape)
    else:
        vectors, biases, scores = start.vectors, start.biases, start.scores
    norm = _dot(space.covectors(vectors), vectors)
    direction = descent = xp.zeros_like(vectors)
    bias_direction = bias_descent = progress = xp.zeros_like(biases)

    for iteration in range(max_iter + 1):
        slack = 1 - signs * scores
        active_shares = shares * (slack > 0)
        pressure = active_shares * slack
        residuals = -2 * signs * pressure
        gradient = space.combine(residuals) + alpha * vectors
        bias_gradient = residuals.sum(axis=1, keepdims=True)
        cogradient = space.covectors(gradient)
        curvature = 2 * xp.maximum(active_shares.sum(axis=1, keepdims=True), 1 / signs.shape[1])

        objective = _dot(pressure, slack) + alpha / 2 * norm
        gap = _dot(cogradient, gradient) / (2 * alpha) + bias_gradient**2 / (2 * curvature)
        unsolved = gap > tol * objective
        if not unsolved.any() or iteration == max_iter:
            break

        # Polak-Ribière, which restarts by itself when the active set or the preconditioner changes much.
        overlap = -_dot(cogradient, descent) - bias_gradient * bias_descent
        descent = -_precondition(space, gradient, cogradient, curvature, alpha)
        bias_descent = -bias_gradient / curvature
        previous_progress, progress = progress, -_dot(cogradient, descent) - bias_gradient * bias_descent
        momentum = xp.maximum(progress - overlap, 0) / xp.where(previous_progress > 0, previous_progress, np.inf)
        direction = unsolved * (descent + momentum * direction)
        bias_direction = unsolved * (bias_descent + momentum * bias_direction)

        moved = space.scores(direction)
        codirection = space.covectors(direction, moved)
        along, length = _dot(codirection, vectors), xp.maximum(_dot(codirection, direction), 0)
        moved = moved + bias_direction
        step = _line_search(space, slack, signs * moved, shares, alpha * along, alpha * length)
        vectors, biases, scores = vectors + step * direction, biases + step * bias_direction, scores + step * moved
        norm = norm + step * (2 * along + step * length)

    return Solution(vectors, biases, scores, iteration, converged=not unsolved.any())
