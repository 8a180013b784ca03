"""How work runs on a CPU: its arrays, its compiler settings, and one batch a thread."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numba
import numpy as np
from sklearn.utils import gen_batches
from threadpoolctl import ThreadpoolController

from vikrepro.kernels import Array

NAME = "cpu"
xp = np
working_dtype = np.float32
BATCH_VALUES = 2**21
MIN_BATCH_ROWS = 192  # rows that repay reading a dictionary

kernel = numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
inlined = numba.njit(inline="always")


def batch_values() -> int:
    """Return how many values a batch's largest array should hold: few enough for the processor's cache."""
    return BATCH_VALUES


def large_array(shape: tuple[int, ...], dtype: type) -> Array:
    """Return an uninitialised array that may be larger than a GPU's memory."""
    return np.empty(shape, dtype)


def to_device(array: Array, dtype: type | None = None) -> Array:
    """Return `array` on this device, copied only if it must be."""
    return np.asarray(array, dtype=dtype)


def to_host(array: Array) -> np.ndarray:
    """Return `array` as a NumPy array."""
    return np.asarray(array)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _count_threads() -> int:
    return min((library.num_threads for library in _blas().lib_controllers), default=os.cpu_count() or 1)


def for_each_batch(work: Callable[[slice], None], n_items: int, batch_size: int) -> None:
    """Call `work` on consecutive slices, on as many threads as BLAS may use."""
    if 0 < n_items <= batch_size:
        work(slice(0, n_items))
        return
    n_threads = _count_threads()
    with _blas().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(work, gen_batches(n_items, batch_size)))


def fill_rows(outs: Sequence[Array], compute: Callable[[slice], Sequence[Array]], batch_size: int) -> None:
    """Fill some arrays, a batch of rows at a time, with what `compute` returns for each of them."""

    def fill(rows: slice) -> None:
        for out, values in zip(outs, compute(rows), strict=True):
            out[rows] = values

    for_each_batch(fill, len(outs[0]), min(batch_size, -(-len(outs[0]) // _count_threads())))
