"""The reader and the download, on a made-up data set and a loopback server."""

import gzip
import hashlib
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from vikrepro.datasets import load_mnist, mnist

IMAGES, LABELS = np.random.default_rng(0).integers(256, size=(5, 28, 28), dtype=np.uint8), np.arange(5)
IDX = {
    "images": struct.pack(">4I", 2051, 5, 28, 28) + IMAGES.tobytes(),
    "target": struct.pack(">2I", 2049, 5) + bytes(range(5)),
}
PLAIN = {name: IDX[field.split("_")[1]] for field, (name, *_) in mnist.FILES.items()}
ZIPPED = {f"{name}.gz": gzip.compress(content) for name, content in PLAIN.items()}


@pytest.fixture(autouse=True)
def made_up(server, monkeypatch):
    server.files = ZIPPED
    checked = {
        field: (name, hashlib.sha256(ZIPPED[f"{name}.gz"]).hexdigest(), hashlib.md5(PLAIN[name]).hexdigest())
        for field, (name, *_) in mnist.FILES.items()
    }
    monkeypatch.setattr(mnist, "FILES", checked)
    monkeypatch.setattr(mnist, "URL", server.url)


def assert_whole(data):
    for part in ("train", "test"):
        assert_array_equal(data[f"{part}_images"], IMAGES, strict=True)
        assert_array_equal(data[f"{part}_target"], LABELS, strict=True)


def test_downloads_once(server, tmp_path):
    assert_whole(load_mnist(tmp_path))
    assert_whole(load_mnist(tmp_path))
    assert server.requests == 4


@pytest.mark.parametrize(
    "files",
    [
        PLAIN,
        ZIPPED,
        {name.replace("-idx", ".idx"): content for name, content in PLAIN.items()},
        {f"{name}.gz": content for name, content in PLAIN.items()},
    ],
)
def test_reads_what_the_user_already_has(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert_whole(load_mnist(tmp_path, download=False))


@pytest.mark.parametrize("name", ["train-images-idx3-ubyte", "train-images-idx3-ubyte.gz"])
def test_a_truncated_file_is_refused_by_name_and_left_alone(tmp_path, name):
    (tmp_path / name).write_bytes((PLAIN | ZIPPED)[name][:-9])
    with pytest.raises(ValueError, match=f"{name} .*truncated"):
        load_mnist(tmp_path)
    assert (tmp_path / name).read_bytes() == (PLAIN | ZIPPED)[name][:-9]
