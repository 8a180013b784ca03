"""The product of a few vectors with a large matrix, on which BLAS spends most of its time packing the matrix."""

import numpy as np

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import BATCH_VALUES, for_each_batch, kernel

_MAX_VECTORS = 20  # with more, the packing pays
_GROUP, _CHUNK = 5, 4096  # five vectors by two rows fill the registers, and a chunk of the vectors stays in cache


@kernel
def _row_products(vectors: Array, rows: Array, out: Array) -> None:
    for start in range(0, rows.shape[1], _CHUNK):
        stop = start + _CHUNK
        for upper in range(0, len(rows), 2):
            lower = min(upper + 1, len(rows) - 1)
            x, y = rows[upper, start:stop], rows[lower, start:stop]
            for first in range(0, len(vectors), _GROUP):
                a, b, c = vectors[first, start:stop], vectors[first + 1, start:stop], vectors[first + 2, start:stop]
                d, e = vectors[first + 3, start:stop], vectors[first + 4, start:stop]
                xa = xb = xc = xd = xe = ya = yb = yc = yd = ye = np.float32(0)
                for k in range(len(x)):
                    xa, ya = xa + x[k] * a[k], ya + y[k] * a[k]
                    xb, yb = xb + x[k] * b[k], yb + y[k] * b[k]
                    xc, yc = xc + x[k] * c[k], yc + y[k] * c[k]
                    xd, yd = xd + x[k] * d[k], yd + y[k] * d[k]
                    xe, ye = xe + x[k] * e[k], ye + y[k] * e[k]
                for vector, sums in enumerate(((xa, ya), (xb, yb), (xc, yc), (xd, yd), (xe, ye)), first):
                    out[upper, vector] += sums[0]
                    if lower > upper:
                        out[lower, vector] += sums[1]


def product(vectors: Array, matrix: Array) -> Array:
    """Return vectors @ matrix, taken in the matrix's precision and widened to double."""
    suits = matrix.dtype == np.float32 and matrix.flags.f_contiguous and matrix.size > 4 * BATCH_VALUES
    if not (suits and 1 < len(vectors) <= _MAX_VECTORS):
        return (vectors.astype(matrix.dtype) @ matrix).astype(np.float64)
    padded = np.zeros((-(-len(vectors) // _GROUP) * _GROUP, len(matrix)), np.float32)
    padded[: len(vectors)] = vectors
    rows, out = matrix.T, np.zeros((matrix.shape[1], len(padded)))
    size = max(2, 2 * BATCH_VALUES // len(matrix))
    for_each_batch(lambda batch: _row_products(padded, rows[batch], out[batch]), len(rows), size)
    return np.ascontiguousarray(out.T[: len(vectors)])


def row_dots(left: Array, right: Array) -> Array:
    """Return a column with the inner product of each pair of rows."""
    return np.einsum("ij,ij->i", left, right)[:, None]


def column_means(matrix: Array) -> Array:
    """Return each column's mean, in double precision."""
    return matrix.mean(axis=0, dtype=np.float64)
