"""The eleven invariances that Hui's Table 1 lists as directly modelled, each a set of transforms; and your own."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np


class Transform(NamedTuple):
    """A warp about a patch's centre, and possibly a negative.

    The pixel at (row, column) from the centre is read from `matrix @ (row, column)` in the original.
    """

    matrix: tuple[tuple[float, float], tuple[float, float]] = ((1, 0), (0, 1))
    invert: bool = False


IDENTITY = Transform()
SCALE, SHEAR, STRETCH = 0.85, 0.3, 0.8  # the paper gives only the first


def rotation(degrees: float) -> Transform:
    """Return the transform that turns a patch anticlockwise."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return Transform(((cos, sin), (-sin, cos)))


def _resize(rows: float, columns: float) -> Transform:
    return Transform(((1 / rows, 0), (0, 1 / columns)))


INVARIANCES: dict[str, tuple[Transform, ...]] = {
    "rotate20": (rotation(20), rotation(-20)),
    "rotate45": (rotation(45), rotation(-45)),
    "rotate90": (rotation(90), rotation(-90)),
    "scale": (_resize(SCALE, SCALE), _resize(1 / SCALE, 1 / SCALE)),
    "mirror_vertical": (_resize(-1, 1),),
    "mirror": (_resize(1, -1),),
    "shear_horizontal": (Transform(((1, 0), (SHEAR, 1))), Transform(((1, 0), (-SHEAR, 1)))),
    "shear_vertical": (Transform(((1, SHEAR), (0, 1))), Transform(((1, -SHEAR), (0, 1)))),
    "stretch_horizontal": (_resize(1, STRETCH), _resize(1, 1 / STRETCH)),
    "stretch_vertical": (_resize(STRETCH, 1), _resize(1 / STRETCH, 1)),
    "invert": (Transform(invert=True),),
}
PAPER_INVARIANCES = ("rotate45", "rotate90", "mirror", "invert")  # the four that §3.2 selects

type AnyTransform = Transform | Callable[[np.ndarray], np.ndarray]


class Invariance(NamedTuple):
    """Some transforms whose views an atom pools over.

    A function takes patches of shape (N, side, side, C), as floats from 0 to 1, and returns them transformed.
    """

    name: str
    transforms: Sequence[AnyTransform]


NO_INVARIANCE = Invariance("none", ())


def name_of(function: Any) -> str:
    """Return what `columns_` and error messages call a function, a partial one, or another object."""
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", None) or getattr(function, "name", type(function).__name__))


def check_invariances(entries: Any) -> list[Invariance]:
    """Read an estimator's `invariances`: names from `INVARIANCES`, functions, and `Invariance`s."""
    error = ValueError(f"invariances must be a sequence of functions, or of {', '.join(INVARIANCES)}; not {entries!r}.")

    def read(entry: Any) -> Invariance:
        if isinstance(entry, str) and entry in INVARIANCES:
            return Invariance(entry, INVARIANCES[entry])
        if callable(entry):
            return Invariance(name_of(entry), (entry,))
        if isinstance(entry, Invariance) and all(callable(each) or isinstance(each, Transform) for each in entry[1]):
            return entry
        raise error

    if isinstance(entries, str) or not np.iterable(entries):
        raise error
    return [read(entry) for entry in entries]
