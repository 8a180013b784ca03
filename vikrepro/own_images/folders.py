"""The folders that the notebook makes: its sample input, and one for each run's output."""

from itertools import count
from pathlib import Path

from PIL import Image

from vikrepro.study.data import tinted_digits


def digits_folder(folder: Path) -> Path:
    """Write tinted digits as a user would keep them: a subfolder a class, and a few loose ones. Return `folder`."""
    data = tinted_digits()
    for index, (image, digit) in enumerate(zip(data.train_images[:212], data.train_target, strict=False)):
        path = folder / (str(digit) if index < 200 else "") / f"{index:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    return folder


def new_folder(parent: Path, name: str) -> Path:
    """Create and return `name`-1 in `parent`, or the next number that is free, so that no earlier run is lost."""
    folder = next(path for number in count(1) if not (path := parent / f"{name}-{number}").exists())
    folder.mkdir(parents=True)
    return folder
