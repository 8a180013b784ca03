"""Pooling on regular grids and pyramids (Jia, eqs. 1 and 2)."""

from collections.abc import Sequence
from functools import lru_cache
from numbers import Integral, Real
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax

from vikrepro import kernels
from vikrepro.features.images import empty_features
from vikrepro.kernels import Array

MAX_POWER = 16  # higher powers of a code leave single precision's range
MAX_SINGLE_PRECISION_FEATURES = 50_000


@lru_cache
def grid_boxes(grids: tuple[int, ...], height: int, width: int, overlap: bool = False) -> np.ndarray:
    """Return (top, bottom, left, right) of each cell, grid by grid and row by row.

    27 splits as 7, 7, 7, 6. With `overlap`, two cells share a line that their border crosses: 5 splits as 3, 3.
    """

    def spans(side: int, grid: int) -> list[tuple[int, int]]:
        stops = [-(-side * edge // grid) for edge in range(grid + 1)]
        starts = [side * edge // grid for edge in range(grid + 1)] if overlap else stops
        return list(zip(starts[:-1], stops[1:], strict=True))

    cells = [(*rows, *columns) for grid in grids for rows in spans(height, grid) for columns in spans(width, grid)]
    boxes = np.array(cells, np.int32)
    boxes.flags.writeable = False  # every caller shares it
    return boxes


@lru_cache
def gaussian_cells(grids: tuple[int, ...], height: int, width: int) -> np.ndarray:
    """Return (cells, positions): weights that sum to 1, about a cell's centre with a deviation of half a cell."""

    def along(side: int, grid: int) -> np.ndarray:
        in_cells = (np.arange(side) + 0.5) * grid / side - (np.arange(grid)[:, None] + 0.5)
        return softmax(-2 * in_cells**2, axis=1)

    return np.concatenate([np.kron(along(height, grid), along(width, grid)) for grid in grids]).astype(np.float32)


class Pooling(NamedTuple):
    """A p-norm over each cell of some square grids. `soft` cells are Gaussian."""

    grids: tuple[int, ...]
    power: float
    overlap: bool = False
    soft: bool = False

    @classmethod
    def checked(cls, grid: int | Sequence[int], pooling: str | float) -> Self:
        """Read an estimator's `grid` and `pooling`."""
        grids = tuple(np.atleast_1d(grid).tolist())
        if not grids or not all(isinstance(side, Integral) and int(side) >= 1 for side in grids):
            raise ValueError(f"grid must be a positive integer, or a sequence of them for a pyramid, not {grid!r}.")
        if pooling in ("average", "max"):
            return cls(grids, 1.0 if pooling == "average" else np.inf)
        if isinstance(pooling, Real) and 1 <= float(pooling) <= MAX_POWER:
            return cls(grids, float(pooling))
        raise ValueError(f'pooling must be "average", "max" or a power from 1 to {MAX_POWER}, not {pooling!r}.')

    @property
    def is_plain(self) -> bool:
        """Whether this is an average or a maximum over boxes."""
        return self.power in (1, np.inf) and not self.soft

    @property
    def n_cells(self) -> int:
        """How many cells the grids have together."""
        return sum(grid**2 for grid in self.grids)

    def boxes(self, height: int, width: int) -> np.ndarray:
        """Return the cells of a map."""
        return grid_boxes(self.grids, height, width, self.overlap)

    def pool(self, codes: Array) -> Array:
        """Return a row for each map: cell by cell, and in each cell code by code."""
        device, (n_maps, height, width, n_codes) = kernels.for_array(codes), codes.shape
        if self.soft:
            powers = codes.reshape(n_maps, -1, n_codes).astype(np.float32, copy=False) ** self.power
            pooled = (device.to_device(gaussian_cells(self.grids, height, width)) @ powers) ** (1 / self.power)
        else:
            pooled = device.pool_boxes(codes, self.boxes(height, width), self.power)
        return pooled.reshape(n_maps, -1)

    def empty_features(self, n_images: int, n_codes: int, dtype: type | str, xp: ModuleType = np) -> Array:
        """Return the array that an estimator's `transform` fills."""
        width = n_codes * self.n_cells
        if isinstance(dtype, str) and dtype == "auto":
            dtype = np.float32 if width <= MAX_SINGLE_PRECISION_FEATURES else np.float16
        if np.dtype(dtype) not in (np.float16, np.float32):
            raise ValueError(f'dtype must be "auto", float16 or float32, not {dtype!r}.')
        return empty_features(n_images, width, dtype, xp)
