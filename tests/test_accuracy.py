"""Does the method work? A positive control on digits, and a regression test on CIFAR-10."""

import os

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from vikrepro import L2SVM, VIKNetwork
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


@pytest.mark.skipif("VIKREPRO_DATA" not in os.environ, reason="$VIKREPRO_DATA is not set")
def test_accuracy_on_cifar10():
    try:
        data = load_cifar10(download=False)
    except FileNotFoundError:
        pytest.skip("$VIKREPRO_DATA does not hold CIFAR-10")
    network = VIKNetwork((100, 200, 800), n_patches=30_000, random_state=0)
    train, validation = slice(4000), slice(-5000, None)
    features = network.fit(data.train_images[:40_000]).transform(data.train_images[train])
    held_out = network.transform(data.train_images[validation])

    def accuracy(columns):
        classifier = make_pipeline(StandardScaler(), L2SVM(0.5)).fit(features[:, columns], data.train_target[train])
        return classifier.score(held_out[:, columns], data.train_target[validation])

    assert accuracy(slice(None)) > 0.695
    assert accuracy(network.columns_["layer"] == 3) > 0.69  # the lower layers must not hide a broken top one
