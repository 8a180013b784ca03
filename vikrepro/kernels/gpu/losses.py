"""Sums of a loss and its derivatives, a row for each problem."""

import cupy

from vikrepro.kernels import LINE_SEARCH_STEPS, LINE_SEARCH_TOLERANCE, Array, Loss
from vikrepro.kernels.gpu.products import launch_rows


def loss_terms(loss: Loss, signs: Array, shares: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Return each row's loss, its second derivative by a bias, and its derivative by each score."""
    outs = cupy.empty((len(scores), 1)), cupy.empty((len(scores), 1)), cupy.empty(scores.shape)
    launch_rows("loss_terms", scores.shape, *loss, signs, shares, scores, *outs)
    return outs


def line_search(
    loss: Loss, signs: Array, shares: Array, scores: Array, moved: Array, slope: Array, bend: Array
) -> Array:
    """Return the t ≥ 0 that minimises the loss at scores + t moved, plus slope t + bend t² / 2, for each row."""
    steps, stopping = cupy.empty((len(scores), 1)), (LINE_SEARCH_STEPS, LINE_SEARCH_TOLERANCE)
    launch_rows("line_search", scores.shape, *loss, signs, shares, scores, moved, slope, bend, *stopping, steps)
    return steps
