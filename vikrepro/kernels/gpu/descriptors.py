"""Contrast-normalised descriptors of windows."""

import cupy

from vikrepro.kernels import Array, Floor, descriptor_map_shape
from vikrepro.kernels.gpu.runtime import chunk_width, launch, working_dtype


def _describe(name: str, below: Array, span: int, step: int, mean: Array, width: int, *options: float) -> Array:
    n_images, rows, columns = descriptor_map_shape(below, span, step)
    out = cupy.empty((n_images, rows, columns, len(mean)), working_dtype)
    arguments = (below, *below.shape[1:3], rows, columns, step, *options, mean, out)
    constants = {"SPAN": span, "CHANNELS": below.shape[3], "WIDTH": width}
    launch(f"descriptors.{name}", n_images * rows * columns, *arguments, **constants)
    return out


def pixel_descriptors(pixels: Array, span: int, step: int, floor: Floor, mean: Array) -> Array:
    """Return each patch, contrast-normalised, less `mean`."""
    return _describe("pixel_descriptors", pixels, span, step, mean, 1, *floor)


def pooled_descriptors(
    codes: Array, span: int, step: int, maximum: bool, root: bool, floor: Floor, mean: Array
) -> Array:
    """Return each window's quadrant averages or maxima (or their roots), contrast-normalised, less `mean`."""
    width = chunk_width(codes.shape[3])
    return _describe("pooled_descriptors", codes, span, step, mean, width, int(maximum), int(root), *floor)
