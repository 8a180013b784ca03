"""The fused kernels against NumPy, at sizes that end inside a tile, a panel or a batch, and at sizes that fill them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.spatial.distance import cdist

from vikrepro import kernels
from vikrepro.classify.solver import LOSSES

BOXES, MAXIMA = np.array([[0, 7, 0, 9], [2, 3, 4, 5], [1, 7, 3, 8]], np.int32), np.array([False, True, True])


def halves(*shape, seed=0):
    """Values that every device holds exactly."""
    return np.random.default_rng(seed).normal(size=shape).astype(np.float16).astype(np.float32)


@pytest.mark.parametrize(
    "options", [{}, {"triangle": False, "threshold": 0.5, "split": True}], ids=["triangle", "split"]
)
@pytest.mark.parametrize(("depth", "n_atoms"), [(1, 1), (108, 131), (36, 64), (170, 72)])
def test_a_codebook_codes_and_pools(device, tolerance, depth, n_atoms, options):
    on, maps, atoms = kernels.for_device(device), halves(2, 7, 9, depth), halves(n_atoms, depth, seed=1) / 8
    distances, products = cdist(maps.reshape(-1, depth), atoms), maps.reshape(-1, depth) @ atoms.T
    excess = np.hstack([products, -products]) - 0.5 if options else distances.mean(axis=1, keepdims=True) - distances
    codes = np.maximum(excess, 0).reshape(2, 7, 9, -1)
    pooled = [
        (np.max if top else np.mean)(codes[:, a:b, c:d], (1, 2))
        for (a, b, c, d), top in zip(BOXES, MAXIMA, strict=True)
    ]

    handicaps, runs = on.to_device(((atoms**2).sum(axis=1) - 1) / 2), np.array([[0, n_atoms, 0, 0]], np.int32)
    book, maps = (
        on.Codebook(on.to_device(atoms), kernels.Coding(handicaps, runs, **options)),
        on.to_device(maps, on.working_dtype),
    )
    assert_allclose(on.to_host(book.encode(maps)), codes, atol=tolerance / 2)
    assert_allclose(on.to_host(book.pool(maps, BOXES, MAXIMA)), np.stack(pooled, axis=1), atol=tolerance / 2)


@pytest.mark.parametrize("either_sign", [False, True])
@pytest.mark.parametrize("n_atoms", [1, 67, 264])
def test_the_best_atom_is_the_first_of_largest_merit(device, n_atoms, either_sign):
    on, samples, atoms = kernels.for_device(device), np.round(halves(101, 5)), np.round(2 * halves(n_atoms, 5, seed=1))
    products, handicaps = samples @ atoms.T, np.arange(n_atoms, dtype=np.float32) % 3 + 20
    expected = ((np.abs(products) if either_sign else products) - handicaps).argmax(axis=1)
    clusters, gains = map(on.to_host, on.best_atoms(*map(on.to_device, (samples, atoms, handicaps)), either_sign))
    assert_array_equal(clusters, expected)
    assert_array_equal(gains, products[np.arange(101), expected])


@pytest.mark.parametrize("loss", ["shifted_logistic", "squared_hinge"])
def test_the_line_search_finds_scipys_minimum(device, loss):
    on, (scores, noise, labels) = kernels.for_device(device), halves(3, 2, 700).astype(float)
    signs, shares, slope, bend = (
        np.sign(labels),
        np.full((2, 700), 1 / 700),
        np.full((2, 1), 0.01),
        np.full((2, 1), 0.1),
    )
    moved = signs * [[0.2], [3]] + noise

    def objective(step, row):
        slack = 1 - signs[row] * (scores[row] + step * moved[row])
        return (
            np.mean(np.maximum(slack, 0) ** 2 if loss == "squared_hinge" else np.logaddexp(0, slack))
            + 0.01 * step
            + 0.05 * step**2
        )

    steps = on.line_search(LOSSES[loss], *map(on.to_device, (signs, shares, scores, moved, slope, bend)))
    assert_allclose(on.to_host(steps)[:, 0], [minimize_scalar(objective, args=(row,)).x for row in (0, 1)], rtol=1e-2)
