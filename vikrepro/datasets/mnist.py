"""MNIST (Yann LeCun, Corinna Cortes and Christopher Burges), in its IDX files."""

import gzip
import os
from pathlib import Path

import numpy as np
from sklearn.utils import Bunch

from vikrepro.datasets.download import data_home, fetch, has_md5, not_official

URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
# Each file's name, the SHA-256 of its .gz, and its own MD5.
FILES = {
    "train_images": (
        "train-images-idx3-ubyte",
        "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
        "6bbc9ace898e44ae57da46a324031adb",
    ),
    "train_target": (
        "train-labels-idx1-ubyte",
        "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
        "a25bea736e30d166cdddb491f175f624",
    ),
    "test_images": (
        "t10k-images-idx3-ubyte",
        "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
        "2646ac647ad5339dbf082846283269ea",
    ),
    "test_target": (
        "t10k-labels-idx1-ubyte",
        "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
        "27ae3e4e09519cfbb04c329615203637",
    ),
}


def _read_file(root: Path, name: str, sha256: str, md5: str, download: bool) -> np.ndarray:
    folders = (root / "MNIST" / "raw", root / "raw", root)
    names = (name, name.replace("-idx", ".idx"), f"{name}.gz")  # the second is the name stored inside the .gz
    paths = (folder / each for each in names for folder in folders)
    path = next(filter(Path.is_file, paths), folders[0] / names[-1])
    content = path.read_bytes() if path.is_file() else b""
    if not has_md5(content, md5):  # some browsers unpack a .gz and keep its name
        if path.suffix != ".gz":
            raise not_official(path)
        content = gzip.decompress(fetch(f"{URL}{name}.gz", sha256, path, download).read_bytes())
    n_axes = content[3]
    return np.frombuffer(content, np.uint8, offset=4 + 4 * n_axes).reshape(np.frombuffer(content, ">u4", n_axes, 4))


def load_mnist(folder: str | os.PathLike[str] | None = None, *, download: bool = True) -> Bunch:
    """Read MNIST from a folder, downloading it there (11 MiB) if it is missing.

    Parameters
    ----------
    folder : path, optional
        Holds the four files, gzipped or not, itself or in `MNIST/raw/`. The default is `data_home()`.
    download : bool
        If false, missing data is a `FileNotFoundError`.

    Returns
    -------
    Bunch
        `load_cifar10`'s fields, with 60,000 and 10,000 images of shape (N, 28, 28).
    """
    data = Bunch(target_names=[str(digit) for digit in range(10)])
    for field, file in FILES.items():
        array = _read_file(data_home(folder), *file, download)
        data[field] = array.astype(np.int64 if field.endswith("target") else np.uint8)
    return data
