"""The images that a profile runs on."""

import hashlib
import sys
from collections.abc import Callable

import numpy as np
from scipy.ndimage import zoom
from sklearn.datasets import load_digits
from sklearn.utils import Bunch

from vikrepro.datasets import load_caltech101, load_cifar10, load_mnist, load_stl10
from vikrepro.study.settings import load_settings

BENCHMARKS = CIFAR10, MNIST, CALTECH101, STL10 = "CIFAR-10", "MNIST", "Caltech-101", "STL-10"
TINTED_DIGITS = "tinted digits"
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


def mixed_digits() -> Bunch:
    """Return the digits in differing sizes on grainy paper, with the `images` and `target` of `load_caltech101`."""
    digits, random = load_digits(), np.random.RandomState(0)
    images = [zoom(image, random.uniform(5, 7, 2), order=1) for image in digits.images]
    images = [np.round(15 * image + random.uniform(0, 15, image.shape)).astype(np.uint8) for image in images]
    return Bunch(images=images, target=digits.target, target_names=[str(name) for name in digits.target_names])


def load_dataset(dataset: str) -> Bunch:
    """Return a profile's data set, with the `name` that its results carry."""
    loaders: dict[str, tuple[str, Callable[[], Bunch]]] = {
        "cifar10": (CIFAR10, load_cifar10),
        "mnist": (MNIST, load_mnist),
        "caltech101": (CALTECH101, load_caltech101),
        "stl10": (STL10, load_stl10),
        "digits": (TINTED_DIGITS, tinted_digits),
        "mixed_digits": ("digits of mixed sizes", mixed_digits),
    }
    name, load = loaders[dataset]
    return Bunch(**load(), name=name)


def checksum(*arrays: np.ndarray) -> str:
    """Return the SHA-256 of some arrays' values."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def describe_dataset(data: Bunch) -> str:
    """Return a data set's name and checksum."""
    images = data.get("images") or [data.train_images, data.test_images]
    labels = [data[field].astype(np.uint8) for field in ("target", "train_target", "test_target") if field in data]
    return f"{data.name}, SHA-256 {checksum(*images, *labels)}"


if __name__ == "__main__":  # the pipeline's first stages, so that a download shows its progress in the terminal
    try:
        print(describe_dataset(load_dataset(load_settings(*sys.argv[1:]).dataset)))
    except (OSError, ValueError) as error:
        sys.exit(str(error))
