"""ZCA whitening."""

import numpy as np
from sklearn.utils import gen_batches

from vikrepro import kernels
from vikrepro.kernels import Array, Floor

_CHUNK_ROWS = 8192


def fit_whitening(descriptors: Array, floor: Floor, n_components: int | None = None) -> tuple[Array, Array]:
    """Return `mean` and `matrix` such that `(descriptors - mean) @ matrix` is white.

    For a covariance V Λ Vᵀ the matrix is ZCA's, V Λ^-½ Vᵀ, with `floor`. With fewer `n_components` than dimensions it
    keeps the leading columns of V Λ^-½; the rotation that this omits changes no distance, and so no code.
    """
    xp = kernels.for_array(descriptors).xp
    n_rows, size = descriptors.shape
    mean = kernels.for_array(descriptors).column_means(descriptors).astype(np.float32)
    scatter = xp.zeros((size, size), np.float64)
    for chunk in gen_batches(n_rows, _CHUNK_ROWS):
        centred = descriptors[chunk] - mean
        scatter += centred.T @ centred
    variances, axes = xp.linalg.eigh(scatter / n_rows)
    scaled = axes / (xp.sqrt(xp.maximum(variances, 0) + floor.variance) + floor.deviation)
    matrix = scaled @ axes.T if n_components is None or n_components >= size else scaled[:, -n_components:]
    return mean, xp.ascontiguousarray(matrix, dtype=np.float32)
