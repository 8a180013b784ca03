"""The reader and the download, on a made-up data set of four images a batch and a loopback server."""

import hashlib
import os
import pickle

import numpy as np
import pytest
from archives import archive
from numpy.testing import assert_array_equal

from vikrepro.datasets import cifar10, data_home, load_cifar10

IMAGES = np.random.default_rng(0).integers(256, size=(24, 32, 32, 3), dtype=np.uint8)
LABELS = np.arange(24) % 10
PLANES = np.array([np.concatenate([image[:, :, colour].ravel() for colour in range(3)]) for image in IMAGES])
BATCHES = list(zip(cifar10.PYTHON_NAMES, np.split(PLANES, 6), np.split(LABELS, 6), strict=True))
BINARY = {f"{name}.bin": np.c_[labels, planes].astype(np.uint8).tobytes() for name, planes, labels in BATCHES}
PYTHON = {name: pickle.dumps({b"data": planes, b"labels": labels.tolist()}, 2) for name, planes, labels in BATCHES}
ERROR_PAGE = b"<!DOCTYPE html><title>503 Service Unavailable</title>"

ARCHIVE = archive(BINARY, "cifar-10-batches-bin")


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)


def assert_whole(data):
    assert (len(data.train_images), len(data.test_images)) == (20, 4)
    assert_array_equal(np.concatenate([data.train_images, data.test_images]), IMAGES, strict=True)
    assert_array_equal(np.concatenate([data.train_target, data.test_target]), LABELS)


@pytest.fixture(autouse=True)
def made_up(server, monkeypatch):
    server.body = ARCHIVE
    monkeypatch.setattr(cifar10, "URL", f"{server.url}cifar-10-binary.tar.gz")
    monkeypatch.setattr(cifar10, "SHA256", hashlib.sha256(ARCHIVE).hexdigest())
    monkeypatch.setattr(cifar10, "BINARY_MD5", {name: hashlib.md5(BINARY[name]).hexdigest() for name in BINARY})
    monkeypatch.setattr(cifar10, "BATCH_IMAGES", 4)


def test_downloads_once_with_a_progress_bar(server, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("VIKREPRO_DATA", str(tmp_path / "new folder"))
    assert_whole(load_cifar10())
    assert "100%" in capsys.readouterr().err
    assert_whole(load_cifar10())
    assert server.requests == 1
    assert [path.name for path in data_home().iterdir()] == ["cifar-10-binary.tar.gz"]


@pytest.mark.parametrize(
    "answer",
    [{"body": ERROR_PAGE}, {"body": ARCHIVE[:999]}, {"body": ARCHIVE[:999], "length": len(ARCHIVE)}, {"status": 404}],
)
def test_a_bad_download_is_named_and_not_kept(server, tmp_path, answer):
    vars(server).update(answer)
    with pytest.raises((ValueError, OSError), match=r"cifar-10-binary\.tar\.gz.*save it as"):
        load_cifar10(tmp_path)
    assert not list(tmp_path.iterdir())


def test_offline_says_which_file_to_put_where(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(OSError, match="Could not download") as error:
        load_cifar10(tmp_path)
    assert cifar10.URL in str(error.value)
    assert str(tmp_path / "cifar-10-binary.tar.gz") in str(error.value)


def test_download_can_be_forbidden(server, tmp_path):
    with pytest.raises(FileNotFoundError, match="is missing"):
        load_cifar10(tmp_path, download=False)
    assert server.requests == 0


@pytest.mark.parametrize(
    ("subfolder", "files"),
    [
        ("cifar-10-batches-bin", BINARY),
        ("cifar-10-batches-py", PYTHON),
        ("", BINARY),
        ("", PYTHON),
        ("", {"cifar-10-binary.tar.gz": ARCHIVE}),
        ("", {"cifar-10-python.tar.gz": archive(PYTHON, "cifar-10-batches-py")}),
    ],
)
def test_reads_what_the_user_already_has(server, tmp_path, subfolder, files):
    write(tmp_path / subfolder, files)
    assert_whole(load_cifar10(str(tmp_path)))
    assert server.requests == 0


def test_reads_a_batch_as_python_2_pickled_it(tmp_path):
    def text(value):
        return b"T" + len(value).to_bytes(4, "little") + value

    _, planes, labels = BATCHES[0]
    dtype = b"cnumpy\ndtype\n" + text(b"u1") + b"K\x00K\x01\x87R(K\x03" + text(b"|") + b"NNN" + b"J\xff\xff\xff\xff" * 2
    array = b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85" + text(b"b") + b"\x87R"
    array += b"(K\x01K\x04M\x00\x0c\x86" + dtype + b"K\x00tb\x89" + text(planes.tobytes()) + b"tb"
    label_list = b"](" + b"".join(b"K" + bytes([label]) for label in labels) + b"e"
    write(
        tmp_path,
        PYTHON | {"data_batch_1": b"\x80\x02}(" + text(b"data") + array + text(b"labels") + label_list + b"u."},
    )
    assert_whole(load_cifar10(tmp_path))


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-3073], lambda _: ERROR_PAGE, lambda data: bytes(len(data)), lambda _: b""]
)
@pytest.mark.parametrize(
    ("files", "name"),
    [
        (BINARY, "data_batch_3.bin"),
        (PYTHON, "test_batch"),
        ({"cifar-10-binary.tar.gz": ARCHIVE}, "cifar-10-binary.tar.gz"),
        ({"cifar-10-python.tar.gz": archive(PYTHON, "cifar-10-batches-py")}, "cifar-10-python.tar.gz"),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_left_alone(tmp_path, files, name, spoil):
    write(tmp_path, files | {name: spoil(files[name])})
    with pytest.raises(ValueError, match=f"{name}.*truncated"):
        load_cifar10(tmp_path)
    assert (tmp_path / name).read_bytes() == spoil(files[name])


def test_a_missing_batch_is_named(tmp_path):
    write(tmp_path, BINARY)
    (tmp_path / "data_batch_2.bin").unlink()
    with pytest.raises(FileNotFoundError, match=r"lacks data_batch_2\.bin"):
        load_cifar10(tmp_path)


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write(tmp_path, PYTHON | {"test_batch": pickle.dumps(MakesAFolder())})
    with pytest.raises(ValueError, match=r"test_batch.*mkdir"):
        load_cifar10(tmp_path)
    assert not (tmp_path / "made").exists()
