"""Contrast-normalised descriptors of windows. Maps are (images, rows, columns, channels) and C-contiguous."""

import numpy as np

from vikrepro.kernels import Array, Floor, descriptor_map_shape
from vikrepro.kernels.cpu.runtime import kernel, working_dtype


@kernel
def _normalise(values: Array, floor: Floor, mean: Array) -> None:
    size = len(values)
    level = np.float32(0)
    for k in range(size):
        level += values[k]
    level /= np.float32(size)
    energy = np.float32(0)
    for k in range(size):
        energy += (values[k] - level) * (values[k] - level)
    scale = np.float32(1 / (np.sqrt(energy / size + floor.variance) + floor.deviation))
    for k in range(size):
        values[k] = (values[k] - level) * scale - mean[k]


@kernel
def _pixel_descriptors(pixels: Array, span: int, step: int, floor: Floor, mean: Array, out: Array) -> None:
    channels = pixels.shape[3]
    line = span * channels
    lines = pixels.reshape(pixels.shape[0], pixels.shape[1], -1)
    for image, row, column in np.ndindex(out.shape[:3]):
        descriptor = out[image, row, column]
        left = column * step * channels
        for i in range(span):
            source, target = lines[image, row * step + i, left : left + line], descriptor[i * line : (i + 1) * line]
            for k in range(line):
                target[k] = source[k]
        _normalise(descriptor, floor, mean)


def pixel_descriptors(pixels: Array, span: int, step: int, floor: Floor, mean: Array) -> Array:
    """Return each `span` x `span` patch, contrast-normalised, less `mean`."""
    out = np.empty((*descriptor_map_shape(pixels, span, step), len(mean)), working_dtype)
    _pixel_descriptors(pixels, span, step, floor, mean, out)
    return out


@kernel
def _pool_quadrants(codes: Array, top: int, left: int, span: int, maximum: bool, out: Array) -> None:
    size, half = codes.shape[2], (span + 1) // 2
    weight = np.float32(1 / (half * half))
    for quadrant in range(4):
        first_row = top + (quadrant // 2) * (span - half)
        first_column = left + (quadrant % 2) * (span - half)
        pooled = out[quadrant * size : (quadrant + 1) * size]
        for k in range(size):
            pooled[k] = 0
        for row in range(first_row, first_row + half):
            for column in range(first_column, first_column + half):
                code = codes[row, column]
                if maximum:
                    for k in range(size):
                        pooled[k] = max(pooled[k], code[k])
                else:
                    for k in range(size):
                        pooled[k] += weight * code[k]


@kernel
def _pooled_descriptors(
    codes: Array, span: int, step: int, maximum: bool, root: bool, floor: Floor, mean: Array, out: Array
) -> None:
    for image, row, column in np.ndindex(out.shape[:3]):
        descriptor = out[image, row, column]
        _pool_quadrants(codes[image], row * step, column * step, span, maximum, descriptor)
        if root:
            for k in range(len(descriptor)):
                descriptor[k] = np.sqrt(descriptor[k])
        _normalise(descriptor, floor, mean)


def pooled_descriptors(
    codes: Array, span: int, step: int, maximum: bool, root: bool, floor: Floor, mean: Array
) -> Array:
    """Return each window's quadrant averages or maxima (or their roots), contrast-normalised, less `mean`.

    Quadrants share the middle line of an odd `span`.
    """
    out = np.empty((*descriptor_map_shape(codes, span, step), len(mean)), working_dtype)
    _pooled_descriptors(codes, span, step, maximum, root, floor, mean, out)
    return out
