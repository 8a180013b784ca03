"""Triangle and threshold codes, and their pooling. Maps are (images, rows, columns, channels) and C-contiguous.

Either code is max(0, reach - distance): a threshold code's distance is the negated product.
"""

import numpy as np

from vikrepro.kernels import Array, Coding
from vikrepro.kernels.cpu.panels import BLOCK_ROWS, aligned_zeros, block_buffer, multiply, pack
from vikrepro.kernels.cpu.runtime import kernel, working_dtype


@kernel
def _distance(offset: np.float32, dot: np.float32) -> np.float32:
    return np.sqrt(max(offset - np.float32(2) * dot, np.float32(0)))


@kernel
def _triangle_distances(descriptor: Array, products: Array, coding: Coding, out: Array) -> np.float32:
    handicaps, runs = coding.handicaps, coding.runs
    offset = np.float32(1)  # |y - d|² = |y|² + 1 - 2 (y·d - handicap)
    for k in range(len(descriptor)):
        offset += descriptor[k] * descriptor[k]
    # Summing differences from |y| keeps the mean exact in single precision, however many atoms there are.
    typical, excess, squares = np.sqrt(offset), np.float32(0), np.float32(0)
    for k in range(len(handicaps)):
        distance = out[k] = _distance(offset, products[k] - handicaps[k])
        excess += distance - typical
        squares += (distance - typical) * (distance - typical)
    excess, squares = excess / np.float32(len(handicaps)), squares / np.float32(len(handicaps))

    written = 0
    for run in range(len(runs)):
        first_atom, count, first_view, n_views = runs[run, 0], runs[run, 1], runs[run, 2], runs[run, 3]
        if n_views or written != first_atom:
            best, own, handicap = out[written : written + count], products[first_atom:], handicaps[first_atom:]
            for k in range(count):
                best[k] = own[k] - handicap[k]
            for view in range(n_views):  # the nearest has the largest product
                viewed = products[first_view + view * count :]
                for k in range(count):
                    best[k] = max(best[k], viewed[k])
            for k in range(count):
                best[k] = _distance(offset, best[k])
        written += count
    return typical + excess - np.float32(coding.threshold) * np.sqrt(max(squares - excess * excess, np.float32(0)))


@kernel
def _distances(descriptor: Array, products: Array, coding: Coding, out: Array) -> np.float32:
    """Write each code's distance, and return the reach."""
    if coding.triangle:
        return _triangle_distances(descriptor, products, coding, out)
    n_atoms = len(coding.handicaps)
    for k in range(n_atoms):
        out[k] = -products[k]
    negatives = out[n_atoms:]
    for k in range(len(negatives)):
        negatives[k] = products[k]
    return np.float32(-coding.threshold)


@kernel
def _encode(whitened: Array, panels: Array, coding: Coding, out: Array) -> None:
    block = block_buffer(panels)
    for first in range(0, len(whitened), BLOCK_ROWS):
        rows = whitened[first : first + BLOCK_ROWS]
        multiply(rows, panels, block)
        for row in range(len(rows)):
            code = out[first + row]
            reach = _distances(rows[row], block[row], coding, code)
            for k in range(len(code)):
                code[k] = max(reach - code[k], np.float32(0))


@kernel
def _encode_and_pool(maps: Array, panels: Array, coding: Coding, boxes: Array, maxima: Array, out: Array) -> None:
    _, height, width, depth = maps.shape
    whitened, block, distances = maps.reshape(-1, depth), block_buffer(panels), aligned_zeros(out.shape[2])
    for first in range(0, len(whitened), BLOCK_ROWS):
        rows = whitened[first : first + BLOCK_ROWS]
        multiply(rows, panels, block)
        for index in range(len(rows)):
            reach = _distances(rows[index], block[index], coding, distances)
            image, place = divmod(first + index, height * width)
            row, column = divmod(place, width)
            for box in range(len(boxes)):
                top, bottom, left, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
                if top <= row < bottom and left <= column < right:
                    pooled, weight = out[image, box], np.float32(1 / ((bottom - top) * (right - left)))
                    if maxima[box]:
                        for k in range(len(pooled)):
                            pooled[k] = max(pooled[k], reach - distances[k])
                    else:
                        for k in range(len(pooled)):
                            pooled[k] += weight * max(reach - distances[k], np.float32(0))


class Codebook:
    """A dictionary, made ready to code whitened descriptors."""

    pooling_width = 0  # values that `pool` holds for each position, beyond its descriptor

    def __init__(self, atoms: Array, coding: Coding) -> None:
        self._panels, self._coding, self.n_codes = pack(atoms), coding, coding.count_codes()
        self.encoding_width = self.n_codes  # and that `encode` holds

    def encode(self, whitened: Array) -> Array:
        """Return the map of codes."""
        out = np.empty((*whitened.shape[:3], self.n_codes), working_dtype)
        _encode(whitened.reshape(-1, whitened.shape[3]), self._panels, self._coding, out.reshape(-1, self.n_codes))
        return out

    def pool(self, whitened: Array, boxes: np.ndarray, maxima: np.ndarray) -> Array:
        """Return (images, boxes, codes): each box's average, or its maximum if `maxima` says so. No map is stored."""
        out = np.zeros((len(whitened), len(boxes), self.n_codes), np.float32)
        _encode_and_pool(whitened, self._panels, self._coding, boxes, maxima, out)
        return out


@kernel
def _pool_boxes(codes: Array, boxes: Array, maximum: bool) -> Array:
    out = np.zeros((len(codes), len(boxes), codes.shape[3]), np.float32)
    for image, box in np.ndindex(out.shape[:2]):
        top, bottom, left, right = boxes[box]
        pooled, weight = out[image, box], np.float32(1 / ((bottom - top) * (right - left)))
        for row in range(top, bottom):
            for column in range(left, right):
                code = codes[image, row, column]
                if maximum:
                    for k in range(len(code)):
                        pooled[k] = max(pooled[k], code[k])
                else:
                    for k in range(len(code)):
                        pooled[k] += weight * code[k]
    return out


def pool_boxes(codes: Array, boxes: np.ndarray, power: float) -> Array:
    """Return (images, boxes, codes): the p-norm mean (Jia, eq. 2) in each (top, bottom, left, right).

    Codes are not negative. A `power` of 1 is the average, and infinity the maximum.
    """
    if power in (1, np.inf):
        return _pool_boxes(codes, boxes, power != 1)
    return _pool_boxes(codes ** np.float32(power), boxes, False) ** np.float32(1 / power)
