"""How work runs on a GPU: its memory, its compiler, and the copies to and from the host."""

import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import cupy
import numpy as np
from sklearn.utils import gen_batches

from vikrepro.kernels import Array

NAME = "gpu"
xp = cupy
working_dtype = np.float16
MIN_BATCH_ROWS = 4096
WARP, MAX_THREADS = 32, 1024
OPTIONS = ("--std=c++17", "--use_fast_math")
threads_for_kernels = nullcontext

_WARPS_A_BLOCK = 4
_MAX_BATCH_VALUES, _BYTES_A_BATCH_VALUE = 2**29, 64
_STAGED_BYTES, _COPIERS = 2**24, min(12, os.cpu_count() or 1)


def _free_bytes() -> int:
    pool = cupy.get_default_memory_pool()
    free = cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes()
    return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free


def batch_values() -> int:
    """Return how many values a batch's largest array should hold: a power of two that suits the free memory."""
    return min(_MAX_BATCH_VALUES, 2 ** (_free_bytes() // _BYTES_A_BATCH_VALUE).bit_length() // 2)


def _fits(n_bytes: int) -> bool:
    return n_bytes <= _free_bytes() // 2


def large_array(shape: tuple[int, ...], dtype: type) -> Array:
    """Return an uninitialised array. If it would crowd the card it lies in the host's memory, and kernels stream it."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    if _fits(n_bytes):
        return cupy.empty(shape, dtype)
    pinned = cupy.cuda.PinnedMemory(n_bytes)
    memory = cupy.cuda.UnownedMemory(pinned.ptr, n_bytes, pinned, cupy.cuda.runtime.getDevice())
    return cupy.ndarray(shape, dtype, cupy.cuda.MemoryPointer(memory, 0))


def hold(array: Array) -> Array:
    """Return a host array as a `large_array`, and a device array as it is."""
    if not isinstance(array, np.ndarray):
        return array
    if array.flags.f_contiguous and not array.flags.c_contiguous:
        return hold(array.T).T
    held = large_array(array.shape, array.dtype.type)
    for rows in gen_batches(len(array), max(1, _STAGED_BYTES // array[:1].nbytes)):
        held[rows] = cupy.asarray(array[rows])
    return held


def to_device(array: Array, dtype: type | None = None) -> Array:
    """Return `array` on this device, copied only if it must be."""
    return cupy.asarray(array, dtype=dtype)


def to_host(array: Array) -> np.ndarray:
    """Return `array` as a NumPy array."""
    return cupy.asnumpy(array)


def for_each_batch(work: Callable[[slice], None], n_items: int, batch_size: int) -> None:
    """Call `work` on consecutive slices."""
    for batch in gen_batches(n_items, batch_size):
        work(batch)


def _unload(arrived: cupy.cuda.Event, staged: np.ndarray, out: np.ndarray) -> None:
    arrived.synchronize()
    np.copyto(out, staged)


def fill_rows(outs: Sequence[Array], compute: Callable[[slice], Sequence[Array]], batch_size: int) -> None:
    """Fill arrays of either device. Threads unload pinned memory into the host's while the GPU works on."""
    copies: deque[Future[None]] = deque()
    with ThreadPoolExecutor(_COPIERS) as pool:
        for rows in gen_batches(len(outs[0]), batch_size):
            for out, values in zip(outs, compute(rows), strict=True):
                if isinstance(out, cupy.ndarray):
                    out[rows] = values
                    continue
                for part in gen_batches(len(values), max(1, _STAGED_BYTES // out[:1].nbytes)):
                    target, arrived = out[rows][part], cupy.cuda.Event(disable_timing=True)
                    staged = np.ndarray(target.shape, out.dtype, cupy.cuda.alloc_pinned_memory(target.nbytes))
                    cupy.ascontiguousarray(values[part], out.dtype).get(out=staged, blocking=False)
                    arrived.record()
                    copies.append(pool.submit(_unload, arrived, staged, target))
                    if len(copies) > 3 * _COPIERS:
                        copies.popleft().result()
        for copy in copies:
            copy.result()


def source(name: str) -> str:
    """Return a CUDA file of this package, after the header that they share."""
    return "".join((Path(__file__).parent / each).read_text("utf-8") for each in ("common.cuh", f"{name}.cu"))


@cache
def _kernel(name: str, **constants: int) -> cupy.RawKernel:
    file, function = name.split(".")
    options = (*OPTIONS, *(f"-D{constant}={value}" for constant, value in constants.items()))
    return cupy.RawModule(code=source(file), options=options).get_function(function)


def _as_c_argument(value: Array) -> Array:
    if isinstance(value, int | np.integer):
        return np.int32(value)
    return np.float32(value) if isinstance(value, float) else value


def launch_blocks(name: str, n_blocks: int, n_threads: int, *arguments: Array, **constants: int) -> None:
    """Run the kernel "file.function", compiled with some constants. CuPy keeps what it compiles on disk."""
    if n_blocks:
        _kernel(name, **constants)((n_blocks,), (n_threads,), tuple(map(_as_c_argument, arguments)))


def launch(name: str, n_tasks: int, *arguments: Array, **constants: int) -> None:
    """Run a kernel with one warp a task."""
    launch_blocks(name, -(-n_tasks // _WARPS_A_BLOCK), WARP * _WARPS_A_BLOCK, n_tasks, *arguments, **constants)


def chunk_width(*sizes: int) -> int:
    """Return the WIDTH in which a kernel may read newly allocated arrays, if it cuts them at these sizes."""
    return 1 if any(size % 8 for size in sizes) else 8
