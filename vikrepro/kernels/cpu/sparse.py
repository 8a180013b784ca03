"""The lasso, solved exactly for each descriptor by an active-set method on the dictionary's Gram matrix.

Only a working set of the most promising atoms takes part in each step. When it is solved the whole dictionary is
checked, and if any atom would still lower the objective, a new working set is drawn.
"""

from typing import NamedTuple

import numpy as np

from vikrepro.kernels import LASSO_FAILURE, Array
from vikrepro.kernels.cpu.runtime import kernel

_SMALLEST_PIVOT = 1e-7  # keeps the factor finite when an atom lies in the span of the active ones
_STEPS_AN_ATOM, _MAX_ROUNDS, _BISECTIONS = 50, 1000, 24
_FEWEST_CANDIDATES, _ATOMS_A_CANDIDATE = 128, 32


class _Active(NamedTuple):
    """The nonzero codes. Each array has room for as many as there can be."""

    places: Array  # in the working set
    signs: Array
    values: Array
    factor: Array  # the lower Cholesky factor of their Gram matrix
    target: Array  # scratch space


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
def _unexplained(correlations: Array, gram: Array, atoms: Array, values: Array, out: Array) -> None:
    """Write each atom's correlation with the residual that `atoms` leave, and zero for those themselves."""
    for k in range(len(out)):
        out[k] = correlations[k]
    grouped = len(atoms) - len(atoms) % 4
    for i in range(0, grouped, 4):
        a, b, c, d = gram[atoms[i]], gram[atoms[i + 1]], gram[atoms[i + 2]], gram[atoms[i + 3]]
        p, q = np.float32(values[i]), np.float32(values[i + 1])
        r, s = np.float32(values[i + 2]), np.float32(values[i + 3])
        for k in range(len(out)):
            out[k] -= p * a[k] + q * b[k] + r * c[k] + s * d[k]
    for i in range(grouped, len(atoms)):
        a, p = gram[atoms[i]], np.float32(values[i])
        for k in range(len(out)):
            out[k] -= p * a[k]
    for atom in atoms:
        out[atom] = 0


@kernel
def _choose_candidates(residual: Array, best: int, out: Array) -> int:
    """Write `best` and other atoms of large residual, enough to fill about half of `out` or more. Return how many."""
    low, high = np.float32(0), abs(residual[best])
    out[0], residual[best] = best, 0
    for _ in range(_BISECTIONS):
        threshold, above = (low + high) / np.float32(2), np.int32(0)
        for k in range(len(residual)):
            above = np.int32(above + (abs(residual[k]) > threshold))
        if len(out) // 2 <= above < len(out):
            break
        low, high = (threshold, high) if above >= len(out) else (low, threshold)
    count = 1
    for k in range(len(residual)):
        if abs(residual[k]) > threshold and count < len(out):
            out[count] = k
            count += 1
    return count


@kernel
def _gather(values: Array, members: Array, out: Array) -> None:
    for k in range(len(members)):
        out[k] = values[members[k]]


@kernel
def _forward(factor: Array, values: Array) -> None:
    """Divide `values` by the factor, in place."""
    for i in range(len(values)):
        row, known = factor[i], 0.0
        for k in range(i):
            known += row[k] * values[k]
        values[i] = (values[i] - known) / row[i]


@kernel
def _backward(factor: Array, values: Array) -> None:
    """Divide `values` by the factor's transpose, in place."""
    for i in range(len(values) - 1, -1, -1):
        row = factor[i]
        value = values[i] = values[i] / row[i]
        for k in range(i):
            values[k] -= row[k] * value


@kernel
def _add(active: _Active, count: int, place: int, sign: float, products: Array) -> None:
    """Append an atom, given its products with the working set."""
    active.places[count], active.signs[count], active.values[count] = place, sign, 0
    row = active.factor[count, :count]
    _gather(products, active.places[:count], row)
    _forward(active.factor, row)
    rest = np.float64(products[place])
    for k in range(count):
        rest -= row[k] * row[k]
    active.factor[count, count] = np.sqrt(max(rest, _SMALLEST_PIVOT))


@kernel
def _drop(active: _Active, count: int, dropped: int) -> None:
    """Remove an atom, and make the factor triangular again by Givens rotations."""
    places, signs, values, factor, _ = active
    for i in range(dropped, count - 1):
        places[i], signs[i], values[i] = places[i + 1], signs[i + 1], values[i + 1]
        row, below = factor[i], factor[i + 1]
        for k in range(i + 2):
            row[k] = below[k]
    for i in range(dropped, count - 1):
        length = np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
        cosine, sine = factor[i, i] / length, factor[i, i + 1] / length
        for j in range(i, count - 1):
            left, right = factor[j, i], factor[j, i + 1]
            factor[j, i], factor[j, i + 1] = cosine * left + sine * right, cosine * right - sine * left


@kernel
def _descend(active: _Active, count: int, correlations: Array, penalty: float) -> int:
    """Move to the minimum under the present signs, dropping each code that reaches zero. Return how many are left."""
    places, signs, values, factor, target = active
    while True:
        for i in range(count):
            target[i] = correlations[places[i]] - penalty * signs[i]
        _forward(factor, target[:count])
        _backward(factor, target[:count])
        reach, dropped = 1.0, -1
        for i in range(count):
            if target[i] * signs[i] < 0 and values[i] / (values[i] - target[i]) < reach:
                reach, dropped = values[i] / (values[i] - target[i]), i
        for i in range(count):
            values[i] += reach * (target[i] - values[i])
        if dropped < 0:
            return count
        _drop(active, count, dropped)
        count -= 1


@kernel
def _solve_working_set(
    row: Array, gram: Array, members: Array, active: _Active, count: int, penalty: float, tolerance: float, work: Array
) -> int:
    """Solve among `members`, of which the first `count` are active. Return how many then are, or -1 for failure."""
    correlations, residual, products = work[0, : len(members)], work[1, : len(members)], work[2:]
    _gather(row, members, correlations)
    for place in range(count):
        active.places[place] = place
        _gather(gram[members[place]], members, products[place])
    place, room = count, len(active.places)  # the first candidate is known to be the best
    for step in range(_STEPS_AN_ATOM * room):
        _unexplained(correlations, products, active.places[:count], active.values, residual)
        if step:
            place = _largest_magnitude(residual)
            if abs(residual[place]) <= penalty + tolerance:
                return count
        if count == room:
            break
        _gather(gram[members[place]], members, products[place])
        _add(active, count, place, np.sign(residual[place]), products[place])
        count = _descend(active, count + 1, correlations, penalty)
    return -1


@kernel
def _lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, room: int, n_candidates: int) -> bool:
    active = _Active(np.empty(room, np.int64), np.empty(room), np.empty(room), np.empty((room, room)), np.empty(room))
    atoms, residual = np.empty(room, np.int64), np.empty(len(gram), np.float32)
    members = np.empty(room + n_candidates, np.int64)
    work = np.empty((len(members) + 2, len(members)), np.float32)
    for row in correlations:
        count = 0
        for rounds in range(_MAX_ROUNDS + 1):
            _unexplained(row, gram, atoms[:count], active.values, residual)
            best = _largest_magnitude(residual)
            if abs(residual[best]) <= penalty + tolerance:
                break
            for i in range(count):
                members[i] = atoms[i]
            size = count + _choose_candidates(residual, best, members[count : count + n_candidates])
            count = _solve_working_set(row, gram, members[:size], active, count, penalty, tolerance, work)
            if count < 0 or rounds == _MAX_ROUNDS:
                return False
            _gather(members, active.places[:count], atoms)
        for k in range(len(row)):
            row[k] = 0
        for i in range(count):
            row[atoms[i]] = active.values[i]
    return True


def lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, max_active: int) -> Array:
    """Return the s that minimises |x - s D|² / 2 + penalty |s|₁, for each row x Dᵀ of `correlations`.

    `gram` is D Dᵀ for unit atoms. The optimality conditions hold to within `tolerance`, and no code has more than
    `max_active` nonzeros, the rank of D. Overwrites its input.
    """
    n_candidates = max(_FEWEST_CANDIDATES, len(gram) // _ATOMS_A_CANDIDATE)
    if not _lasso(correlations, gram, float(penalty), float(tolerance), max_active + 2, n_candidates):
        raise ArithmeticError(LASSO_FAILURE)
    return correlations
