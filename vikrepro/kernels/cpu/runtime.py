"""How work runs on a CPU: its arrays, its compiler settings, and one batch a thread."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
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

_WORKER = "vikrepro"
_borrowing, _borrowed = threading.Lock(), list[int]()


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
    if threading.current_thread().name.startswith(_WORKER):
        return 1
    allowed = _borrowed[:] or [library.num_threads for library in _blas().lib_controllers]
    return min(allowed, default=os.cpu_count() or 1)


@contextmanager
def threads_for_kernels() -> Iterator[None]:
    """Give BLAS's threads to these kernels. After each of its products they would spin, and take the cores' time.

    BLAS's limit is the whole process's, so only one caller at a time sets and restores it.
    """
    with ExitStack() as stack:
        if _borrowing.acquire(blocking=False):
            stack.callback(_borrowing.release)
            _borrowed.append(_count_threads())
            stack.callback(_borrowed.clear)
            stack.enter_context(_blas().limit(limits=1))
        yield


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """A forked `process` needs threads of its own."""
    return ThreadPoolExecutor(n_threads, _WORKER)


def for_each_batch(work: Callable[[slice], None], n_items: int, batch_size: int) -> None:
    """Call `work` on consecutive slices, on as many threads as BLAS may use."""
    if n_items <= batch_size or _count_threads() == 1:
        for batch in gen_batches(n_items, batch_size):
            work(batch)
        return
    with threads_for_kernels():
        list(_pool(_count_threads(), os.getpid()).map(work, gen_batches(n_items, batch_size)))


def fill_rows(outs: Sequence[Array], compute: Callable[[slice], Sequence[Array]], batch_size: int) -> None:
    """Fill some arrays, a batch of rows at a time, with what `compute` returns for each of them."""

    def fill(rows: slice) -> None:
        for out, values in zip(outs, compute(rows), strict=True):
            out[rows] = values

    for_each_batch(fill, len(outs[0]), min(batch_size, -(-len(outs[0]) // _count_threads())))
