"""Coates' single layer of pooled patch codes, on which Jia learns receptive fields, as a scikit-learn transformer."""

import logging
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from vikrepro import kernels
from vikrepro.features.images import check_images, check_shape, to_pixels, where_features_go
from vikrepro.features.kmeans import lloyd_kmeans
from vikrepro.features.layer import PIXEL_FLOOR, Field, Layer, batch_size, check_learning_memory, whitened_samples
from vikrepro.features.patches import Patches
from vikrepro.features.pooling import Pooling
from vikrepro.features.sparse import omp_dictionary
from vikrepro.features.transformer import ImageTransformer
from vikrepro.kernels import Array, Floor

log = logging.getLogger(__name__)


class PatchFeatures(ImageTransformer):
    """Codes of every contrast-normalised, whitened patch, pooled over a grid or a pyramid (Jia, §2).

    Images are (N, H, W, C) or (N, H, W), as uint8 from 0 to 255 or floats from 0 to 1. The features run cell by cell,
    in rows from the top left, and within a cell code by code.

    Parameters
    ----------
    n_codes : int
        Atoms in the dictionary.
    patch_size : int
        A patch's side in pixels.
    grid : int or ints
        Cells a side. A sequence, such as (1, 2, 4), is a pyramid.
    pooling : "average", "max" or a number from 1 to 16
        A number is the p of eq. 2.
    n_patches : int
        Random patches that the whitening and the dictionary learn from.
    dictionary : "kmeans" or "omp"
        Euclidean K-means, or unit atoms for orthogonal matching pursuit.
    n_nonzero : int
        The M of OMP-M.
    code : "triangle" or "threshold"
        max(0, mean distance - distance), or max(0, product - `threshold`).
    threshold : float
    split_polarity : bool
        Whether the atoms' negatives are coded too, after the atoms, which doubles the features.
    zca_epsilon : float
        The ε that whitening adds.
    normalisation : "coates" or "jia"
        Coates divides a patch by √(variance + 10), and each principal component by √(eigenvalue + ε). Jia's own
        library adds outside the roots: deviation + 10, and √eigenvalue + ε.
    n_iterations : int
        Iterations of dictionary learning.
    dtype : "auto", float32 or float16
        The features' type. "auto" is float32 up to 50,000 features an image, and float16 beyond.
    device : "auto", "cpu" or "gpu"
    random_state : int, RandomState or None

    Attributes
    ----------
    layer_ : Layer
        The whitening and the atoms. `grid`, `pooling` and `dtype` may be changed without fitting again.
    image_shape_ : (H, W, C)

    References
    ----------
    Yangqing Jia, Chang Huang and Trevor Darrell, "Beyond Spatial Pyramids: Receptive Field Learning for Pooled Image
    Features", CVPR 2012.
    """

    def __init__(
        self,
        n_codes: int = 1600,
        *,
        patch_size: int = 6,
        grid: int | Sequence[int] = 2,
        pooling: str | float = "average",
        n_patches: int = 400_000,
        dictionary: str = "kmeans",
        n_nonzero: int = 1,
        code: str = "triangle",
        threshold: float = 0.25,
        split_polarity: bool = False,
        zca_epsilon: float = 0.1,
        normalisation: str = "coates",
        n_iterations: int = 20,
        dtype: type | str = "auto",
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_codes = n_codes
        self.patch_size = patch_size
        self.grid = grid
        self.pooling = pooling
        self.n_patches = n_patches
        self.dictionary = dictionary
        self.n_nonzero = n_nonzero
        self.code = code
        self.threshold = threshold
        self.split_polarity = split_polarity
        self.zca_epsilon = zca_epsilon
        self.normalisation = normalisation
        self.n_iterations = n_iterations
        self.dtype = dtype
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the whitening and the dictionary."""
        self._check_parameters()
        device, random = kernels.for_device(self.device), check_random_state(self.random_state)
        stack = check_images(X, self.patch_size)
        self._check_pooling(self.grid, self.pooling, stack.shape[1:]).empty_features(0, self.n_codes, self.dtype)
        pixel_floor, zca_floor = PIXEL_FLOOR, Floor(variance=float(self.zca_epsilon))
        if self.normalisation == "jia":
            pixel_floor, zca_floor = (Floor(deviation=floor.variance) for floor in (pixel_floor, zca_floor))
        size = self.patch_size**2 * stack.shape[3]
        field = Field(int(self.patch_size), 1, size, pixel_floor)
        check_learning_memory(self.n_patches, field, None)

        log.info("learning %d atoms", self.n_codes)
        patches = Patches.sample(kernels.move(stack, device), self.n_patches, field.span, random)
        samples, mean, whitening = whitened_samples(patches, [], field, zca_floor)
        if self.dictionary == "kmeans":
            atoms = lloyd_kmeans(samples, self.n_codes, self.n_iterations, random)
        else:
            atoms = omp_dictionary(samples, self.n_codes, self.n_nonzero, self.n_iterations, random)
        if self.split_polarity and self.code == "triangle":  # a threshold code gets both signs from one product
            atoms = device.xp.concatenate([atoms, -atoms])
        self.layer_ = Layer.without_views(field, mean, whitening, atoms).on_host()
        self.image_shape_ = stack.shape[1:]
        return self

    @property
    def _n_features_out(self) -> int:
        signs = 2 if self.split_polarity and self.code == "threshold" else 1
        return len(self.layer_.atoms) * signs * Pooling.checked(self.grid, self.pooling).n_cells

    def transform(self, X: ArrayLike) -> Array:
        """Return the pooled codes, a row for each image. On a GPU, CuPy images give CuPy features."""
        return self.transform_each(X, [(self.grid, self.pooling)])[0]

    def transform_each(self, X: ArrayLike, poolings: Sequence[tuple[int | Sequence[int], str | float]]) -> list[Array]:
        """Return what `transform` would with each (grid, pooling), from one pass of coding."""
        check_is_fitted(self)
        device = kernels.for_device(self.device)
        images, xp = where_features_go(check_shape(X, self.image_shape_), device)
        checked = [self._check_pooling(*each, self.image_shape_) for each in poolings]
        thresholded = {"triangle": False, "threshold": float(self.threshold), "split": bool(self.split_polarity)}
        coder = self.layer_.coder(device, **({} if self.code == "triangle" else thresholded))
        outs = [pooling.empty_features(len(images), coder.book.n_codes, self.dtype, xp) for pooling in checked]

        log.info("encoding %d images", len(images))
        size = batch_size([coder], images.shape[1:], device, fused=all(pooling.is_plain for pooling in checked))
        device.fill_rows(outs, lambda rows: coder.pool(to_pixels(device.to_device(images[rows])), checked), size)
        return outs

    def _check_pooling(self, grid: int | Sequence[int], pooling: str | float, image_shape: tuple[int, ...]) -> Pooling:
        checked = Pooling.checked(grid, pooling)
        if (positions := min(image_shape[:2]) - self.patch_size + 1) < max(checked.grids):
            raise ValueError(f"grid={grid} is finer than the {positions} patch positions along the images' side.")
        return checked

    def _check_parameters(self) -> None:
        for name in ("n_codes", "n_patches", "n_nonzero", "n_iterations"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        check_scalar(self.patch_size, "patch_size", Integral, min_val=2)
        check_scalar(self.threshold, "threshold", Real, min_val=0)
        check_scalar(self.zca_epsilon, "zca_epsilon", Real, min_val=0, include_boundaries="neither")
        if self.dictionary not in ("kmeans", "omp"):
            raise ValueError(f'dictionary must be "kmeans" or "omp", not {self.dictionary!r}.')
        if self.code not in ("triangle", "threshold"):
            raise ValueError(f'code must be "triangle" or "threshold", not {self.code!r}.')
        if self.normalisation not in ("coates", "jia"):
            raise ValueError(f'normalisation must be "coates" or "jia", not {self.normalisation!r}.')
        if not self.n_nonzero <= self.n_codes <= self.n_patches:
            raise ValueError(f"n_codes={self.n_codes} must be at least n_nonzero, and at most n_patches.")
