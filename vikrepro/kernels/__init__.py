"""The hot loops, under the same names in `cpu` (Numba) and `gpu` (CuPy), and the choice between them."""

from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

type Array = Any  # a NumPy or a CuPy array

LINE_SEARCH_STEPS, LINE_SEARCH_TOLERANCE = 30, 3e-2  # Newton's next step would be about the square of that
LASSO_FAILURE = "The lasso did not converge. Raise its penalty or its tolerance."
_INSTALL_HINT = (
    'Install an NVIDIA driver and run `pip install ".[cuda12]"` or `pip install ".[cuda13]"` in the '
    'vikrepro checkout, whichever matches the CUDA version that `nvidia-smi` prints; or pass device="cpu".'
)


class Loss(NamedTuple):
    """log(1 + exp(slack)), or else max(0, slack)², where the slack is the margin less the signed score."""

    logistic: bool
    margin: float


class Floor(NamedTuple):
    """Dividing by √(variance + `variance`) + `deviation`, not by the deviation itself, keeps noise from growing."""

    variance: float = 0.0
    deviation: float = 0.0


class Coding(NamedTuple):
    """How products with a dictionary become codes. Its rows are the base atoms, then view atoms of length 1.

    A triangle code is max(0, mean - `threshold` x deviation - distance), with the mean and the deviation of the
    distances to the base atoms, and pools over views (Hui, eq. 4). The other is max(0, product - `threshold`), followed
    if `split` by that of the negated atoms.
    """

    handicaps: Array  # (|d|² - 1) / 2 for each base atom d
    runs: np.ndarray  # rows of (first atom, count, first view, number of views); views lie `count` rows apart
    triangle: bool = True
    threshold: float = 0.0
    split: bool = False

    def count_codes(self) -> int:
        """Return how many codes a descriptor gets."""
        return int(self.runs[:, 1].sum()) * (1 + self.split)


def _why_no_gpu() -> str | None:
    try:
        cupy = import_module("cupy")
    except ImportError:
        return "CuPy is not installed"
    return None if cupy.cuda.is_available() else "CuPy finds no GPU"


def for_device(device: str) -> ModuleType:
    """Return the kernels for "cpu", "gpu" or "auto", which takes a GPU if there is one."""
    if device not in ("auto", "cpu", "gpu"):
        raise ValueError(f'device must be "auto", "cpu" or "gpu", not {device!r}.')
    if device != "cpu":
        obstacle = _why_no_gpu()
        if obstacle and device == "gpu":
            raise RuntimeError(f'device="gpu" was asked for, but {obstacle}. {_INSTALL_HINT}')
        device = "cpu" if obstacle else "gpu"
    return import_module(f"{__name__}.{device}")


def for_array(array: Array) -> ModuleType:
    """Return the kernels of the device that holds `array`."""
    return import_module(f"{__name__}.{'gpu' if hasattr(array, '__cuda_array_interface__') else 'cpu'}")


def move(array: Array, device: ModuleType) -> Array:
    """Return an array of either kind on `device`, for work that reads it many times."""
    return for_array(array).to_host(array) if device.NAME == "cpu" else device.hold(array)


def descriptor_map_shape(below: Array, span: int, step: int) -> tuple[int, int, int]:
    """Return (images, rows, columns) of the `span`-wide windows that lie `step` apart on a map."""
    n_images, height, width, _ = below.shape
    return n_images, (height - span) // step + 1, (width - span) // step + 1
