"""Maxima over rectangles of superpixels. `cells` is (images, superpixels, codes), in half or single precision."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import kernel

TILE_CODES = 64  # codes that `pool_rectangles` should be given at once
_LINE = 16  # images whose results fill a cache line


def _widening(_: Any, stored: Any) -> Any:
    """Return a float32 as it is, and a uint16 as the half-precision number with its bits: Numba has no such type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if stored == types.float32:
            return values[0]
        return builder.fpext(builder.bitcast(values[0], ir.HalfType()), ir.FloatType())

    return types.float32(stored), generate


_widen: Any = intrinsic(_widening)


def _stored(cells: Array) -> Array:
    return cells.view(np.uint16) if cells.dtype == np.float16 else cells


@kernel
def _pool_rectangles(cells: Array, first: int, count: int, halves: Array) -> Array:
    n_images, n_cells, _ = cells.shape
    out = np.empty((n_cells + len(halves), n_images * count), np.float32)
    for image in range(n_images):
        for cell in range(n_cells):
            source, target = cells[image, cell, first : first + count], out[cell, image * count : (image + 1) * count]
            for k in range(count):
                target[k] = _widen(source[k])
    for joined in range(len(halves)):
        one, other, both = out[halves[joined, 0]], out[halves[joined, 1]], out[n_cells + joined]
        for k in range(len(both)):
            both[k] = max(one[k], other[k])
    return out.reshape(len(out), n_images, count)


def pool_rectangles(cells: Array, codes: slice, halves: Array) -> Array:
    """Return (rectangles, images, codes): the maximum of some codes over every rectangle.

    The first rectangles are the superpixels. Each later one joins the two earlier ones in its row of `halves`.
    """
    return _pool_rectangles(_stored(cells), codes.start, codes.stop - codes.start, halves)


@kernel
def _pool_chosen(cells: Array, start: int, stop: int, grid: int, chosen: Array, out: Array) -> None:
    by_code = np.argsort(chosen[:, 0])  # neighbouring codes share their cache lines
    best = np.empty(_LINE, np.float32)
    for first in range(start, stop, _LINE):
        count = min(_LINE, stop - first)
        images = cells[first : first + count]
        for feature in by_code:
            code, top, bottom = chosen[feature, 0], chosen[feature, 1], chosen[feature, 2]
            left, right = chosen[feature, 3], chosen[feature, 4]
            for image in range(count):
                best[image] = _widen(images[image, top * grid + left, code])
            for row in range(top, bottom):
                for cell in range(row * grid + left, row * grid + right):
                    for image in range(count):
                        best[image] = max(best[image], _widen(images[image, cell, code]))
            for image in range(count):
                out[feature, first + image] = best[image]


def pool_chosen(cells: Array, images: slice, grid: int, chosen: Array, out: Array) -> None:
    """Write each chosen (code, top, bottom, left, right)'s maximum for some images to its row of `out`."""
    _pool_chosen(_stored(cells), images.start, images.stop, grid, chosen, out)
