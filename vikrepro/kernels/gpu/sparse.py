"""The lasso."""

import cupy
import numpy as np

from vikrepro.kernels import LASSO_FAILURE, Array
from vikrepro.kernels.gpu.runtime import MAX_THREADS, WARP, launch_blocks

_MAX_STEPS, _CODES_A_THREAD = 200_000, 32


def lasso(correlations: Array, gram: Array, penalty: float, tolerance: float, max_active: int) -> Array:
    """Return the lasso's codes, by greedy coordinate descent, which needs no `max_active`. Overwrites its input."""
    n_threads = min(MAX_THREADS, WARP * -(-len(gram) // (WARP * _CODES_A_THREAD)))
    unsolved, constants = cupy.zeros(1, np.int32), {"THREADS": n_threads, "OWNED": -(-len(gram) // n_threads)}
    arguments = (len(gram), correlations, gram, float(penalty), float(tolerance), _MAX_STEPS, unsolved)
    launch_blocks("sparse.lasso", len(correlations), n_threads, *arguments, **constants)
    if unsolved.any():
        raise ArithmeticError(LASSO_FAILURE)
    return correlations
