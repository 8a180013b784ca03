"""STL-10 (Adam Coates, Honglak Lee and Andrew Ng), in its binary layout."""

import math
import os
import shutil
import tempfile
from pathlib import Path, PurePosixPath

import numpy as np
from sklearn.utils import Bunch

from vikrepro.datasets.archive import open_tar
from vikrepro.datasets.download import data_home, fetch, has_md5, not_official

URL = "http://ai.stanford.edu/~acoates/stl10/stl10_binary.tar.gz"
SHA256 = "f31fd99273a1acb8609c8db427cebb1de3f71de77758cdc0e22956e1289b9866"
FOLDS, UNLABELLED = "fold_indices.txt", "unlabeled_X.bin"
MD5 = {
    "train_X.bin": "918c2871b30a85fa023e0c44e0bee87f",
    "train_y.bin": "5a34089d4802c674881badbb80307741",
    "test_X.bin": "7f263ba9f9e0b06b93213547f721ac82",
    "test_y.bin": "36f9794fa4beb8a2c72628de14fa638e",
    FOLDS: "2191e41036179e96f9a1cd2c777ca585",  # of its numbers, a space apart, so that line endings do not matter
}
CLASSES = ("airplane", "bird", "car", "cat", "deer", "dog", "horse", "monkey", "ship", "truck")
N_FOLDS, N_UNLABELLED = 10, 100_000
_PLANES = (3, 96, 96)  # channel, column, row


def _unpack(archive: Path, names: list[str], folder: Path) -> None:
    """Write some members to `folder`, each whole or not at all, under names that the archive does not choose."""
    folder.mkdir(exist_ok=True)
    with open_tar(archive) as members, tempfile.TemporaryDirectory(prefix="unfinished-", dir=folder) as unfinished:
        for member in members:
            name = PurePosixPath(member.name).name
            if name in names and (stream := members.extractfile(member)):
                with Path(unfinished, name).open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
                Path(unfinished, name).replace(folder / name)


def _find_files(root: Path, download: bool) -> Path:
    """Return the folder that has the labelled files, and the unlabelled one if the archive does."""
    folder = max(root / "stl10_binary", root, key=lambda place: sum((place / name).is_file() for name in MD5))
    archive = root / "stl10_binary.tar.gz"
    missing = [name for name in (*MD5, UNLABELLED) if not (folder / name).is_file()]
    if set(missing) >= set(MD5) or (missing and archive.exists()):
        _unpack(fetch(URL, SHA256, archive, download), missing, folder)
    elif lacking := [name for name in missing if name in MD5]:
        raise FileNotFoundError(f"{folder} lacks {', '.join(lacking)}. They are in {URL}.")
    return folder


def _read(path: Path) -> bytes:
    content = b" ".join(path.read_bytes().split()) if path.name == FOLDS else path.read_bytes()
    if not has_md5(content, MD5[path.name]):
        raise not_official(path)
    return content


def _as_images(values: np.ndarray) -> np.ndarray:
    return values.reshape(-1, *_PLANES).transpose(0, 3, 2, 1)


def _map_unlabelled(path: Path) -> np.ndarray | None:
    if not path.is_file():
        return None
    if path.stat().st_size != N_UNLABELLED * math.prod(_PLANES):
        raise not_official(path)
    return _as_images(np.memmap(path, np.uint8, "r"))


def load_stl10(folder: str | os.PathLike[str] | None = None, *, download: bool = True) -> Bunch:
    """Read STL-10 from a folder, downloading it there (2.5 GiB) and unpacking it (2.9 GiB) if it is missing.

    Parameters
    ----------
    folder : path, optional
        Holds the binary files, `stl10_binary/` or the official archive. The default is `data_home()`.
    download : bool
        If false, missing data is a `FileNotFoundError`.

    Returns
    -------
    Bunch
        `load_cifar10`'s fields, with 5,000 and 8,000 images of shape (N, 96, 96, 3). `folds` has a row of 1,000
        training images' indices for each official fold. `unlabelled_images` is a read-only memory map of 100,000
        more, or None if the folder has only the labelled files.
    """
    found = _find_files(data_home(folder), download)
    data = Bunch(target_names=list(CLASSES), unlabelled_images=_map_unlabelled(found / UNLABELLED))
    for part in ("train", "test"):
        data[f"{part}_images"] = _as_images(np.frombuffer(_read(found / f"{part}_X.bin"), np.uint8)).copy()
        data[f"{part}_target"] = np.frombuffer(_read(found / f"{part}_y.bin"), np.uint8).astype(np.int64) - 1
    data.folds = np.array(_read(found / FOLDS).split(), np.int64).reshape(N_FOLDS, -1)
    return data
