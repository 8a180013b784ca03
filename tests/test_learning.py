"""Warps, whitening and K-means, each against an independent reference."""

from itertools import pairwise

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, ndimage
from sklearn.decomposition import PCA

from vikrepro import kernels
from vikrepro.features import INVARIANCES
from vikrepro.features.invariances import IDENTITY, rotation
from vikrepro.features.kmeans import gain_shape_kmeans
from vikrepro.features.patches import Patches
from vikrepro.features.whitening import fit_whitening

PLACES = np.array([[0, 0, 0], [3, 4, 9], [5, 2, 3]])


@pytest.mark.parametrize("name", INVARIANCES)
def test_warps_match_bicubic_resampling(images, device, name):
    on = kernels.for_device(device)
    patches = Patches(on.to_device(images), on.to_device(PLACES), 16)
    for transform in INVARIANCES[name]:
        expected = [reference.warp(images[image], top, left, 16, transform) for image, top, left in PLACES]
        assert_allclose(on.to_host(patches.pixels(transform)), expected, atol=1e-3)


def test_exact_transforms_only_move_pixels(images):
    patches, plain = Patches(images, PLACES[1:2], 16), images[3, 4:20, 9:25]
    assert_array_equal(patches.pixels(IDENTITY)[0], plain)
    assert_array_equal(patches.pixels(*INVARIANCES["mirror"])[0], np.fliplr(plain))
    assert_array_equal(patches.pixels(*INVARIANCES["mirror_vertical"])[0], np.flipud(plain))
    assert_array_equal(patches.pixels(*INVARIANCES["invert"])[0], 255 - plain)
    assert_array_equal(patches.pixels(rotation(90))[0], np.rot90(plain))


def test_a_rotation_takes_its_corners_from_the_image(images):
    square = images[:1, :, :20]
    expected = ndimage.rotate(square[0].astype(float), 45, reshape=False, mode="reflect")[2:18, 2:18]
    assert np.abs(Patches(square, np.array([[0, 2, 2]]), 16).pixels(rotation(45))[0] - expected).mean() < 2


@pytest.mark.parametrize("kind", ["shear", "stretch"])
def test_a_horizontal_warp_leaves_horizontal_stripes_alone(images, kind):
    stripes = Patches(np.repeat(images[:, :, :1], 25, axis=2), PLACES, 16)
    assert_allclose(stripes.pixels(INVARIANCES[f"{kind}_horizontal"][0]), stripes.pixels(), atol=1e-3)
    assert np.abs(stripes.pixels(INVARIANCES[f"{kind}_vertical"][0]) - stripes.pixels()).max() > 20


def test_sampling_reaches_every_place_and_no_other(images):
    places = Patches.sample(images, 20_000, 16, np.random.RandomState(0)).places
    assert {tuple(place) for place in places} == set(np.ndindex(12, 5, 10))


def test_whitening_matches_the_matrix_root_and_pca(device):
    on, random = kernels.for_device(device), np.random.default_rng(0)
    samples = (random.normal(size=(9000, 8)) @ random.normal(size=(8, 8)) + 3).astype(on.working_dtype)
    exact = samples.astype(float)
    mean, matrix = map(on.to_host, fit_whitening(on.to_device(samples), kernels.Floor(0.1)))
    assert_allclose(mean, exact.mean(axis=0), atol=1e-5)
    assert_allclose(matrix, linalg.inv(linalg.sqrtm(np.cov(exact.T, bias=True) + 0.1 * np.eye(8))), atol=1e-4)

    outside = on.to_host(fit_whitening(on.to_device(samples), kernels.Floor(deviation=0.1))[1])
    assert_allclose(outside, linalg.inv(linalg.sqrtm(np.cov(exact.T, bias=True)) + 0.1 * np.eye(8)), atol=1e-3)

    reduced = on.to_host(fit_whitening(on.to_device(samples), kernels.Floor(1e-9), n_components=3)[1])
    expected = PCA(3, whiten=True).fit_transform(exact)[:, ::-1]
    assert_allclose(np.abs((exact - mean) @ reduced), np.abs(expected), atol=1e-3)


def test_kmeans_alternates_as_eq_2_prescribes(device, tolerance):
    on, random = kernels.for_device(device), np.random.default_rng(0)
    samples = random.normal(size=(120, 6)).astype(on.working_dtype)
    exact = samples.astype(float)
    steps = [
        [on.to_host(part) for part in gain_shape_kmeans(on.to_device(samples), 5, n, np.random.RandomState(0))]
        for n in range(1, 5)
    ]
    errors = []
    for (before, _, _), (atoms, clusters, gains) in pairwise(steps):
        products = exact @ before.T
        assert_allclose(products[np.arange(120), clusters], products.max(axis=1), atol=tolerance)
        assert_allclose(gains, products.max(axis=1).clip(0), atol=tolerance)
        membership = np.eye(5)[clusters] * gains[:, None]
        best = np.linalg.lstsq(membership, exact)[0]
        assert_allclose(atoms, best / np.linalg.norm(best, axis=1, keepdims=True), atol=1e-5)
        errors.append(np.sum((membership @ atoms - exact) ** 2))
    assert errors == sorted(errors, reverse=True)


def test_kmeans_keeps_unit_atoms_when_clusters_are_empty():
    samples = np.repeat(np.eye(3, dtype=np.float32) * [[2], [1], [0]], 5, axis=0).astype(np.float32)
    assert_allclose(np.linalg.norm(gain_shape_kmeans(samples, 12, 3, np.random.RandomState(0)).atoms, axis=1), 1, 1e-6)
