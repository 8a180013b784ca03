"""Descriptors, codes and their pooling. Maps are (images, rows, columns, channels) and C-contiguous."""

import numpy as np

from vikrepro.kernels import Array, Floor, count_codes, descriptor_map_shape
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
            for k in range(line):
                descriptor[i * line + k] = lines[image, row * step + i, left + k]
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


@kernel
def _distance(offset: np.float32, dot: np.float32) -> np.float32:
    return np.sqrt(max(offset - np.float32(2) * dot, np.float32(0)))


@kernel
def _triangle(whitened: Array, dots: Array, handicaps: Array, runs: Array, out: Array) -> None:
    n_atoms = len(handicaps)
    nearest = np.empty(n_atoms, np.float32)
    for row in range(len(dots)):
        descriptor, products = whitened[row], dots[row]
        offset = np.float32(1)  # |y - d|² = |y|² + 1 - 2 (y·d - handicap)
        for k in range(len(descriptor)):
            offset += descriptor[k] * descriptor[k]
        # Summing differences from |y| keeps the mean exact in single precision, however many atoms there are.
        typical = np.sqrt(offset)
        excess = np.float32(0)
        for k in range(n_atoms):
            nearest[k] = _distance(offset, products[k] - handicaps[k])
            excess += nearest[k] - typical
        threshold = typical + excess / np.float32(n_atoms)

        written = 0
        for run in range(len(runs)):
            first_atom, count, first_view, n_views = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
            code = out[row, written : written + count]
            distances = nearest[first_atom : first_atom + count]
            for k in range(count):
                code[k] = max(threshold - distances[k], np.float32(0))
            for view in range(n_views):
                view_products = products[first_view + view * count : first_view + (view + 1) * count]
                for k in range(count):
                    code[k] = max(code[k], threshold - _distance(offset, view_products[k]))
            written += count


def triangle(whitened: Array, dots: Array, handicaps: Array, runs: np.ndarray) -> Array:
    """Return triangle codes, pooled over views (Hui, eq. 4). May overwrite `dots`.

    `dots` holds each descriptor's products with the base atoms, then with the view atoms, which have length 1.
    `handicaps` is (|d|² - 1) / 2 for each base atom d. Each row of `runs`, (first atom, count, first view, number of
    views), makes `count` codes; its views lie `count` columns apart.
    """
    in_place = dots.shape[1] == len(handicaps) == count_codes(runs)  # no views: a row is read before it is written
    out = dots if in_place else np.empty((len(dots), count_codes(runs)), working_dtype)
    _triangle(whitened, dots, handicaps, runs, out)
    return out


@kernel
def _pool_boxes(values: Array, boxes: Array, maximum: bool, threshold: np.float32, n_signs: int) -> Array:
    size = values.shape[3]
    out = np.zeros((len(values), len(boxes), n_signs * size), np.float32)
    for image, box in np.ndindex(out.shape[:2]):
        top, bottom, left, right = boxes[box]
        weight = np.float32(1 / ((bottom - top) * (right - left)))
        for row in range(top, bottom):
            for column in range(left, right):
                value = values[image, row, column]
                for half in range(n_signs):
                    pooled, sign = out[image, box, half * size : (half + 1) * size], np.float32(1 - 2 * half)
                    if maximum:
                        for k in range(size):
                            pooled[k] = max(pooled[k], sign * value[k] - threshold)
                    else:
                        for k in range(size):
                            pooled[k] += weight * max(sign * value[k] - threshold, np.float32(0))
    return out


def pool_boxes(values: Array, boxes: np.ndarray, power: float, threshold: float, split: bool) -> Array:
    """Return (images, boxes, codes): the codes' p-norm mean (Jia, eq. 2) in each (top, bottom, left, right).

    The codes are max(0, values - threshold) and then, if `split`, max(0, -values - threshold). A `power` of 1 is the
    average, and infinity the maximum.
    """
    if power in (1, np.inf):
        return _pool_boxes(values, boxes, power != 1, np.float32(threshold), 1 + split)
    codes = np.maximum((np.concatenate([values, -values], axis=3) if split else values) - np.float32(threshold), 0)
    return pool_boxes(codes ** np.float32(power), boxes, 1, 0, False) ** np.float32(1 / power)


@kernel
def cluster_sums(rows: Array, clusters: Array, gains: Array, n_clusters: int) -> Array:
    """Return each cluster's sum of its rows, weighted by their gains: the product Y Cᵀ of Hui's eq. 3."""
    sums = np.zeros((n_clusters, rows.shape[1]), np.float32)
    for member in range(len(rows)):
        total, row, gain = sums[clusters[member]], rows[member], gains[member]
        for k in range(len(row)):
            total[k] += gain * row[k]
    return sums
