"""How work runs on a CPU: its arrays, its compiler settings, and one batch a thread."""

import os
from collections.abc import Callable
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
BATCH_VALUES = 2**21  # values in a batch's largest array: small enough for the processor's cache
MIN_BATCH_ROWS = 512  # rows that repay BLAS for packing a dictionary

kernel = numba.njit(nogil=True, fastmath=True, cache=True, error_model="numpy")
inlined = numba.njit(inline="always")


def to_device(array: Array, dtype: type | None = None) -> Array:
    """Return `array` on this device, copied only if it must be."""
    return np.asarray(array, dtype=dtype)


def to_host(array: Array) -> np.ndarray:
    """Return `array` as a NumPy array."""
    return array


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def for_each_batch(work: Callable[[slice], None], n_items: int, batch_size: int) -> None:
    """Call `work` on consecutive slices, on as many threads as BLAS may use."""
    if 0 < n_items <= batch_size:
        work(slice(0, n_items))
        return
    n_threads = min((library["num_threads"] for library in _blas().info()), default=os.cpu_count())
    with _blas().limit(limits=1), ThreadPoolExecutor(n_threads) as pool:
        list(pool.map(work, gen_batches(n_items, batch_size)))
