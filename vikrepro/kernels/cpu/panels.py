"""Products with a dictionary, a few rows at a time, so that the next loop finds them in the processor's cache.

BLAS repacks the dictionary at every call, which only hundreds of rows repay. Here it is packed once, into panels of
`PANEL` atoms, and a tile of products stays in vector registers until it is complete.
"""

import numpy as np

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import kernel
from vikrepro.kernels.cpu.tiles import LINE, PANEL, ROWS, at, make_tile

BLOCK_ROWS = 8 * ROWS  # enough work on one panel to fetch the next from memory meanwhile
_write_tile = make_tile(ROWS, PANEL, adds=False, prefetched_lines=1)


@kernel
def aligned_zeros(size: int) -> Array:
    """Return zeros that start on a cache line."""
    spare = np.zeros(size + LINE, np.float32)
    return spare[-(np.int64(spare.ctypes.data) // 4) % LINE :][:size]


@kernel
def pack(atoms: Array) -> Array:
    """Return (panels, dimensions, PANEL): the atoms as columns, padded with zeros."""
    n_panels, depth = -(-len(atoms) // PANEL), atoms.shape[1]
    panels = aligned_zeros(n_panels * depth * PANEL).reshape(n_panels, depth, PANEL)
    for atom in range(len(atoms)):
        for k in range(depth):
            panels[atom // PANEL, k, atom % PANEL] = atoms[atom, k]
    return panels


@kernel
def block_buffer(panels: Array) -> Array:
    """Return room for `multiply`'s results."""
    width = len(panels) * PANEL
    return aligned_zeros(BLOCK_ROWS * width).reshape(BLOCK_ROWS, width)


@kernel
def multiply(rows: Array, panels: Array, out: Array) -> None:
    """Write the products of up to `BLOCK_ROWS` rows with packed atoms. All three are C-contiguous float32."""
    n_rows, depth = rows.shape
    flat = panels.reshape(-1, PANEL)
    for panel in range(len(panels)):
        here = at(flat, panel * depth, 0)
        following, stride = at(flat, (panel + 1) % len(panels) * depth, 0)
        for first in range(0, n_rows, ROWS):
            quarter = (following + first // (2 * ROWS) * depth * stride // 4, stride // 4)
            _write_tile(at(rows, first, 0), n_rows - first, depth, here, at(out, first, panel * PANEL), quarter)


@kernel
def _multiply_all(rows: Array, panels: Array, out: Array) -> None:
    block = block_buffer(panels)
    for first in range(0, len(rows), BLOCK_ROWS):
        some = rows[first : first + BLOCK_ROWS]
        multiply(some, panels, block)
        for row in range(len(some)):
            source, target = block[row], out[first + row]
            for k in range(len(target)):
                target[k] = source[k]


class Multiplier:
    """A matrix, made ready for many products in the precision of `dtype`: on a CPU, always single."""

    def __init__(self, matrix: Array, dtype: type) -> None:
        self._panels, self._width = pack(np.ascontiguousarray(matrix.T, dtype)), matrix.shape[1]

    def __call__(self, rows: Array) -> Array:
        """Return rows @ matrix, computed on one thread."""
        rows, out = np.ascontiguousarray(rows, np.float32), np.empty((len(rows), self._width), np.float32)
        if rows.shape[1] != self._panels.shape[1]:
            raise ValueError(
                f"Rows of {rows.shape[1]} values cannot multiply a matrix of {self._panels.shape[1]} rows."
            )
        _multiply_all(rows, self._panels, out)
        return out
