"""What counts as a stack of images, and the pixel scale that the layers work in."""

from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from vikrepro import kernels
from vikrepro.kernels import Array
from vikrepro.kernels.memory import MAX_SIDE, check_memory

WHITE = 255
_FLOAT_SLACK = 0.5  # resampling overshoots 0 and 1 a little; other scales, such as 0-255 or ±1, miss by more


def check_images(images: ArrayLike, min_side: int, max_side: float = MAX_SIDE) -> Array:
    """Return `images` as (N, H, W, C) without copying them, or raise an error that names what is wrong."""
    if isinstance(images, list | tuple) and len({np.shape(image) for image in images}) > 1:
        raise ValueError("The images differ in size. `load_folder` and `load_images` bring them to one.")
    stack = kernels.for_array(images).xp.asarray(images)
    shape = stack.shape
    if stack.ndim == 3:
        stack = stack[..., None]
    if stack.ndim != 4 or stack.size == 0:
        raise ValueError(f"Images must have the shape (N, H, W, C) or (N, H, W) with N ≥ 1, not {shape}.")
    if stack.shape[3] > 4:
        raise ValueError(f"Images of shape {shape} have over 4 channels. If channels come first, move them last.")
    if min(stack.shape[1:3]) < min_side:
        raise ValueError(f"Images must be at least {min_side} pixels a side; (N, H, W[, C]) is {shape}.")
    if max(stack.shape[1:3]) > max_side:
        raise ValueError(f"Images must be at most {max_side} pixels a side; (N, H, W[, C]) is {shape}. Reduce them.")
    if stack.dtype.kind == "f":
        low, high = float(stack.min()), float(stack.max())
        if not np.isfinite([low, high]).all():
            raise ValueError("The images contain NaN or infinity.")
        if low < -_FLOAT_SLACK or high > 1 + _FLOAT_SLACK:
            raise ValueError(f"Float pixels must run from 0 to 1, not {low:g} to {high:g}. Rescale, or pass uint8.")
    elif stack.dtype != np.uint8:
        raise ValueError(f"Pixels must be uint8 (0 to 255) or floats (0 to 1), not {stack.dtype}.")
    return stack


def check_shape(images: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return checked images, which must have the shape (H, W, C) that an estimator was fitted to."""
    stack = check_images(images, min_side=1)
    if stack.shape[1:] != shape:
        raise ValueError(f"The images must have the fitted shape (H, W, C) = {shape}, not {stack.shape[1:]}.")
    return stack


def where_features_go(images: Array, device: ModuleType) -> tuple[Array, ModuleType]:
    """Return images that `device` can read, and the module of their features: CuPy only from CuPy on a GPU."""
    source = kernels.for_array(images)
    return (images, device.xp) if source is device else (source.to_host(images), np)


def empty_features(n_images: int, width: int, dtype: type | str, xp: ModuleType = np) -> Array:
    """Return the array that an estimator's `transform` fills."""
    if xp is np:
        job = f"{width:,} features of {n_images:,} images"
        check_memory(n_images * int(width) * np.dtype(dtype).itemsize, job, "Transform fewer images at a time.")
    return xp.empty((n_images, width), dtype)


def to_pixels(images: Array) -> Array:
    """Return checked images as contiguous single-precision values from 0 to `WHITE`."""
    pixels = kernels.for_array(images).xp.ascontiguousarray(images, dtype=np.float32)
    return pixels if images.dtype == np.uint8 else pixels * np.float32(WHITE)


def padded(images: Array, margin: int) -> Array:
    """Return images extended on every side, as in a mirror."""
    widths = ((0, 0), (margin, margin), (margin, margin), (0, 0))
    return kernels.for_array(images).xp.pad(images, widths, "symmetric") if margin else images


def desaturated(pixels: Array, saturation: Array) -> Array:
    """Return pixels with each channel's difference from the channels' mean multiplied by `saturation`."""
    grey = sum(pixels[..., channel, None] for channel in range(pixels.shape[3])) / pixels.shape[3]
    return grey + saturation * (pixels - grey)
