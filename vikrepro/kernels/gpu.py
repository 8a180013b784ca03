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

from vikrepro.kernels import LASSO_FAILURE, Array, Floor, Loss, count_codes, descriptor_map_shape

NAME = "gpu"
xp = cupy
working_dtype = np.float16
BATCH_VALUES = 2**27
MIN_BATCH_ROWS = 4096
TILE_CODES = 1024

_WARP, _WARPS_A_BLOCK = 32, 8
_MAX_LASSO_STEPS = 200_000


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


def pixel_descriptors(pixels: Array, span: int, step: int, floor: Floor, mean: Array) -> Array:
    """Return each patch, contrast-normalised, less `mean`."""
    return _describe("pixel_descriptors", pixels, span, step, mean, *floor)


def pooled_descriptors(
    codes: Array, span: int, step: int, maximum: bool, root: bool, floor: Floor, mean: Array
) -> Array:
    """Return each window's quadrant averages or maxima (or their roots), contrast-normalised, less `mean`."""
    return _describe("pooled_descriptors", codes, span, step, mean, int(maximum), int(root), *floor)


def triangle(whitened: Array, dots: Array, handicaps: Array, runs: np.ndarray) -> Array:
    """Return triangle codes, pooled over views (Hui, eq. 4)."""
    out = cupy.empty((len(dots), count_codes(runs)), working_dtype)
    inputs = (whitened, whitened.shape[1], dots, dots.shape[1], handicaps, len(handicaps))
    _launch("triangle", len(dots), *inputs, to_device(runs, np.int32), len(runs), out, out.shape[1])
    return out


def pool_boxes(values: Array, boxes: np.ndarray, power: float, threshold: float, split: bool) -> Array:
    """Return (images, boxes, codes): the p-norm mean in each box of the values' soft-threshold codes."""
    n_images, height, width, size = values.shape
    n_codes = 2 * size if split else size
    out = cupy.empty((n_images, len(boxes), n_codes), np.float32)
    inputs = (cupy.asarray(values, working_dtype), height, width, size, to_device(boxes, np.int32), len(boxes))
    n_tasks = n_images * len(boxes) * -(-n_codes // _WARP)
    _launch("pool_boxes", n_tasks, *inputs, float(power), float(threshold), n_codes, out)
    return out


def product(vectors: Array, matrix: Array) -> Array:
    """Return vectors @ matrix, taken in the matrix's precision and widened to double."""
    return (vectors.astype(matrix.dtype) @ matrix).astype(np.float64)


def _for_cells(name: str, cells: Array) -> str:
    return f"{name}_{'half' if cells.dtype == np.float16 else 'float'}"


def pool_rectangles(cells: Array, codes: slice, halves: Array) -> Array:
    """Return (rectangles, images, codes): the maximum of some codes over every rectangle."""
    n_images, n_cells, size = cells.shape
    count = codes.stop - codes.start
    out = cupy.empty((n_cells + len(halves), n_images, count), np.float32)
    inputs = (cells, n_images, n_cells, size, codes.start, count, halves, len(halves))
    _launch(_for_cells("pool_rectangles", cells), -(-n_images * count // _WARP), *inputs, out)
    return out


def pool_chosen(cells: Array, images: slice, grid: int, chosen: Array, out: Array) -> None:
    """Write each chosen (code, top, bottom, left, right)'s maximum for some images to its row of `out`."""
    count = images.stop - images.start
    inputs = (cells, images.start, count, grid, cells.shape[2], chosen, len(chosen))
    _launch(_for_cells("pool_chosen", cells), count * -(-len(chosen) // _WARP), *inputs, out, out.shape[1])


def lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, max_active: int) -> Array:
    """Return the lasso's codes, by greedy coordinate descent, which needs no `max_active`. Overwrites its input."""
    codes, unsolved = cupy.zeros(correlations.shape, np.float32), cupy.zeros(1, np.float32)
    settings = (float(penalty), float(tolerance), _MAX_LASSO_STEPS)
    _launch("lasso", len(codes), correlations, gram, len(gram), *settings, codes, unsolved)
    if unsolved.any():
        raise ArithmeticError(LASSO_FAILURE)
    return codes


def _derivatives(loss: Loss, signs: Array, scores: Array) -> tuple[Array, Array, Array]:
    slack = loss.margin - signs * scores
    if loss.logistic:
        first = 0.5 + 0.5 * cupy.tanh(0.5 * slack)
        return slack, first, first - first * first
    second = (slack > 0) * 2.0
    return slack, second * slack, second


def _row_sums(*arrays: Array) -> tuple[Array, ...]:
    return tuple(array.sum(axis=1, keepdims=True) for array in arrays)


def loss_terms(loss: Loss, signs: Array, shares: Array, scores: Array) -> tuple[Array, ...]:
    """Return each row's loss, its second derivative by a bias, and its derivative by each score."""
    slack, first, second = _derivatives(loss, signs, scores)
    values = cupy.logaddexp(0, slack) if loss.logistic else first * slack / 2
    return *_row_sums(shares * values, shares * second), -signs * shares * first


def loss_slopes(
    loss: Loss, signs: Array, shares: Array, scores: Array, moved: Array, steps: Array
) -> tuple[Array, ...]:
    """Return the first and second derivatives by t of each row's loss at scores + t moved."""
    _, first, second = _derivatives(loss, signs, scores + steps * moved)
    return _row_sums(-shares * first * signs * moved, shares * second * moved**2)


def cluster_sums(rows: Array, clusters: Array, gains: Array, n_clusters: int) -> Array:
    """Return each cluster's sum of its rows, weighted by their gains."""
    sums = cupy.zeros((n_clusters, rows.shape[1]), np.float32)
    _launch("cluster_sums", len(rows), rows, rows.shape[1], clusters, gains, sums)
    return sums
