"""The images that a profile runs on, and their division into folds and held-out images."""

import hashlib
import sys
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits
from sklearn.utils import Bunch

from vikrepro.datasets import load_cifar10
from vikrepro.study.settings import Settings, read_profile

CIFAR10, TINTED_DIGITS = "CIFAR-10", "tinted digits"
_TRAINING_DIGITS = 1400


def enlarged_digits() -> Bunch:
    """Return scikit-learn's 8 x 8 digits as grey 32 x 32 images, with the fields of `load_cifar10`."""
    digits = load_digits()
    images = np.round(zoom(digits.images / 16, (1, 4, 4), order=1) * 255).astype(np.uint8)
    train, test = np.split(np.random.RandomState(0).permutation(len(images)), [_TRAINING_DIGITS])
    return Bunch(
        train_images=images[train],
        train_target=digits.target[train],
        test_images=images[test],
        test_target=digits.target[test],
        target_names=[str(name) for name in digits.target_names],
    )


def tinted_digits() -> Bunch:
    """Return the enlarged digits in random inks on random grainy papers: colour images that need no download."""
    data, random = enlarged_digits(), np.random.RandomState(0)
    for name in ("train_images", "test_images"):
        stroke = data[name][..., None] / 255
        paper, ink = (random.uniform(low, low + 100, (len(stroke), 1, 1, 3)) for low in (10, 145))
        grain = random.uniform(-8, 8, (*stroke.shape[:3], 3))
        data[name] = np.round(paper + stroke * (ink - paper) + grain).astype(np.uint8)
    return data


def load_dataset(dataset: str) -> Bunch:
    """Return a profile's data set, with the `name` that its results carry."""
    name, load = {"cifar10": (CIFAR10, load_cifar10), "digits": (TINTED_DIGITS, tinted_digits)}[dataset]
    return Bunch(**load(), name=name)


def checksum(*arrays: np.ndarray) -> str:
    """Return the SHA-256 of some arrays' values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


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


def make_split(data: Bunch, settings: Settings, score_on: str) -> Split:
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


def describe_dataset(data: Bunch) -> str:
    """Return a data set's name and checksum."""
    labels = [target.astype(np.uint8) for target in (data.train_target, data.test_target)]
    return f"{data.name}, SHA-256 {checksum(data.train_images, data.test_images, *labels)}"


if __name__ == "__main__":  # the pipeline's first stage, so that a download shows its progress in the terminal
    try:
        print(describe_dataset(load_dataset(read_profile(sys.argv[1])["shared"]["dataset"])))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
