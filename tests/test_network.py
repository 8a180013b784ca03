"""VIKNetwork against the transcribed equations, and as its users call it."""

import pickle

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.decomposition import sparse_encode
from sklearn.exceptions import NotFittedError
from threadpoolctl import threadpool_limits

from vikrepro import VIKNetwork, kernels
from vikrepro.features import INVARIANCES, network


def small(**changes):
    settings = {"dictionary_sizes": (10, 12, 37), "n_patches": 150, "n_components": (None, 20, 24), "n_iterations": 3}
    return VIKNetwork(**settings | {"random_state": 0, "device": "cpu"} | changes)


@pytest.mark.parametrize(
    ("changes", "channels"),
    [
        ({}, 3),
        ({"root": False, "n_components": (None, None, None), "strides": (2, 2, 2)}, 1),
        ({"dictionary_sizes": (10, 12), "strides": (1, 3)}, 3),
        ({"dictionary_sizes": (10,)}, 3),
        ({"pooling": "max"}, 3),
    ],
)
def test_base_features_follow_the_equations(images, device, tolerance, changes, channels):
    images = images[..., :channels]
    fitted = small(invariances=(), **changes).fit(images)
    book, depth = reference.Network(fitted), len(fitted.layers_)
    expected = [
        np.concatenate([reference.pool_quadrants(book.code_map(layer, image), book.pool) for layer in range(depth)])
        for image in images[:2]
    ]
    assert_allclose(fitted.set_params(device=device).transform(images[:2]), expected, atol=tolerance)


@pytest.mark.parametrize("mode", ["mix", "multi"])
def test_views_and_their_pooling_follow_eqs_3_and_4(images, device, tolerance, mode, monkeypatch):
    seen = {}

    def spy(layers, patches, clustering, groups, add_views=network.add_views):
        to_host = kernels.for_array(patches.places).to_host
        seen.update(places=to_host(patches.places), c=to_host(clustering.clusters), g=to_host(clustering.gains))
        return add_views(layers, patches, clustering, groups)

    monkeypatch.setattr(network, "add_views", spy)
    fitted = small(dictionary_sizes=(10, 12, 7), n_patches=30, invariances=("rotate45", "invert"), device=device)
    fitted.set_params(mode=mode, converted_fraction=0.75, append_base=True, append_lower_layers=False).fit(images)

    book, membership = reference.Network(fitted), np.zeros((7, 30))
    membership[seen["c"], np.arange(30)] = seen["g"]
    pooled = {}
    for name in ("none", "rotate45", "invert"):
        views = [book.view_dictionary(images, seen["places"], membership, each) for each in INVARIANCES.get(name, ())]
        pooled[name] = reference.pool_quadrants(book.code_map(2, images[0], views)).reshape(4, 7)
    expected = [pooled[column.invariance][column.quadrant, column.atom] for column in fitted.columns_.itertuples()]
    assert np.abs(pooled["rotate45"] - pooled["none"]).max() > 3 * tolerance
    assert_allclose(fitted.transform(images[:1])[0], expected, atol=tolerance)


@pytest.mark.parametrize(
    ("mode", "code", "pool"), [("mix", "lasso", np.sum), ("multi", "lasso", np.sum), ("multi", "lasso_max", np.max)]
)
def test_lasso_codes_are_pooled_over_views_that_share_one_lasso(images, device, tolerance, mode, code, pool):
    fitted = small(dictionary_sizes=(10, 12, 9), invariances=("rotate90", "mirror"), mode=mode, append_base=True)
    fitted.set_params(converted_fraction=0.75).fit(images)
    patches, top = images[:4, :16, :16], fitted.layers_[-1]
    whitened = np.array([reference.Network(fitted).whitened(2, patch) for patch in patches])
    # The views follow the base atoms in the order of their features, a transform at a time.
    features = fitted.columns_.query("layer == 3 and quadrant == 0")
    versions = features["invariance"].where(features["dictionary"] == "multi", features["dictionary"])
    expected, first_view = [], 9
    for _, version in features.groupby(versions, sort=False):
        groups = version.groupby("invariance", sort=False)["atom"]
        owners = [atom for name, atoms in groups for _ in INVARIANCES.get(name, ()) for atom in atoms]
        dictionary = np.vstack([top.atoms[:9], top.atoms[first_view : first_view + len(owners)]]).astype(float)
        coefficients = sparse_encode(whitened, dictionary, algorithm="lasso_cd", alpha=0.3, max_iter=100_000)
        expected.append(pool(np.maximum(coefficients, 0)[..., None] * np.eye(9)[[*range(9), *owners]], axis=1))
        first_view += len(owners)
    fitted.set_params(code=code, lasso_penalty=0.3, device=device)
    assert np.abs(expected[0] - expected[1]).max() > 0.1
    assert_allclose(fitted.code_patches(patches), np.hstack(expected), atol=max(tolerance, 2e-3))
    assert_allclose(
        fitted.transform(images[:2]),
        clone(fitted).set_params(device="cpu").fit(images).transform(images[:2]),
        atol=tolerance,
    )


def test_an_extra_grid_adds_the_top_layers_finer_cells(images, device, tolerance):
    images = np.pad(images, [(0, 0), (0, 4), (0, 1), (0, 0)], "reflect")  # the top map is 5 x 6
    plain, extra = (small(strides=(1, 2, 2), invariances=(), grid=grid).fit(images) for grid in (2, (2, 3)))
    features = extra.set_params(device=device).transform(images[:1])[0]
    assert_allclose(features[extra.columns_["grid"] == 2], plain.transform(images[:1])[0], atol=tolerance)
    codes = reference.Network(extra).code_map(2, images[0])
    cells = [codes[a:b, c : c + 2].mean(axis=(0, 1)) for a, b in ((0, 2), (1, 4), (3, 5)) for c in (0, 2, 4)]
    finer = extra.columns_.query("grid == 3")
    assert_allclose(features[finer.index], np.array(cells)[finer["quadrant"], finer["atom"]], atol=tolerance)
    assert extra.code_patches(images[:1, :16, :16]).shape == (1, 37)


def test_views_leave_the_base_system_as_it_is(images):
    base, both = small(invariances=()).fit(images), small(append_base=True).fit(images)
    features = both.transform(images)
    assert_allclose(features[:, both.columns_.eval("dictionary == 'base'")], base.transform(images), atol=1e-5)
    mix = features[:, both.columns_.eval("layer < 3 or dictionary == 'mix'")]
    assert_allclose(mix, small().fit_transform(images), atol=1e-5)


@pytest.mark.parametrize("fraction", [0, 0.3, 0.5, 1])
def test_mix_converts_its_fraction_and_keeps_every_atom(images, fraction):
    fitted = small(converted_fraction=fraction, append_lower_layers=False).fit(images)
    atoms = fitted.columns_.query("quadrant == 0")
    assert list(atoms["atom"]) == list(range(37))
    counts = atoms["invariance"].value_counts().reindex(fitted.invariances, fill_value=0)
    assert counts.sum() == round(fraction * 37)
    assert counts.max() - counts.min() <= 1
    gain = fitted.transform(images) - small(invariances=(), append_lower_layers=False).fit_transform(images)
    assert np.abs(gain[:, fitted.columns_["invariance"] == "none"]).max(initial=0) < 1e-5
    assert gain.min() > -1e-5
    assert (gain.max() > 0.01) == (fraction > 0)


def test_multi_repeats_the_dictionary_for_each_invariance(images):
    assert small(mode="multi", append_lower_layers=False).fit_transform(images).shape == (12, 37 * 4 * 4)


def test_code_patches_gives_the_top_layers_codes(images, device, tolerance):
    fitted = small(invariances=("mirror",), append_base=True).fit(images).set_params(device=device)
    codes = fitted.code_patches(images[:2, :16, :16])
    expected = [reference.Network(fitted).code_map(2, patch)[0, 0] for patch in images[:2, :16, :16]]
    assert_allclose(codes["none"], expected, atol=tolerance)
    assert (codes["mirror"] >= codes["none"] - 1e-6).all(axis=None)


def test_features_depend_on_neither_batch_nor_threads_nor_pixel_type(images, monkeypatch):
    fitted = small().fit(images)
    features = fitted.transform(images)
    assert_array_equal(clone(fitted).fit_transform(images), features)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(np.asfortranarray(images)), features)
    assert_allclose(fitted.transform(images / 255), features, atol=1e-4)
    monkeypatch.setattr("vikrepro.kernels.cpu.batch_values", lambda: 1)
    assert_allclose(fitted.transform(images), features, atol=1e-5)
    with threadpool_limits(1):
        assert_allclose(fitted.transform(images), features, atol=1e-5)


@pytest.mark.parametrize("code", ["triangle", "lasso"])
def test_blank_images_give_finite_features(images, code):
    blank = np.zeros_like(images)
    assert np.isfinite(small(code=code).fit(blank).transform(images)).all()
    assert np.isfinite(small(code=code).fit(images).transform(blank)).all()


def test_grey_images_need_no_channel_axis(images):
    assert_array_equal(small().fit_transform(images[..., 0]), small().fit_transform(images[..., :1]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"invariances": ("flip",)}, "rotate20"),
        ({"invariances": "mirror"}, "sequence"),
        ({"mode": "both"}, "mode"),
        ({"converted_fraction": 1.5}, "converted_fraction"),
        ({"dictionary_sizes": 100}, "a size for each layer"),
        ({"dictionary_sizes": (4, 0, 4)}, "positive"),
        ({"strides": (1, 2)}, "each of the 3 layers"),
        ({"strides": (1, 3, 6)}, "must divide"),
        ({"zca_epsilons": (0, 1, 1)}, "positive"),
        ({"n_patches": 20}, "fewer than the 37 atoms"),
        ({"n_iterations": 0}, "n_iterations"),
        ({"code": "sparse"}, "code must be"),
        ({"lasso_penalty": 0}, "lasso_penalty"),
        ({"grid": (2, 0)}, "grid must be"),
        ({"pooling": 2}, "pooling must be"),
        ({"device": "cuda"}, "device must be"),
    ],
)
def test_bad_parameters_are_named(images, changes, message):
    with pytest.raises(ValueError, match=message):
        small(**changes).fit(images)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda images: images.transpose(0, 3, 1, 2), "channels come first"),
        (lambda images: images[:, :15], "at least 16 pixels"),
        (lambda images: images[0], "at least 16 pixels"),
        (lambda images: images.reshape(12, -1), "shape"),
        (lambda images: images[:0], "N ≥ 1"),
        (lambda images: images.astype(float), "from 0 to 1"),
        (lambda images: images.astype(int), "uint8"),
        (lambda images: images * np.nan, "NaN"),
    ],
)
def test_bad_images_are_named(images, spoil, message):
    with pytest.raises(ValueError, match=message):
        small().fit(spoil(images))


def test_transform_needs_a_fit_and_the_fitted_size(images):
    with pytest.raises(NotFittedError):
        small().transform(images)
    with pytest.raises(ValueError, match=r"\(20, 25, 3\), not \(20, 20, 3\)"):
        small().fit(images).transform(images[:, :, :20])
