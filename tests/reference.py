"""Hui's equations, transcribed slowly in double precision, a patch at a time. Shares no code with the package."""

import math

import numpy as np


def keys_cubic(t, a=-0.75):
    t = abs(t)
    if t <= 1:
        return (a + 2) * t**3 - (a + 3) * t**2 + 1
    return a * t**3 - 5 * a * t**2 + 8 * a * t - 4 * a if t < 2 else 0.0


def warp(image, top, left, side, transform):
    margin, centre = 2 * side, (side - 1) / 2
    padded = np.pad(image.astype(float), [(margin, margin), (margin, margin), (0, 0)], mode="symmetric")
    patch = np.zeros((side, side, image.shape[2]))
    for row, column in np.ndindex(side, side):
        y, x = np.array(transform.matrix) @ [row - centre, column - centre] + [top, left] + centre + margin
        rows, columns = (range(math.floor(at) - 1, math.floor(at) + 3) for at in (y, x))
        weights = np.outer([keys_cubic(y - i) for i in rows], [keys_cubic(x - j) for j in columns])
        patch[row, column] = np.tensordot(weights, padded[rows.start : rows.stop, columns.start : columns.stop])
    return 255 - patch if transform.invert else patch


def pool_quadrants(codes, pool=np.mean):
    halves = [[slice(0, math.ceil(n / 2)), slice(math.floor(n / 2), n)] for n in codes.shape[:2]]
    return np.concatenate([pool(codes[rows, columns], axis=(0, 1)) for rows in halves[0] for columns in halves[1]])


def triangle(y, atoms, views=(), threshold=0):
    """The codes of `atoms`, each the maximum over itself and its views (eq. 4)."""
    distances = np.linalg.norm(y - atoms, axis=1)
    reach = distances.mean() - threshold * distances.std()
    return np.max([np.maximum(0, reach - np.linalg.norm(y - each, axis=1)) for each in (atoms, *views)], axis=0)


class Network:
    """A fitted network's whitening and base atoms, applied by the book."""

    def __init__(self, fitted):
        self.sides, self.strides, self.root = fitted.sides, fitted.strides, fitted.root
        self.pool = np.max if fitted.pooling == "max" else np.mean
        self.means = [layer.mean.astype(float) for layer in fitted.layers_]
        self.whitenings = [layer.whitening.astype(float) for layer in fitted.layers_]
        self.atoms = [layer.atoms[: len(layer.handicaps)].astype(float) for layer in fitted.layers_]
        self._whitened = {}

    def descriptor(self, layer, patch):
        if layer == 0:
            values, floor = patch.ravel().astype(float), 10
        else:
            values, floor = pool_quadrants(self.code_map(layer - 1, patch), self.pool), 1e-3
            values = np.sqrt(values) if self.root else values
        return (values - values.mean()) / np.sqrt(values.var() + floor)

    def whitened(self, layer, patch):
        """The f(y) of §3.1."""
        key = (layer, patch.tobytes())
        if key not in self._whitened:
            self._whitened[key] = (self.descriptor(layer, patch) - self.means[layer]) @ self.whitenings[layer]
        return self._whitened[key]

    def code_map(self, layer, image, views=(), threshold=0):
        side, stride = self.sides[layer], self.strides[layer]
        tops, lefts = (range(0, n - side + 1, stride) for n in image.shape[:2])
        whitened = [[self.whitened(layer, image[i : i + side, j : j + side]) for j in lefts] for i in tops]
        return np.array([[triangle(y, self.atoms[layer], views, threshold) for y in line] for line in whitened])

    def view_dictionary(self, images, places, membership, transform):
        """Eq. 3, for a membership matrix C of shape (atoms, patches)."""
        top = len(self.atoms) - 1
        warped = [warp(images[image], row, column, self.sides[top], transform) for image, row, column in places]
        transformed = np.array([self.whitened(top, patch) for patch in warped]).T
        dictionary = transformed @ membership.T / (np.ones(len(places)) @ membership.T)
        return (dictionary / np.linalg.norm(dictionary, axis=0)).T
