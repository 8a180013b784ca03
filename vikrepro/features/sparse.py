"""Sparse codes, by orthogonal matching pursuit or the lasso, and the dictionaries that are learned for them."""

from collections.abc import Callable

import numpy as np
from sklearn.utils import gen_batches

from vikrepro import kernels
from vikrepro.features.kmeans import assign, drawn_atoms, unit_rows
from vikrepro.kernels import Array
from vikrepro.kernels.memory import check_memory

_RIDGE = 1e-6  # keeps a pursuit solvable when a sample needs fewer atoms than it is given
_PURSUIT_ROWS = 32_768
_LASSO_TOLERANCE = 1e-4  # of the penalty
_LESSON_ATOMS = 4  # samples between two updates of a lasso dictionary, for each atom
_MEMORY = 0.8  # what each update keeps of the earlier samples' statistics, whose codes are out of date


def pursue(samples: Array, atoms: Array, n_nonzero: int) -> tuple[Array, Array, Array]:
    """Return each sample's `n_nonzero` atoms by orthogonal matching pursuit, their coefficients, and its residual."""
    xp = kernels.for_array(samples).xp
    residuals, chosen = samples, xp.empty((len(samples), n_nonzero), np.int32)
    for count in range(1, n_nonzero + 1):
        chosen[:, count - 1], _ = assign(residuals, atoms, either_sign=True)
        basis = atoms[chosen[:, :count]]
        gram = xp.einsum("nid,njd->nij", basis, basis) + _RIDGE * xp.eye(count)
        products = xp.einsum("nid,nd->ni", basis, samples)
        coefficients = xp.linalg.solve(gram, products[..., None].astype(gram.dtype))[..., 0].astype(np.float32)
        residuals = (samples - xp.einsum("ni,nid->nd", coefficients, basis)).astype(samples.dtype)
    return chosen, coefficients, residuals


def omp_dictionary(
    samples: Array, n_atoms: int, n_nonzero: int, n_iterations: int, random: np.random.RandomState
) -> Array:
    """Return unit atoms that minimise |DS - Y|² with `n_nonzero` coefficients a sample: Coates' OMP-M.

    Each atom is refitted to its users' residuals. A sample's atoms move at once, so each takes a 1/M share of its
    residual. For M = 1 this is gain-shape K-means with gains of either sign.
    """
    device = kernels.for_array(samples)
    xp, atoms = device.xp, drawn_atoms(samples, n_atoms, random)
    for _ in range(n_iterations):
        sums = xp.zeros_like(atoms)
        for rows in gen_batches(len(samples), _PURSUIT_ROWS):
            chosen, coefficients, residuals = pursue(samples[rows], atoms, n_nonzero)
            for users, gains in zip(chosen.T.copy(), coefficients.T.copy(), strict=True):
                sums += device.cluster_sums(residuals, users, gains, n_atoms) / n_nonzero
                sums += xp.bincount(users, gains**2, n_atoms)[:, None] * atoms
        atoms = unit_rows(sums, fallback=atoms)
    return atoms


class LassoEncoder:
    """Gives each row x the s that minimises |x - s D|² / 2 + penalty |s|₁, for unit atoms D on either device."""

    def __init__(self, atoms: Array, penalty: float) -> None:
        self.atoms, self.penalty, self._device = atoms, penalty, kernels.for_array(atoms)
        if self._device.NAME == "cpu":
            check_memory(4 * len(atoms) ** 2, f"A lasso over {len(atoms):,} atoms and views", "Use fewer atoms.")
        self._correlate = self._device.Multiplier(atoms.T, np.float32)
        self.gram = self._map_rows(self._correlate, atoms)

    def _map_rows(self, function: Callable[[Array], Array], samples: Array) -> Array:
        device, out = self._device, self._device.xp.empty((len(samples), len(self.atoms)), np.float32)
        size = max(device.MIN_BATCH_ROWS, device.batch_values() // 8 // len(self.atoms))
        device.fill_rows([out], lambda rows: [function(samples[rows])], size)
        return out

    def encode_batch(self, samples: Array) -> Array:
        """Return some rows' codes, computed on one thread."""
        tolerance, rank = _LASSO_TOLERANCE * self.penalty, min(self.atoms.shape)
        return self._device.lasso(self._correlate(samples), self.gram, self.penalty, tolerance, rank)

    def encode(self, samples: Array) -> Array:
        """Return any number of rows' codes."""
        return self._map_rows(self.encode_batch, samples)


def lasso_dictionary(
    samples: Array, n_atoms: int, penalty: float, n_epochs: int, random: np.random.RandomState
) -> Array:
    """Return unit atoms that minimise the lasso's objective over shuffled samples.

    Each minibatch is coded, and then each atom in turn is refitted to running sums of SᵀS and SᵀY.
    """
    device = kernels.for_array(samples)
    atoms = drawn_atoms(samples, n_atoms, random)
    overlaps, targets = np.zeros((n_atoms, n_atoms), np.float32), np.zeros(atoms.shape, np.float32)
    for _ in range(n_epochs):
        for rows in gen_batches(len(samples), _LESSON_ATOMS * n_atoms):
            codes = LassoEncoder(atoms, penalty).encode(samples[rows])
            overlaps = _MEMORY * overlaps + device.to_host(codes.T @ codes)
            targets = _MEMORY * targets + device.to_host(codes.T @ samples[rows])
            updated = device.to_host(atoms)  # one atom at a time is too little work for a GPU
            for atom in np.flatnonzero(overlaps.diagonal() > np.finfo(np.float32).eps):
                best = targets[atom] - overlaps[atom] @ updated + overlaps[atom, atom] * updated[atom]
                updated[atom] = best / np.linalg.norm(best)
            atoms = device.to_device(updated)
    return atoms
