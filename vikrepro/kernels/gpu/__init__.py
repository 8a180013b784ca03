"""GPU kernels: launchers for the CUDA files beside them. Each does what its namesake in `cpu` documents.

Descriptors, atoms and codes are held in half precision, so that their products go to the tensor cores. The kernels
compute in single precision, and the classifiers' in double.
"""

from vikrepro.kernels.gpu.clusters import best_atoms, cluster_sums
from vikrepro.kernels.gpu.codes import Codebook, pool_boxes
from vikrepro.kernels.gpu.descriptors import pixel_descriptors, pooled_descriptors
from vikrepro.kernels.gpu.losses import line_search, loss_terms
from vikrepro.kernels.gpu.products import Multiplier, column_means, product, row_dots
from vikrepro.kernels.gpu.rectangles import TILE_CODES, pool_chosen, pool_rectangles
from vikrepro.kernels.gpu.runtime import (
    MIN_BATCH_ROWS,
    NAME,
    batch_values,
    fill_rows,
    for_each_batch,
    hold,
    large_array,
    threads_for_kernels,
    to_device,
    to_host,
    working_dtype,
    xp,
)
from vikrepro.kernels.gpu.sparse import lasso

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
    "hold",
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
