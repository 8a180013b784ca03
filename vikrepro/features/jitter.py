"""Random views of whole images, which leave their class as it is."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.linalg import expm

from vikrepro.features.images import WHITE, padded, to_pixels

_TURN_HUE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]]) / 3**0.5  # generates rotations about the grey axis


class Jitter(NamedTuple):
    """How far a view may depart from its image. Each amount is drawn uniformly, and zeros leave the image as it is."""

    crop: float = 0.65  # the share of the area that may be cut away
    stretch: float = 0.25  # the logarithm of the change in aspect ratio
    shift: float = 0.05  # the share of a side by which the crop may leave the image
    rotation: float = 10.0  # degrees
    shear: float = 0.0
    lighting: float = 0.5  # the relative change in each of brightness, contrast and saturation
    hue: float = 36.0  # degrees
    grey: float = 0.3  # the chance of losing all colour

    def check(self) -> None:
        """Raise unless every amount is in its range."""
        for name, value in self._asdict().items():
            limit = {"rotation": 180, "hue": 180, "crop": 0.95}.get(name, 1)
            if not (isinstance(value, Real) and 0 <= float(value) <= limit):
                raise ValueError(f"The jitter's {name} must be from 0 to {limit}, not {value!r}.")

    def __call__(self, image: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Return a view of a checked (H, W, C) image, as floats from 0 to 1."""
        pixels = self._warp(to_pixels(image), random) / WHITE
        brightness, contrast, saturation = 1 + self.lighting * random.uniform(-1, 1, 3)
        if pixels.shape[2] == 3:
            turn, to_grey = expm(np.radians(self.hue * random.uniform(-1, 1)) * _TURN_HUE), np.full((3, 3), 1 / 3)
            pixels = pixels @ (to_grey + saturation * (random.random() >= self.grey) * (turn - to_grey))
        return np.clip(brightness * (pixels.mean() + contrast * (pixels - pixels.mean())), 0, 1).astype(np.float32)

    def _warp(self, pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        (height, width, _), margin = pixels.shape, max(pixels.shape[:2]) // 4
        stretch, angle, shear = random.uniform(-1, 1, 3) * (self.stretch, np.radians(self.rotation), self.shear)
        size, shares = np.array([width, height]), np.exp([stretch / 2, -stretch / 2])
        shares *= np.sqrt(1 - self.crop * random.random())
        matrix = np.array([[np.cos(angle), shear - np.sin(angle)], [np.sin(angle), np.cos(angle)]]) * shares
        centre = margin + size * (0.5 + random.uniform(-1, 1, 2) * (np.maximum(1 - shares, 0) / 2 + self.shift))
        affine = np.column_stack([matrix, centre - matrix @ size / 2]).ravel().tolist()
        planes = (Image.fromarray(plane) for plane in np.moveaxis(padded(pixels[None], margin)[0], 2, 0))
        warp = ((width, height), Image.Transform.AFFINE, affine, Image.Resampling.BICUBIC)
        return np.dstack([np.asarray(plane.transform(*warp)) for plane in planes])
