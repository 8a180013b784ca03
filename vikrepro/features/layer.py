"""One layer of either paper (Hui, §2): describe, whiten, code. And a stack of them, run over patches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from types import ModuleType
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from vikrepro import kernels
from vikrepro.features.images import desaturated
from vikrepro.features.invariances import IDENTITY, AnyTransform
from vikrepro.features.patches import Patches
from vikrepro.features.pooling import Pooling
from vikrepro.features.whitening import fit_whitening
from vikrepro.kernels import Array, Coding, Floor
from vikrepro.kernels.memory import check_memory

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
    saturation: float = 1.0

    def describe(self, below: Array, mean: Array) -> Array:
        """Return the map of contrast-normalised descriptors, less `mean`."""
        device, parts = kernels.for_array(below), self.span**2 if self.reads_pixels else 4
        if not (0 < self.span <= min(below.shape[1:3]) and self.step > 0 and len(mean) == parts * below.shape[3]):
            raise ValueError(f"{self} cannot describe a map of shape {below.shape[1:]}.")
        if self.reads_pixels:
            pixels = below if self.saturation == 1 else desaturated(below, self.saturation)
            return device.pixel_descriptors(pixels, self.span, self.step, self.floor, mean)
        return device.pooled_descriptors(below, self.span, self.step, self.maximum, self.root, self.floor, mean)


@dataclass(frozen=True, eq=False)
class Layer:
    """A fitted layer. `atoms` has a row for each base atom, then one for each view atom.

    `handicaps` allows for the base atoms' lengths, and `runs` says which atoms and views each code pools, both in the
    form that `kernels.Coding` documents.
    """

    field: Field
    mean: Array
    whitening: Array
    atoms: Array
    handicaps: Array
    runs: np.ndarray

    def __post_init__(self) -> None:
        """The kernels do not check their indices, and a layer may come from a damaged file."""
        first_atom, count, first_view, n_views = self.runs.astype(np.int64).T
        (n_base,), (n_atoms, depth), size = self.handicaps.shape, self.atoms.shape, self.field.size
        shapes_agree = (self.mean.shape, self.whitening.shape, self.runs.dtype) == ((size,), (size, depth), np.int32)
        single = all(array.dtype == np.float32 for array in (self.mean, self.whitening, self.atoms, self.handicaps))
        in_range = self.runs.min() >= 0 and max(first_atom + count) <= n_base <= min(n_atoms, count.sum())
        if not (shapes_agree and single and in_range and max(first_view + count * n_views) <= n_atoms):
            raise ValueError("a layer's arrays do not fit each other")

    @classmethod
    def without_views(cls, field: Field, mean: Array, whitening: Array, atoms: Array) -> Self:
        """Return the layer that gives one code for each atom."""
        handicaps = ((atoms.astype(np.float64) ** 2).sum(axis=1) - 1) / 2
        runs = np.array([[0, len(atoms), 0, 0]], np.int32)
        return cls(field, mean, whitening, atoms, handicaps.astype(np.float32), runs)

    def on_host(self) -> Self:
        """Return this layer in NumPy arrays."""
        to_host = kernels.for_array(self.atoms).to_host
        arrays = (self.mean, self.whitening, self.atoms, self.handicaps)
        mean, whitening, atoms, handicaps = map(to_host, arrays)
        return replace(self, mean=mean, whitening=whitening, atoms=atoms, handicaps=handicaps)

    def coder(self, device: ModuleType, **options: Any) -> Coder:
        """Return this layer ready to run, with the options of `kernels.Coding`. The latest is kept for reuse."""
        kept = _coders.get(self)
        if kept is None or kept[0] != (device, options):
            kept = _coders[self] = (device, options), Coder(self, device, **options)
        return kept[1]


# Packing a large dictionary takes longer than coding an image. The copies are held here so that they are not pickled.
_coders: WeakKeyDictionary[Layer, tuple[Any, Coder]] = WeakKeyDictionary()


class Coder:
    """A fitted layer on a device, in the form and the precision of that device's products."""

    def __init__(self, layer: Layer, device: ModuleType, **options: Any) -> None:
        self.field, self._mean = layer.field, device.to_device(layer.mean)
        self._whitening = device.Multiplier(device.to_device(layer.whitening), device.working_dtype)
        coding = Coding(device.to_device(layer.handicaps), layer.runs, **options)
        if not coding.triangle and len(layer.runs) > 1:
            raise ValueError("Threshold codes have no views.")
        self.book = self._make_book(device.to_device(layer.atoms), coding)

    def _make_book(self, atoms: Array, coding: Coding) -> Any:
        return kernels.for_array(atoms).Codebook(atoms, coding)

    def _whiten(self, below: Array) -> Array:
        descriptors = self.field.describe(below, self._mean)
        return self._whitening(descriptors.reshape(-1, self.field.size)).reshape(*descriptors.shape[:3], -1)

    def encode(self, below: Array) -> Array:
        """Return the map of codes."""
        return self.book.encode(self._whiten(below))

    def _pool_stored(self, below: Array, poolings: Sequence[Pooling]) -> list[Array]:
        codes = self.encode(below)
        return [pooling.pool(codes) for pooling in poolings]

    def pool(self, below: Array, poolings: Sequence[Pooling]) -> list[Array]:
        """Return what each pooling makes of the map of codes, which is stored only for a p-norm or soft cells."""
        if not all(pooling.is_plain for pooling in poolings):
            return self._pool_stored(below, poolings)
        whitened = self._whiten(below)
        boxes = [pooling.boxes(*whitened.shape[1:3]) for pooling in poolings]
        counts = [len(each) for each in boxes]
        maxima = np.repeat([pooling.power > 1 for pooling in poolings], counts)
        pooled = self.book.pool(whitened, np.concatenate(boxes), maxima)
        return [pooled[:, start:stop].reshape(len(below), -1) for start, stop in pairwise([0, *accumulate(counts)])]


def batch_size(coders: Sequence[Coder], pixels: tuple[int, ...], device: ModuleType, fused: bool = False) -> int:
    """Return how many images of shape `pixels` to send through `coders` at once. If `fused`, the last stores no map."""
    height, width, channels = pixels
    largest, values = height * width * channels, device.batch_values()
    for coder in coders:
        height, width = ((side - coder.field.span) // coder.field.step + 1 for side in (height, width))
        held = coder.book.pooling_width if fused and coder is coders[-1] else coder.book.encoding_width
        largest = max(largest, height * width * max(coder.field.size, held), 16 * coder.book.n_codes)
    enough_rows = -(-device.MIN_BATCH_ROWS // (height * width))
    return max(1, values // largest, min(enough_rows, 4 * values // largest))


def describe_patches(
    patches: Patches, lower: Sequence[Layer], field: Field, mean: Array, transform: AnyTransform = IDENTITY
) -> Array:
    """Return f(T(y)) of §3.1 before whitening: each patch transformed, coded by `lower` and described, less `mean`."""
    device = kernels.for_array(patches.images)
    coders = [layer.coder(device) for layer in lower]
    descriptors = device.large_array((len(patches), field.size), device.working_dtype)

    def describe_batch(batch: slice) -> None:
        below = patches[batch].pixels(transform)
        for coder in coders:
            below = coder.encode(below)
        descriptors[batch] = field.describe(below, mean).reshape(-1, field.size)

    if len(patches):
        shape = (patches.side, patches.side, patches.images.shape[3])
        device.for_each_batch(describe_batch, len(patches), batch_size(coders, shape, device))
    return descriptors


def check_learning_memory(n_patches: int, field: Field, n_components: int | None) -> None:
    """Raise unless the machine can hold a layer's descriptors, their reduced copy, and their covariance's factors."""
    n_bytes = 4 * int(n_patches) * (field.size + min(n_components or 0, field.size)) + 32 * field.size**2
    job = f"Learning from {n_patches:,} descriptors of {field.size:,} values"
    check_memory(n_bytes, job, "Lower n_patches, or the size of the patches or of the dictionary below.")


def whitened_samples(
    patches: Patches, lower: Sequence[Layer], field: Field, floor: Floor, n_components: int | None = None
) -> tuple[Array, Array, Array]:
    """Return the patches' whitened descriptors, and the mean and the matrix that whiten them."""
    device = kernels.for_array(patches.images)
    samples = describe_patches(patches, lower, field, mean=device.xp.zeros(field.size, np.float32))
    mean, whitening = fit_whitening(samples, floor, n_components)
    whiten = device.Multiplier(whitening, device.working_dtype)
    whitened = (
        samples
        if whitening.shape[1] == field.size
        else device.large_array((len(samples), whitening.shape[1]), device.working_dtype)
    )
    device.fill_rows(
        [whitened], lambda rows: [whiten(samples[rows] - mean)], max(1, device.batch_values() // 4 // field.size)
    )
    return whitened, mean, whitening
