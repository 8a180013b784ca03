"""The lasso, solved exactly for each descriptor by an active-set method on the dictionary's Gram matrix."""

import numpy as np

from vikrepro.kernels import LASSO_FAILURE, Array
from vikrepro.kernels.cpu.runtime import kernel

_SMALLEST_PIVOT = 1e-7  # keeps the factor finite when an atom lies in the span of the active ones
_STEPS_AN_ATOM = 50


@kernel
def _largest_magnitude(values: Array) -> int:
    bits = values.view(np.int32)  # magnitudes order as their bits do, and an integer maximum vectorises
    largest = np.int32(0)
    for k in range(len(bits)):
        largest = max(largest, np.int32(bits[k] & 0x7FFFFFFF))
    k = 0
    while bits[k] & 0x7FFFFFFF != largest:
        k += 1
    return k


@kernel
def _factorise(gram: Array, active: Array, start: int, stop: int, factor: Array) -> None:
    """Fill rows `start` to `stop` of the Cholesky factor of the active atoms' Gram matrix."""
    for i in range(start, stop):
        for j in range(i + 1):
            rest = np.float64(gram[active[i], active[j]])
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else np.sqrt(max(rest, _SMALLEST_PIVOT))


@kernel
def _substitute(factor: Array, count: int, values: Array) -> None:
    """Divide `values` by the factorised matrix, in place."""
    for i in range(count):
        for k in range(i):
            values[i] -= factor[i, k] * values[k]
        values[i] /= factor[i, i]
    for i in range(count - 1, -1, -1):
        values[i] /= factor[i, i]
        for k in range(i):
            values[k] -= factor[i, k] * values[i]


@kernel
def _lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, room: int) -> bool:
    active, factor, residual = np.empty(room, np.int64), np.empty((room, room)), np.empty(len(gram), np.float32)
    signs, values, target = np.empty(room), np.empty(room), np.empty(room)
    for row in correlations:
        count = 0
        for step in range(_STEPS_AN_ATOM * room + 1):
            for k in range(len(row)):
                residual[k] = row[k]
            for i in range(count):
                products, value = gram[active[i]], np.float32(values[i])
                for k in range(len(row)):
                    residual[k] -= value * products[k]
            for i in range(count):
                residual[active[i]] = 0
            atom = _largest_magnitude(residual)
            if abs(residual[atom]) <= penalty + tolerance:
                break
            if count == room or step == _STEPS_AN_ATOM * room:
                return False
            active[count], signs[count], values[count] = atom, np.sign(residual[atom]), 0
            count += 1
            changed = count - 1

            # Move towards the minimum under the present signs. If a code reaches zero on the way, drop it and repeat.
            while changed >= 0:
                _factorise(gram, active, changed, count, factor)
                for i in range(count):
                    target[i] = row[active[i]] - penalty * signs[i]
                _substitute(factor, count, target)
                reach, changed = 1.0, -1
                for i in range(count):
                    if target[i] * signs[i] < 0 and values[i] / (values[i] - target[i]) < reach:
                        reach, changed = values[i] / (values[i] - target[i]), i
                for i in range(count):
                    values[i] += reach * (target[i] - values[i])
                if changed >= 0:
                    count -= 1
                    for i in range(changed, count):
                        active[i], signs[i], values[i] = active[i + 1], signs[i + 1], values[i + 1]
        for k in range(len(row)):
            row[k] = 0
        for i in range(count):
            row[active[i]] = values[i]
    return True


def lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, max_active: int) -> Array:
    """Return the s that minimises |x - s D|² / 2 + penalty |s|₁, for each row x Dᵀ of `correlations`.

    `gram` is D Dᵀ for unit atoms. The optimality conditions hold to within `tolerance`, and no code has more than
    `max_active` nonzeros, the rank of D. Overwrites its input.
    """
    if not _lasso(correlations, gram, float(penalty), float(tolerance), max_active + 2):
        raise ArithmeticError(LASSO_FAILURE)
    return correlations
