"""Caltech-101 (Fei-Fei Li, Marco Andreetto, Marc'Aurelio Ranzato and Pietro Perona), as its zip or its folders."""

import io
import os
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image
from sklearn.utils import Bunch

from vikrepro.datasets.archive import open_tar
from vikrepro.datasets.download import data_home, fetch

URL = "https://data.caltech.edu/records/mzrjq-6wc02/files/caltech-101.zip?download=1"
SHA256 = "331234750fc7f77520e50d9565e8b6907b03565e30320da1401130db08c61f91"
N_IMAGES, N_CLASSES = 9144, 102
_FOLDER = "101_ObjectCategories"
_IMAGE = re.compile(rf"(?:.*/)?{_FOLDER}/([^/.][^/]*/image_\d+\.jpg)")


def _read_tar(stream: IO[bytes], path: Path) -> dict[str, bytes]:
    with open_tar(path, stream) as archive:
        return {
            match[1]: content.read()
            for member in archive
            if member.isfile() and (match := _IMAGE.fullmatch(member.name)) and (content := archive.extractfile(member))
        }


def _read_files(root: Path, download: bool) -> tuple[Path, dict[str, bytes]]:
    """Return where the images were found, and each one's content under its class/name."""
    parents = (root / "caltech101", root / "caltech-101", root)
    for folder in [*(parent / _FOLDER for parent in parents), root]:
        if folder.name == _FOLDER and folder.is_dir():
            return folder, {
                f"{path.parent.name}/{path.name}": path.read_bytes() for path in folder.glob("[!.]*/image_*.jpg")
            }
    for path in (parent / f"{_FOLDER}.tar.gz" for parent in parents):
        if path.is_file():
            with path.open("rb") as stream:
                return path, _read_tar(stream, path)
    path = fetch(URL, SHA256, root / "caltech-101.zip", download)
    with zipfile.ZipFile(path) as archive, archive.open(f"caltech-101/{_FOLDER}.tar.gz") as inner:
        return path, _read_tar(inner, path)


def load_caltech101(folder: str | os.PathLike[str] | None = None, *, download: bool = True) -> Bunch:
    """Read Caltech-101 from a folder, downloading it there if it is missing.

    Parameters
    ----------
    folder : path, optional
        Holds `caltech-101.zip`, or `101_ObjectCategories` as a folder or a .tar.gz, itself or in `caltech101/` or
        `caltech-101/`. The default is `data_home()`.
    download : bool
        If false, missing data is a `FileNotFoundError`.

    Returns
    -------
    Bunch
        `images`, a list of 9,144 uint8 arrays of shape (H, W, 3); their `filenames`; `target`; and the 102
        `target_names`, of which the first is the background class.
    """
    source, files = _read_files(data_home(folder), download)
    filenames = sorted(files)
    names, target = np.unique([name.partition("/")[0] for name in filenames], return_inverse=True)
    if (len(files), len(names)) != (N_IMAGES, N_CLASSES):
        raise ValueError(
            f"{source} has {len(files):,} images in {len(names)} classes, not {N_IMAGES:,} in {N_CLASSES}."
        )

    def decode(name: str) -> np.ndarray:
        try:
            return np.asarray(Image.open(io.BytesIO(files[name])).convert("RGB"))
        except OSError as error:
            raise ValueError(f"{source / name} is not a whole image. Replace it.") from error

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        images = list(pool.map(decode, filenames))
    return Bunch(images=images, filenames=filenames, target=target, target_names=names.tolist())
