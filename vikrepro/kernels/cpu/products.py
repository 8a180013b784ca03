"""The product of a few vectors with a large matrix, on which BLAS spends most of its time packing the matrix."""

import numpy as np
from sklearn.utils import gen_batches

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.panels import aligned_zeros
from vikrepro.kernels.cpu.runtime import BATCH_VALUES, for_each_batch, kernel
from vikrepro.kernels.cpu.tiles import LINE, PANEL, ROWS, WIDE, at, make_tile

_DOTTED_ROWS, _DOTTED_DEPTH = 12 if WIDE else 6, 2048  # read side by side, and against vectors that stay in cache
_SUMMED_ROWS, _SUMMED_VALUES = 16, 2**16  # likewise, and into sums that stay in cache
_PARTS = 4  # of a sum over rows, whatever the number of threads, so that it rounds the same way

_dot_tile = make_tile(_DOTTED_ROWS, LINE, adds=True, prefetched_lines=0)
_sum_tile = make_tile(ROWS, PANEL, adds=True, prefetched_lines=PANEL // LINE)


@kernel
def _add_dots(rows: Array, columns: Array, out: Array) -> None:
    """Add rows @ columns, which come `LINE` at a time, to `out`."""
    for start in range(0, rows.shape[1], _DOTTED_DEPTH):
        depth = min(_DOTTED_DEPTH, rows.shape[1] - start)
        for first in range(0, len(rows), _DOTTED_ROWS):
            for group in range(len(columns)):
                panel, target = at(columns[group], start, 0), at(out, first, group * LINE)
                _dot_tile(at(rows, first, start), len(rows) - first, depth, panel, target, panel)


def _dot_rows(vectors: Array, rows: Array) -> Array:
    n_groups, depth = -(-len(vectors) // LINE), rows.shape[1]
    columns = aligned_zeros(n_groups * depth * LINE).reshape(n_groups, depth, LINE)
    for group, some in zip(columns, gen_batches(len(vectors), LINE), strict=True):
        group[:, : some.stop - some.start] = vectors[some].T
    out = np.zeros((len(rows), n_groups * LINE), np.float32)
    size = _DOTTED_ROWS * -(-min(4 * BATCH_VALUES // depth + 1, len(rows) // _PARTS + 1) // _DOTTED_ROWS)
    for_each_batch(lambda batch: _add_dots(rows[batch], columns, out[batch]), len(rows), size)
    return np.ascontiguousarray(out.T[: len(vectors)], np.float64)


@kernel
def add_rows(amounts: Array, rows: Array, out: Array) -> None:
    """Add amounts @ rows to `out`. The rows of all three are contiguous float32."""
    tiled, span = rows.shape[1] // PANEL * PANEL, max(1, _SUMMED_VALUES // len(amounts) // PANEL) * PANEL
    for start in range(0, tiled, span):
        for first in range(0, len(rows), _SUMMED_ROWS):
            depth = min(_SUMMED_ROWS, len(rows) - first)
            for column in range(start, min(start + span, tiled), PANEL):
                panel, upcoming = at(rows, first, column), at(rows, first + _SUMMED_ROWS, column)
                for top in range(0, len(amounts), ROWS):
                    _sum_tile(at(amounts, top, first), len(amounts) - top, depth, panel, at(out, top, column), upcoming)
    for row in range(len(rows) if tiled < rows.shape[1] else 0):
        for vector in range(len(amounts)):
            rest, total, amount = rows[row, tiled:], out[vector, tiled:], amounts[vector, row]
            for k in range(len(rest)):
                total[k] += amount * rest[k]


def _sum_rows(amounts: Array, rows: Array) -> Array:
    amounts, size = np.ascontiguousarray(amounts, np.float32), -(-len(rows) // _PARTS)
    sums = np.zeros((_PARTS, len(amounts), rows.shape[1]), np.float32)
    for_each_batch(lambda part: add_rows(amounts[:, part], rows[part], sums[part.start // size]), len(rows), size)
    return sums.sum(axis=0).astype(np.float64)


def product(vectors: Array, matrix: Array) -> Array:
    """Return vectors @ matrix, taken in the matrix's precision and widened to double."""
    if matrix.dtype == np.float32 and matrix.size > BATCH_VALUES and vectors.shape[1] == len(matrix):
        if matrix.flags.f_contiguous:
            return _dot_rows(vectors, matrix.T)
        if matrix.flags.c_contiguous:
            return _sum_rows(vectors, matrix)
    return (vectors.astype(matrix.dtype) @ matrix).astype(np.float64)


def row_dots(left: Array, right: Array) -> Array:
    """Return a column with the inner product of each pair of rows."""
    return np.einsum("ij,ij->i", left, right)[:, None]


def column_means(matrix: Array) -> Array:
    """Return each column's mean, in double precision."""
    return matrix.mean(axis=0, dtype=np.float64)
