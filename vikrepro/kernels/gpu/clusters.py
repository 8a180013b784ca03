"""The two steps of K-means."""

import cupy
import numpy as np
from sklearn.utils import gen_batches

from vikrepro.kernels import Array
from vikrepro.kernels.gpu.runtime import batch_values, chunk_width, launch, working_dtype


def best_atoms(samples: Array, atoms: Array, handicaps: Array, either_sign: bool) -> tuple[Array, Array]:
    """Return each sample's atom of largest product (or magnitude of it) less its handicap, and that product."""
    columns, width = atoms.astype(working_dtype).T, chunk_width(len(atoms))
    clusters, gains = cupy.empty(len(samples), np.int32), cupy.empty(len(samples), np.float32)
    for rows in gen_batches(len(samples), max(1, batch_values() // len(atoms))):
        dots = samples[rows].astype(working_dtype, copy=False) @ columns
        arguments = (dots, len(atoms), handicaps, int(either_sign), clusters[rows], gains[rows])
        launch("clusters.best_atoms", len(dots), *arguments, WIDTH=width)
    return clusters, gains


def cluster_sums(rows: Array, clusters: Array, gains: Array, n_clusters: int) -> Array:
    """Return each cluster's sum of its rows, weighted by their gains."""
    sums = cupy.zeros((n_clusters, rows.shape[1]), np.float32)
    launch("clusters.cluster_sums", len(rows), rows, rows.shape[1], clusters, gains, sums)
    return sums
