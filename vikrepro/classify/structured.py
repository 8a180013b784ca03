"""Jia's full objective (eq. 4), with its L1,∞ penalty (eq. 5), by accelerated proximal gradients."""

import numpy as np

from vikrepro import kernels
from vikrepro.classify.solver import Problems, Solution
from vikrepro.kernels import Array

_LENGTHEN, _SHORTEN = 1.1, 0.5


def shrink_columns(weights: Array, amount: float) -> Array:
    """Return the proximal step of `amount` times Σⱼ maxᵢ |weightsᵢⱼ|: clip each column until it has lost that much."""
    xp = kernels.for_array(weights).xp
    descending = -xp.sort(-xp.abs(weights), axis=0)
    ceilings = ((descending.cumsum(axis=0) - amount) / xp.arange(1, len(weights) + 1)[:, None]).max(axis=0)
    return xp.sign(weights) * xp.minimum(xp.abs(weights), xp.maximum(ceilings, 0))


def minimise_structured(rows: Array, problems: Problems, sparsity: float, tol: float, max_iter: int) -> Solution:
    """Minimise the problems' sum plus `sparsity` times the L1,∞ norm. `rows` has a row for each centred feature.

    FISTA, with backtracking and restarts. It stops, as `minimise` does, on the size of a subgradient.
    """
    xp, alpha = kernels.for_array(rows).xp, problems.alpha
    point = ahead = xp.zeros((len(problems.signs), len(rows) + 1))  # the last column is the biases
    scores = scores_ahead = xp.zeros(problems.signs.shape)
    step, speed = 1.0, 1.0
    for iteration in range(max_iter):
        losses, residuals, _ = problems.evaluate(scores_ahead)
        gradient = xp.column_stack([residuals.astype(rows.dtype) @ rows.T, residuals.sum(axis=1)])
        step *= _LENGTHEN
        while True:
            trial = ahead - step * gradient
            trial[:, :-1] = shrink_columns(trial[:, :-1], step * sparsity) / (1 + step * alpha)
            move = trial - ahead
            moved = move[:, :-1].astype(rows.dtype) @ rows + move[:, -1:]
            length = float((move**2).sum())
            if ((problems.evaluate(scores_ahead + moved)[1] - residuals) * moved).sum() <= length / step:
                break
            step *= _SHORTEN
        if length / step**2 / (2 * alpha) <= tol * float(losses.sum()):
            return Solution(trial[:, :-1], trial[:, -1:], scores_ahead + moved, iteration, converged=True)
        speed = 1.0 if (move * (trial - point)).sum() < 0 else speed
        next_speed = (1 + np.sqrt(1 + 4 * speed**2)) / 2
        momentum, speed, trial_scores = (speed - 1) / next_speed, next_speed, scores_ahead + moved
        ahead, scores_ahead = trial + momentum * (trial - point), trial_scores + momentum * (trial_scores - scores)
        point, scores = trial, trial_scores
    return Solution(point[:, :-1], point[:, -1:], scores, max_iter)
