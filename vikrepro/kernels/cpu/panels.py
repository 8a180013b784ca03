"""Products with a dictionary, a few rows at a time, so that the next loop finds them in the processor's cache.

BLAS repacks the dictionary at every call, which only hundreds of rows repay. Here it is packed once, into panels of
`PANEL` atoms, and a tile of products stays in vector registers until it is complete.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import kernel

_LINE = 16  # values in a cache line
PANEL = 64 if binding.get_host_cpu_features().get("avx512f") else 16  # a tile then fills most of the registers
_TILE_ROWS = 6
BLOCK_ROWS = 8 * _TILE_ROWS  # enough work on one panel to fetch the next from memory meanwhile


@kernel
def aligned_zeros(size: int) -> Array:
    """Return zeros that start on a cache line."""
    spare = np.zeros(size + _LINE, np.float32)
    return spare[-(np.int64(spare.ctypes.data) // 4) % _LINE :][:size]


@kernel
def pack(atoms: Array) -> Array:
    """Return (panels, dimensions, PANEL): the atoms as columns, padded with zeros."""
    n_panels, depth = -(-len(atoms) // PANEL), atoms.shape[1]
    panels = aligned_zeros(n_panels * depth * PANEL).reshape(n_panels, depth, PANEL)
    for atom in range(len(atoms)):
        for k in range(depth):
            panels[atom // PANEL, k, atom % PANEL] = atoms[atom, k]
    return panels


def _generate_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    rows, n_rows, depth, panel, out, out_width, upcoming = arguments
    scalar, vector, int32 = ir.FloatType(), ir.VectorType(ir.FloatType(), PANEL), ir.IntType(32)
    integer, blank, first_lane = n_rows.type, vector(ir.Undefined), ir.VectorType(int32, PANEL)(None)

    def pointer(address: Any, index: Any, kind: Any = scalar) -> Any:
        element = builder.gep(builder.inttoptr(address, scalar.as_pointer()), [index])
        return builder.bitcast(element, kind.as_pointer())

    def call(name: str, result: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    # A tile that overhangs the last row repeats it.
    last = builder.sub(n_rows, integer(1))
    lines = [builder.select(builder.icmp_signed("<", integer(i), last), integer(i), last) for i in range(_TILE_ROWS)]
    sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in lines]
    with cgutils.for_range(builder, depth) as loop:
        ahead = pointer(upcoming, builder.mul(loop.index, integer(PANEL // 4)), ir.IntType(8))
        call("llvm.prefetch.p0", ir.VoidType(), ahead, int32(0), int32(2), int32(1))
        atoms = builder.load(pointer(panel, builder.mul(loop.index, integer(PANEL)), vector), align=4)
        for line, total in zip(lines, sums, strict=True):
            value = builder.load(pointer(rows, builder.add(builder.mul(line, depth), loop.index)))
            spread = builder.shuffle_vector(builder.insert_element(blank, value, int32(0)), blank, first_lane)
            builder.store(call(f"llvm.fmuladd.v{PANEL}f32", vector, spread, atoms, builder.load(total)), total)
    for line, total in zip(lines, sums, strict=True):
        builder.store(builder.load(total), pointer(out, builder.mul(line, out_width), vector), align=4)


def _typed_tile(_: Any, rows: Any, n_rows: Any, depth: Any, panel: Any, out: Any, out_width: Any, upcoming: Any) -> Any:
    """Multiply up to `_TILE_ROWS` rows by a panel, and prefetch a quarter of a panel. Arrays are given by address."""
    return types.void(*[types.int64] * 7), _generate_tile


_tile: Any = intrinsic(_typed_tile)


@kernel
def block_buffer(panels: Array) -> Array:
    """Return room for `multiply`'s results."""
    width = len(panels) * PANEL
    return aligned_zeros(BLOCK_ROWS * width).reshape(BLOCK_ROWS, width)


@kernel
def multiply(rows: Array, panels: Array, out: Array) -> None:
    """Write the products of up to `BLOCK_ROWS` rows with packed atoms. All three are C-contiguous float32."""
    (n_rows, depth), width = rows.shape, out.shape[1]
    source, packed, target = np.int64(rows.ctypes.data), np.int64(panels.ctypes.data), np.int64(out.ctypes.data)
    for panel in range(len(panels)):
        here, following = packed + panel * panels.strides[0], packed + (panel + 1) % len(panels) * panels.strides[0]
        for first in range(0, n_rows, _TILE_ROWS):
            upcoming = following + first // (2 * _TILE_ROWS) * (panels.strides[0] // 4)
            corner = target + 4 * (first * width + panel * PANEL)
            _tile(source + 4 * first * depth, n_rows - first, depth, here, corner, width, upcoming)
