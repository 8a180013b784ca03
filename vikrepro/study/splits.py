"""How a data set is divided into training and held-out images."""

from dataclasses import dataclass

import numpy as np
from sklearn.utils import Bunch

from vikrepro.study.settings import CaltechSettings, HuiSettings, JiaSettings


@dataclass(frozen=True)
class Split:
    """Dictionaries learn from `unlabelled`. Each of `folds` trains a classifier, which is scored on `held_out`.

    `folds` and `held_out` are rows of `images` and `target`, which hold no image that the two do not use.
    """

    description: str
    unlabelled: np.ndarray
    images: np.ndarray
    target: np.ndarray
    folds: list[np.ndarray]
    held_out: slice


def make_split(data: Bunch, settings: HuiSettings, score_on: str) -> Split:
    """Draw independent class-balanced folds from the training images, to be scored on "test" or "validation".

    Validation images are the last of the training set. They join no fold and no dictionary.
    """
    if score_on == "test":
        n_pool, held_images, held_target = len(data.train_images), data.test_images, data.test_target
    elif score_on == "validation":
        n_pool = max(0, len(data.train_images) - settings.n_validation)
        held_images, held_target = data.train_images[n_pool:], data.train_target[n_pool:]
    else:
        raise ValueError(f'score_on must be "test" or "validation", not {score_on!r}.')

    classes = [np.flatnonzero(data.train_target[:n_pool] == label) for label in range(len(data.target_names))]
    if settings.labels_per_class > (fewest := min(map(len, classes))):
        raise ValueError(f"labels_per_class={settings.labels_per_class}, but one class has only {fewest} images.")
    random = np.random.RandomState(0)  # not the dictionary's seed: every seed is scored on the same folds
    folds = [
        np.concatenate([random.choice(members, settings.labels_per_class, replace=False) for members in classes])
        for _ in range(settings.folds)
    ]
    used = np.unique(folds)
    return Split(
        description=f"{data.name}: {settings.folds} folds of {settings.labels_per_class} labels a class, "
        f"scored on {len(held_images):,} {score_on} images",
        unlabelled=data.train_images[:n_pool],
        images=np.concatenate([data.train_images[used], held_images]),
        target=np.concatenate([data.train_target[used], held_target]),
        folds=[np.searchsorted(used, fold) for fold in folds],
        held_out=slice(len(used), None),
    )


def shuffled(data: Bunch, settings: JiaSettings) -> Bunch:
    """Return `n_train` training images in a fixed random order, and the test images.

    `images` and `target` hold them all. `train` and `test` are slices of them, and `fit` and `validation` divide
    `train`, so that each part of a large feature matrix is a view.
    """
    order = np.random.RandomState(0).permutation(len(data.train_images))[: settings.n_train]
    if (n_fit := len(order) - settings.n_validation) < 1:
        raise ValueError(f"n_validation={settings.n_validation} leaves none of the {len(order)} training images.")
    return Bunch(
        description=f"{data.name}: {len(order):,} training and {len(data.test_images):,} test images",
        images=np.concatenate([data.train_images[order], data.test_images]),
        target=np.concatenate([data.train_target[order], data.test_target]),
        train=slice(len(order)),
        test=slice(len(order), None),
        fit=slice(n_fit),
        validation=slice(n_fit, len(order)),
    )


def class_splits(data: Bunch, settings: CaltechSettings) -> Bunch:
    """Return `folds`, random pairs of (training, test) rows, and the `images` and `target` that they use."""
    classes = [np.flatnonzero(data.target == label) for label in range(len(data.target_names))]
    if (labels := settings.labels_per_class) >= (fewest := min(map(len, classes))):
        raise ValueError(f"labels_per_class={labels} leaves no test image in a class of {fewest}.")
    random, end = np.random.RandomState(0), settings.tests_per_class and labels + settings.tests_per_class
    classes = [random.permutation(members)[:end] for members in classes]
    used, folds = np.sort(np.concatenate(classes)), []
    for _ in range(settings.folds):
        train = np.searchsorted(used, np.concatenate([random.permutation(members)[:labels] for members in classes]))
        folds.append((train, np.delete(np.arange(len(used)), train)))
    return Bunch(
        description=f"{data.name}: {len(classes)} classes, {settings.folds} splits of {labels} training images a "
        f"class, each scored on the other {len(folds[0][1]):,}",
        images=[data.images[index] for index in used],
        target=data.target[used],
        folds=folds,
    )
