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
_CANDIDATES = 128  # inactive atoms in a working set: more are slower, even among 16,000


class _Active(NamedTuple):
    """The nonzero codes. Each array has room for as many as there can be."""

    places: Array  # in the working set
    signs: Array
    values: Array
    factor: Array  # the lower Cholesky factor L of their Gram matrix, with reciprocals on its diagonal
    halfway: Array  # L⁻¹ (correlations - penalty signs), so that their minimum is one substitution away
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
def _add(active: _Active, count: int, place: int, sign: float, shrunk: float, products: Array) -> None:
    """Append an atom, given its correlation less the penalty, and its products with the working set."""
    places, signs, values, factor, halfway, _ = active
    places[count], signs[count], values[count] = place, sign, 0
    new, rest = factor[count], np.float64(products[place])
    for i in range(count):
        row, known = factor[i], 0.0
        for k in range(i):
            known += row[k] * new[k]
        new[i] = (products[places[i]] - known) * row[i]
        rest, shrunk = rest - new[i] * new[i], shrunk - new[i] * halfway[i]
    new[count] = 1 / np.sqrt(max(rest, _SMALLEST_PIVOT))
    halfway[count] = shrunk * new[count]


@kernel
def _drop(active: _Active, count: int, dropped: int) -> None:
    """Remove an atom, and make the factor triangular again by Givens rotations."""
    places, signs, values, factor, halfway, _ = active
    for i in range(dropped, count - 1):
        places[i], signs[i], values[i] = places[i + 1], signs[i + 1], values[i + 1]
        row, below = factor[i], factor[i + 1]
        for k in range(i + 1):
            row[k] = below[k]
        row[i + 1] = 1 / below[i + 1]
    for i in range(dropped, count - 1):
        scale = 1 / np.sqrt(factor[i, i] ** 2 + factor[i, i + 1] ** 2)
        cosine, sine = factor[i, i] * scale, factor[i, i + 1] * scale
        factor[i, i] = scale
        for j in range(i + 1, count - 1):
            left, right = factor[j, i], factor[j, i + 1]
            factor[j, i], factor[j, i + 1] = cosine * left + sine * right, cosine * right - sine * left
        left, right = halfway[i], halfway[i + 1]
        halfway[i], halfway[i + 1] = cosine * left + sine * right, cosine * right - sine * left


@kernel
def _descend(active: _Active, count: int) -> int:
    """Move to the minimum under the present signs, dropping each code that reaches zero. Return how many are left."""
    _, signs, values, factor, halfway, target = active
    while True:
        for i in range(count):
            target[i] = halfway[i]
        for i in range(count - 1, -1, -1):
            row = factor[i]
            value = target[i] = target[i] * row[i]
            for k in range(i):
                target[k] -= row[k] * value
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
        sign = np.sign(residual[place])
        _add(active, count, place, sign, correlations[place] - penalty * sign, products[place])
        count = _descend(active, count + 1)
    return -1


@kernel
def _lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, room: int) -> bool:
    signs, values, halfway, target = np.empty(room), np.empty(room), np.empty(room), np.empty(room)
    active = _Active(np.empty(room, np.int64), signs, values, np.empty((room, room)), halfway, target)
    atoms, residual = np.empty(room, np.int64), np.empty(len(gram), np.float32)
    members = np.empty(room + _CANDIDATES, np.int64)
    work = np.empty((len(members) + 2, len(members)), np.float32)
    for row in correlations:
        count = 0
        for rounds in range(_MAX_ROUNDS + 1):
            _unexplained(row, gram, atoms[:count], values, residual)
            best = _largest_magnitude(residual)
            if abs(residual[best]) <= penalty + tolerance:
                break
            for i in range(count):
                members[i] = atoms[i]
            size = count + _choose_candidates(residual, best, members[count : count + _CANDIDATES])
            count = _solve_working_set(row, gram, members[:size], active, count, penalty, tolerance, work)
            if count < 0 or rounds == _MAX_ROUNDS:
                return False
            _gather(members, active.places[:count], atoms)
        for k in range(len(row)):
            row[k] = 0
        for i in range(count):
            row[atoms[i]] = values[i]
    return True


def lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, max_active: int) -> Array:
    """Return the s that minimises |x - s D|² / 2 + penalty |s|₁, for each row x Dᵀ of `correlations`.

    `gram` is D Dᵀ for unit atoms. The optimality conditions hold to within `tolerance`, and no code has more than
    `max_active` nonzeros, the rank of D. Overwrites its input.
    """
    if not _lasso(correlations, gram, float(penalty), float(tolerance), max_active + 2):
        raise ArithmeticError(LASSO_FAILURE)
    return correlations
