"""Jia's single layer, against a slow transcription and scikit-learn's K-means and matching pursuit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import orthogonal_mp
from sklearn.preprocessing import normalize

from vikrepro import PatchFeatures, kernels
from vikrepro.features.kmeans import drawn_atoms, lloyd_kmeans
from vikrepro.features.pooling import Pooling, grid_boxes
from vikrepro.features.sparse import omp_dictionary, pursue

SMALL = {"n_codes": 10, "n_patches": 500, "n_iterations": 3, "random_state": 0}


def slow_features(fitted, image):
    layer, side = fitted.layer_, fitted.patch_size
    atoms = layer.atoms[: fitted.n_codes].astype(float)
    atoms = np.concatenate([atoms, -atoms]) if fitted.split_polarity else atoms
    codes = np.empty((image.shape[0] - side + 1, image.shape[1] - side + 1, len(atoms)))
    for row, column in np.ndindex(codes.shape[:2]):
        patch = image[row : row + side, column : column + side].ravel().astype(float)
        contrast = patch.std() + 10 if fitted.normalisation == "jia" else np.sqrt(patch.var() + 10)
        white = ((patch - patch.mean()) / contrast - layer.mean) @ layer.whitening
        distances = np.linalg.norm(white - atoms, axis=1)
        excess = distances.mean() - distances if fitted.code == "triangle" else atoms @ white - fitted.threshold
        codes[row, column] = np.maximum(0, excess)
    features = []
    for grid in np.atleast_1d(fitted.grid):
        down, across = (np.arange(length) * grid // length for length in codes.shape[:2])
        for row, column in np.ndindex(grid, grid):
            cell = codes[down == row][:, across == column].reshape(-1, len(atoms))
            power = 1 if fitted.pooling == "average" else fitted.pooling
            features.append(cell.max(axis=0) if power == "max" else np.mean(cell**power, axis=0) ** (1 / power))
    return np.concatenate(features)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"normalisation": "jia"},
        {"pooling": 3, "code": "threshold", "split_polarity": True, "normalisation": "jia"},
        {"code": "threshold", "split_polarity": True},
        {"grid": (1, 2, 4), "pooling": "max", "split_polarity": True},
        {"grid": 3, "pooling": 2.5, "dictionary": "omp", "n_nonzero": 2, "code": "threshold", "patch_size": 5},
        {"grid": 6, "pooling": "max", "dictionary": "omp", "code": "threshold", "split_polarity": True},
    ],
)
def test_features_follow_the_equations(images, device, tolerance, parameters):
    fitted = PatchFeatures(**SMALL, **parameters, device=device).fit(images)
    expected = [slow_features(fitted, image) for image in images[:2]]
    assert np.mean(expected) > 0.05
    assert_allclose(fitted.transform(images[:2]), expected, atol=tolerance)


def test_27_positions_split_as_coates_does():
    assert grid_boxes((4,), 27, 27)[:4, 2:].tolist() == [[0, 7], [7, 14], [14, 21], [21, 27]]
    assert grid_boxes((2,), 27, 27)[0].tolist() == [0, 14, 0, 14]


def test_one_pass_gives_several_poolings_and_either_precision(images):
    fitted, poolings = PatchFeatures(**SMALL).fit(images[..., 0]), [(2, "average"), ((1, 4), "max")]
    for (grid, pooling), features in zip(poolings, fitted.transform_each(images[..., 0], poolings), strict=True):
        alone = clone(fitted).set_params(grid=grid, pooling=pooling, dtype="float16").fit_transform(images[..., 0])
        assert (features.dtype, alone.dtype) == (np.float32, np.float16)
        assert_allclose(alone, features, rtol=2e-2, atol=2e-2)


def test_wide_features_are_kept_in_half_precision():
    assert Pooling.checked(4, "max").empty_features(1, 6000, "auto").dtype == np.float16
    assert Pooling.checked(2, "max").empty_features(1, 12_000, "auto").dtype == np.float32


def test_lloyds_algorithm_matches_scikit_learns(device, tolerance):
    random, on_device = np.random.default_rng(0), kernels.for_device(device)
    samples = (np.tile(3 * np.eye(4), (100, 1)) + random.normal(0, 0.3, (400, 4))).astype(np.float16).astype(np.float32)
    start = drawn_atoms(samples, 3, np.random.RandomState(1))
    expected = KMeans(3, init=start, n_init=1, max_iter=20, tol=0).fit(samples).cluster_centers_
    centroids = lloyd_kmeans(on_device.to_device(samples, on_device.working_dtype), 3, 20, np.random.RandomState(1))
    assert_allclose(on_device.to_host(centroids), expected, atol=tolerance)


@pytest.mark.parametrize("n_nonzero", [1, 4])
def test_the_pursuit_matches_scikit_learns(n_nonzero):
    random = np.random.default_rng(0)
    atoms, samples = normalize(random.normal(size=(30, 12))), random.normal(size=(50, 12))
    chosen, coefficients, residuals = pursue(samples.astype(np.float32), atoms.astype(np.float32), n_nonzero)
    codes = np.zeros((50, 30))
    np.put_along_axis(codes, chosen, coefficients, axis=1)
    assert_allclose(codes, orthogonal_mp(atoms.T, samples.T, n_nonzero_coefs=n_nonzero).T, atol=1e-4)
    assert_allclose(residuals, samples - codes @ atoms, atol=1e-4)


@pytest.mark.parametrize("n_nonzero", [1, 2])
def test_an_omp_dictionary_finds_planted_atoms(n_nonzero):
    random = np.random.default_rng(0)
    planted = normalize(random.normal(size=(8, 30)))
    samples = (random.normal(size=(2000, n_nonzero, 1)) * planted[random.integers(8, size=(2000, n_nonzero))]).sum(1)
    samples = (samples + random.normal(0, 0.01, samples.shape)).astype(np.float32)
    atoms = omp_dictionary(samples, 16, n_nonzero, 30, np.random.RandomState(0))
    assert np.median(np.abs(planted @ atoms.T).max(axis=1)) > 0.99


def test_flat_images_give_finite_features_that_agree():
    flat = np.full((3, 12, 12), 128, np.uint8)
    for parameters in ({}, {"dictionary": "omp", "n_nonzero": 2, "code": "threshold"}):
        features = PatchFeatures(**SMALL, **parameters).fit_transform(flat)
        assert np.isfinite(features).all()
        assert_array_equal(features[0], features[2])


@pytest.mark.parametrize(
    "bad",
    [
        {"grid": 16},
        {"grid": ()},
        {"pooling": "sum"},
        {"pooling": 0.5},
        {"code": "hard"},
        {"normalisation": "hui"},
        {"n_codes": 501},
        {"dtype": int},
    ],
)
def test_a_bad_parameter_is_named(images, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        PatchFeatures(**SMALL | bad).fit(images)
