"""One layer of Hui's network (§2): describe, whiten, code. And a stack of them, run over patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Self

import numpy as np

from vikrepro import kernels
from vikrepro.features.invariances import IDENTITY, Transform
from vikrepro.features.patches import Patches
from vikrepro.kernels import Array

# Added to a descriptor's variance before dividing by its root, so that a flat region stays flat.
PIXEL_VARIANCE_FLOOR, CODE_VARIANCE_FLOOR = 10.0, 1e-3


@dataclass(frozen=True)
class Field:
    """How a layer describes the map below it: square windows of `span` positions, `step` positions apart."""

    span: int
    step: int
    size: int  # values in a descriptor
    reads_pixels: bool
    root: bool

    def describe(self, below: Array, mean: Array) -> Array:
        """Return the map of contrast-normalised descriptors, less `mean`."""
        device = kernels.for_array(below)
        if self.reads_pixels:
            return device.pixel_descriptors(below, self.span, self.step, PIXEL_VARIANCE_FLOOR, mean)
        return device.pooled_descriptors(below, self.span, self.step, self.root, CODE_VARIANCE_FLOOR, mean)


@dataclass(frozen=True)
class Layer:
    """A fitted layer. `atoms` has a row for each of `n_atoms` base atoms, then one for each view atom.

    `runs` says which atoms and views each code pools, in the form that `kernels.cpu.triangle` documents.
    """

    field: Field
    mean: Array
    whitening: Array
    atoms: Array
    n_atoms: int
    runs: np.ndarray

    def for_encoding(self, device: ModuleType) -> Self:
        """Return this layer on a device, in the precision of that device's products."""
        whitening, atoms = (device.to_device(matrix, device.working_dtype) for matrix in (self.whitening, self.atoms))
        return replace(self, mean=device.to_device(self.mean), whitening=whitening, atoms=atoms)

    def on_host(self) -> Self:
        """Return this layer in NumPy arrays."""
        to_host = kernels.for_array(self.atoms).to_host
        return replace(self, mean=to_host(self.mean), whitening=to_host(self.whitening), atoms=to_host(self.atoms))

    def encode(self, below: Array) -> Array:
        """Return the map of triangle codes, max(0, mean distance - distance), pooled over views (eq. 4)."""
        descriptors = self.field.describe(below, self.mean)
        whitened = descriptors.reshape(-1, self.field.size) @ self.whitening
        codes = kernels.for_array(below).triangle(whitened, whitened @ self.atoms.T, self.n_atoms, self.runs)
        return codes.reshape(*descriptors.shape[:3], -1)


def plain_runs(n_atoms: int) -> np.ndarray:
    """Return the runs of a dictionary without views."""
    return np.array([[0, n_atoms, 0, 0]], np.int32)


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
