"""CIFAR-10 (Alex Krizhevsky, Vinod Nair and Geoffrey Hinton), in its binary or its Python layout."""

import io
import os
import pickle
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from vikrepro.datasets.archive import open_tar
from vikrepro.datasets.download import data_home, fetch, has_md5

URL = "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz"
SHA256 = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
BINARY_MD5 = {
    "data_batch_1.bin": "5dd7e06a14cb22eb9f671a540d1b7c25",
    "data_batch_2.bin": "5ea93a67294ea407fff1d09f752e9692",
    "data_batch_3.bin": "942cd6a4bcdd0dd3c604fbe906cb4421",
    "data_batch_4.bin": "ae636b3ba5c66a11e91e8cb52e771fcb",
    "data_batch_5.bin": "53f37980c15c3d472c316c40844f3f0d",
    "test_batch.bin": "803d5f7f4d78ea53de84dbe85f74fb6d",
}
BINARY_NAMES = tuple(BINARY_MD5)
PYTHON_NAMES = tuple(name.removesuffix(".bin") for name in BINARY_NAMES)
CLASSES = ("airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck")
BATCH_IMAGES = 10_000
_PLANES = (3, 32, 32)
_RECORD_BYTES = 1 + 3 * 32 * 32  # a label, then the planes


class _Pickled:
    """Records how a pickle would build a NumPy array or type. The real classes could be made to read any memory."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        _, shape, kind, transposed, content = self.state
        content = content.encode("latin1") if isinstance(content, str) else content
        return np.frombuffer(content, str(kind.arguments[0])).reshape(shape, order="F" if transposed else "C")


class _ArrayUnpickler(pickle.Unpickler):
    """Builds plain containers and records of arrays, and refuses everything that could run code."""

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("_codecs", "encode"):  # how Python 3 writes bytes for Python 2
            return lambda text, _: text.encode("latin1")
        if module.partition(".")[0] == "numpy" and name in ("ndarray", "dtype", "_reconstruct"):
            return type(name, (_Pickled,), {})  # a class of its own, since a pickle can alter one
        raise pickle.UnpicklingError(f"it refers to {module}.{name}, which is not array data")


def _binary_records(content: bytes, name: str) -> np.ndarray:
    if len(content) != BATCH_IMAGES * _RECORD_BYTES:
        raise ValueError(f"it has {len(content):,} bytes, not {BATCH_IMAGES * _RECORD_BYTES:,}")
    if not has_md5(content, BINARY_MD5[name]):
        raise ValueError("its checksum differs from the official file's")
    return np.frombuffer(content, np.uint8).reshape(BATCH_IMAGES, _RECORD_BYTES)


def _python_records(content: bytes) -> np.ndarray:
    batch = _ArrayUnpickler(io.BytesIO(content), encoding="latin1").load()
    batch = {os.fsdecode(key): value for key, value in batch.items()}
    planes, labels = np.asarray(batch["data"]), np.asarray(batch["labels"])
    if planes.shape != (BATCH_IMAGES, _RECORD_BYTES - 1) or planes.dtype != np.uint8:
        raise ValueError(f"its images are {planes.dtype} of shape {planes.shape}")
    if labels.shape != (BATCH_IMAGES,) or not np.isin(labels, range(len(CLASSES))).all():
        raise ValueError("it lacks a label from 0 to 9 for each image")
    return np.column_stack([labels.astype(np.uint8), planes])


def _records(content: bytes, path: Path) -> np.ndarray:
    try:
        return _binary_records(content, path.name) if path.suffix == ".bin" else _python_records(content)
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise ValueError(
            f"{path} is not a CIFAR-10 batch: {error}. It may be truncated, or a saved error page. Replace it."
        ) from error


def _read_archive(path: Path, names: tuple[str, ...]) -> list[np.ndarray]:
    batches = {}
    with open_tar(path) as archive:
        for member in archive:
            name = PurePosixPath(member.name).name
            if name in names and (stream := archive.extractfile(member)):
                batches[name] = _records(stream.read(), path / name)
    if missing := [name for name in names if name not in batches]:
        raise ValueError(f"{path} lacks {', '.join(missing)}. It may be truncated.")
    return [batches[name] for name in names]


def _read_batches(root: Path, download: bool) -> list[np.ndarray]:
    layouts = [
        [folder / name for name in names]
        for subfolder, names in (("cifar-10-batches-bin", BINARY_NAMES), ("cifar-10-batches-py", PYTHON_NAMES))
        for folder in (root / subfolder, root)
    ]
    fullest = max(layouts, key=lambda paths: sum(path.is_file() for path in paths))
    missing = [path.name for path in fullest if not path.is_file()]
    if not missing:
        return [_records(path.read_bytes(), path) for path in fullest]

    binary_archive, python_archive = root / "cifar-10-binary.tar.gz", root / "cifar-10-python.tar.gz"
    if not binary_archive.exists():
        if python_archive.exists():
            return _read_archive(python_archive, PYTHON_NAMES)
        if len(missing) < len(fullest):
            raise FileNotFoundError(f"{fullest[0].parent} lacks {', '.join(missing)}. They are in {URL}.")
    return _read_archive(fetch(URL, SHA256, binary_archive, download), BINARY_NAMES)


def load_cifar10(folder: str | os.PathLike[str] | None = None, *, download: bool = True) -> Bunch:
    """Read CIFAR-10 from a folder, downloading it there (163 MiB) if it is missing.

    Parameters
    ----------
    folder : path, optional
        Holds the six batch files, `cifar-10-batches-bin/`, `cifar-10-batches-py/` or either official archive.
        The default is `data_home()`.
    download : bool
        If false, missing data is a `FileNotFoundError`.

    Returns
    -------
    Bunch
        `train_images` (50,000) and `test_images` (10,000), uint8 of shape (N, 32, 32, 3); `train_target` and
        `test_target`, from 0 to 9; and `target_names`.
    """
    *train, test = _read_batches(data_home(folder), download)
    data = Bunch(target_names=list(CLASSES))
    for split, records in (("train", np.concatenate(train)), ("test", test)):
        data[f"{split}_images"] = np.ascontiguousarray(records[:, 1:].reshape(-1, *_PLANES).transpose(0, 2, 3, 1))
        data[f"{split}_target"] = records[:, 0].astype(np.int64)
    return data
