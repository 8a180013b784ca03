"""Maxima over rectangles of superpixels. `cells` is (images, superpixels, codes), in half or single precision."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import kernel

TILE_CODES = 64  # codes that `pool_rectangles` should be given at once
_BLOCK = 256  # images whose superpixels `pool_chosen` gathers into rows
_LOWEST = np.finfo(np.float32).min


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
    gathered = np.empty((grid * grid, _BLOCK), np.float32)
    for first in range(start, stop, _BLOCK):
        count = min(_BLOCK, stop - first)
        images, gathered_code = cells[first : first + count], np.full(grid * grid, -1)
        for feature in by_code:
            code, top, bottom = chosen[feature, 0], chosen[feature, 1], chosen[feature, 2]
            left, right = chosen[feature, 3], chosen[feature, 4]
            best = out[feature, first : first + count]
            for image in range(count):
                best[image] = _LOWEST
            for row in range(top, bottom):
                for cell in range(row * grid + left, row * grid + right):
                    values = gathered[cell]
                    if gathered_code[cell] != code:
                        gathered_code[cell] = code
                        for image in range(count):
                            values[image] = _widen(images[image, cell, code])
                    for image in range(count):
                        best[image] = max(best[image], values[image])


def pool_chosen(cells: Array, images: slice, grid: int, chosen: Array, out: Array) -> None:
    """Write each chosen (code, top, bottom, left, right)'s maximum for some images to its row of `out`."""
    _pool_chosen(_stored(cells), images.start, images.stop, grid, chosen, out)
