"""Jia's overcomplete features (§3.1): each code's maximum over each rectangle of superpixels, computed on demand.

Feature K i + j is rectangle i of code j.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from sklearn.utils import gen_batches

from vikrepro import kernels
from vikrepro.kernels import Array

_POOLED_IMAGES = 512


@cache
def rectangles(grid: int) -> np.ndarray:
    """Return (top, bottom, left, right) of every rectangle on a grid, the superpixels first, in rows."""
    sides = range(1, grid + 1)
    shapes = [(height, width) for height in sides for width in sides]
    corners = [(h, w, *corner) for h, w in shapes for corner in np.ndindex(grid - h + 1, grid - w + 1)]
    boxes = np.array([(top, top + h, left, left + w) for h, w, top, left in corners], np.int32)
    boxes.flags.writeable = False
    return boxes


def _halves(grid: int) -> np.ndarray:
    """Return, for each rectangle larger than a superpixel, two earlier ones that make it up."""
    index = {tuple(box): i for i, box in enumerate(rectangles(grid).tolist())}
    pairs = [
        ((top, bottom, left, right - 1), (top, bottom, right - 1, right))
        if right - left > 1
        else ((top, bottom - 1, left, right), (bottom - 1, bottom, left, right))
        for top, bottom, left, right in list(index)[grid**2 :]
    ]
    return np.array([(index[one], index[other]) for one, other in pairs], np.int32).reshape(-1, 2)


def describe_features(features: np.ndarray, grid: int, n_codes: int) -> np.ndarray:
    """Return each feature's (code, top, bottom, left, right)."""
    rectangle, code = np.divmod(features, n_codes)
    return np.column_stack([code, rectangles(grid)[rectangle]]).astype(np.int32)


def pool_features(cells: Array, grid: int, features: np.ndarray, out: Array | None = None) -> Array:
    """Return a row for each of some features, with a column for each image of `cells`: (images, superpixels, codes)."""
    device = kernels.for_array(cells)
    out = device.large_array((len(features), len(cells)), np.float32) if out is None else out
    chosen = device.to_device(describe_features(features, grid, cells.shape[2]))
    size = max(_POOLED_IMAGES, device.batch_values() // max(1, len(features)))
    device.for_each_batch(lambda images: device.pool_chosen(cells, images, grid, chosen, out), len(cells), size)
    return out


class Candidates:
    """The standardised features of some images. Only `cells` is held, and it is never copied or modified.

    Each feature's variance is raised by `variance_floor` times the features' average variance.
    """

    def __init__(self, cells: Array, grid: int, variance_floor: float) -> None:
        self.cells, self.grid, self.device = cells, grid, kernels.for_array(cells)
        self.n_images, _, self.n_codes = cells.shape
        self.size = len(rectangles(grid)) * self.n_codes
        self._halves = self.device.to_device(_halves(grid))
        xp = self.device.xp

        # Moments about the first image's features, so that a large mean does not drown a small variance.
        origin = self.device.pool_rectangles(cells[:1], slice(0, self.n_codes), self._halves)

        def moments(tile: Array, _: slice, codes: slice) -> Array:
            ones = xp.ones((1, tile.shape[1]), np.float32)
            tile -= origin[:, :, codes]
            sums = ones @ tile
            tile *= tile
            return xp.concatenate([sums, ones @ tile], axis=1)

        with np.errstate(invalid="ignore", over="ignore"):
            shift, squares = self._sum_over_images(moments, 2) / self.n_images
            variances = xp.maximum(squares - shift**2, 0)
        self.means = origin.ravel() + shift
        self.scales = xp.sqrt(variances + variance_floor * variances.mean())
        self.scales[self.scales == 0] = 1

    def _sum_over_images(self, reduce: Callable[[Array, slice, slice], Array], depth: int) -> Array:
        """Return (depth, features): the sum over tiles of `reduce`, which gives (rectangles, depth, codes)."""
        device, n_rectangles = self.device, self.size // self.n_codes
        totals = device.xp.empty((depth, n_rectangles, self.n_codes), np.float32)
        n_images = max(device.batch_values() // 4 // (n_rectangles * device.TILE_CODES), 4 * depth, 32)

        def sum_codes(codes: slice) -> None:
            total = device.xp.zeros((n_rectangles, depth, codes.stop - codes.start), np.float32)
            for images in gen_batches(self.n_images, n_images):
                total += reduce(device.pool_rectangles(self.cells[images], codes, self._halves), images, codes)
            totals[:, :, codes] = total.transpose(1, 0, 2)

        device.for_each_batch(sum_codes, self.n_codes, min(device.TILE_CODES, -(-self.n_codes // 4)))
        return totals.reshape(depth, -1)

    def combine(self, amounts: Array) -> Array:
        """Return Xᵀ a over all the features, for each row a of `amounts`."""
        centred = (amounts - amounts.mean(axis=1, keepdims=True)).astype(np.float32)  # as good as centring X
        return self._sum_over_images(lambda tile, images, _: centred[:, images] @ tile, len(amounts)) / self.scales

    def take(self, features: np.ndarray, out: Array | None = None) -> Array:
        """Return a row for each of some features, with a column for each image."""
        out, features = pool_features(self.cells, self.grid, features, out), self.device.to_device(features)
        means, scales = self.means[features, None], self.scales[features, None]

        def standardise(rows: slice) -> None:
            block = out[rows]
            block -= means[rows]
            block /= scales[rows]

        self.device.for_each_batch(standardise, len(out), max(1, self.device.batch_values() // 4 // self.n_images))
        return out
