"""The two steps of K-means."""

import numpy as np

from vikrepro.kernels import Array
from vikrepro.kernels.cpu.panels import BLOCK_ROWS, block_buffer, multiply, pack
from vikrepro.kernels.cpu.runtime import for_each_batch, kernel

_BATCH_ROWS = 100 * BLOCK_ROWS


@kernel
def _argmax(values: Array) -> int:
    """Overwrites `values` with integers in the same order, whose maximum vectorises."""
    keys, best, where = values.view(np.int32), np.int32(-(2**31)), np.int32(len(values))
    for k in range(len(keys)):
        keys[k] ^= (keys[k] >> 31) & 0x7FFFFFFF
        best = max(best, keys[k])
    for k in range(len(keys)):
        where = min(where, np.int32(k) if keys[k] == best else np.int32(len(keys)))
    return int(where)


@kernel
def _best_atoms(samples: Array, panels: Array, handicaps: Array, signless: bool, clusters: Array, gains: Array) -> None:
    block, merits = block_buffer(panels), np.empty(len(handicaps), np.float32)
    for first in range(0, len(samples), BLOCK_ROWS):
        rows = samples[first : first + BLOCK_ROWS]
        multiply(rows, panels, block)
        for row in range(len(rows)):
            products = block[row]
            for k in range(len(merits)):
                merits[k] = (abs(products[k]) if signless else products[k]) - handicaps[k]
            best = _argmax(merits)
            clusters[first + row], gains[first + row] = best, products[best]


def best_atoms(samples: Array, atoms: Array, handicaps: Array, either_sign: bool) -> tuple[Array, Array]:
    """Return each sample's atom of largest product (or magnitude of it) less its handicap, and that product."""
    samples, panels = np.ascontiguousarray(samples, np.float32), pack(atoms)
    clusters, gains = np.empty(len(samples), np.int32), np.empty(len(samples), np.float32)

    def assign(rows: slice) -> None:
        _best_atoms(samples[rows], panels, handicaps, either_sign, clusters[rows], gains[rows])

    for_each_batch(assign, len(samples), _BATCH_ROWS)
    return clusters, gains


@kernel
def cluster_sums(rows: Array, clusters: Array, gains: Array, n_clusters: int) -> Array:
    """Return each cluster's sum of its rows, weighted by their gains: the product Y Cᵀ of Hui's eq. 3."""
    sums = np.zeros((n_clusters, rows.shape[1]), np.float32)
    for member in range(len(rows)):
        total, row, gain = sums[clusters[member]], rows[member], gains[member]
        for k in range(len(row)):
            total[k] += gain * row[k]
    return sums
