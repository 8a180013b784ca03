"""The estimators as users call them: in scikit-learn, on a cluster, and on images of every kind."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks as checks
from threadpoolctl import threadpool_info

from vikrepro import L2SVM, PatchFeatures, ReceptiveFieldClassifier, SiftFeatures, SteadyFeatures, VIKNetwork
from vikrepro.features import Invariance
from vikrepro.features.invariances import rotation
from vikrepro.study.data import enlarged_digits

OPTIONS = {"random_state": 0, "device": "cpu"}
NETWORK = VIKNetwork((8, 12, 20), n_patches=300, n_iterations=2, **OPTIONS)
PATCHES = PatchFeatures(10, n_patches=300, n_iterations=2, **OPTIONS)
SIFT = SiftFeatures(6, grid=1, n_descriptors=100, n_epochs=1, **OPTIONS)
STEADY = SteadyFeatures(PATCHES, mirror=False, n_images=20, random_state=0)
each_transformer = pytest.mark.parametrize(
    "transformer", [NETWORK, PATCHES, SIFT, STEADY], ids=lambda each: type(each).__name__
)
each_patch_transformer = pytest.mark.parametrize("transformer", [NETWORK, PATCHES], ids=["network", "patches"])


@pytest.fixture(scope="module")
def two_digits():
    digits = enlarged_digits()
    rows = np.flatnonzero(digits.train_target < 2)[:60]
    return digits.train_images[rows, :, 2:29], np.array(["nought", "one"])[digits.train_target[rows]]


@each_transformer
@pytest.mark.parametrize(
    "check",
    [
        checks.check_estimator_cloneable,
        checks.check_estimator_repr,
        checks.check_valid_tag_types,
        checks.check_mixin_order,
        checks.check_no_attributes_set_in_init,
        checks.check_parameters_default_constructible,
        checks.check_do_not_raise_errors_in_init_or_set_params,
        checks.check_get_params_invariance,
        checks.check_set_params,
        checks.check_transformers_unfitted,
        checks.check_get_feature_names_out_error,
    ],
)
def test_scikit_learns_checks_of_the_interface(transformer, check):
    check(type(transformer).__name__, transformer)


def as_images(rows):
    """scikit-learn's checks make tables, so each row becomes a picture."""
    rows = np.asarray(rows, float)
    return 0.5 + 0.5 * np.sin(np.arange(24 * 24) ** 2 * 0.01 + np.tile(rows, 24 * 24)[:, : 24 * 24]).reshape(-1, 24, 24)


@each_transformer
@pytest.mark.parametrize(
    "check",
    [
        checks.check_estimators_fit_returns_self,
        checks.check_estimators_overwrite_params,
        checks.check_dont_overwrite_parameters,
        checks.check_dict_unchanged,
        checks.check_fit_idempotent,
        checks.check_fit_check_is_fitted,
        checks.check_fit_score_takes_y,
        checks.check_estimators_pickle,
        checks.check_pipeline_consistency,
        checks.check_methods_subset_invariance,
        checks.check_methods_sample_order_invariance,
    ],
)
def test_scikit_learns_checks_on_data(transformer, check, monkeypatch):
    kind = type(transformer)
    monkeypatch.setattr(kind, "fit", lambda self, X, y=None, fit=kind.fit: fit(self, as_images(X), y))
    monkeypatch.setattr(kind, "transform", lambda self, X, transform=kind.transform: transform(self, as_images(X)))
    check(kind.__name__, transformer)


@checks.parametrize_with_checks([ReceptiveFieldClassifier(1, selection="all")])
def test_the_receptive_field_classifier_is_a_scikit_learn_classifier(estimator, check):
    check(estimator)


@each_transformer
def test_a_grid_search_with_two_named_classes_of_oblong_images(transformer, two_digits):
    model = make_pipeline(clone(transformer), StandardScaler(), L2SVM()).set_output(transform="pandas")
    search = GridSearchCV(model, {"l2svm__alpha": [0.1, 1]}, cv=2, error_score="raise").fit(*two_digits)
    assert search.best_score_ > 0.85
    assert set(pickle.loads(pickle.dumps(search)).predict(two_digits[0])) == {"nought", "one"}


@each_patch_transformer
@pytest.mark.parametrize("seed", range(6))
def test_features_depend_on_the_image_alone(transformer, seed, tmp_path):
    random = np.random.default_rng(seed)
    shape = (random.integers(3, 12), *random.integers(16, 70, 2), random.integers(1, 5))
    images = random.integers(random.integers(2, 257), size=shape, dtype=np.uint8)
    images[1], images[2] = images[0], random.integers(256)  # a copy, and a blank
    np.save(tmp_path / "images.npy", images)
    fitted, order = clone(transformer).fit(images), random.permutation(len(images))[: random.integers(1, len(images))]
    features = fitted.transform(images)
    assert np.isfinite(features).all()
    assert features.min() >= 0
    assert_array_equal(features[0], features[1])
    assert_array_equal(fitted.transform(images[order]), features[order])
    assert_array_equal(fitted.transform(list(images)), features)
    assert_array_equal(clone(transformer).fit_transform(np.load(tmp_path / "images.npy", mmap_mode="r")), features)
    for floats in (images / 255, images / np.float32(255)):
        assert_allclose(fitted.transform(floats), features, atol=2e-4)


@each_patch_transformer
def test_copies_of_one_image_give_finite_features(transformer, images):
    assert np.isfinite(clone(transformer).fit(images[[0] * 5, :16, :16]).transform(images[:, :16, :16])).all()


def test_a_transform_of_ones_own_gives_the_views_of_the_named_one(images, device, tolerance):
    def flip(patches):
        assert (type(patches), patches.shape[1:]) == (np.ndarray, (8, 8, 3))
        return patches[:, :, ::-1]

    network = VIKNetwork((8, 12), n_patches=60, n_iterations=1, random_state=0, device=device)
    own = [flip, lambda patches: 1 - patches, Invariance("quarter turns", [rotation(90), rotation(-90)])]
    ours, named = (
        clone(network).set_params(invariances=each).fit(images) for each in (own, ["mirror", "invert", "rotate90"])
    )
    assert_allclose(ours.transform(images[:1]), named.transform(images[:1]), atol=tolerance)
    assert set(ours.columns_["invariance"]) == {"none", "flip", "<lambda>", "quarter turns"}


@pytest.mark.parametrize("spoil", [lambda x: x[:, 1:], lambda x: x[:1], lambda x: 255 * x, lambda x: x * np.nan, print])
def test_a_faulty_transform_is_named(images, spoil):
    def faulty(patches):
        return spoil(patches)

    with pytest.raises(ValueError, match="The transform faulty"):
        clone(NETWORK).set_params(invariances=[faulty]).fit(images)


@each_patch_transformer
@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.zeros((2, 3, 32, 32), np.uint8), "channels come first"),
        (np.zeros((2, 5, 32), np.uint8), "at least"),
        (np.zeros((1, 32, 1025), np.uint8), "at most 1024"),
        (np.full((2, 32, 32), np.nan), "NaN"),
        (np.full((2, 32, 32), 200.0), "from 0 to 1"),
        ([np.zeros((32, 32)), np.zeros((32, 33))], "differ in size"),
    ],
)
def test_bad_images_are_named(transformer, images, message):
    with pytest.raises(ValueError, match=message):
        clone(transformer).fit(images)


@each_patch_transformer
def test_a_job_too_large_for_memory_is_refused_at_once(transformer, images):
    with pytest.raises(MemoryError, match="Lower n_patches"):
        clone(transformer).set_params(n_patches=10**12).fit(images)
    with pytest.raises(MemoryError, match="fewer images"):
        clone(transformer).fit(images).transform(np.broadcast_to(images[0], (10**12, *images.shape[1:])))


def test_too_many_selected_features_are_refused(monkeypatch):
    monkeypatch.setattr("vikrepro.kernels.memory.total_bytes", lambda: 1000)
    with pytest.raises(MemoryError, match="100 features of 9 images"):
        ReceptiveFieldClassifier(4, selection="all", device="cpu").fit(np.ones((9, 16)), np.arange(9) % 2)


def test_callers_on_several_threads_leave_blas_its_threads(images):
    fitted, before = clone(PATCHES).fit(images), threadpool_info()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fitted.transform, [images] * 40))
    assert_array_equal(results, [fitted.transform(images)] * 40)
    assert threadpool_info() == before


def test_a_dask_cluster_gives_the_same_features_and_folds(two_digits):
    distributed, dask_array = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    (images, labels), model = two_digits, make_pipeline(clone(NETWORK), StandardScaler(), L2SVM(1, device="cpu"))
    network = clone(NETWORK).fit(images)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        stack = dask_array.from_array(images, chunks=(7, *images.shape[1:]))
        chunks = (stack.chunks[0], len(network.get_feature_names_out()))
        features = stack.map_blocks(
            network.transform, drop_axis=range(2, stack.ndim), chunks=chunks, meta=np.empty((0, 0), np.float32)
        ).compute()
        with joblib.parallel_config("dask"):
            predicted = cross_val_predict(model, images, labels, cv=4, n_jobs=-1)
        assert all(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_array_equal(features, network.transform(images))
    assert_array_equal(predicted, cross_val_predict(model, images, labels, cv=4))
