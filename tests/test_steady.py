"""What goes beyond the papers: the network's further options, random views, steady features and the presets."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from scipy.linalg import fractional_matrix_power
from scipy.stats import multivariate_normal, norm
from sklearn.base import clone
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from vikrepro import L2SVM, PatchFeatures, SteadyFeatures, VIKNetwork, kernels, load, preset, save
from vikrepro.features import Jitter
from vikrepro.features.straighten import straightened
from vikrepro.study.data import tinted_digits

STILL = Jitter(*[0] * 8)
PATCHES = PatchFeatures(5, n_patches=300, n_iterations=2, device="cpu", random_state=0)
SMALL = {"dictionary_sizes": (10, 12, 16), "n_patches": 150, "n_iterations": 2, "device": "cpu", "random_state": 0}


def soft_cells(codes, grid):
    cells = []
    for row, column in np.ndindex(grid, grid):
        along = [
            norm.pdf(np.arange(n) + 0.5, (cell + 0.5) * n / grid, n / grid / 2)
            for n, cell in zip(codes.shape, (row, column), strict=False)
        ]
        cells.append(np.sqrt(np.average(codes**2, axis=(0, 1), weights=np.outer(*along))))
    return np.concatenate(cells)


@pytest.mark.parametrize("soft", [False, True])
def test_the_further_options_follow_their_definitions(images, device, tolerance, soft):
    options = {"sides": (5, 9, 17), "padding": 2, "saturation": 0.3, "threshold": 0.5, "soft_pooling": soft}
    fitted = VIKNetwork(**SMALL, **options, invariances=(), grid=3 if soft else 2).fit(images)
    image = np.pad(images[0].astype(float), [(2, 2), (2, 2), (0, 0)], "symmetric")
    image = 0.3 * image + 0.7 * image.mean(axis=2, keepdims=True)
    book = reference.Network(fitted)
    maps = [book.code_map(0, image), book.code_map(1, image), book.code_map(2, image, threshold=0.5)]
    cells = zip(maps, (2, 2, 3), strict=True)
    expected = [soft_cells(codes, side) if soft else reference.pool_quadrants(codes) for codes, side in cells]
    features = fitted.set_params(device=device).transform(images[:1])[0]
    assert_allclose(features, np.concatenate(expected), atol=tolerance)


def test_a_network_may_have_four_layers(images):
    options = {"sides": (2, 4, 8, 16), "strides": (1, 2, 4, 4), "zca_epsilons": (1, 1, 1, 1), "n_components": None}
    fitted = VIKNetwork(**SMALL | {"dictionary_sizes": (6, 7, 8, 9)}, **options, invariances=()).fit(images)
    expected = reference.pool_quadrants(reference.Network(fitted).code_map(3, images[0]))
    assert_allclose(fitted.transform(images[:1])[0, -36:], expected, atol=1e-4)


@pytest.mark.parametrize(
    "changes", [{"sides": (4, 4, 16)}, {"sides": (4, 8)}, {"padding": -1}, {"saturation": 2}, {"threshold": np.nan}]
)
def test_a_bad_option_is_named(images, changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        VIKNetwork(**SMALL, **changes).fit(images)


@pytest.mark.parametrize("channels", [1, 3])
def test_no_jitter_leaves_an_image_as_it_is(images, channels):
    image = images[0, ..., :channels]
    assert_allclose(STILL(image, np.random.default_rng(0)), image / 255, atol=1e-5)


def test_a_rotation_matches_scipys(images):
    angle = 20 * np.random.default_rng(1).uniform(-1, 1, 3)[1]
    expected = ndimage.rotate(images[0] / 255, angle, reshape=False, mode="reflect")
    assert abs(angle) > 10
    errors = STILL._replace(rotation=20)(images[0], np.random.default_rng(1)) - expected
    assert np.abs(errors).mean() < 0.02 < np.abs(images[0] / 255 - expected).mean() / 5  # the two cubics differ


def test_hue_and_greying_keep_each_pixels_mean(images):
    image, random = images[0] // 4 + 96, np.random.default_rng(0)
    turned, grey = STILL._replace(hue=90)(image, random), STILL._replace(grey=1)(image, random)
    assert np.abs(turned - image / 255).max() > 0.02
    assert_allclose(turned.std(axis=2), image.std(axis=2) / 255, atol=1e-5)
    assert_allclose([turned.mean(axis=2), grey[..., 0], grey[..., 2]], [image.mean(axis=2) / 255] * 3, atol=1e-5)


def blot(centre, covariance, paper=0.0, ink=1.0):
    density = multivariate_normal(centre, covariance).pdf(np.dstack(np.indices((60, 80))))
    return (paper + (ink - paper) * density / density.max())[None, ..., None]


def moments(image):
    weights = np.maximum(np.abs(image - image[0, 0]) - 0.2 * np.ptp(image), 0).ravel()
    points = np.indices(image.shape).reshape(2, -1)
    return np.average(points, axis=1, weights=weights), np.cov(points, aweights=weights, bias=True)


@pytest.mark.parametrize(("paper", "ink"), [(0, 1), (0.9, 0.2)])
def test_straightening_matches_scipys_warp_to_the_standard_moments(device, paper, ink):
    image, backend = blot((27, 44), [[70, -50], [-50, 180]], paper, ink), kernels.for_device(device)
    centre, covariance = moments(image[0, ..., 0])
    matrix = np.linalg.cholesky(covariance) / [12, 12]
    expected = ndimage.affine_transform(
        image[0, ..., 0], matrix, centre - matrix @ [29.5, 39.5], order=1, mode="nearest"
    )
    upright = backend.to_host(straightened(backend.to_device(image)))[0, ..., 0]
    assert_allclose(upright, expected, atol=0.01)
    assert_allclose(moments(upright)[1], np.diag([144, 144]), atol=7)


def test_straightening_and_mirroring_average_four_copies(images):
    fitted = SteadyFeatures(PATCHES, straighten=True, jitter=None).fit(images)
    copies = [each[:, :, ::step] for each in (images, straightened(images)) for step in (1, -1)]
    assert_allclose(fitted.mean_, np.mean([fitted.transformer_.transform(each) for each in copies], (0, 1)), atol=1e-5)


def test_steady_features_follow_their_definition(images, device, tolerance, monkeypatch):
    views, view = {}, Jitter.__call__

    def spy(self, image, random):
        views.setdefault(image.tobytes(), []).append(drawn := view(self, image, random))
        return drawn

    monkeypatch.setattr(Jitter, "__call__", spy)
    fitted = SteadyFeatures(clone(PATCHES), n_views=4, floor=0.01, random_state=0).fit(images)

    def unit(rows):
        return rows / np.sqrt(np.mean(rows**2, axis=1, keepdims=True))

    encode = fitted.transformer_.transform
    averaged = (encode(images) + encode(images[:, :, ::-1])).astype(float) / 2
    mean, scale = averaged.mean(axis=0), np.sqrt(averaged.var(axis=0) + 0.1 * averaged.var(axis=0).mean())
    within = np.mean([np.cov(unit((encode(np.array(each)) - mean) / scale).T) for each in views.values()], axis=0)
    expected = unit(unit((averaged - mean) / scale) @ fractional_matrix_power(within / 20 + 0.01 * np.eye(20), -0.5))

    fitted.set_params(transformer__device=device)
    assert_allclose(fitted.transform(images[:3]), expected[:3], atol=10 * tolerance)
    assert_allclose(fitted.transform(images[:3], encode(images[:3])), expected[:3], atol=10 * tolerance)
    stack = kernels.for_device(device).to_device(images[:1])
    assert type(fitted.transform(stack)) is type(stack)


@pytest.mark.parametrize("jitter", [Jitter(), None])
def test_one_seed_gives_one_result_and_the_mirror_image_the_same(images, jitter):
    steady = SteadyFeatures(PATCHES, jitter=jitter, random_state=0)
    features = steady.fit_transform(images)
    assert_array_equal(clone(steady).fit_transform(images), features)
    assert_allclose(steady.transform(images[:4, :, ::-1]), features[:4], atol=1e-4)
    assert_allclose(steady.transform(images[:4] / 255), features[:4], atol=1e-2)


@pytest.mark.parametrize("name", ["photos", "writing"])
def test_blank_images_give_finite_features(name):
    blanks = np.zeros((3, 18, 18), np.uint8)
    assert np.isfinite(preset(name, **SMALL).fit_transform(blanks)).all()


def test_suppression_makes_a_classifier_ignore_the_tint():
    digits = tinted_digits()
    steady = SteadyFeatures(clone(PATCHES).set_params(n_codes=50, n_patches=3000), mirror=False, random_state=0)
    accuracies = []
    for jitter in (None, STILL._replace(lighting=0.5, hue=180, grey=0.3)):
        steady.set_params(jitter=jitter).fit(digits.train_images[:400])
        svm = L2SVM(0.1, device="cpu").fit(steady.transform(digits.train_images[:60]), digits.train_target[:60])
        accuracies.append(svm.score(steady.transform(digits.test_images), digits.test_target))
    assert accuracies[1] > accuracies[0] + 0.05


def test_a_saved_preset_predicts_as_before(images, tmp_path):
    model = make_pipeline(preset("photos", **SMALL), Nystroem(n_components=6), L2SVM()).fit(images, np.arange(12) % 3)
    save(model, tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").decision_function(images), model.decision_function(images))


@pytest.mark.parametrize(
    "changes", [{"jitter": Jitter(crop=1)}, {"jitter": 0.5}, {"n_views": 1}, {"floor": 0}, {"transformer": L2SVM()}]
)
def test_a_bad_parameter_is_named(images, changes):
    with pytest.raises((ValueError, TypeError), match=next(iter(changes))):
        SteadyFeatures(PATCHES).set_params(**changes).fit(images)


def test_an_unknown_preset_lists_the_known():
    with pytest.raises(ValueError, match="photos and writing"):
        preset("best")
