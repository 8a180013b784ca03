"""The classifier of Jia's fixed receptive fields, on a feature matrix that is too large to copy."""

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Bunch, gen_batches

from vikrepro import L2SVMCV
from vikrepro.study.run import Run
from vikrepro.study.scores import Cost

_CHUNK_VALUES = 2**22


def standardise(features: np.ndarray, train: slice, variance_floor: float = 0.01) -> None:
    """Standardise every row in place, by the moments of the `train` rows, as `ReceptiveFieldClassifier` does."""
    scaler, training = StandardScaler(), features[train]
    for rows in gen_batches(len(training), max(1, _CHUNK_VALUES // features.shape[1])):
        scaler.partial_fit(training[rows])
    features -= scaler.mean_.astype(features.dtype)
    features /= np.sqrt(scaler.var_ + variance_floor * scaler.var_.mean()).astype(features.dtype)


def evaluate_svm(run: Run, split: Bunch, system: str, features: np.ndarray, cost: Cost) -> None:
    """Standardise the features in place, choose a penalty by five-way cross-validation, and score the test images."""
    settings = run.settings
    standardise(features, split.train)
    alphas = [penalty * features.shape[1] for penalty in settings.penalties]
    svm = L2SVMCV(alphas, cv_tol=settings.tuning_tolerance, tol=settings.tolerance, device=settings.device)
    predicted = svm.fit(features[split.train], split.target[split.train]).predict(features[split.test])
    run.scores.add_single(system, cost, predicted == split.target[split.test], svm.alpha_)
