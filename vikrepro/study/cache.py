"""Features kept on disk, so that notebooks share them and an interrupted one resumes."""

import json
import logging
import resource
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import gen_batches

import vikrepro
from vikrepro import VIKNetwork, kernels
from vikrepro.study.data import checksum
from vikrepro.study.splits import Split

log = logging.getLogger(__name__)

_CHUNK_IMAGES = 512


def peak_gib() -> float:
    """Return the most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


@dataclass(frozen=True)
class Encoded:
    """A network's features for a split's images, in half precision on disk, and what it cost to make them."""

    folder: Path
    columns: pd.DataFrame
    n_images: int
    seed: int
    seconds: float
    peak_gib: float

    def select(self, which: str | pd.Series, images: slice = slice(None)) -> np.ndarray:
        """Load, in single precision, the features that a query or a mask on `columns` picks."""
        chosen = np.flatnonzero(self.columns.eval(which) if isinstance(which, str) else which)
        if not len(chosen):
            raise ValueError("The selection holds no feature.")
        start, stop, _ = images.indices(self.n_images)
        features = np.empty((stop - start, len(chosen)), np.float32)

        def load(rows: slice) -> None:
            first, last = max(start, rows.start), min(stop, rows.stop)
            if first < last:
                stored = np.load(self.folder / f"{rows.start}.npy")[first - rows.start : last - rows.start]
                features[first - start : last - start] = stored.take(chosen, axis=1)

        kernels.for_device("cpu").for_each_batch(load, self.n_images, _CHUNK_IMAGES)
        return features


def _sources() -> list[bytes]:
    package = Path(vikrepro.__file__).parent
    paths = (path for name in ("features", "kernels") for path in sorted((package / name).rglob("*")))
    return [path.read_bytes() for path in paths if path.suffix in (".py", ".cu", ".cuh")]


def _fingerprint(network: VIKNetwork, split: Split) -> str:
    """Return a name that changes with anything that the features depend on: settings, device, images or code."""
    parameters = network.get_params() | {"device": kernels.for_device(network.device).NAME}
    return joblib.hash([repr(parameters), checksum(split.unlabelled), checksum(split.images), _sources()])


def _write_features(network: VIKNetwork, split: Split, folder: Path) -> None:
    started = time.perf_counter()
    fitted = clone(network).fit(split.unlabelled)
    for rows in gen_batches(len(split.images), _CHUNK_IMAGES):
        log.info("encoding image %d of %d", rows.start + 1, len(split.images))
        np.save(folder / f"{rows.start}.npy", fitted.transform(split.images[rows]).astype(np.float16))
    fitted.columns_.to_csv(folder / "columns.csv", index=False)
    (folder / "cost.json").write_text(json.dumps({"seconds": time.perf_counter() - started, "peak_gib": peak_gib()}))


def encode(network: VIKNetwork, split: Split, cache: Path) -> Encoded:
    """Fit a copy of `network` to the split's unlabelled images and encode the others, unless `cache` has the result."""
    if not isinstance(network.random_state, int):
        raise TypeError("Only a network whose random_state is an int can be cached.")
    folder = cache / _fingerprint(network, split)
    if not folder.exists():
        cache.mkdir(parents=True, exist_ok=True)
        unfinished = Path(tempfile.mkdtemp(prefix="unfinished-", dir=cache))
        try:
            _write_features(network, split, unfinished)
            unfinished.rename(folder)
        finally:
            shutil.rmtree(unfinished, ignore_errors=True)
    cost = json.loads((folder / "cost.json").read_text())
    return Encoded(folder, pd.read_csv(folder / "columns.csv"), len(split.images), network.random_state, **cost)
