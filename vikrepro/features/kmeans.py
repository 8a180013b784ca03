"""K-means: gain-shape (Hui, eq. 2), and Lloyd's, which Jia takes from Coates."""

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


def drawn_atoms(samples: Array, n_atoms: int, random: np.random.RandomState) -> Array:
    """Return randomly drawn samples, scaled to length 1."""
    device = kernels.for_array(samples)
    starts = samples[device.to_device(random.choice(len(samples), n_atoms, replace=False))].astype(np.float32)
    return unit_rows(starts, fallback=device.xp.full_like(starts, samples.shape[1] ** -0.5))


def assign(samples: Array, atoms: Array, either_sign: bool = False) -> tuple[Array, Array]:
    """Return the atom whose product with each sample is largest, or largest in magnitude, and that product."""
    device = kernels.for_array(samples)
    return device.best_atoms(samples, atoms, device.xp.zeros(len(atoms), np.float32), either_sign)


def gain_shape_kmeans(samples: Array, n_atoms: int, n_iterations: int, random: np.random.RandomState) -> Clustering:
    """Minimise |DC - Y|² over unit atoms D and memberships C with one gain a sample (Hui, eq. 2).

    Atoms start as randomly drawn samples, so their order is random. The last step updates the atoms, which makes
    them eq. 3's view dictionary under the identity.
    """
    device = kernels.for_array(samples)
    atoms = drawn_atoms(samples, n_atoms, random)
    for _ in range(n_iterations):
        clusters, products = assign(samples, atoms)
        gains = device.xp.maximum(products, 0)
        atoms = unit_rows(device.cluster_sums(samples, clusters, gains, n_atoms), fallback=atoms)
    return Clustering(atoms, clusters, gains)


def lloyd_kmeans(samples: Array, n_atoms: int, n_iterations: int, random: np.random.RandomState) -> Array:
    """Return centroids that minimise the Euclidean distance to their samples.

    They start as drawn samples of length 1. That is near the origin, so that none is left alone with one sample.
    """
    device = kernels.for_array(samples)
    xp, centroids = device.xp, drawn_atoms(samples, n_atoms, random)
    ones = xp.ones(len(samples), np.float32)
    for _ in range(n_iterations):
        # The nearest centroid has the largest y·c - |c|²/2.
        clusters, _ = device.best_atoms(samples, centroids, (centroids**2).sum(axis=1) / 2, False)
        sums, sizes = (
            device.cluster_sums(samples, clusters, ones, n_atoms),
            xp.bincount(clusters, ones, n_atoms)[:, None],
        )
        centroids = xp.where(sizes > 0, sums / xp.maximum(sizes, 1), centroids).astype(np.float32)
    return centroids
