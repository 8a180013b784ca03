"""Maxima over rectangles of superpixels."""

import cupy
import numpy as np

from vikrepro.kernels import Array
from vikrepro.kernels.gpu.runtime import WARP, launch

TILE_CODES = 1024


def _for_cells(name: str, cells: Array) -> str:
    return f"rectangles.{name}_{'half' if cells.dtype == np.float16 else 'float'}"


def pool_rectangles(cells: Array, codes: slice, halves: Array) -> Array:
    """Return (rectangles, images, codes): the maximum of some codes over every rectangle."""
    n_images, n_cells, size = cells.shape
    count = codes.stop - codes.start
    out = cupy.empty((n_cells + len(halves), n_images, count), np.float32)
    inputs = (cells, n_images, n_cells, size, codes.start, count, halves, len(halves))
    launch(_for_cells("pool_rectangles", cells), -(-n_images * count // WARP), *inputs, out)
    return out


def pool_chosen(cells: Array, images: slice, grid: int, chosen: Array, out: Array) -> None:
    """Write each chosen (code, top, bottom, left, right)'s maximum for some images to its row of `out`."""
    count = images.stop - images.start
    inputs = (cells, images.start, count, grid, cells.shape[2], chosen, len(chosen))
    launch(_for_cells("pool_chosen", cells), count * -(-len(chosen) // WARP), *inputs, out, out.shape[1])
