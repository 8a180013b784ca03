"""GPU kernels: launchers for `gpu.cu`. Each function does what its namesake in `cpu` documents.

Descriptors, atoms and codes are held in half precision, so that CuPy sends their 2-D products to the tensor cores.
The kernels compute in single precision.
"""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

import cupy
import numpy as np
from sklearn.utils import gen_batches

from vikrepro.kernels import Array, count_codes, descriptor_map_shape

NAME = "gpu"
xp = cupy
working_dtype = np.float16
BATCH_VALUES = 2**27
MIN_BATCH_ROWS = 4096

_WARP, _WARPS_A_BLOCK = 32, 8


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


@cache
def _module() -> "cupy.RawModule":
    return cupy.RawModule(code=files("vikrepro.kernels").joinpath("gpu.cu").read_text(encoding="utf-8"))


def _as_c_argument(value: Array) -> Array:
    if isinstance(value, int | np.integer):
        return np.int32(value)
    return np.float32(value) if isinstance(value, float) else value


def _launch(name: str, n_tasks: int, *arguments: Array) -> None:
    """Run a kernel with one warp a task."""
    if n_tasks:
        grid, block = (-(-n_tasks // _WARPS_A_BLOCK),), (_WARP * _WARPS_A_BLOCK,)
        _module().get_function(name)(grid, block, tuple(map(_as_c_argument, (n_tasks, *arguments))))


def _describe(name: str, below: Array, span: int, step: int, mean: Array, *options: float) -> Array:
    n_images, rows, columns = descriptor_map_shape(below, span, step)
    out = cupy.empty((n_images, rows, columns, len(mean)), working_dtype)
    _launch(name, n_images * rows * columns, below, *below.shape[1:], rows, columns, span, step, *options, mean, out)
    return out


def pixel_descriptors(pixels: Array, span: int, step: int, floor: float, mean: Array) -> Array:
    """Return each patch, contrast-normalised, less `mean`."""
    return _describe("pixel_descriptors", pixels, span, step, mean, float(floor))


def pooled_descriptors(codes: Array, span: int, step: int, root: bool, floor: float, mean: Array) -> Array:
    """Return each window's quadrant averages (or their roots), contrast-normalised, less `mean`."""
    return _describe("pooled_descriptors", codes, span, step, mean, int(root), float(floor))


def pool_quadrants(codes: Array) -> Array:
    """Return each map's four quadrant averages, end to end."""
    n_images, height, width, size = codes.shape
    out = cupy.empty((n_images, 4 * size), np.float32)
    _launch("pool_quadrants", n_images * -(-4 * size // _WARP), codes, height, width, size, out)
    return out


def triangle(whitened: Array, dots: Array, n_atoms: int, runs: np.ndarray) -> Array:
    """Return triangle codes, pooled over views (Hui, eq. 4)."""
    out = cupy.empty((len(dots), count_codes(runs)), working_dtype)
    inputs = (whitened, whitened.shape[1], dots, dots.shape[1], n_atoms, to_device(runs, np.int32), len(runs))
    _launch("triangle", len(dots), *inputs, out, out.shape[1])
    return out


def cluster_sums(rows: Array, clusters: Array, gains: Array, n_clusters: int) -> Array:
    """Return each cluster's sum of its rows, weighted by their gains."""
    sums = cupy.zeros((n_clusters, rows.shape[1]), np.float32)
    _launch("cluster_sums", len(rows), rows, rows.shape[1], clusters, gains, sums)
    return sums
