"""Standardising a feature matrix that is too large to copy."""

import numpy as np
from sklearn.preprocessing import StandardScaler
from sklearn.utils import gen_batches

_CHUNK_VALUES = 2**22


def standardise(features: np.ndarray, train: slice, variance_floor: float = 0.01) -> None:
    """Standardise every row in place, by the moments of the `train` rows, as `ReceptiveFieldClassifier` does."""
    scaler, training = StandardScaler(), features[train]
    for rows in gen_batches(len(training), max(1, _CHUNK_VALUES // features.shape[1])):
        scaler.partial_fit(training[rows])
    features -= scaler.mean_.astype(features.dtype)
    features /= np.sqrt(scaler.var_ + variance_floor * scaler.var_.mean()).astype(features.dtype)
