"""The eleven invariances that Hui's Table 1 lists as directly modelled, each a set of image transforms."""

import math
from typing import NamedTuple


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
