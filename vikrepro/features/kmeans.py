"""Gain-shape K-means (Hui, eq. 2)."""

from typing import NamedTuple

import numpy as np

from vikrepro import kernels
from vikrepro.kernels import Array


class Clustering(NamedTuple):
    """The dictionary D of eq. 2, and its membership matrix C as one cluster and one gain for each sample."""

    atoms: Array
    clusters: Array
    gains: Array


def unit_rows(rows: Array, fallback: Array) -> Array:
    """Scale each row to length 1. A row of zeros, as from a cluster without members, becomes `fallback`'s."""
    xp = kernels.for_array(rows).xp
    lengths = xp.linalg.norm(rows, axis=1, keepdims=True)
    return xp.where(lengths > 0, rows / xp.where(lengths > 0, lengths, 1), fallback).astype(np.float32)


def assign(samples: Array, atoms: Array) -> tuple[Array, Array]:
    """Return each sample's nearest atom and its gain, the product with that atom, which is never negative."""
    device = kernels.for_array(samples)
    xp = device.xp
    clusters, gains = xp.empty(len(samples), np.int32), xp.empty(len(samples), np.float32)
    columns = atoms.astype(samples.dtype).T

    def assign_batch(batch: slice) -> None:
        products = samples[batch] @ columns
        clusters[batch] = best = products.argmax(axis=1)
        gains[batch] = xp.maximum(products[xp.arange(len(best)), best], 0)

    device.for_each_batch(assign_batch, len(samples), max(device.BATCH_VALUES // len(atoms), 2 * device.MIN_BATCH_ROWS))
    return clusters, gains


def gain_shape_kmeans(samples: Array, n_atoms: int, n_iterations: int, random: np.random.RandomState) -> Clustering:
    """Minimise |DC - Y|² over unit atoms D and memberships C with one gain a sample (Hui, eq. 2).

    Atoms start as randomly drawn samples, so their order is random. The last step updates the atoms, which makes
    them eq. 3's view dictionary under the identity.
    """
    device = kernels.for_array(samples)
    starts = samples[device.to_device(random.choice(len(samples), n_atoms, replace=False))].astype(np.float32)
    atoms = unit_rows(starts, fallback=device.xp.full_like(starts, samples.shape[1] ** -0.5))
    for _ in range(n_iterations):
        clusters, gains = assign(samples, atoms)
        atoms = unit_rows(device.cluster_sums(samples, clusters, gains, n_atoms), fallback=atoms)
    return Clustering(atoms, clusters, gains)
