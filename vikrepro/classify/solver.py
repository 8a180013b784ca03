"""The linear classifiers' solver: preconditioned conjugate gradients with line searches, on many problems at once."""

from contextlib import nullcontext
from typing import NamedTuple

import numpy as np

from vikrepro import kernels
from vikrepro.classify.spaces import Space
from vikrepro.kernels import Array, Loss

# "logistic" is Jia's eq. 6.
LOSSES = {"shifted_logistic": Loss(True, 1.0), "logistic": Loss(True, 0.0), "squared_hinge": Loss(False, 1.0)}


class Solution(NamedTuple):
    """A row for each problem. `scores` covers every example, whatever its share of the loss."""

    vectors: Array
    biases: Array
    scores: Array
    n_iterations: int = 0
    converged: bool = False


class Problems:
    """Σᵢ sharesᵢ loss(signsᵢ (w · xᵢ + b)) + alpha/2 |w|², for each row of `signs`. `shares` may have one row."""

    def __init__(self, loss: str, signs: Array, shares: Array, alpha: float) -> None:
        self.device, self.signs, self.alpha = kernels.for_array(signs), signs, alpha
        shares = self.device.xp.ascontiguousarray(self.device.xp.broadcast_to(shares, signs.shape))
        self._data = (LOSSES[loss], signs, shares)

    def evaluate(self, scores: Array) -> tuple[Array, Array, Array]:
        """Return each row's loss, its derivative by each score, and its second derivative by the bias."""
        values, curvature, residuals = self.device.loss_terms(*self._data, scores)
        return values, residuals, self.device.xp.maximum(curvature, 1 / scores.shape[1])

    def line_search(self, scores: Array, moved: Array, slope: Array, bend: Array) -> Array:
        """Return the t ≥ 0 that minimises the loss at scores + t moved, plus slope t + bend t² / 2, for each row."""
        return self.device.line_search(*self._data, scores, moved, slope, bend)


def _precondition(space: Space, gradient: Array, cogradient: Array, curvature: Array, alpha: float) -> Array:
    """Divide by `curvature` times the covariance, plus alpha. Eigenvalues past the known ones count as the last."""
    values, vectors = space.spectrum
    tail = 1 / (curvature * values[:1].sum() + alpha)
    return tail * gradient + ((cogradient @ vectors.T) * (1 / (curvature * values + alpha) - tail)) @ vectors


def minimise(space: Space, problems: Problems, tol: float, max_iter: int, start: Solution | None = None) -> Solution:
    """Minimise each problem over w and b. Whatever `start.scores` holds beyond its own w · x + b stays fixed.

    A row has converged when |gradient|² / (2 alpha), which bounds its distance from the minimum once the bias is
    optimal, and the bias's own Newton decrement are together under `tol` times its objective.
    """
    with problems.device.threads_for_kernels() if space.features.dtype == np.float32 else nullcontext():
        return _minimise(space, problems, tol, max_iter, start)


def _minimise(space: Space, problems: Problems, tol: float, max_iter: int, start: Solution | None) -> Solution:
    xp, alpha, shape = space.xp, problems.alpha, problems.signs.shape
    dot = problems.device.row_dots
    vectors, biases, scores, *_ = start or (xp.zeros((shape[0], space.size)), xp.zeros((shape[0], 1)), xp.zeros(shape))
    norm = dot(space.covectors(vectors), vectors)
    direction = descent = xp.zeros_like(vectors)
    bias_direction = bias_descent = progress = xp.zeros_like(biases)

    for iteration in range(max_iter):
        losses, residuals, curvature = problems.evaluate(scores)
        gradient = space.combine(residuals) + alpha * vectors
        bias_gradient = residuals.sum(axis=1, keepdims=True)
        cogradient = space.covectors(gradient)
        gap = dot(cogradient, gradient) / (2 * alpha) + bias_gradient**2 / (2 * curvature)
        unsolved = gap > tol * (losses + alpha / 2 * norm)
        if not unsolved.any():
            return Solution(vectors, biases, scores, iteration, converged=True)

        # Polak-Ribière, which restarts by itself when the active set or the preconditioner changes much.
        overlap = -dot(cogradient, descent) - bias_gradient * bias_descent
        descent = -_precondition(space, gradient, cogradient, curvature, alpha)
        bias_descent = -bias_gradient / curvature
        previous_progress, progress = progress, -dot(cogradient, descent) - bias_gradient * bias_descent
        momentum = xp.maximum(progress - overlap, 0) / xp.where(previous_progress > 0, previous_progress, np.inf)
        direction = unsolved * (descent + momentum * direction)
        bias_direction = unsolved * (bias_descent + momentum * bias_direction)

        moved = space.scores(direction)
        codirection = space.covectors(direction, moved)
        along, length = dot(codirection, vectors), xp.maximum(dot(codirection, direction), 0)
        moved = moved + bias_direction
        step = problems.line_search(scores, moved, alpha * along, alpha * length)
        vectors, biases, scores = vectors + step * direction, biases + step * bias_direction, scores + step * moved
        norm = norm + step * (2 * along + step * length)

    return Solution(vectors, biases, scores, max_iter)
