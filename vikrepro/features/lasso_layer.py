"""Sparse coding in the top layer (Hui, §4.1), where an atom and its views compete to explain a descriptor."""

from types import ModuleType

import numpy as np

from vikrepro import kernels
from vikrepro.features.layer import Layer
from vikrepro.features.sparse import LassoEncoder
from vikrepro.kernels import Array


class _Version:
    """One version of the dictionary: the base atoms, and the views that some consecutive runs give them."""

    def __init__(self, layer: Layer, runs: np.ndarray, penalty: float, device: ModuleType) -> None:
        self.n_atoms, self.runs = len(layer.handicaps), runs.tolist()
        views = [layer.atoms[first_view : first_view + count * n_views] for _, count, first_view, n_views in self.runs]
        self.encoder = LassoEncoder(device.to_device(np.concatenate([layer.atoms[: self.n_atoms], *views])), penalty)

    def encode(self, whitened: Array) -> Array:
        coefficients = self.encoder.encode_batch(whitened)
        kernels.for_array(coefficients).xp.maximum(coefficients, 0, out=coefficients)
        codes, read = coefficients[:, : self.n_atoms], self.n_atoms
        for first_atom, count, _, n_views in self.runs:
            for _ in range(n_views):
                codes[:, first_atom : first_atom + count] += coefficients[:, read : read + count]
                read += count
        return codes


class LassoLayer:
    """A fitted layer, made ready on a device to give lasso codes in place of triangle codes.

    Each version of the dictionary (base, mix-VIK, or one invariance of multi-VIK) is a lasso of its own.
    """

    def __init__(self, layer: Layer, penalty: float, device: ModuleType) -> None:
        self._layer = layer.for_encoding(device)
        starts = np.flatnonzero(layer.runs[:, 0] == 0)
        self._versions = [_Version(layer, runs, penalty, device) for runs in np.split(layer.runs, starts[1:])]

    def encode(self, below: Array) -> Array:
        """Return the map of the coefficients' positive parts, summed over each atom's views (the sum form of eq. 4)."""
        whitened, shape = self._layer.whiten(below)
        codes = kernels.for_array(below).xp.concatenate([each.encode(whitened) for each in self._versions], axis=1)
        return codes.reshape(*shape, -1)
