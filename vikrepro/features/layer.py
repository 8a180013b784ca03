"""One layer of either paper (Hui, §2): describe, whiten, code. And a stack of them, run over patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Self

import numpy as np

from vikrepro import kernels
from vikrepro.features.invariances import IDENTITY, Transform
from vikrepro.features.patches import Patches
from vikrepro.features.whitening import fit_whitening
from vikrepro.kernels import Array, Floor

PIXEL_FLOOR, CODE_FLOOR = Floor(variance=10.0), Floor(variance=1e-3)  # so that a flat region stays flat


@dataclass(frozen=True)
class Field:
    """How a layer describes the map below it: square windows of `span` positions, `step` positions apart."""

    span: int
    step: int
    size: int  # values in a descriptor
    floor: Floor  # of its contrast normalisation
    reads_pixels: bool = True
    maximum: bool = False  # whether it pools codes by their maximum, not their average
    root: bool = False

    def describe(self, below: Array, mean: Array) -> Array:
        """Return the map of contrast-normalised descriptors, less `mean`."""
        device = kernels.for_array(below)
        if self.reads_pixels:
            return device.pixel_descriptors(below, self.span, self.step, self.floor, mean)
        return device.pooled_descriptors(below, self.span, self.step, self.maximum, self.root, self.floor, mean)


@dataclass(frozen=True)
class Layer:
    """A fitted layer. `atoms` has a row for each base atom, then one for each view atom.

    `handicaps` allows for the base atoms' lengths, and `runs` says which atoms and views each code pools, both in the
    form that `kernels.cpu.triangle` documents.
    """

    field: Field
    mean: Array
    whitening: Array
    atoms: Array
    handicaps: Array
    runs: np.ndarray

    @classmethod
    def without_views(cls, field: Field, mean: Array, whitening: Array, atoms: Array) -> Self:
        """Return the layer that gives one code for each atom."""
        handicaps = ((atoms.astype(np.float64) ** 2).sum(axis=1) - 1) / 2
        runs = np.array([[0, len(atoms), 0, 0]], np.int32)
        return cls(field, mean, whitening, atoms, handicaps.astype(np.float32), runs)

    def for_encoding(self, device: ModuleType) -> Self:
        """Return this layer on a device, in the precision of that device's products."""
        whitening, atoms = (device.to_device(matrix, device.working_dtype) for matrix in (self.whitening, self.atoms))
        mean, handicaps = device.to_device(self.mean), device.to_device(self.handicaps)
        return replace(self, mean=mean, whitening=whitening, atoms=atoms, handicaps=handicaps)

    def on_host(self) -> Self:
        """Return this layer in NumPy arrays."""
        to_host = kernels.for_array(self.atoms).to_host
        arrays = (self.mean, self.whitening, self.atoms, self.handicaps)
        mean, whitening, atoms, handicaps = map(to_host, arrays)
        return replace(self, mean=mean, whitening=whitening, atoms=atoms, handicaps=handicaps)

    def whiten(self, below: Array) -> tuple[Array, tuple[int, ...]]:
        """Return the whitened descriptors as rows, and the (images, rows, columns) of their map."""
        descriptors = self.field.describe(below, self.mean)
        return descriptors.reshape(-1, self.field.size) @ self.whitening, descriptors.shape[:3]

    def encode(self, below: Array) -> Array:
        """Return the map of triangle codes, max(0, mean distance - distance), pooled over views (eq. 4)."""
        whitened, shape = self.whiten(below)
        codes = kernels.for_array(below).triangle(whitened, whitened @ self.atoms.T, self.handicaps, self.runs)
        return codes.reshape(*shape, -1)


def batch_size(layers: Sequence[Layer], pixels: tuple[int, ...], device: ModuleType) -> int:
    """Return how many images of shape `pixels` to send through `layers` at once."""
    height, width, channels = pixels
    largest = height * width * channels
    for layer in layers:
        height, width = ((side - layer.field.span) // layer.field.step + 1 for side in (height, width))
        largest = max(largest, height * width * max(layer.field.size, len(layer.atoms)))
    enough_rows = -(-device.MIN_BATCH_ROWS // (height * width))
    return max(1, device.BATCH_VALUES // largest, min(enough_rows, 4 * device.BATCH_VALUES // largest))


def describe_patches(
    patches: Patches, lower: Sequence[Layer], field: Field, mean: Array, transform: Transform = IDENTITY
) -> Array:
    """Return f(T(y)) of §3.1 before whitening: each patch transformed, coded by `lower` and described, less `mean`."""
    device = kernels.for_array(patches.images)
    lower = [layer.for_encoding(device) for layer in lower]
    descriptors = device.xp.empty((len(patches), field.size), device.working_dtype)

    def describe_batch(batch: slice) -> None:
        below = patches[batch].pixels(transform)
        for layer in lower:
            below = layer.encode(below)
        descriptors[batch] = field.describe(below, mean).reshape(-1, field.size)

    if len(patches):
        shape = (patches.side, patches.side, patches.images.shape[3])
        device.for_each_batch(describe_batch, len(patches), batch_size(lower, shape, device))
    return descriptors


def whitened_samples(
    patches: Patches, lower: Sequence[Layer], field: Field, floor: Floor, n_components: int | None = None
) -> tuple[Array, Array, Array]:
    """Return the patches' whitened descriptors, and the mean and the matrix that whiten them."""
    zero = kernels.for_array(patches.images).xp.zeros(field.size, np.float32)
    samples = describe_patches(patches, lower, field, mean=zero)
    mean, whitening = fit_whitening(samples, floor, n_components)
    samples -= mean
    return samples @ whitening.astype(samples.dtype), mean, whitening
