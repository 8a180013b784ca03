"""How the notebooks standardise features and score them with an SVM, without copying a large matrix."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from vikrepro import L2SVMCV
from vikrepro.study.cache import Encoded
from vikrepro.study.run import Run
from vikrepro.study.scores import Cost
from vikrepro.study.settings import HuiSettings, Settings
from vikrepro.study.splits import Split

# The queries on `columns_` that take each system from a mix-VIK network with `append_base`.
BASE_AND_MIX = {"base": "dictionary == 'base'", "mix-VIK": "(layer < 3 or dictionary == 'mix')"}


def standardise(features: np.ndarray, train: slice, variance_floor: float = 0.01) -> tuple[np.ndarray, np.ndarray]:
    """Standardise in place by the `train` rows, as `ReceptiveFieldClassifier` does. Return the means and scales."""
    training = features[train]
    means = training.mean(axis=0, dtype=np.float64).astype(features.dtype)
    features -= means
    variances = np.einsum("ij,ij->j", training, training) / len(training)
    scales = np.sqrt(variances + variance_floor * variances.mean())
    scales[scales == 0] = 1
    features /= scales
    return means, scales


def _tuned_svm(settings: Settings, unit: float, cv: Any = 5) -> L2SVMCV:
    alphas = [penalty * unit for penalty in settings.penalties]
    return L2SVMCV(alphas, cv=cv, cv_tol=settings.tuning_tolerance, tol=settings.tolerance, device=settings.device)


def fit_svm(settings: HuiSettings, features: np.ndarray, target: np.ndarray, cv: Any = 5) -> L2SVMCV:
    """Return Hui's classifier, fitted to `features` standardised in place. It takes features as they were before.

    The candidate penalties suit `labels_per_class`, and shrink as the number of labels grows.
    """
    means, scales = standardise(features, slice(None), settings.variance_floor)
    unit = features.shape[1] * settings.labels_per_class * len(np.unique(target)) / len(target)
    svm = _tuned_svm(settings, unit, cv).fit(features, target)
    svm.coef_ /= scales
    svm.intercept_ -= svm.coef_ @ means
    return svm


def score_fold(settings: HuiSettings, split: Split, features: np.ndarray, rows: np.ndarray) -> tuple[float, float]:
    """Train on some rows, and return the held-out accuracy and the penalty that five-way cross-validation chose."""
    svm = fit_svm(settings, features[rows], split.target[rows])
    return svm.score(features[split.held_out], split.target[split.held_out]), svm.alpha_


def evaluate_whole(run: Run, split: Split, system: str, encoded: Encoded, which: str) -> None:
    """Train on every label, with the penalty that suits the last `n_validation`, and score the held-out images."""
    settings, n_train = run.settings, split.held_out.start
    assert isinstance(settings, HuiSettings)
    fold = np.split(np.arange(n_train), [-settings.n_validation])
    svm = fit_svm(settings, encoded.select(which, slice(n_train)), split.target[:n_train], cv=[fold])
    hits = svm.predict(encoded.select(which, split.held_out)) == split.target[split.held_out]
    run.scores.add_single(system, encoded, hits, svm.alpha_)


def evaluate_svm(run: Run, split: Bunch, system: str, features: np.ndarray, cost: Cost) -> None:
    """Score one of Jia's baselines: standardise in place, cross-validate five ways, and predict the test images."""
    standardise(features, split.train)
    svm = _tuned_svm(run.settings, features.shape[1])
    predicted = svm.fit(features[split.train], split.target[split.train]).predict(features[split.test])
    run.scores.add_single(system, cost, predicted == split.target[split.test], svm.alpha_)
