"""Random square patches of a stack of images, as they are or under a transform."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from types import ModuleType
from typing import Self

import numpy as np

from vikrepro import kernels
from vikrepro.features.images import WHITE, check_shape, to_pixels
from vikrepro.features.invariances import IDENTITY, AnyTransform, Transform, name_of
from vikrepro.kernels import Array

_CUBIC_SHARPNESS = -0.75  # the parameter a of Keys' cubic convolution


def _cubic(offset: np.ndarray) -> np.ndarray:
    a, t = _CUBIC_SHARPNESS, np.abs(offset)
    return np.select([t <= 1, t < 2], [((a + 2) * t - (a + 3)) * t**2 + 1, a * (((t - 5) * t + 8) * t - 4)])


@lru_cache(maxsize=32)
def _resampler(transform: Transform, side: int, xp: ModuleType) -> tuple[Array, Array]:
    """Return the offsets from a patch's corner that a warp reads, and the matrix that maps their square to it."""
    centre = (side - 1) / 2
    targets = np.indices((side, side)).reshape(2, -1) - centre
    sources = np.round(np.asarray(transform.matrix) @ targets + centre, 9)
    offsets = np.arange(np.floor(sources.min()) - 1, np.ceil(sources.max()) + 2).astype(int)
    weights = _cubic(offsets[:, None, None] - sources)  # (offset, axis, target)
    used = weights.any(axis=(1, 2))
    matrix = weights[used, None, 0] * weights[None, used, 1]
    return xp.asarray(offsets[used]), xp.asarray(matrix.reshape(-1, side * side), dtype=np.float32)


def _reflect(indices: Array, size: int) -> Array:
    """Fold indices into an axis that is mirrored about its ends."""
    folded = indices % (2 * size)
    return kernels.for_array(indices).xp.minimum(folded, 2 * size - 1 - folded)


def _apply(function: Callable[[np.ndarray], np.ndarray], patches: Array) -> Array:
    """Run a user's transform, on the host and on floats from 0 to 1."""
    device = kernels.for_array(patches)
    transformed = function(device.to_host(patches) / np.float32(WHITE))
    try:
        transformed = check_shape(transformed, patches.shape[1:])
        if len(transformed) != len(patches):
            raise ValueError(f"It gave {len(transformed)} for {len(patches)}.")
    except ValueError as error:
        raise ValueError(
            f"The transform {name_of(function)} must return patches like those it takes. {error}"
        ) from error
    return to_pixels(device.to_device(transformed))


@dataclass(frozen=True)
class Patches:
    """Where some square patches lie. Indexing selects patches; `pixels` cuts them out."""

    images: Array  # (N, H, W, C)
    places: Array  # a row for each patch: image, top, left
    side: int

    @classmethod
    def sample(cls, images: Array, n_patches: int, side: int, random: np.random.RandomState, margin: int = 0) -> Self:
        """Draw patches uniformly, with replacement. They may reach `margin` pixels past the edges."""
        n_images, height, width, _ = images.shape
        stops = [n_images, height - side + 1 + margin, width - side + 1 + margin]
        places = random.randint([0, -margin, -margin], stops, size=(n_patches, 3))
        return cls(images, kernels.for_array(images).to_device(places), side)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: slice | Array) -> Self:
        return replace(self, places=self.places[which])

    def pixels(self, transform: AnyTransform = IDENTITY) -> Array:
        """Return the patches under `transform`, from 0 to 255: the T(y) of Hui's §3.1.

        A warp is bicubic. It fills its corners from the surrounding image, which is mirrored beyond its edges.
        """
        if not isinstance(transform, Transform):
            return _apply(transform, self.pixels())
        xp = kernels.for_array(self.images).xp
        _, height, width, channels = self.images.shape
        offsets, matrix = _resampler(transform, self.side, xp)
        image, top, left = (self.places[:, axis, None, None] for axis in range(3))
        context = self.images[image, _reflect(top + offsets[:, None], height), _reflect(left + offsets, width)]
        planes = to_pixels(context.transpose(0, 3, 1, 2)).reshape(-1, len(matrix)) @ matrix
        patches = xp.ascontiguousarray(planes.reshape(-1, channels, self.side, self.side).transpose(0, 2, 3, 1))
        return WHITE - patches if transform.invert else patches
