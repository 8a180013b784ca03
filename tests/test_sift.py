"""Dense SIFT against a slow transcription, and the lasso against scikit-learn and its optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from scipy.signal import correlate2d
from sklearn.decomposition import sparse_encode
from sklearn.preprocessing import normalize

from vikrepro import SiftFeatures, kernels
from vikrepro.features.sift import dense_sift, to_grey
from vikrepro.features.sparse import LassoEncoder, lasso_dictionary


def picture(height, width, seed=0):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width)), 1.5)
    return np.clip(0.5 + 0.25 * noise / noise.std(), 0, 1).astype(np.float32)


def slow_sift(grey, top, left):
    gaussian = np.exp(-(np.arange(-2, 3)[:, None] ** 2 + np.arange(-2, 3) ** 2) / (2 * 0.8**2))
    down, across = (correlate2d(grey, 2 * g / np.abs(g).sum(), "same", "symm") for g in np.gradient(gaussian))
    histogram = np.zeros((4, 4, 8))
    for y, x in np.ndindex(16, 16):
        dy, dx = down[top + y, left + x], across[top + y, left + x]
        votes = np.hypot(dy, dx) * np.maximum(0, np.cos(np.arctan2(dy, dx) - np.arange(8) * np.pi / 4)) ** 9
        rows, columns = (np.maximum(0, 1 - np.abs(at - np.array([1.5, 5.5, 9.5, 13.5])) / 4) for at in (y, x))
        histogram += rows[:, None, None] * columns[:, None] * votes
    if (length := np.linalg.norm(histogram)) <= 1:
        return histogram.ravel()
    return normalize(np.minimum(histogram / length, 0.2).reshape(1, -1))[0]


@pytest.mark.parametrize("contrast", [1, 0.02])
def test_sift_follows_its_definition(contrast):
    grey = contrast * picture(27, 36)
    expected = [[slow_sift(grey, top, left) for left in (2, 10, 18)] for top in (1, 9)]
    assert_allclose(dense_sift(grey), expected, atol=1e-5)
    assert (np.linalg.norm(expected, axis=2) > 0.999).all() == (contrast == 1)


def test_an_image_is_made_grey_and_reduced_but_never_enlarged():
    colour = np.zeros((600, 450, 3), np.uint8)
    colour[..., 1] = 255
    assert_allclose(to_grey(colour, 300), np.full((300, 225), 0.587), atol=1e-5)
    assert to_grey(colour[:50, :40], 300).shape == (50, 40)


@pytest.mark.parametrize("coherent", [False, True])
def test_the_lasso_is_optimal_and_matches_scikit_learns(device, coherent):
    random, on_device = np.random.default_rng(0), kernels.for_device(device)
    atoms, samples = (normalize(random.normal(coherent, 1, (n, 20))) for n in (70, 25))
    samples[0] = 0
    encoder = LassoEncoder(on_device.to_device(atoms, np.float32), 0.15)
    codes = on_device.to_host(encoder.encode(on_device.to_device(samples, np.float32)))
    correlations = (samples - codes @ atoms) @ atoms.T
    assert np.abs(correlations).max() < 0.15 + 1e-4
    active = np.abs(codes) > 1e-4  # coordinate descent may leave a code within its tolerance of zero
    assert_allclose(correlations[active], 0.15 * np.sign(codes[active]), atol=1e-4)
    assert_allclose(codes, sparse_encode(samples, atoms, algorithm="lasso_lars", alpha=0.15), atol=2e-3)


@pytest.mark.parametrize("penalty", [0.02, 0.2])
def test_a_working_set_reaches_the_whole_dictionarys_optimum(penalty):
    random = np.random.default_rng(0)
    atoms = normalize(np.repeat(random.normal(size=(1000, 64)), 3, axis=0) + random.normal(0, 0.3, (3000, 64)))
    samples = normalize(random.normal(size=(8, 64)))
    codes = LassoEncoder(atoms.astype(np.float32), penalty).encode(samples.astype(np.float32))
    correlations = (samples - codes @ atoms) @ atoms.T
    assert np.abs(correlations).max() < penalty + 1e-4
    assert_allclose(correlations[codes != 0], penalty * np.sign(codes[codes != 0]), atol=1e-4)
    assert_allclose(codes, sparse_encode(samples, atoms, algorithm="lasso_lars", alpha=penalty), atol=5e-3)


def test_the_lasso_copes_with_repeated_atoms_and_a_full_active_set():
    random = np.random.default_rng(0)
    atoms = np.tile(normalize(random.normal(size=(20, 6))), (2, 1)).astype(np.float32)
    samples = random.normal(size=(200, 6)).astype(np.float32)
    codes = LassoEncoder(atoms, 0.05).encode(samples)
    assert np.count_nonzero(codes, axis=1).max() >= 6
    assert np.abs((samples - codes @ atoms) @ atoms.T).max() < 0.05 + 1e-4


def test_a_lasso_dictionary_finds_planted_atoms():
    random = np.random.default_rng(0)
    planted = normalize(random.normal(size=(12, 30)))
    samples = (random.normal(size=(3000, 2, 1)) * planted[random.integers(12, size=(3000, 2))]).sum(axis=1)
    atoms = lasso_dictionary(samples.astype(np.float32), 16, 0.15, 2, np.random.RandomState(0))
    assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)
    assert np.median(np.abs(planted @ atoms.T).max(axis=1)) > 0.99


def test_images_of_differing_sizes_give_the_maxima_of_their_codes(device):
    images = [picture(24, 40), np.round(255 * picture(41, 26, 1)).astype(np.uint8), np.dstack([picture(40, 40, 2)] * 3)]
    fitted = SiftFeatures(6, grid=(1, 2), n_descriptors=40, n_epochs=1, device=device, random_state=0).fit(images)
    features = fitted.transform(images).reshape(3, 5, 6)
    descriptors = dense_sift(images[0]).reshape(-1, 128).astype(float)
    codes = np.abs(sparse_encode(descriptors, fitted.atoms_.astype(float), algorithm="lasso_lars", alpha=0.15))
    assert_allclose(features[0, 1:], codes.reshape(4, 2, 6).max(axis=1), atol=2e-3)
    assert_allclose(features[:, 0], features[:, 1:].max(axis=1))
    assert features.any(axis=(1, 2)).all()


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ([picture(50, 50), picture(30, 50)], "Image 1 .* 40 pixels"),
        ([picture(50, 50), 255 * picture(50, 50)], "Image 1: Float pixels"),
        ([np.zeros((50, 50))], "have contrast"),
        ([], "no images"),
    ],
)
def test_a_bad_image_is_named(images, message):
    with pytest.raises(ValueError, match=message):
        SiftFeatures(4, n_descriptors=20).fit(images)
