"""A model file: a NumPy .npz archive of plain arrays, and a JSON manifest that says how they make up the estimator."""

import json
import os
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from vikrepro.kernels.memory import check_memory
from vikrepro.storage.values import decode, encode

FORMAT, FORMAT_VERSION = "vikrepro model", 1


@contextmanager
def whole_or_not_at_all(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Yield a stream that replaces the file at `path` only once it is complete. The file keeps its permissions."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path} cannot be written, because its folder does not exist.")
    unfinished = target.with_name(f".unfinished-{uuid.uuid4().hex}")
    try:
        with unfinished.open("xb") as stream:
            if target.exists():
                unfinished.chmod(target.stat().st_mode)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Store a fitted estimator or pipeline at exactly `path`. A failure leaves any earlier file there as it was.

    Of a transform of your own, only its name and its view atoms are stored.
    """
    check_is_fitted(model)
    arrays: dict[str, Any] = {}
    manifest = json.dumps({"format": FORMAT, "version": FORMAT_VERSION, "model": encode(model, arrays)})
    with whole_or_not_at_all(path) as stream:
        np.savez(stream, manifest=np.frombuffer(manifest.encode(), np.uint8), **arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Return the estimator that `save` stored. Nothing in the file is run."""
    with Path(path).expanduser().open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                check_memory(sum(member.file_size for member in archive.infolist()), str(path), "It may be damaged.")
            stream.seek(0)
            with np.load(stream, allow_pickle=False) as arrays:
                manifest = json.loads(arrays["manifest"].tobytes())
                if manifest["format"] != FORMAT:
                    raise ValueError(f"its format is {manifest['format']!r}")
                if manifest["version"] == FORMAT_VERSION:
                    return decode(manifest["model"], arrays)
        except Exception as error:  # a damaged file can raise nearly anything
            raise ValueError(f"{path} is not a whole vikrepro model: {error}") from error
    raise ValueError(
        f"{path} has format version {manifest['version']}, and this is {FORMAT_VERSION}. Upgrade vikrepro."
    )
