"""Two ways to hold a linear model on centred features: a weight for each feature, or one for each example.

Vectors are the rows of a double-precision matrix, one for each problem being solved. Products with the features are
taken in the features' own precision, and the features are never modified.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from vikrepro import kernels
from vikrepro.kernels import Array

MAX_GRAM_EXAMPLES = 8192  # beyond this, forming the Gram matrix costs more than the iterations that it speeds up
_SPECTRUM_RANK, _POWER_STEPS = 256, 2
_SAMPLE_BLOCKS, _BLOCK_EXAMPLES = 256, 32  # blocks, since an example's values may lie far apart in memory


class Space(ABC):
    """What the solver needs to know about the centred features X."""

    size: int  # entries in a vector

    def __init__(self, features: Array, centred: bool = False) -> None:
        device = kernels.for_array(features)
        self.xp, self._product = device.xp, device.product
        self.features = features
        self.mean = self.xp.zeros(features.shape[1]) if centred else device.column_means(features)

    def _combine_examples(self, amounts: Array) -> Array:
        return self._product(amounts, self.features) - amounts.sum(axis=1, keepdims=True) * self.mean

    @abstractmethod
    def scores(self, vectors: Array) -> Array:
        """Return X w for each vector w."""

    @abstractmethod
    def combine(self, amounts: Array) -> Array:
        """Return the vector Xᵀ a for each row a of `amounts`."""

    @abstractmethod
    def covectors(self, vectors: Array, scores: Array | None = None) -> Array:
        """Return rows c such that c · v is the inner product of a vector with v. Its `scores` may save work."""

    @abstractmethod
    def weights(self, vectors: Array) -> Array:
        """Return the vectors as a weight for each feature."""

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """Estimate the covariance's leading eigenvalues, ascending, and its unit eigenvectors as rows.

        The method is randomised subspace iteration, then Rayleigh-Ritz in this space's own inner product.
        """
        n_examples, rank = len(self.features), min(_SPECTRUM_RANK, *self.features.shape)
        basis = self.xp.asarray(np.random.default_rng(0).standard_normal((rank, self.size)))
        for _ in range(_POWER_STEPS):
            basis = self.combine(self.scores(basis))
            basis = self._orthonormaliser(basis @ basis.T, cutoff=1e-12) @ basis
        scores = self.scores(basis)
        to_unit = self._orthonormaliser(self.covectors(basis, scores) @ basis.T, cutoff=1e-6)
        scores = to_unit @ scores
        values, rotation = self.xp.linalg.eigh(scores @ scores.T / n_examples)
        return self.xp.maximum(values, 0), rotation.T @ to_unit @ basis

    def _orthonormaliser(self, inner_products: Array, cutoff: float) -> Array:
        """Return the matrix that makes some rows orthonormal, dropping directions under `cutoff` times the largest."""
        values, vectors = self.xp.linalg.eigh(inner_products)
        kept = values > cutoff * values[-1:]
        return (vectors[:, kept] / self.xp.sqrt(values[kept])).T


class FeatureSpace(Space):
    """A vector is w itself. The features are centred implicitly, so they are never copied."""

    def __init__(self, features: Array, centred: bool = False) -> None:
        super().__init__(features, centred)
        self.size = features.shape[1]

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """As in `Space`, but from a sample when there are many examples, and exact when there are few features."""
        if self.size <= _SPECTRUM_RANK:
            return self._exact_spectrum()
        if len(self.features) <= 2 * _SAMPLE_BLOCKS * _BLOCK_EXAMPLES:
            return super().spectrum
        starts = np.linspace(0, len(self.features) - _BLOCK_EXAMPLES, _SAMPLE_BLOCKS).astype(int).tolist()
        blocks = [self.features[start : start + _BLOCK_EXAMPLES] for start in starts]
        return FeatureSpace(self.xp.concatenate(blocks)).spectrum

    def _exact_spectrum(self) -> tuple[Array, Array]:
        centred = self.features - self.mean.astype(self.features.dtype) if self.mean.any() else self.features
        values, vectors = self.xp.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
        return self.xp.maximum(values, 0), vectors.T

    def scores(self, vectors: Array) -> Array:
        scores = self._product(vectors, self.features.T)
        scores -= (vectors @ self.mean)[:, None]
        return scores

    def combine(self, amounts: Array) -> Array:
        return self._combine_examples(amounts)

    def covectors(self, vectors: Array, scores: Array | None = None) -> Array:
        return vectors

    def weights(self, vectors: Array) -> Array:
        return vectors


class ExampleSpace(Space):
    """A vector is the β of w = Xᵀ β, so that an iteration reads only the Gram matrix X Xᵀ."""

    def __init__(self, features: Array) -> None:
        super().__init__(features)
        self.size = len(features)
        centred = kernels.for_array(features).large_array(features.shape, features.dtype)
        self.xp.subtract(features, self.mean.astype(features.dtype), out=centred)
        self.gram = centred @ centred.T
        # Repeated examples make it singular. Rounding then gives it negative eigenvalues, and the solver diverges.
        self.gram.reshape(-1)[:: self.size + 1] *= 1 + max(16, self.size**0.5) * float(np.finfo(features.dtype).eps)

    def scores(self, vectors: Array) -> Array:
        return self._product(vectors, self.gram)

    def combine(self, amounts: Array) -> Array:
        return amounts - amounts.mean(axis=1, keepdims=True)  # centred examples sum to zero

    def covectors(self, vectors: Array, scores: Array | None = None) -> Array:
        return self.scores(vectors) if scores is None else scores

    def weights(self, vectors: Array) -> Array:
        return self._combine_examples(vectors)


def cheapest_space(features: Array) -> Space:
    """Return the space in which a model of these features is solved soonest."""
    n_examples, n_features = features.shape
    return ExampleSpace(features) if n_examples <= min(n_features, MAX_GRAM_EXAMPLES) else FeatureSpace(features)
