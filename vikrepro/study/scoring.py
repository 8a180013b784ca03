"""How the notebooks standardise features and score them with an SVM, without copying a large matrix."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from vikrepro import L2SVMCV, ReceptiveFieldClassifier
from vikrepro.study.cache import Encoded
from vikrepro.study.run import Run
from vikrepro.study.scores import Cost
from vikrepro.study.settings import HuiSettings, SelectionSettings, Settings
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


def fit_svm(
    settings: HuiSettings, features: np.ndarray, target: np.ndarray, cv: Any = 5, scaled: bool = False
) -> L2SVMCV:
    """Return Hui's classifier, fitted to `features` standardised in place. It takes features as they were before.

    Features that are already `scaled` are left alone. The candidate penalties suit `labels_per_class`, and shrink as
    the number of labels grows.
    """
    unit = features.shape[1] * settings.labels_per_class * len(np.unique(target)) / len(target)
    if scaled:
        return _tuned_svm(settings, unit, cv).fit(features, target)
    means, scales = standardise(features, slice(None), settings.variance_floor)
    svm = _tuned_svm(settings, unit, cv).fit(features, target)
    svm.coef_ /= scales
    svm.intercept_ -= svm.coef_ @ means
    return svm


def score_fold(
    settings: HuiSettings, split: Split, features: np.ndarray, rows: np.ndarray, scaled: bool = False
) -> tuple[float, float]:
    """Train on some rows, and return the held-out accuracy and the penalty that five-way cross-validation chose."""
    svm = fit_svm(settings, features[rows], split.target[rows], scaled=scaled)
    return svm.score(features[split.held_out], split.target[split.held_out]), svm.alpha_


def score_whole(
    settings: HuiSettings, split: Split, select: Callable[[slice], np.ndarray], scaled: bool = False
) -> tuple[np.ndarray, float]:
    """Train on every label, with the penalty that suits the last `n_validation`. Return the held-out hits, and it.

    `select` gives some images' features. Those of the training images are overwritten, unless `scaled`.
    """
    n_train = split.held_out.start
    fold = np.split(np.arange(n_train), [-settings.n_validation])
    svm = fit_svm(settings, select(slice(n_train)), split.target[:n_train], [fold], scaled)
    return svm.predict(select(split.held_out)) == split.target[split.held_out], svm.alpha_


def evaluate_whole(run: Run, split: Split, system: str, encoded: Encoded, which: str) -> None:
    """Record `score_whole` of the cached features that a query picks."""
    assert isinstance(run.settings, HuiSettings)
    run.scores.add_single(system, encoded, *score_whole(run.settings, split, partial(encoded.select, which)))


def evaluate_grafted(
    run: Run, split: Split, system: str, encoded: Encoded, which: str, grid: int
) -> ReceptiveFieldClassifier:
    """Graft `n_features` from the cells that a query picks, record `score_whole` of those, and return the selector."""
    settings, train = run.settings, slice(split.held_out.start)
    assert isinstance(settings, SelectionSettings)
    selector = ReceptiveFieldClassifier(grid, settings.n_features, schedule="coarse", refit=False, alpha=0.1)
    cells = encoded.select(which)
    selector.set_params(verbose=False, device=settings.device).fit(cells[train], split.target[train])
    features = np.ascontiguousarray(selector.selected_features(cells))
    run.scores.add_single(system, encoded, *score_whole(settings, split, features.__getitem__))
    return selector


def evaluate_svm(run: Run, split: Bunch, system: str, features: np.ndarray, cost: Cost, cv: Any = 5) -> L2SVMCV:
    """Score one of Jia's SVMs: standardise in place, cross-validate, and predict the test images. Return it."""
    standardise(features, split.train)
    svm = _tuned_svm(run.settings, features.shape[1], cv)
    predicted = svm.fit(features[split.train], split.target[split.train]).predict(features[split.test])
    run.scores.add_single(system, cost, predicted == split.target[split.test], svm.alpha_)
    return svm
