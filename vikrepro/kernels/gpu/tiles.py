"""Pooled codes of short descriptors, without a stored map. `tiles.cu` explains the layout."""

from functools import lru_cache

import cupy
import numpy as np

from vikrepro.kernels import Array, Coding
from vikrepro.kernels.gpu.runtime import launch, to_device, working_dtype

MAX_DEPTH = 160  # longer descriptors do not fit in the registers
_HELD, _TILE, _STEP = 8, 8, 16


def _padded(indices: np.ndarray) -> np.ndarray:
    return np.pad(indices, (0, -len(indices) % _TILE), constant_values=-1).astype(np.int32)


@lru_cache
def _layout(width: int, boxes: tuple[tuple[int, ...], ...]) -> tuple[Array, Array]:
    """Return a map's positions box by box, and each box's (tiles, positions, whether to take the maximum)."""
    places = [np.add.outer(np.arange(*box[:2]) * width, np.arange(*box[2:4])).ravel() for box in boxes]
    table = [(-(-len(each) // _TILE), len(each), box[4]) for each, box in zip(places, boxes, strict=True)]
    return to_device(np.concatenate([_padded(each) for each in places])), to_device(np.array(table, np.int32))


class TiledAtoms:
    """Atoms without views, packed for the tensor cores."""

    def __init__(self, atoms: Array, coding: Coding) -> None:
        self._coding, self._steps = coding, -(-atoms.shape[1] // _STEP)
        self._atoms = (*self._pack(atoms[None], to_device(_padded(np.arange(len(atoms)))), -2.0), len(atoms))

    def _pack(self, rows: Array, order: Array, scale: float) -> tuple[Array, Array]:
        n_tiles = len(order) // _TILE
        total = -(-len(rows) * n_tiles // _HELD) * _HELD
        tiles = cupy.empty((total, self._steps, _TILE, _STEP), working_dtype)
        norms = cupy.empty((total, _TILE), np.float32)
        launch("tiles.pack", total, rows, *rows.shape, order, n_tiles, scale, tiles, norms, STEPS=self._steps)
        return tiles, norms

    def pool(self, whitened: Array, boxes: np.ndarray, maxima: np.ndarray) -> Array:
        """Return (images, boxes, codes), as `Codebook.pool` does."""
        (n_images, _, width, depth), n_atoms = whitened.shape, self._atoms[2]
        order, table = _layout(width, tuple(map(tuple, np.column_stack([boxes, maxima]).tolist())))
        tiles, norms = self._pack(whitened.reshape(n_images, -1, depth), order, 1.0)
        if self._coding.triangle:
            name, reach = "tiles.pool_triangles", cupy.empty(norms.shape, np.float32)
            launch("tiles.mean_distances", len(tiles) // _HELD, tiles, norms, *self._atoms, reach, STEPS=self._steps)
        else:
            name, reach = "tiles.pool_thresholds", self._coding.threshold
        out = cupy.empty((n_images, len(boxes), n_atoms), np.float32)
        arguments = (tiles, norms, reach, len(order) // _TILE, *self._atoms, table, len(boxes), out)
        launch(name, n_images * -(-n_atoms // (_HELD * _TILE)), *arguments, STEPS=self._steps)
        return out
