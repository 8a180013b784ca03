"""Sparse coding in the top layer (Hui, §4.1), where an atom and its views compete to explain a descriptor."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from vikrepro import kernels
from vikrepro.features.layer import Coder, Layer
from vikrepro.features.pooling import Pooling
from vikrepro.features.sparse import LassoEncoder
from vikrepro.kernels import Array, Coding


class _Version:
    """One version of the dictionary: the base atoms, and the views that some consecutive runs give them."""

    def __init__(self, atoms: Array, n_atoms: int, runs: np.ndarray, penalty: float, maximum: bool) -> None:
        self.n_atoms, self.runs, self.maximum = n_atoms, runs.tolist(), maximum
        views = [atoms[first_view : first_view + count * n_views] for _, count, first_view, n_views in self.runs]
        self.encoder = LassoEncoder(kernels.for_array(atoms).xp.concatenate([atoms[:n_atoms], *views]), penalty)

    def encode(self, whitened: Array) -> Array:
        coefficients, xp = self.encoder.encode_batch(whitened), kernels.for_array(whitened).xp
        xp.maximum(coefficients, 0, out=coefficients)
        pool = xp.maximum if self.maximum else xp.add
        codes, read = coefficients[:, : self.n_atoms], self.n_atoms
        for first_atom, count, _, n_views in self.runs:
            owners = codes[:, first_atom : first_atom + count]
            for _ in range(n_views):
                pool(owners, coefficients[:, read : read + count], out=owners)
                read += count
        return codes


class _LassoBook:
    """Each version of the dictionary (base, mix-VIK, or one invariance of multi-VIK) is a lasso of its own."""

    def __init__(self, atoms: Array, coding: Coding, penalty: float, maximum: bool) -> None:
        versions = np.split(coding.runs, np.flatnonzero(coding.runs[:, 0] == 0)[1:])
        self._versions = [_Version(atoms, len(coding.handicaps), runs, penalty, maximum) for runs in versions]
        self.n_codes = coding.count_codes()
        self.encoding_width = self.pooling_width = max(self.n_codes, len(atoms))

    def encode(self, whitened: Array) -> Array:
        """Return the map of the coefficients' positive parts, pooled over each atom's views (eq. 4 or its sum)."""
        rows = whitened.reshape(-1, whitened.shape[3])
        codes = kernels.for_array(rows).xp.concatenate([each.encode(rows) for each in self._versions], axis=1)
        return codes.reshape(*whitened.shape[:3], -1)


class LassoCoder(Coder):
    """A fitted layer on a device, which gives lasso codes in place of triangle codes."""

    def __init__(self, layer: Layer, device: ModuleType, penalty: float, maximum: bool) -> None:
        self._penalty, self._maximum = penalty, maximum
        super().__init__(layer, device)

    def _make_book(self, atoms: Array, coding: Coding) -> _LassoBook:
        return _LassoBook(atoms, coding, self._penalty, self._maximum)

    def pool(self, below: Array, poolings: Sequence[Pooling]) -> list[Array]:
        return self._pool_stored(below, poolings)
