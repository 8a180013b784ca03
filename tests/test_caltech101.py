"""The reader and the download, on a made-up data set and a loopback server."""

import hashlib
import io
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from vikrepro.datasets import caltech101, load_caltech101

IMAGES = {
    "BACKGROUND_Google/image_0001.jpg": np.full((20, 30, 3), (200, 100, 50), np.uint8),
    "ant/image_0001.jpg": np.full((31, 17), 90, np.uint8),
    "ant/image_0002.jpg": np.full((16, 16, 3), 30, np.uint8),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(caltech101, "N_IMAGES", 3)
    monkeypatch.setattr(caltech101, "N_CLASSES", 2)
    folder = tmp_path / "mine" / "101_ObjectCategories"
    for name, image in IMAGES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / name)
    for stray in ("BACKGROUND_Google/tmp", "ant/._image_0001.jpg", ".DS_Store"):
        (folder / stray).write_text("no image")
    return folder


def assert_whole(data):
    assert (data.filenames, data.target.tolist()) == (list(IMAGES), [0, 1, 1])
    assert data.target_names == ["BACKGROUND_Google", "ant"]
    for image, expected in zip(data.images, IMAGES.values(), strict=True):
        assert_allclose(image, np.atleast_3d(expected) * np.ones(3), atol=2)


def test_reads_the_folder_or_its_parent(folder):
    assert_whole(load_caltech101(folder, download=False))
    assert_whole(load_caltech101(folder.parent, download=False))


def test_reads_the_tar_and_downloads_the_zip_once(folder, tmp_path, server, monkeypatch):
    shutil.make_archive(tmp_path / "caltech-101" / folder.name, "gztar", folder.parent, folder.name)
    assert_whole(load_caltech101(tmp_path, download=False))
    shutil.make_archive(tmp_path / "served", "zip", tmp_path, "caltech-101")
    server.body = (tmp_path / "served.zip").read_bytes()
    monkeypatch.setattr(caltech101, "URL", f"{server.url}caltech-101.zip?download=1")
    monkeypatch.setattr(caltech101, "SHA256", hashlib.file_digest(io.BytesIO(server.body), "sha256").hexdigest())
    assert_whole(load_caltech101(tmp_path / "empty"))
    assert_whole(load_caltech101(tmp_path / "empty"))
    assert server.requests == 1


def test_damage_is_refused_by_name(folder, tmp_path):
    image = folder / "ant" / "image_0002.jpg"
    image.write_bytes(image.read_bytes()[:200])
    with pytest.raises(ValueError, match=r"image_0002\.jpg is not a whole image"):
        load_caltech101(folder, download=False)
    image.unlink()
    with pytest.raises(ValueError, match="has 2 images in 2 classes"):
        load_caltech101(folder, download=False)
    (tmp_path / "101_ObjectCategories.tar.gz").write_text("<title>503</title>")
    with pytest.raises(ValueError, match=r"tar\.gz is not a whole archive"):
        load_caltech101(tmp_path, download=False)
