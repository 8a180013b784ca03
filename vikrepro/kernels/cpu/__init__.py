"""CPU kernels: fused Numba loops that release the GIL, run on one batch a thread.

Inner loops run over whole 1-D slices, the form that Numba vectorises.
"""

from vikrepro.kernels.cpu.clusters import best_atoms, cluster_sums
from vikrepro.kernels.cpu.codes import Codebook, pool_boxes
from vikrepro.kernels.cpu.descriptors import pixel_descriptors, pooled_descriptors
from vikrepro.kernels.cpu.losses import line_search, loss_terms
from vikrepro.kernels.cpu.panels import Multiplier
from vikrepro.kernels.cpu.products import column_means, product, row_dots
from vikrepro.kernels.cpu.rectangles import TILE_CODES, pool_chosen, pool_rectangles
from vikrepro.kernels.cpu.runtime import (
    MIN_BATCH_ROWS,
    NAME,
    batch_values,
    fill_rows,
    for_each_batch,
    large_array,
    threads_for_kernels,
    to_device,
    to_host,
    working_dtype,
    xp,
)
from vikrepro.kernels.cpu.sparse import lasso

__all__ = [
    "MIN_BATCH_ROWS",
    "NAME",
    "TILE_CODES",
    "Codebook",
    "Multiplier",
    "batch_values",
    "best_atoms",
    "cluster_sums",
    "column_means",
    "fill_rows",
    "for_each_batch",
    "large_array",
    "lasso",
    "line_search",
    "loss_terms",
    "pixel_descriptors",
    "pool_boxes",
    "pool_chosen",
    "pool_rectangles",
    "pooled_descriptors",
    "product",
    "row_dots",
    "threads_for_kernels",
    "to_device",
    "to_host",
    "working_dtype",
    "xp",
]
