"""Triangle and threshold codes, and their pooling."""

from functools import lru_cache

import cupy
import numpy as np

from vikrepro.kernels import Array, Coding
from vikrepro.kernels.gpu.runtime import WARP, chunk_width, launch, to_device, working_dtype
from vikrepro.kernels.gpu.tiles import MAX_DEPTH, TiledAtoms


class Codebook:
    """A dictionary, made ready to code whitened descriptors."""

    def __init__(self, atoms: Array, coding: Coding) -> None:
        atoms = cupy.ascontiguousarray(atoms, working_dtype)
        self._atoms = cupy.concatenate([atoms, -atoms]) if coding.split else atoms
        self._coding, self._runs, self.n_codes = coding, to_device(coding.runs, np.int32), coding.count_codes()
        self._width = chunk_width(len(atoms), *coding.runs[:, :2].ravel())
        tiled = atoms.shape[1] <= MAX_DEPTH and len(atoms) == len(coding.handicaps) == coding.runs[:, 1].sum()
        tiled = tiled and not (coding.triangle and coding.threshold)  # the tiles find no deviation
        self._tiled = TiledAtoms(self._atoms, coding) if tiled else None
        self.encoding_width = max(self.n_codes, len(self._atoms))
        self.pooling_width = 4 * atoms.shape[1] if tiled else self.encoding_width

    def encode(self, whitened: Array) -> Array:
        """Return the map of codes."""
        rows, coding = whitened.reshape(-1, whitened.shape[3]), self._coding
        dots = rows @ self._atoms.T
        if not coding.triangle:
            return cupy.maximum(dots - coding.threshold, 0).reshape(*whitened.shape[:3], -1)
        out = cupy.empty((*whitened.shape[:3], self.n_codes), working_dtype)
        inputs = (rows, rows.shape[1], dots, dots.shape[1], coding.handicaps, len(coding.handicaps))
        rules = (self._runs, len(self._runs), coding.threshold)
        launch("codes.triangle", len(rows), *inputs, *rules, out, self.n_codes, WIDTH=self._width)
        return out

    def pool(self, whitened: Array, boxes: np.ndarray, maxima: np.ndarray) -> Array:
        """Return (images, boxes, codes): each box's average, or its maximum if `maxima` says so."""
        if self._tiled:
            return self._tiled.pool(whitened, boxes, maxima)
        codes, cuts = self.encode(whitened), np.flatnonzero(np.diff(maxima)) + 1
        kinds = zip(np.split(boxes, cuts), maxima[np.r_[0, cuts]], strict=True)
        pooled = [pool_boxes(codes, some, np.inf if maximum else 1) for some, maximum in kinds]
        return cupy.concatenate(pooled, axis=1) if len(cuts) else pooled[0]


@lru_cache
def _uploaded(boxes: bytes) -> Array:
    return to_device(np.frombuffer(boxes, np.int32))


def pool_boxes(codes: Array, boxes: np.ndarray, power: float) -> Array:
    """Return (images, boxes, codes): the p-norm mean in each box."""
    size, width = codes.shape[3], chunk_width(codes.shape[3])
    out = cupy.empty((len(codes), len(boxes), size), np.float32)
    inputs = (cupy.ascontiguousarray(codes, working_dtype), *codes.shape[1:], _uploaded(boxes.tobytes()), len(boxes))
    n_tasks = len(codes) * len(boxes) * -(-size // (WARP * width))
    launch("codes.pool_boxes", n_tasks, *inputs, float(power), out, WIDTH=width)
    return out
