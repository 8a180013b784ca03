"""Dense SIFT, with the constants of Yang's ScSPM, whose pipeline Jia uses on Caltech-101 (§4.6)."""

import numpy as np
from PIL import Image
from scipy.ndimage import correlate1d

from vikrepro.features.images import WHITE, to_pixels

PATCH, STRIDE, CELLS, ORIENTATIONS = 16, 8, 4, 8
SIZE = CELLS * CELLS * ORIENTATIONS
_SIGMA, _CLIP = 0.8, 0.2
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_ANGLES = 2 * np.pi * np.arange(ORIENTATIONS) / ORIENTATIONS
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_BLUR = np.exp(-(np.arange(-2, 3) ** 2) / (2 * _SIGMA**2))
_BLUR /= _BLUR.sum()
_SLOPE = 2 * np.gradient(_BLUR) / np.abs(np.gradient(_BLUR)).sum()


def reduced_shape(shape: tuple[int, ...], max_side: int) -> tuple[int, int]:
    """Return an image's (height, width) once its longer side is at most `max_side`."""
    scale = min(1, max_side / max(shape[:2]))
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def to_grey(image: np.ndarray, max_side: int) -> np.ndarray:
    """Return a checked (H, W, C) image as luminance from 0 to 1, reduced if it is too large. Alpha is ignored."""
    pixels = to_pixels(image) / np.float32(WHITE)
    grey = pixels[..., :3] @ _LUMA if pixels.shape[2] >= 3 else pixels[..., 0]
    return np.asarray(Image.fromarray(grey).resize(reduced_shape(grey.shape, max_side)[::-1], Image.Resampling.BICUBIC))


def _cell_weights(side: int) -> np.ndarray:
    """Return, for each patch along a side and each of its cells, the pixels' bilinear weights."""
    corners = np.arange((side - PATCH) % STRIDE // 2, side - PATCH + 1, STRIDE)
    offsets, width = np.arange(side) - corners[:, None, None], PATCH / CELLS
    centres = (np.arange(CELLS)[:, None] + 0.5) * width - 0.5
    weights = np.maximum(0, 1 - np.abs(offsets - centres) / width) * ((offsets >= 0) & (offsets < PATCH))
    return weights.reshape(-1, side).astype(np.float32)


def dense_sift(grey: np.ndarray) -> np.ndarray:
    """Return the (rows, columns, 128) descriptors of 16-pixel patches, 8 apart and centred on the image.

    A gradient votes for each orientation with cos⁹ of their angle. A descriptor longer than 1 is normalised, clipped
    at 0.2 and normalised again; a shorter one has low contrast, and is left as it is.
    """
    gradient = np.stack([correlate1d(correlate1d(grey, _BLUR, 1 - axis), _SLOPE, axis) for axis in (1, 0)])
    gradient = gradient.reshape(2, -1)
    magnitude = np.sqrt((gradient**2).sum(axis=0))
    cosines = _DIRECTIONS @ (gradient / np.maximum(magnitude, 1e-12))
    cosines *= cosines > 1e-3  # not 0: the ninth power of less is subnormal, which is slow
    cubes = cosines * cosines * cosines
    votes = (cubes * cubes * cubes * magnitude).reshape(ORIENTATIONS, *grey.shape)

    down, across = map(_cell_weights, grey.shape)
    rows, columns = len(down) // CELLS, len(across) // CELLS
    histograms = (down @ votes @ across.T).reshape(ORIENTATIONS, rows, CELLS, columns, CELLS)
    descriptors = histograms.transpose(1, 3, 2, 4, 0).reshape(rows, columns, SIZE)
    lengths = np.linalg.norm(descriptors, axis=2)
    clipped = np.minimum(descriptors[lengths > 1] / lengths[lengths > 1, None], _CLIP)
    descriptors[lengths > 1] = clipped / np.linalg.norm(clipped, axis=1, keepdims=True)
    return descriptors
