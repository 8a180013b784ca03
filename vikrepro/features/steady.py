"""Features that change little between views of one image, in closed form."""

import logging
import math
from copy import copy
from numbers import Integral, Real
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_random_state, check_scalar, gen_batches
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from vikrepro import kernels
from vikrepro.features.images import check_images, check_shape, empty_features, where_features_go
from vikrepro.features.jitter import Jitter
from vikrepro.features.network import VIKNetwork
from vikrepro.features.patch_features import PatchFeatures
from vikrepro.features.straighten import straightened
from vikrepro.features.transformer import ImageTransformer
from vikrepro.kernels import Array
from vikrepro.kernels.memory import check_memory

log = logging.getLogger(__name__)

_VARIANCE_FLOOR = 0.1  # of the features' average variance
_STANDARDISING_IMAGES, _CHUNK_IMAGES, _VIEWS_A_TASK = 1000, 512, 32


def _unit_variance_rows(features: Array) -> Array:
    xp = kernels.for_array(features).xp
    deviations = xp.sqrt(xp.mean(features * features, axis=1, keepdims=True))
    return features / xp.where(deviations > 0, deviations, 1)


class SteadyFeatures(ImageTransformer):
    """Another transformer's features, with what differs between views of an image suppressed. It uses no labels.

    Features are averaged with a mirrored or straightened copy's, standardised, and scaled to a mean square of 1 in
    each image. They are then multiplied by (W + `floor` I)^-½ and scaled again, where W is their covariance between
    random views of one image, over their number. They need no scaler before a classifier.

    Parameters
    ----------
    transformer : VIKNetwork or PatchFeatures
        A clone of it is fitted. Its `device` serves here too.
    mirror : bool
        Whether to average with the left-right mirror image. Turn it off where that changes the class, as in writing.
    straighten : bool
        Whether to average with a copy whose ink is centred, upright and of one size. It suits a mark on plain paper.
    jitter : vikrepro.features.Jitter or None
        How views are drawn. None suppresses nothing.
    n_images, n_views : int
        The most images whose views estimate W, and the views of each.
    n_components : int
        Leading eigenvectors of W that are found. The others' eigenvalues count as the last of these.
    floor : float
        What is added to W's eigenvalues, as a share of the features' whole variance. A larger one suppresses less.
    random_state : int, RandomState or None

    Attributes
    ----------
    transformer_ : the fitted clone
    mean_, scale_ : arrays with a value for each feature
    components_, shrinkage_ : arrays
        W's eigenvectors as rows, and the share of each that is removed.
    """

    def __init__(
        self,
        transformer: Any,
        *,
        mirror: bool = True,
        straighten: bool = False,
        jitter: Jitter | None = Jitter(),  # noqa: B008 - immutable
        n_images: int = 5000,
        n_views: int = 3,
        n_components: int = 1024,
        floor: float = 3e-5,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.transformer = transformer
        self.mirror = mirror
        self.straighten = straighten
        self.jitter = jitter
        self.n_images = n_images
        self.n_views = n_views
        self.n_components = n_components
        self.floor = floor
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the transformer, the standardisation and W."""
        self._check_parameters()
        images = kernels.move(check_images(X, min_side=1), kernels.for_device("cpu"))
        random = check_random_state(self.random_state)
        self.transformer_ = clone(self.transformer).fit(images)
        self._mirror, self._straighten = bool(self.mirror), bool(self.straighten)
        order = random.permutation(len(images))
        sample = self._averaged(images[order[:_STANDARDISING_IMAGES]])
        self.mean_, variances = sample.mean(axis=0, dtype=np.float64).astype(np.float32), sample.var(axis=0)
        self.scale_ = np.sqrt(variances + _VARIANCE_FLOOR * variances.mean())
        self.scale_[self.scale_ < 1e-6] = 1
        self.components_, self.shrinkage_ = np.empty((0, len(self.mean_)), np.float32), np.empty(0, np.float32)
        if self.jitter is not None:
            changes = self._changes(images[order[: self.n_images]], self.jitter, random.randint(2**31))
            rank = min(self.n_components, *changes.shape)
            _, lengths, self.components_ = randomized_svd(changes, rank, n_iter=1, random_state=random)
            spreads = np.sqrt(lengths**2 / changes.size + np.float32(self.floor))
            self.shrinkage_ = 1 - spreads[-1] / spreads
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.mean_)

    def transform(self, X: ArrayLike, plain: Array | None = None) -> Array:
        """Return float32 features, a row for each image. On a GPU, CuPy images give CuPy features.

        `plain` is `transformer_.transform(X)`, if you have it and want to save its time.
        """
        check_is_fitted(self)
        device = kernels.for_device(self.transformer.device)
        images, xp = where_features_go(check_shape(X, self.transformer_.image_shape_), device)
        out = empty_features(len(images), len(self.mean_), np.float32, xp)
        if plain is not None and plain.shape != out.shape:
            raise ValueError(f"plain must have the shape {out.shape}, not {plain.shape}.")
        components, shrinkage = device.to_device(self.components_), device.to_device(self.shrinkage_)

        def encode(rows: slice) -> list[Array]:
            known = None if plain is None else device.to_device(plain[rows], np.float32)
            features = self._standardised(self._averaged(device.to_device(images[rows]), known), device)
            return [_unit_variance_rows(features - (features @ components.T * shrinkage) @ components)]

        log.info("encoding %d images", len(images))
        device.fill_rows([out], encode, max(_CHUNK_IMAGES // 4, device.batch_values() // 8 // len(self.mean_)))
        return out

    def _encoded(self, images: Array) -> Array:
        """`set_params` reaches only the unfitted transformer, so its device is passed on."""
        fitted = copy(self.transformer_)
        fitted.device = self.transformer.device
        return fitted.transform(images).astype(np.float32, copy=False)

    def _averaged(self, images: Array, plain: Array | None = None) -> Array:
        copies = [images, straightened(images)] if self._straighten else [images]
        copies += [each[:, :, ::-1] for each in copies if self._mirror]
        features = self._encoded(images) if plain is None else plain
        return sum(map(self._encoded, copies[1:]), features) / len(copies)

    def _standardised(self, features: Array, device: ModuleType) -> Array:
        return _unit_variance_rows((features - device.to_device(self.mean_)) / device.to_device(self.scale_))

    def _changes(self, images: np.ndarray, jitter: Jitter, seed: int) -> np.ndarray:
        """Return rows whose mean outer product is the covariance between views: each image's Helmert contrasts."""
        cpu, shape = kernels.for_device("cpu"), (self.n_views - 1, len(images), len(self.mean_))
        check_memory(4 * math.prod(shape), f"Holding {self.n_views} views of {len(images):,} images", "Lower n_images.")
        changes = np.empty(shape, np.float32)

        def encode_views(rows: slice, view: int) -> np.ndarray:
            views = np.empty(images[rows].shape, np.float32)

            def draw(some: slice) -> None:
                for index in range(some.start, some.stop):
                    image = rows.start + index
                    views[index] = jitter(images[image], np.random.default_rng([seed, image, view]))

            cpu.for_each_batch(draw, len(views), _VIEWS_A_TASK)
            return self._standardised(self._encoded(views), cpu)

        for rows in gen_batches(len(images), _CHUNK_IMAGES):
            log.info("viewing image %d of %d", rows.start + 1, len(images))
            total = encode_views(rows, 0)
            for view in range(1, self.n_views):
                features = encode_views(rows, view)
                changes[view - 1, rows] = (features - total / view) * (view / (view + 1)) ** 0.5
                total += features
        return changes.reshape(-1, shape[2])

    def _check_parameters(self) -> None:
        if not isinstance(self.transformer, VIKNetwork | PatchFeatures):
            raise TypeError(f"transformer must be a VIKNetwork or PatchFeatures, not {self.transformer!r}.")
        if self.jitter is not None:
            if not isinstance(self.jitter, Jitter):
                raise TypeError(f"jitter must be a Jitter or None, not {self.jitter!r}.")
            self.jitter.check()
        check_scalar(self.n_images, "n_images", Integral, min_val=1)
        check_scalar(self.n_views, "n_views", Integral, min_val=2)
        check_scalar(self.n_components, "n_components", Integral, min_val=1)
        if not (isinstance(self.floor, Real) and 0 < self.floor < np.inf):
            raise ValueError(f"floor must be a positive number, not {self.floor!r}.")
