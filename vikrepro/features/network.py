"""Hui's feature pooling network with view-invariant K-means, as a scikit-learn transformer."""

import logging
from collections.abc import Sequence
from functools import reduce
from numbers import Integral, Real
from types import ModuleType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from vikrepro import kernels
from vikrepro.features.images import check_images, check_shape, empty_features, padded, to_pixels, where_features_go
from vikrepro.features.invariances import PAPER_INVARIANCES, check_invariances
from vikrepro.features.kmeans import Clustering, gain_shape_kmeans
from vikrepro.features.lasso_layer import LassoCoder
from vikrepro.features.layer import (
    CODE_FLOOR,
    PIXEL_FLOOR,
    Coder,
    Field,
    Layer,
    batch_size,
    check_learning_memory,
    whitened_samples,
)
from vikrepro.features.patches import Patches
from vikrepro.features.pooling import Pooling
from vikrepro.features.transformer import ImageTransformer
from vikrepro.features.views import Group, add_views, mix_groups, multi_groups
from vikrepro.kernels import Array, Floor

log = logging.getLogger(__name__)

N_QUADRANTS = 4


class VIKNetwork(ImageTransformer):
    """Image features from layers of K-means dictionaries, the top one made invariant to chosen transforms.

    Each layer contrast-normalises and whitens its descriptors and gives them triangle codes, which are pooled 2 x 2:
    inside a window for the next layer, and over the image for the features. The defaults are the paper's system.
    Images are (N, H, W, C) or (N, H, W), as uint8 from 0 to 255 or floats from 0 to 1.

    Parameters
    ----------
    dictionary_sizes : ints
        Atoms in each layer. `sides`, `strides`, `zca_epsilons` and `n_components` need an entry for each.
    sides : ints
        Each layer's receptive field in pixels (§3.2), in rising order.
    strides : ints
        Pixels between a layer's positions. Each is a multiple of the one before.
    n_patches : int
        Random patches that each layer learns from.
    invariances : names from `vikrepro.features.INVARIANCES`, functions, or `vikrepro.features.Invariance`s
        `()` is the base system. A function takes patches (N, side, side, C) from 0 to 1, and returns them transformed.
    mode : "mix" or "multi"
        "mix" gives each top atom one of the invariances (§3.3); "multi" repeats the dictionary for each (§3.2).
    converted_fraction : float from 0 to 1
        The share of atoms that "mix" converts.
    append_lower_layers : bool
        Whether the features include the lower layers' (§4).
    append_base : bool
        Whether they include the top dictionary without views, beside its invariant versions (§3.2).
    code : "triangle", "lasso" or "lasso_max"
        The top layer's code. "lasso" sums over an atom's views (§3.1), and the others take the maximum.
        The dictionaries do not depend on it or on `lasso_penalty`, so both may be changed after `fit`.
    lasso_penalty : float
        The weight of |s|₁ beside |y - s D|² / 2. A smaller one gives denser codes, more slowly.
    grid : int or ints
        The cells a side in which the top layer's codes are pooled. `(2, 3)` adds §5.3's extra pooling.
    pooling : "average" or "max"
        How every layer pools over positions.
    zca_epsilons : floats
        What whitening adds to each eigenvalue.
    n_components : ints or Nones
        Leading principal components that each layer keeps; None keeps all. A single value serves every layer.
    root : bool
        Whether a layer reads the square roots of the pooled codes below.
    padding : int
        Pixels by which images are extended, as in a mirror, so that windows cover their edges too.
    saturation : float from 0 to 1
        The share of their colour that pixels keep. Less leaves more atoms for shape.
    threshold : float
        How many deviations of the distances the top triangle code's threshold lies below their mean.
    soft_pooling : bool
        Whether a feature is its code's root mean square under a Gaussian, whose deviation is half a cell.
    n_iterations : int
        K-means iterations.
    device : "auto", "cpu" or "gpu"
    random_state : int, RandomState or None
        With one seed, networks that differ only in their views share every base dictionary.

    Attributes
    ----------
    layers_ : list of Layer
        Whitening and atoms, in NumPy arrays whatever the device.
    columns_ : DataFrame
        A row for each feature: its `layer` (from 1), `quadrant`, `dictionary` ("base", "mix" or "multi"), `atom`,
        `invariance` ("none" without views) and `grid`. On any grid, `quadrant` numbers the cells row by row.
    image_shape_ : (H, W, C)

    References
    ----------
    Ka-yu Hui, "Direct Modeling of Complex Invariances for Visual Object Features", ICML 2013.
    """

    def __init__(
        self,
        dictionary_sizes: Sequence[int] = (200, 400, 6400),
        *,
        sides: Sequence[int] = (4, 8, 16),
        strides: Sequence[int] = (1, 2, 4),
        n_patches: int = 400_000,
        invariances: Sequence[Any] = PAPER_INVARIANCES,
        mode: str = "mix",
        converted_fraction: float = 1.0,
        append_lower_layers: bool = True,
        append_base: bool = False,
        code: str = "triangle",
        lasso_penalty: float = 1.0,
        grid: int | Sequence[int] = 2,
        pooling: str = "average",
        zca_epsilons: Sequence[float] = (0.1, 1.0, 1.0),
        n_components: Sequence[int | None] | int | None = (None, 128, 512),
        root: bool = True,
        padding: int = 0,
        saturation: float = 1.0,
        threshold: float = 0.0,
        soft_pooling: bool = False,
        n_iterations: int = 5,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.dictionary_sizes = dictionary_sizes
        self.sides = sides
        self.strides = strides
        self.n_patches = n_patches
        self.invariances = invariances
        self.mode = mode
        self.converted_fraction = converted_fraction
        self.append_lower_layers = append_lower_layers
        self.append_base = append_base
        self.code = code
        self.lasso_penalty = lasso_penalty
        self.grid = grid
        self.pooling = pooling
        self.zca_epsilons = zca_epsilons
        self.n_components = n_components
        self.root = root
        self.padding = padding
        self.saturation = saturation
        self.threshold = threshold
        self.soft_pooling = soft_pooling
        self.n_iterations = n_iterations
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn each layer's whitening and dictionary (eq. 2) in turn, then the top layer's views (eq. 3)."""
        self._check_layers()
        self._check_code()
        groups, poolings = self._top_groups(), self._feature_poolings()
        device = kernels.for_device(self.device)
        images = kernels.move(check_images(X, self.sides[len(self.dictionary_sizes) - 1] - 2 * self.padding), device)
        random = check_random_state(self.random_state)
        fields = self._fields(images.shape[3])
        for field, n_components in zip(fields, self._components(), strict=False):
            check_learning_memory(self.n_patches, field, n_components)

        layers: list[Layer] = []
        for index, field in enumerate(fields):
            log.info("learning layer %d: %d atoms", index + 1, self.dictionary_sizes[index])
            patches = Patches.sample(images, self.n_patches, int(self.sides[index]), random, self.padding)
            layer, clustering = self._fit_layer(layers, field, patches, random)
            layers.append(layer)
        layers[-1] = add_views(layers, patches, clustering, groups)

        self.layers_ = [layer.on_host() for layer in layers]
        self.image_shape_ = images.shape[1:]
        self.columns_ = self._describe_columns(groups, poolings)
        self._poolings = poolings
        return self

    @property
    def _n_features_out(self) -> int:
        return len(self.columns_)

    def transform(self, X: ArrayLike) -> Array:
        """Return the pooled codes as float32, a row for each image; `columns_` says what each column is.

        On a GPU, CuPy images give CuPy features.
        """
        check_is_fitted(self)
        device = kernels.for_device(self.device)
        images, xp = where_features_go(check_shape(X, self.image_shape_), device)
        *lower, top = coders = self._coders(device)
        out = empty_features(len(images), len(self.columns_), np.float32, xp)

        def encode(rows: slice) -> list[Array]:
            below, pooled = to_pixels(padded(device.to_device(images[rows]), self.padding)), []
            for index, coder in enumerate(lower):
                below = coder.encode(below)
                if index in self._poolings:
                    pooled.append(self._poolings[index].pool(below))
            return [device.xp.concatenate([*pooled, *top.pool(below, [self._poolings[len(lower)]])], axis=1)]

        shape, fused = padded(images[:1], self.padding).shape[1:], self._poolings[len(lower)].is_plain
        device.fill_rows([out], encode, batch_size(coders, shape, device, fused))
        return out

    def code_patches(self, patches: ArrayLike) -> pd.DataFrame:
        """Return the top layer's codes for patches of its own size, in columns named (invariance, atom)."""
        check_is_fitted(self)
        side, top, device = self.sides[len(self.layers_) - 1], len(self.layers_), kernels.for_device(self.device)
        stack = kernels.move(check_shape(patches, (side, side, self.image_shape_[2])), device)
        coders = self._coders(device)
        names = self.columns_[self.columns_["layer"] == top].head(coders[-1].book.n_codes)
        codes = np.empty((len(stack), len(names)), np.float32)

        def encode(rows: slice) -> list[Array]:
            return [reduce(lambda below, coder: coder.encode(below), coders, to_pixels(stack[rows]))[:, 0, 0]]

        device.fill_rows([codes], encode, batch_size(coders, stack.shape[1:], device))
        return pd.DataFrame(codes, columns=pd.MultiIndex.from_frame(names[["invariance", "atom"]]))

    def _coders(self, device: ModuleType) -> list[Coder]:
        self._check_code()
        *lower, top = self.layers_
        coders = [layer.coder(device) for layer in lower]
        if self.code != "triangle":
            return [*coders, LassoCoder(top, device, self.lasso_penalty, maximum=self.code == "lasso_max")]
        return [*coders, top.coder(device, threshold=float(self.threshold))]

    def _fit_layer(
        self, lower: list[Layer], field: Field, patches: Patches, random: np.random.RandomState
    ) -> tuple[Layer, Clustering]:
        index = len(lower)
        epsilon, n_components = self.zca_epsilons[index], self._components()[index]
        samples, mean, whitening = whitened_samples(patches, lower, field, Floor(epsilon), n_components)
        clustering = gain_shape_kmeans(samples, int(self.dictionary_sizes[index]), self.n_iterations, random)
        return Layer.without_views(field, mean, whitening, clustering.atoms), clustering

    def _components(self) -> Any:
        return self.n_components if np.iterable(self.n_components) else [self.n_components] * len(self.dictionary_sizes)

    def _fields(self, channels: int) -> list[Field]:
        sides, strides = ([int(value) for value in values] for values in (self.sides, self.strides))
        fields = [Field(sides[0], strides[0], sides[0] ** 2 * channels, PIXEL_FLOOR, saturation=float(self.saturation))]
        for below in range(len(self.dictionary_sizes) - 1):
            gaps, ragged = divmod(sides[below + 1] - sides[below], strides[below])
            step, misaligned = divmod(strides[below + 1], strides[below])
            if ragged or misaligned:
                raise ValueError(
                    f"strides={self.strides}: layer {below + 1}'s stride must divide both the next layer's "
                    f"and {sides[below + 1] - sides[below]}, the difference between their receptive fields."
                )
            size = N_QUADRANTS * int(self.dictionary_sizes[below])
            options = {"reads_pixels": False, "maximum": self.pooling == "max", "root": bool(self.root)}
            fields.append(Field(gaps + 1, step, size, CODE_FLOOR, **options))
        return fields

    def _top_groups(self) -> list[Group]:
        invariances = check_invariances(self.invariances)
        if self.mode not in ("mix", "multi"):
            raise ValueError(f'mode must be "mix" or "multi", not {self.mode!r}.')
        if not 0 <= self.converted_fraction <= 1:
            raise ValueError(f"converted_fraction must be from 0 to 1, not {self.converted_fraction}.")
        n_atoms = self.dictionary_sizes[-1]
        if self.mode == "mix":
            invariant = mix_groups(n_atoms, invariances, self.converted_fraction)
        else:
            invariant = multi_groups(n_atoms, invariances)
        return [Group(range(n_atoms)), *invariant] if self.append_base or not invariant else invariant

    def _feature_poolings(self) -> dict[int, Pooling]:
        """Return how each layer that gives features is pooled, by its index."""
        if self.pooling not in ("average", "max"):
            raise ValueError(f'pooling must be "average" or "max", not {self.pooling!r}.')
        top = len(self.dictionary_sizes) - 1
        grids = dict.fromkeys(range(top) if self.append_lower_layers else (), 2) | {top: self.grid}
        soft = bool(self.soft_pooling)
        checked = {layer: Pooling.checked(grid, 2 if soft else self.pooling) for layer, grid in grids.items()}
        return {layer: pooling._replace(overlap=True, soft=soft) for layer, pooling in checked.items()}

    def _describe_columns(self, top_groups: list[Group], poolings: dict[int, Pooling]) -> pd.DataFrame:
        groups = [[Group(range(size))] for size in self.dictionary_sizes[:-1]] + [top_groups]
        rows = [
            (layer + 1, cell, group.dictionary, atom, group.invariance.name, grid)
            for layer, pooling in poolings.items()
            for grid in pooling.grids
            for cell in range(grid**2)
            for group in groups[layer]
            for atom in group.atoms
        ]
        return pd.DataFrame(rows, columns=["layer", "quadrant", "dictionary", "atom", "invariance", "grid"])

    def _check_code(self) -> None:
        if self.code not in ("triangle", "lasso", "lasso_max"):
            raise ValueError(f'code must be "triangle", "lasso" or "lasso_max", not {self.code!r}.')
        if not (isinstance(self.lasso_penalty, Real) and 0 < self.lasso_penalty < np.inf):
            raise ValueError(f"lasso_penalty must be a positive number, not {self.lasso_penalty!r}.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold < np.inf):
            raise ValueError(f"threshold must be a number, and not negative; not {self.threshold!r}.")

    def _check_layers(self) -> None:
        if np.ndim(self.dictionary_sizes) != 1 or not len(self.dictionary_sizes):
            raise ValueError(f"dictionary_sizes must list a size for each layer, not {self.dictionary_sizes!r}.")
        depth = len(self.dictionary_sizes)
        kinds: dict[str, Any] = {
            "dictionary_sizes": Integral,
            "sides": Integral,
            "strides": Integral,
            "zca_epsilons": Real,
            "n_components": Integral,
        }
        for name, kind in kinds.items():
            values = self._components() if name == "n_components" else getattr(self, name)
            if np.ndim(values) != 1 or len(values) < depth:
                raise ValueError(f"{name} needs an entry for each of the {depth} layers, not {values!r}.")
            for value in values:
                if not ((isinstance(value, kind) and value > 0) or (value is None and name == "n_components")):
                    raise ValueError(f"{name} must hold positive {kind.__name__.lower()} numbers, not {values!r}.")
        if self.sides[0] < 2 or np.any(np.diff(self.sides) <= 0):
            raise ValueError(f"sides must rise, from at least 2; not {self.sides!r}.")
        check_scalar(self.padding, "padding", Integral, min_val=0, max_val=self.sides[depth - 1])
        if not (isinstance(self.saturation, Real) and 0 <= self.saturation <= 1):
            raise ValueError(f"saturation must be from 0 to 1, not {self.saturation!r}.")
        check_scalar(self.n_iterations, "n_iterations", Integral, min_val=1)
        check_scalar(self.n_patches, "n_patches", Integral)
        if self.n_patches < max(self.dictionary_sizes):
            raise ValueError(f"n_patches={self.n_patches} is fewer than the {max(self.dictionary_sizes)} atoms.")
