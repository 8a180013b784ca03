"""Does the method work? A positive control on digits, and a regression test on CIFAR-10."""

import os

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vikrepro import L2SVM, PatchFeatures, VIKNetwork
from vikrepro.datasets import load_cifar10
from vikrepro.study.data import enlarged_digits


def test_contrast_inversion_views_carry_a_classifier_over_to_negatives():
    digits = enlarged_digits()
    network = VIKNetwork((32, 64, 256), n_patches=10_000, append_lower_layers=False, random_state=0)
    on_negatives = {}
    for invariances in ((), ("invert",)):
        network.set_params(invariances=invariances).fit(
            np.concatenate([digits.train_images, 255 - digits.train_images])
        )
        classifier = make_pipeline(StandardScaler(), L2SVM(0.1))
        classifier.fit(network.transform(digits.train_images), digits.train_target)
        assert classifier.score(network.transform(digits.test_images), digits.test_target) > 0.96
        on_negatives[invariances] = classifier.score(network.transform(255 - digits.test_images), digits.test_target)
    assert on_negatives[()] < 0.6
    assert on_negatives["invert",] > 0.96


@pytest.fixture
def cifar10():
    if "VIKREPRO_DATA" not in os.environ:
        pytest.skip("$VIKREPRO_DATA is not set")
    try:
        return load_cifar10(download=False)
    except FileNotFoundError:
        pytest.skip("$VIKREPRO_DATA does not hold CIFAR-10")


def test_accuracy_on_cifar10(cifar10):
    network = VIKNetwork((100, 200, 800), n_patches=30_000, random_state=0)
    train, validation = slice(4000), slice(-5000, None)
    features = network.fit(cifar10.train_images[:40_000]).transform(cifar10.train_images[train])
    held_out = network.transform(cifar10.train_images[validation])

    def accuracy(columns):
        classifier = make_pipeline(StandardScaler(), L2SVM(0.5)).fit(features[:, columns], cifar10.train_target[train])
        return classifier.score(held_out[:, columns], cifar10.train_target[validation])

    assert accuracy(slice(None)) > 0.695
    assert accuracy(network.columns_["layer"] == 3) > 0.69  # the lower layers must not hide a broken top one


@pytest.mark.parametrize("device", ["gpu"], indirect=True)
@pytest.mark.parametrize("transformer", [VIKNetwork(), PatchFeatures()], ids=["network", "patches"])
def test_a_gpu_scores_as_a_cpu_does_with_the_same_dictionaries(device, cifar10, transformer):
    transformer.set_params(device=device, random_state=0).fit(cifar10.train_images[:40_000])
    images, target, accuracies = cifar10.train_images[-14_000:], cifar10.train_target[-14_000:], []
    for each in ("cpu", "gpu"):
        features = transformer.set_params(device=each).transform(images)
        classifier = make_pipeline(StandardScaler(), L2SVM(1e-4 * features.shape[1], device=each))
        accuracies.append(classifier.fit(features[:4000], target[:4000]).score(features[4000:], target[4000:]))
    print("CPU and GPU:", accuracies)
    assert accuracies[1] == pytest.approx(accuracies[0], abs=0.002)
