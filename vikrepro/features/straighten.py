"""Moment normalisation, which takes the slant, size and position out of a written character."""

import numpy as np

from vikrepro import kernels
from vikrepro.features.images import WHITE, to_pixels
from vikrepro.kernels import Array

SPREAD_DOWN, SPREAD_ACROSS = 0.2, 0.15  # the deviations that the ink is given, as shares of the image's sides
LEAST_SPREAD = 0.09  # narrower ink counts as this wide, so that a 1 is not stretched to a blot
FAINT = 0.2  # ink under this share of the strongest is the paper's grain


def _ink(pixels: Array) -> Array:
    """Return weights that sum to 1 in each image: how far a pixel is from the border's median colour."""
    xp = kernels.for_array(pixels).xp
    border = xp.concatenate([pixels[:, 0], pixels[:, -1], pixels[:, :, 0], pixels[:, :, -1]], axis=1)
    ink = xp.abs(pixels - xp.median(border, axis=1)[:, None, None]).sum(axis=3, dtype=np.float64)
    ink = xp.maximum(ink - FAINT * ink.max(axis=(1, 2), keepdims=True), 0) + 1e-9
    return ink / ink.sum(axis=(1, 2), keepdims=True)


def _sampled(pixels: Array, rows: Array, columns: Array) -> Array:
    """Interpolate each image bilinearly, extending its edges."""
    xp, (count, height, width, _) = kernels.for_array(pixels).xp, pixels.shape
    rows, columns = xp.clip(rows, 0, height - 1), xp.clip(columns, 0, width - 1)
    top, left = xp.minimum(rows.astype(int), height - 2), xp.minimum(columns.astype(int), width - 2)
    down, across, image = (rows - top)[..., None], (columns - left)[..., None], xp.arange(count)[:, None, None]
    upper, lower = (
        (1 - across) * pixels[image, row, left] + across * pixels[image, row, left + 1] for row in (top, top + 1)
    )
    return (1 - down) * upper + down * lower


def straightened(images: Array) -> Array:
    """Return checked images sheared and stretched until their ink is centred, upright and of one size, from 0 to 1."""
    xp, pixels, (_, height, width, _) = kernels.for_array(images).xp, to_pixels(images), images.shape
    ink, y, x = _ink(pixels), xp.arange(height)[:, None] - (height - 1) / 2, xp.arange(width) - (width - 1) / 2

    def mean(values: Array) -> Array:
        return (ink * values).sum(axis=(1, 2), keepdims=True)

    below, beside = y - mean(y), x - mean(x)
    spread_down = xp.maximum(xp.sqrt(mean(below**2)), LEAST_SPREAD * height)
    slant = mean(below * beside) / spread_down**2
    spread_across = xp.maximum(xp.sqrt(mean((beside - slant * below) ** 2)), LEAST_SPREAD * width)
    down, across = y * spread_down / (SPREAD_DOWN * height), x * spread_across / (SPREAD_ACROSS * width)
    rows, columns = mean(y) + down + (height - 1) / 2, mean(x) + slant * down + across + (width - 1) / 2
    return (_sampled(pixels, rows, columns) / WHITE).astype(np.float32)
