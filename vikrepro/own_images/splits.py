"""How a folder's images are divided into training and held-out ones."""

import numpy as np
import pandas as pd
from sklearn.utils import Bunch

from vikrepro.study.data import checksum

MIN_CLASS_IMAGES = 8  # two to hold out, and enough for five-way cross-validation


def distinct_images(data: Bunch) -> np.ndarray:
    """Return the rows of a `load_folder` result that are not exact copies of an earlier image of their class."""
    keys = pd.DataFrame({"class": data.target, "pixels": [checksum(image) for image in data.images]})
    return np.flatnonzero(~keys.duplicated())


def hold_out(data: Bunch, rows: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Split some rows of a `load_folder` result, holding out a quarter of each class. Classes take turns in each."""
    counts = np.bincount(data.target[rows], minlength=len(data.target_names))
    if len(counts) < 2:
        raise ValueError(f"A classifier needs at least two classes, but the folder has only {data.target_names[0]!r}.")
    if few := [name for name, count in zip(data.target_names, counts, strict=True) if count < MIN_CLASS_IMAGES]:
        raise ValueError(f"Each class needs at least {MIN_CLASS_IMAGES} different images, and these have fewer: {few}.")
    rows = np.random.RandomState(seed).permutation(rows)
    turns = pd.Series(rows).groupby(data.target[rows]).cumcount().to_numpy()
    order = np.argsort(turns, kind="stable")
    rows, held = rows[order], turns[order] % 4 == 3
    return rows[~held], rows[held]
