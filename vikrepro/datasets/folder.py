"""Your own images: a folder with a subfolder for each class, or any folder."""

import os
import unicodedata
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from vikrepro.datasets.pictures import read_picture
from vikrepro.kernels.memory import MAX_SIDE, check_memory

_SYSTEM_NAMES = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "thumbs.db"}
_UNLABELLED_NAMES = {"", "unlabelled", "unlabeled"}
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}
_MAX_DECODERS = 8  # each may hold a whole photograph


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield what is not hidden, following links unless they lead in a circle."""
    above |= {folder.resolve()}
    for path in sorted(folder.iterdir(), key=lambda path: _composed(path.name)):
        if path.name.startswith(".") or path.name.lower() in _SYSTEM_NAMES:
            continue
        if not path.is_dir():
            yield path
        elif path.resolve() not in above:
            yield from _files(path, above)


def load_images(path: str | os.PathLike[str], size: int | tuple[int, int] = 32, *, grey: bool = False) -> Bunch:
    """Read every image in and under a folder, as `load_folder` does, and return `images` and `filenames`."""
    folder, shape = Path(path).expanduser(), (size, size) if isinstance(size, Integral) else size
    if np.shape(shape) != (2,) or not all(
        isinstance(side, Integral) and 1 <= int(side) <= MAX_SIDE for side in np.ravel(shape)
    ):
        raise ValueError(f"size must be a side, or a (height, width), from 1 to {MAX_SIDE} pixels; not {size!r}.")
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder.")
    height, width = map(int, np.ravel(shape))
    paths, pixels = list(_files(folder)), (height, width) if grey else (height, width, 3)
    check_memory(len(paths) * int(np.prod(pixels)), f"{len(paths):,} images of size {size}", "Choose a smaller size.")
    images, filenames = np.empty((len(paths), *pixels), np.uint8), list[str]()
    with ThreadPoolExecutor(min(_MAX_DECODERS, os.cpu_count() or 1)) as pool:
        for file, picture in zip(paths, pool.map(lambda file: read_picture(file, (height, width)), paths), strict=True):
            if picture is not None:
                images[len(filenames)] = Image.fromarray(picture).convert("L") if grey else picture
                filenames.append(file.relative_to(folder).as_posix())
    if not filenames:
        raise ValueError(f"{folder} holds no images.")
    return Bunch(images=images[: len(filenames)], filenames=filenames)


def load_folder(path: str | os.PathLike[str], size: int | tuple[int, int] = 32, *, grey: bool = False) -> Bunch:
    """Read a folder that has a subfolder of images for each class.

    Images are turned upright, converted to sRGB, laid on white and stretched to one size. Hidden files and files that
    are not images are passed over. An image that cannot be read is an error that names it.

    Parameters
    ----------
    path : path
        Images directly in it, or in a subfolder named `unlabelled` or `unlabeled`, have no label.
    size : int or (height, width)
        At most 1,024 pixels a side.
    grey : bool
        Whether the images are (N, H, W), not (N, H, W, 3).

    Returns
    -------
    Bunch
        `images`, as uint8; `target`, an index into the sorted `target_names`; `labels`, each image's class name;
        `filenames`, relative to `path`; and `unlabelled_images` and `unlabelled_filenames`, which may be empty.
    """
    found = load_images(path, size, grey=grey)
    classes = np.array([_composed("".join(PurePosixPath(name).parent.parts[:1])) for name in found.filenames])
    labelled = np.array([name.lower() not in _UNLABELLED_NAMES for name in classes])
    names, target = np.unique(classes[labelled], return_inverse=True)
    if not len(names):
        raise ValueError(f"{path} has no subfolder of images for a class. `load_images` reads images without labels.")
    if {name.lower() for name in names} <= _SPLIT_NAMES:
        raise ValueError(f"The subfolders of {path} are splits, not classes: {', '.join(names)}. Pass one of them.")
    filenames = np.array(found.filenames)
    return Bunch(
        images=found.images if labelled.all() else found.images[labelled],
        target=target,
        target_names=names.tolist(),
        labels=names[target],
        filenames=filenames[labelled].tolist(),
        unlabelled_images=found.images[~labelled],
        unlabelled_filenames=filenames[~labelled].tolist(),
    )
