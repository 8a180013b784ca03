"""Pooled sparse codes of dense SIFT, for images of differing sizes, as a scikit-learn transformer."""

import logging
from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from vikrepro import kernels
from vikrepro.features import sift
from vikrepro.features.images import check_images
from vikrepro.features.pooling import Pooling
from vikrepro.features.sparse import LassoEncoder, lasso_dictionary
from vikrepro.features.transformer import ImageTransformer

log = logging.getLogger(__name__)


class SiftFeatures(ImageTransformer):
    """The magnitudes of dense SIFT's lasso codes, pooled over a grid or a pyramid (Jia, §4.6).

    `X` is a sequence of images, each (H, W, C) or (H, W) and of any size, as uint8 from 0 to 255 or floats from 0
    to 1. They are made grey. SIFT runs on the CPU whatever the device.

    Parameters
    ----------
    n_codes : int
        Atoms in the dictionary.
    penalty : float
        The λ of |x - s D|² / 2 + λ |s|₁.
    grid, pooling, dtype
        As in `PatchFeatures`.
    max_side : int
        Larger images are reduced to this many pixels on their longer side.
    n_descriptors : int
        Random descriptors that the dictionary learns from, drawn equally from the images.
    n_epochs : int
        Passes over them.
    device : "auto", "cpu" or "gpu"
    random_state : int, RandomState or None

    Attributes
    ----------
    atoms_ : (n_codes, 128) array
    """

    def __init__(
        self,
        n_codes: int = 1024,
        *,
        penalty: float = 0.15,
        grid: int | Sequence[int] = (1, 2, 4),
        pooling: str | float = "max",
        max_side: int = 300,
        n_descriptors: int = 200_000,
        n_epochs: int = 3,
        dtype: type | str = "auto",
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_codes = n_codes
        self.penalty = penalty
        self.grid = grid
        self.pooling = pooling
        self.max_side = max_side
        self.n_descriptors = n_descriptors
        self.n_epochs = n_epochs
        self.dtype = dtype
        self.device = device
        self.random_state = random_state

    def fit(self, X: Iterable[ArrayLike], y: Any = None) -> Self:
        """Learn the dictionary."""
        for name in ("n_codes", "max_side", "n_descriptors", "n_epochs"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_scalar(self.penalty, "penalty", Real, min_val=0, include_boundaries="neither")
        images, device = self._check_images(X), kernels.for_device(self.device)
        random = check_random_state(self.random_state)
        places = random.random_sample((len(images), -(-self.n_descriptors // len(images))))
        drawn = np.empty((*places.shape, sift.SIZE), np.float32)

        def draw(batch: slice) -> None:
            descriptors = self._describe(images[batch.start]).reshape(-1, sift.SIZE)
            drawn[batch] = descriptors[(places[batch] * len(descriptors)).astype(int)]

        log.info("learning %d atoms", self.n_codes)
        kernels.for_device("cpu").for_each_batch(draw, len(images), 1)
        samples = random.permutation(drawn.reshape(-1, sift.SIZE))[: self.n_descriptors]
        samples = samples[np.linalg.norm(samples, axis=1) > self.penalty]  # the others' codes are zero
        if len(samples) < self.n_codes:
            raise ValueError(f"Only {len(samples)} descriptors have contrast, fewer than the {self.n_codes} atoms.")
        atoms = lasso_dictionary(device.to_device(samples), self.n_codes, self.penalty, self.n_epochs, random)
        self.atoms_ = device.to_host(atoms)
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.atoms_) * Pooling.checked(self.grid, self.pooling).n_cells

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """Return the pooled codes, a row for each image, in `PatchFeatures`' order."""
        check_is_fitted(self)
        images, device = self._check_images(X), kernels.for_device(self.device)
        encoder = LassoEncoder(device.to_device(self.atoms_), self.penalty)
        pooling = Pooling.checked(self.grid, self.pooling)
        out = pooling.empty_features(len(images), len(self.atoms_), self.dtype)

        def encode_image(batch: slice) -> None:
            descriptors = device.to_device(self._describe(images[batch.start]))
            codes = encoder.encode_batch(descriptors.reshape(-1, sift.SIZE)).reshape(1, *descriptors.shape[:2], -1)
            out[batch] = device.to_host(pooling.pool(device.xp.abs(codes, out=codes)))

        log.info("encoding %d images", len(images))
        device.for_each_batch(encode_image, len(images), 1)
        return out

    def _describe(self, image: np.ndarray) -> np.ndarray:
        return sift.dense_sift(sift.to_grey(image, self.max_side))

    def _check_images(self, images: Iterable[ArrayLike]) -> list[np.ndarray]:
        smallest = sift.PATCH + sift.STRIDE * (max(Pooling.checked(self.grid, self.pooling).grids) - 1)
        checked = []
        for index, image in enumerate(images):
            try:
                checked.append(
                    check_images(kernels.for_array(image).to_host(image)[None], min_side=1, max_side=np.inf)[0]
                )
            except ValueError as error:
                raise ValueError(f"Image {index}: {error}") from error
            if min(shape := sift.reduced_shape(checked[-1].shape, self.max_side)) < smallest:
                raise ValueError(
                    f"Image {index} would be {shape}, but grid={self.grid} needs {smallest} pixels a side."
                )
        if not checked:
            raise ValueError("There are no images.")
        return checked
