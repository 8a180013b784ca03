"""CPU kernels: fused Numba loops that release the GIL, run with BLAS on one batch a thread.

Inner loops run over whole 1-D slices, the form that Numba vectorises.
"""

from vikrepro.kernels.cpu.codes import (
    cluster_sums,
    pixel_descriptors,
    pool_boxes,
    pooled_descriptors,
    triangle,
)
from vikrepro.kernels.cpu.losses import loss_slopes, loss_terms
from vikrepro.kernels.cpu.products import product
from vikrepro.kernels.cpu.rectangles import TILE_CODES, pool_chosen, pool_rectangles
from vikrepro.kernels.cpu.runtime import (
    BATCH_VALUES,
    MIN_BATCH_ROWS,
    NAME,
    for_each_batch,
    to_device,
    to_host,
    working_dtype,
    xp,
)
from vikrepro.kernels.cpu.sparse import lasso

__all__ = [
    "BATCH_VALUES",
    "MIN_BATCH_ROWS",
    "NAME",
    "TILE_CODES",
    "cluster_sums",
    "for_each_batch",
    "lasso",
    "loss_slopes",
    "loss_terms",
    "pixel_descriptors",
    "pool_boxes",
    "pool_chosen",
    "pool_rectangles",
    "pooled_descriptors",
    "product",
    "to_device",
    "to_host",
    "triangle",
    "working_dtype",
    "xp",
]
