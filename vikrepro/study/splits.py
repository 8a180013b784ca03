"""How a data set is divided into training and held-out images."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from vikrepro.study.settings import CaltechSettings, HuiSettings, JiaSettings, Table4Settings, WholeSettings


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


def draw_folds(target: np.ndarray, n_classes: int, labels_per_class: int, n_folds: int) -> list[np.ndarray]:
    """Return independent, class-balanced draws of rows."""
    classes = [np.flatnonzero(target == label) for label in range(n_classes)]
    if labels_per_class > (fewest := min(map(len, classes))):
        raise ValueError(f"labels_per_class={labels_per_class}, but one class has only {fewest} images.")
    random = np.random.RandomState(0)  # not the dictionary's seed: every seed is scored on the same folds
    return [
        np.concatenate([random.choice(members, labels_per_class, replace=False) for members in classes])
        for _ in range(n_folds)
    ]


def _official_folds(data: Bunch, settings: HuiSettings) -> list[np.ndarray]:
    n_folds, labels = len(data.folds), data.folds.shape[1] // len(data.target_names)
    if settings.folds > n_folds or settings.labels_per_class != labels:
        raise ValueError(f"{data.name} has {n_folds} official folds, with labels_per_class={labels}.")
    return list(data.folds[: settings.folds])


def _held_out(data: Bunch, settings: HuiSettings, score_on: str) -> tuple[int, np.ndarray, np.ndarray]:
    """Return how many training images remain, and the held-out images and their labels."""
    if score_on == "test":
        return len(data.train_images), data.test_images, data.test_target
    if score_on != "validation":
        raise ValueError(f'score_on must be "test" or "validation", not {score_on!r}.')
    n_pool = max(0, len(data.train_images) - settings.n_validation)
    return n_pool, data.train_images[n_pool:], data.train_target[n_pool:]


def _folds(data: Bunch, settings: HuiSettings, n_pool: int, score_on: str) -> list[np.ndarray]:
    if score_on == "test" and "folds" in data:
        return _official_folds(data, settings)
    return draw_folds(data.train_target[:n_pool], len(data.target_names), settings.labels_per_class, settings.folds)


def make_split(data: Bunch, settings: HuiSettings, score_on: str) -> Split:
    """Draw folds from the training images, to be scored on "test" or "validation".

    Validation images are the last of the training set. They join no fold and no dictionary. A data set's official
    folds, if it has any, are used with its test images.
    """
    n_pool, held_images, held_target = _held_out(data, settings, score_on)
    folds = _folds(data, settings, n_pool, score_on)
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


def resized(images: np.ndarray, side: int) -> np.ndarray:
    """Return images resampled to a square."""
    pictures = (Image.fromarray(image).resize((side, side), Image.Resampling.BICUBIC) for image in images)
    return np.stack([np.asarray(picture) for picture in pictures])


def reduced_split(data: Bunch, settings: Table4Settings, score_on: str) -> Split:
    """Return `make_split`'s folds with reduced images, and with the unlabelled images that the settings ask for."""
    split = make_split(data, settings, score_on)
    unlabelled = split.unlabelled if settings.learn_from == "training" else data.get("unlabelled_images")
    if unlabelled is None:
        raise FileNotFoundError(
            f'{data.name} has no unlabelled images. Add unlabeled_X.bin to its folder, or set learn_from="training".'
        )
    side = settings.image_side
    source = f"dictionaries from {len(unlabelled):,} {settings.learn_from} images"
    return replace(
        split,
        description=f"{split.description}; {side} × {side} pixels, {source}",
        unlabelled=resized(unlabelled, side),
        images=resized(split.images, side),
    )


def whole_split(data: Bunch, settings: WholeSettings, score_on: str = "test") -> Split:
    """Return one fold of `n_train` training images, to be scored on "test" images or on the last "validation" ones."""
    n_pool, held_images, held_target = _held_out(data, settings, score_on)
    images, target = (part[:n_pool][: settings.n_train] for part in (data.train_images, data.train_target))
    if settings.n_validation >= len(images):
        raise ValueError(f"n_validation={settings.n_validation} leaves none of the {len(images)} training images.")
    return Split(
        description=f"{data.name}: {len(images):,} training and {len(held_images):,} {score_on} images",
        unlabelled=images,
        images=np.concatenate([images, held_images]),
        target=np.concatenate([target, held_target]),
        folds=[np.arange(len(images))],
        held_out=slice(len(images), None),
    )


def with_folds(whole: Split, data: Bunch, settings: HuiSettings) -> Split:
    """Return a `whole_split` of the test images with `make_split`'s folds."""
    return replace(whole, folds=_folds(data, settings, whole.held_out.start, "test"))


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
