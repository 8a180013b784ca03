"""Time the SVM at the two sizes that the papers need, on real CIFAR-10 features: python benchmarks/svm.py [device]."""

import sys
import time

import numpy as np
from sklearn.utils import gen_batches

from vikrepro import L2SVM, L2SVMCV, VIKNetwork
from vikrepro.datasets import load_cifar10
from vikrepro.study.cache import peak_gib
from vikrepro.study.scoring import standardise

device = sys.argv[1] if len(sys.argv) > 1 else "auto"
data = load_cifar10()


def standardised_features(n_images, n_features):
    sizes = (200, 400, n_features // 4 - 600)
    network = VIKNetwork(sizes, n_patches=50_000, n_iterations=2, invariances=(), device=device, random_state=0)
    features = network.fit(data.train_images).transform(data.train_images[:n_images])
    standardise(features, slice(None), variance_floor=0)
    return features


def relative_gap(model, alpha, features, target):
    """Return the worst class's |gradient|² / (2 alpha objective), recomputed in double precision."""
    gradient, objective = alpha * model.coef_, alpha / 2 * np.sum(model.coef_**2, axis=1)
    for rows in gen_batches(len(features), 1000):
        block, signs = features[rows].astype(float), np.where(target[rows, None] == model.classes_, 1, -1)
        hinge = np.maximum(0, 1 - signs * (block @ model.coef_.T + model.intercept_))
        gradient = gradient - 2 * (signs * hinge).T @ block / len(features)
        objective = objective + np.sum(hinge**2, axis=0) / len(features)
    return np.max(np.sum(gradient**2, axis=1) / (2 * alpha * objective))


for shape, models in {
    (4_000, 28_000): [L2SVM(0.01), L2SVM(3), L2SVMCV()],
    (50_000, 48_000): [L2SVM(1)],
}.items():
    features, target = standardised_features(*shape), data.train_target[: shape[0]]
    for model in models:
        name, started = repr(model), time.perf_counter()
        model.set_params(device=device).fit(features, target)
        seconds, alpha = time.perf_counter() - started, model.alpha_ if isinstance(model, L2SVMCV) else model.alpha
        print(
            f"{features.shape} {name}: alpha {alpha}, {model.n_iter_} iterations, {seconds:.1f} s, "
            f"gap {relative_gap(model, alpha, features, target):.1e}, peak so far {peak_gib():.1f} GiB",
            flush=True,
        )
