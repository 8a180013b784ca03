"""What only a GPU has: CuPy input, a memory limit, and half precision."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from vikrepro import L2SVM, PatchFeatures, ReceptiveFieldClassifier, VIKNetwork, kernels

on_either_gpu = pytest.mark.parametrize("device", ["gpu", "emulated gpu"], indirect=True)
TRANSFORMERS = [PatchFeatures(16, n_patches=200, n_iterations=2), VIKNetwork((8, 16, 32), n_patches=40, n_iterations=2)]


@on_either_gpu
@pytest.mark.parametrize("transformer", TRANSFORMERS, ids=["patches", "network"])
def test_cupy_images_give_cupy_features_on_a_gpu_and_numpy_ones_on_a_cpu(device, images, transformer):
    gpu = kernels.for_device(device)
    stack = gpu.to_device(images[:2])
    fitted = clone(transformer).set_params(device="gpu", random_state=0).fit(stack)
    features, expected = fitted.transform(stack), fitted.transform(images[:2])
    assert (type(features), type(expected)) == (type(stack), np.ndarray)
    assert_array_equal(gpu.to_host(features), expected)
    on_cpu = pickle.loads(pickle.dumps(fitted)).set_params(device="cpu").transform(stack)
    assert type(on_cpu) is np.ndarray
    assert_allclose(on_cpu, expected, atol=2e-2)


@on_either_gpu
@pytest.mark.parametrize("classifier", [L2SVM(0.1), ReceptiveFieldClassifier(2, 4)], ids=["svm", "grafting"])
def test_classifiers_take_cupy_features(device, classifier):
    gpu, target = kernels.for_device(device), np.arange(60) % 3
    features = np.random.default_rng(0).random((60, 12), np.float32) + np.tile(np.eye(3, dtype=np.float32)[target], 4)
    fitted = clone(classifier).fit(gpu.to_device(features), gpu.to_device(target))
    expected = clone(classifier).set_params(device="cpu").fit(features, target).decision_function(features)
    assert_allclose(fitted.decision_function(gpu.to_device(features)), expected, atol=2e-2)
    with pytest.raises(ValueError, match="expecting 12 features"):
        fitted.predict(gpu.to_device(features[:, :8]))
    features[7, 3] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fitted.fit(gpu.to_device(features), target)


@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_work_larger_than_the_memory_pool_streams_from_the_host(device):
    random, pool = np.random.default_rng(0), kernels.for_device(device).xp.get_default_memory_pool()
    images, target = random.integers(256, size=(12_000, 16, 16, 3), dtype=np.uint8), np.arange(12_000) % 3
    images[np.arange(12_000), :8, :8, target] //= 2
    transformer = PatchFeatures(800, grid=4, pooling="max", n_patches=5000, random_state=0).fit(images)

    def run():
        features = transformer.transform(images)
        svm, grafted = L2SVM(1, tol=1e-3), ReceptiveFieldClassifier(4, 20)
        scores = [model.fit(features, target).decision_function(features) for model in (svm, grafted)]
        return features, scores[0], grafted.objective_

    expected = run()
    pool.free_all_blocks()
    pool.set_limit(pool.used_bytes() + expected[0].nbytes * 3 // 4)
    try:
        limited = run()
    finally:
        pool.set_limit(0)
    for ours, theirs in zip(limited, expected, strict=True):
        assert_allclose(ours, theirs, rtol=2e-2, atol=2e-2)
