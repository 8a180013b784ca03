"""The innermost loop of a matrix product, in LLVM's vector types, since Numba cannot keep a tile in registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.runtime import inlined

_CHOSEN_FEATURES = vars(config)["CPU_FEATURES"]  # None unless $NUMBA_CPU_FEATURES is set
WIDE = "+avx512f" in (codegen.get_host_cpu_features() if _CHOSEN_FEATURES is None else _CHOSEN_FEATURES)
LINE = 16  # values in a cache line
ROWS, PANEL = 6, 64 if WIDE else 16  # a tile that fills most of the registers


def make_tile(height: int, width: int, adds: bool, prefetched_lines: int) -> Any:
    """Return a Numba function that writes, or `adds`, the product of `height` rows with a panel of `width` columns.

    Its arguments are (rows, stride), n_rows, depth, (panel, stride), (out, stride) and (upcoming, stride), where each
    array of float32 is an address, with the bytes between its rows. Rows from `n_rows` on are not touched. Each step
    of `depth` prefetches some lines from one row of `upcoming`, which need not be a valid address.
    """
    scalar, vector, int32 = ir.FloatType(), ir.VectorType(ir.FloatType(), width), ir.IntType(32)
    blank, first_lane, int64 = vector(ir.Undefined), ir.VectorType(int32, width)(None), ir.IntType(64)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        rows, n_rows, depth, panel, out, upcoming = arguments

        def pointer(array: Any, row: Any, offset: Any, kind: Any) -> Any:
            address, stride = cgutils.unpack_tuple(builder, array)
            start = builder.inttoptr(address, ir.IntType(8).as_pointer())
            line = builder.bitcast(builder.gep(start, [builder.mul(row, stride)]), scalar.as_pointer())
            return builder.bitcast(builder.gep(line, [offset]), kind.as_pointer())

        def call(name: str, result: Any, *values: Any) -> Any:
            kind = ir.FunctionType(result, [value.type for value in values])
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

        # A tile that overhangs the last row repeats it.
        last, zero = builder.sub(n_rows, int64(1)), int64(0)
        lines = [builder.select(builder.icmp_signed("<", int64(i), last), int64(i), last) for i in range(height)]
        targets = [pointer(out, line, zero, vector) for line in lines]
        sums = [
            cgutils.alloca_once_value(builder, builder.load(to, align=4) if adds else vector(None)) for to in targets
        ]
        with cgutils.for_range(builder, depth) as loop:
            for line in range(prefetched_lines):
                ahead = pointer(upcoming, loop.index, int64(line * LINE), ir.IntType(8))
                call("llvm.prefetch.p0", ir.VoidType(), ahead, int32(0), int32(2), int32(1))
            columns = builder.load(pointer(panel, loop.index, zero, vector), align=4)
            for line, total in zip(lines, sums, strict=True):
                value = builder.load(pointer(rows, line, loop.index, scalar))
                spread = builder.shuffle_vector(builder.insert_element(blank, value, int32(0)), blank, first_lane)
                builder.store(call(f"llvm.fmuladd.v{width}f32", vector, spread, columns, builder.load(total)), total)
        for target, total in zip(targets, sums, strict=True):
            builder.store(builder.load(total), target, align=4)

    def typed(_: Any, rows: Any, n_rows: Any, depth: Any, panel: Any, out: Any, upcoming: Any) -> Any:
        array = types.UniTuple(types.int64, 2)
        return types.void(array, types.int64, types.int64, array, array, array), generate

    return intrinsic(typed)


@inlined
def at(matrix: Array, row: int, column: int) -> tuple[int, int]:
    """Return a corner of a matrix of float32, whose rows are contiguous, as a tile takes it."""
    return np.int64(matrix.ctypes.data) + row * matrix.strides[0] + 4 * column, matrix.strides[0]
