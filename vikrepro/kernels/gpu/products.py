"""Matrix products, and sums along rows and columns."""

import cupy
import numpy as np

from vikrepro.kernels import Array
from vikrepro.kernels.gpu.runtime import MAX_THREADS, WARP, launch_blocks

_VALUES_A_THREAD = 8


def launch_rows(name: str, shape: tuple[int, int], *arguments: Array) -> None:
    """Run a kernel of `rows.cu`, with one block for each row."""
    n_threads = min(MAX_THREADS, WARP * (1 + shape[1] // (WARP * _VALUES_A_THREAD)))
    contiguous = (cupy.ascontiguousarray(each) if isinstance(each, cupy.ndarray) else each for each in arguments)
    launch_blocks(f"rows.{name}", shape[0], n_threads, shape[1], *contiguous)


class Multiplier:
    """A matrix, made ready for many products in the precision of `dtype`."""

    def __init__(self, matrix: Array, dtype: type) -> None:
        self._matrix = matrix.astype(dtype, copy=False)

    def __call__(self, rows: Array) -> Array:
        """Return rows @ matrix."""
        return rows.astype(self._matrix.dtype, copy=False) @ self._matrix


def product(vectors: Array, matrix: Array) -> Array:
    """Return vectors @ matrix, taken in the matrix's precision and widened to double."""
    return vectors.astype(matrix.dtype).dot(matrix).astype(np.float64)


def row_dots(left: Array, right: Array) -> Array:
    """Return a column with the inner product of each pair of rows."""
    out = cupy.empty((len(left), 1))
    launch_rows("row_dots", left.shape, left, right, out)
    return out


def column_means(matrix: Array) -> Array:
    """Return each column's mean, in double precision."""
    return matrix.mean(axis=0, dtype=np.float64)
