"""The reader, the download and the unlabelled images, on a made-up data set in the official format."""

import hashlib

import numpy as np
import pytest
from archives import archive
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils import Bunch

from vikrepro import VIKNetwork
from vikrepro.datasets import load_stl10, stl10
from vikrepro.study.settings import load_settings
from vikrepro.study.splits import reduced_split

RANDOM = np.random.default_rng(0)
TRAIN, TEST, UNLABELLED = (RANDOM.integers(256, size=(n, 96, 96, 3), dtype=np.uint8) for n in (300, 4, 6))
FOLDS = np.arange(200, 300).reshape(10, 10)


def column_major(images):
    """The layout that MATLAB gives an array of (row, column, channel)."""
    return b"".join(image.tobytes(order="F") for image in images)


LABELLED = {
    "train_X.bin": column_major(TRAIN),
    "train_y.bin": bytes(range(1, 11)) * 30,
    "test_X.bin": column_major(TEST),
    "test_y.bin": bytes([10, 1, 2, 3]),
    "fold_indices.txt": "".join(" ".join(map(str, fold)) + " \n" for fold in FOLDS).encode(),
}
FILES = LABELLED | {"unlabeled_X.bin": column_major(UNLABELLED)}

ARCHIVE = archive(FILES | {"../../stray": b"x"}, "stl10_binary")


@pytest.fixture(autouse=True)
def made_up(server, monkeypatch):
    server.body = ARCHIVE
    checked = LABELLED | {"fold_indices.txt": " ".join(map(str, FOLDS.ravel())).encode()}
    monkeypatch.setattr(stl10, "MD5", {name: hashlib.md5(content).hexdigest() for name, content in checked.items()})
    monkeypatch.setattr(stl10, "SHA256", hashlib.sha256(ARCHIVE).hexdigest())
    monkeypatch.setattr(stl10, "URL", server.url)
    monkeypatch.setattr(stl10, "N_UNLABELLED", len(UNLABELLED))


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def assert_labelled_whole(data):
    assert_array_equal(data.train_images, TRAIN, strict=True)
    assert_array_equal(data.test_images, TEST, strict=True)
    assert_array_equal(data.train_target, np.arange(300) % 10, strict=True)
    assert_array_equal(data.test_target, [9, 0, 1, 2])
    assert_array_equal(data.folds, FOLDS, strict=True)


def test_downloads_once_unpacks_only_its_files_and_maps_the_unlabelled(server, tmp_path):
    for _ in range(2):
        data = load_stl10(tmp_path / "data")
        assert_labelled_whole(data)
        assert_array_equal(data.unlabelled_images, UNLABELLED)
        assert isinstance(data.unlabelled_images, np.memmap)
    assert server.requests == 1
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {*FILES, "stl10_binary.tar.gz"}


@pytest.mark.parametrize("subfolder", ["", "stl10_binary"])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_reads_the_labelled_files_alone(server, tmp_path, subfolder, newline):
    write(tmp_path / subfolder, LABELLED | {"fold_indices.txt": LABELLED["fold_indices.txt"].replace(b"\n", newline)})
    data = load_stl10(tmp_path)
    assert_labelled_whole(data)
    assert data.unlabelled_images is None
    assert server.requests == 0


def test_an_interrupted_unpacking_leaves_no_part_of_a_file_and_resumes(tmp_path, monkeypatch):
    def interrupt(source, copy):
        copy.write(source.read(9))
        raise KeyboardInterrupt

    write(tmp_path / "stl10_binary", LABELLED)
    write(tmp_path, {"stl10_binary.tar.gz": ARCHIVE})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(stl10.shutil, "copyfileobj", interrupt)
        load_stl10(tmp_path, download=False)
    assert {path.name for path in (tmp_path / "stl10_binary").iterdir()} == set(LABELLED)
    assert_array_equal(load_stl10(tmp_path, download=False).unlabelled_images, UNLABELLED)


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_file_is_refused_by_name_and_left_alone(tmp_path, name):
    write(tmp_path, FILES | {name: FILES[name][:-3]})
    with pytest.raises(ValueError, match=f"{name} .*truncated"):
        load_stl10(tmp_path)
    assert (tmp_path / name).read_bytes() == FILES[name][:-3]


def test_missing_files_are_named(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"stl10_binary\.tar\.gz is missing"):
        load_stl10(tmp_path, download=False)
    write(tmp_path, {"train_X.bin": FILES["train_X.bin"]})
    with pytest.raises(FileNotFoundError, match=r"lacks train_y\.bin"):
        load_stl10(tmp_path)


def table4_split(folder, **changes):
    settings = load_settings("table4", "paper", **{"labels_per_class": 1, "learn_from": "unlabelled"} | changes)
    return reduced_split(Bunch(**load_stl10(folder), name="made up"), settings, "test")


def test_table_4_learns_from_the_unlabelled_images_and_trains_on_the_official_folds(tmp_path):
    split = table4_split(write(tmp_path, FILES), image_side=96)
    assert_array_equal(split.unlabelled, UNLABELLED)
    assert_array_equal([split.images[fold] for fold in split.folds], TRAIN[FOLDS])
    assert_array_equal(split.images[split.held_out], TEST)
    assert "6 unlabelled images" in split.description
    reduced = table4_split(tmp_path, image_side=32).unlabelled
    block_means = UNLABELLED.reshape(6, 32, 3, 32, 3, 3).mean(axis=(2, 4))
    assert np.corrcoef(reduced.ravel(), block_means.ravel())[0, 1] > 0.85


def test_table_4_never_stands_the_training_images_in_unasked(tmp_path):
    with pytest.raises(FileNotFoundError, match="learn_from"):
        table4_split(write(tmp_path, LABELLED))
    assert "300 training images" in table4_split(tmp_path, learn_from="training").description
    with pytest.raises(ValueError, match="10 official folds"):
        table4_split(tmp_path, folds=11)


def test_a_network_learns_from_the_memory_map_as_from_an_array(tmp_path):
    network = VIKNetwork((4, 4, 4), n_patches=50, device="cpu", random_state=0)
    mapped = network.fit(load_stl10(write(tmp_path, FILES)).unlabelled_images).transform(TEST)
    assert_allclose(mapped, network.fit(UNLABELLED).transform(TEST), atol=1e-6)
