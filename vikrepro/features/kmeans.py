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
    xp = device.xp
    clusters, gains = xp.empty(len(samples), np.int32), xp.empty(len(samples), np.float32)
    columns = atoms.astype(samples.dtype).T

    def assign_batch(batch: slice) -> None:
        products = samples[batch] @ columns
        rows, best = xp.arange(len(products)), products.argmax(axis=1)
        if either_sign:
            least = products.argmin(axis=1)
            best = xp.where(-products[rows, least] > products[rows, best], least, best)
        clusters[batch], gains[batch] = best, products[rows, best]

    device.for_each_batch(assign_batch, len(samples), max(device.BATCH_VALUES // len(atoms), 2 * device.MIN_BATCH_ROWS))
    return clusters, gains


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
    # With a 1 after each sample, one product gives y·c - |c|²/2, and one sum gives each cluster's size too.
    extended = xp.concatenate([samples, ones[:, None].astype(samples.dtype)], axis=1)
    for _ in range(n_iterations):
        halves = (centroids**2).sum(axis=1, keepdims=True) / 2
        clusters, _ = assign(extended, xp.concatenate([centroids, -halves], axis=1))
        sums = device.cluster_sums(extended, clusters, ones, n_atoms)
        centroids = xp.where(sums[:, -1:] > 0, sums[:, :-1] / xp.maximum(sums[:, -1:], 1), centroids)
    return centroids
