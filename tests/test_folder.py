"""Folders as people have them."""

import io
import os
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image, ImageCms
from scipy.ndimage import gaussian_filter

from vikrepro.datasets import load_folder, load_images, pictures

noise = gaussian_filter(np.random.default_rng(0).normal(size=(60, 84, 3)), (6, 6, 0.7))
PICTURE = Image.fromarray(np.clip(128 + 45 * noise / noise.std(), 0, 255).astype(np.uint8))
GREY = np.asarray(PICTURE.convert("L"))
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def write(path, image=PICTURE, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def read(folder, name, image, **options):
    write(folder / name / name, image, **options)
    return load_images(folder / name, (20, 28)).images[0].astype(int)


def plain(image):
    return np.asarray(image.convert("RGB").resize((28, 20), Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("name", "mode", "options", "error"),
    [
        ("a.PNG", "RGB", {}, 0),
        ("a.png", "RGBA", {}, 0),
        ("a.png", "RGB", {"icc_profile": SRGB}, 1),
        ("a.png", "RGB", {"icc_profile": b"not a profile"}, 0),
        ("a.Bmp", "RGB", {}, 0),
        ("a.tif", "CMYK", {}, 0),
        ("a.TIFF", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.webp", "RGBA", {"lossless": True}, 0),
        ("a.webp", "RGB", {"quality": 95}, 6),
        ("a.JPG", "RGB", {"quality": 95, "progressive": True}, 6),
        ("a.jpeg", "CMYK", {"quality": 95}, 6),
        ("a.jpg", "RGB", {"format": "PNG"}, 0),
        ("download", "RGB", {"format": "PNG"}, 0),
    ],
)
def test_a_colour_picture_is_the_same_however_it_was_saved(tmp_path, name, mode, options, error):
    assert_allclose(read(tmp_path, name, PICTURE.convert(mode), **options), plain(PICTURE), atol=error, rtol=0)


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("a.png", Image.fromarray(GREY), {}),
        ("a.png", Image.fromarray(GREY).convert("LA"), {}),
        ("a.png", Image.fromarray(GREY).convert("P"), {}),
        ("a.gif", Image.fromarray(GREY), {}),
        ("a.png", Image.fromarray(GREY.astype("<u2") * 257), {}),
        ("a.pgm", Image.fromarray(GREY.astype("<u2") * 257), {}),
        ("a.tif", Image.fromarray((GREY.astype("u2") * 257).astype(">u2")), {}),
        ("a.tif", Image.fromarray((255 - GREY).astype("<u2") * 257), {"tiffinfo": {262: 0}}),
        ("a.tif", Image.fromarray(GREY / np.float32(255)), {}),
    ],
)
def test_a_grey_picture_is_the_same_at_any_depth(tmp_path, name, image, options):
    assert_array_equal(read(tmp_path, name, image, **options), plain(Image.fromarray(GREY)))


def test_a_colour_profile_is_applied(tmp_path):
    swapped = SRGB.replace(b"rXYZ", b"none").replace(b"bXYZ", b"rXYZ").replace(b"none", b"bXYZ")  # red for blue
    image = Image.fromarray(np.asarray(PICTURE)[..., ::-1])
    assert_allclose(read(tmp_path, "a.png", image, icc_profile=swapped), plain(PICTURE), atol=1, rtol=0)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.webp", "a.tif"])
@pytest.mark.parametrize(
    ("orientation", "turn"), [(2, "FLIP_LEFT_RIGHT"), (3, "ROTATE_180"), (6, "ROTATE_90"), (8, "ROTATE_270")]
)
def test_exif_turns_a_picture_upright(tmp_path, name, orientation, turn):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    options = {"quality": 95} if name != "a.tif" else {}
    assert_allclose(
        read(tmp_path, name, PICTURE.transpose(Image.Transpose[turn]), exif=exif, **options),
        plain(PICTURE),
        atol=7,
        rtol=0,
    )


def test_what_lies_under_transparent_pixels_does_not_matter(tmp_path):
    palette = PICTURE.quantize(5)
    expected = np.where(np.asarray(palette)[..., None] == 2, np.uint8(255), palette.convert("RGB"))
    assert_array_equal(read(tmp_path, "a.png", palette, transparency=2), plain(Image.fromarray(expected)))
    assert_array_equal(read(tmp_path, "b.png", Image.new("RGBA", (9, 9), (10, 200, 30, 0))), 255)


def test_a_large_jpeg_matches_its_png(tmp_path):
    large = PICTURE.resize((2100, 1500), Image.Resampling.BICUBIC)
    assert_allclose(read(tmp_path, "a.jpg", large, quality=95), plain(large), atol=3, rtol=0)


def test_classes_names_and_clutter(tmp_path):
    accented = unicodedata.normalize("NFD", "café")
    names = [f"{accented}/1.png", "dog/2020/b.JPG", "dog/a.png", "猫/ü.webp"]
    for index, name in enumerate([*names, "loose.png", "Unlabeled/c.png", "dog/.ipynb_checkpoints/a.png"]):
        write(tmp_path / name, PICTURE.resize((30 + 40 * index, 50)))
    for name in (".DS_Store", "dog/._a.png", "dog/Thumbs.db", "dog/notes.txt", "__MACOSX/dog/a.png", "docs/tmp"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\0\5\x16\7 not an image")
    (tmp_path / "dog" / "circle").symlink_to(tmp_path)
    data = load_folder(tmp_path)
    assert (data.images.shape, data.images.dtype, data.filenames) == ((4, 32, 32, 3), np.uint8, names)
    assert (data.target_names, data.target.tolist()) == (["café", "dog", "猫"], [0, 1, 1, 2])
    assert data.labels.tolist() == ["café", "dog", "dog", "猫"]
    assert (len(data.unlabelled_images), data.unlabelled_filenames) == (2, ["Unlabeled/c.png", "loose.png"])
    assert load_folder(str(tmp_path), (16, 24), grey=True).images.shape == (4, 16, 24)


def encoded(format, image=PICTURE):
    image.save(stream := io.BytesIO(), format)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.png", b""),
        ("page.jpg", b"<html>Not found</html>"),
        ("cut.jpg", encoded("JPEG")[:-300]),
        ("cut.png", encoded("PNG")[:-300]),
        ("cut", encoded("PNG")[:-300]),
        ("phone.HEIC", b"\0\0\0\x18ftypheic"),
        ("script.png", encoded("EPS")),
        ("unscaled.tif", encoded("TIFF", Image.fromarray(GREY.astype(np.float32)))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_image_is_an_error_that_names_it(tmp_path, name, content):
    write(tmp_path / "a" / "good.png")
    (tmp_path / "a" / name).write_bytes(content)
    with pytest.raises(ValueError, match=name):
        load_folder(tmp_path)


def test_a_broken_link_is_named_and_a_pipe_is_not_opened(tmp_path):
    write(tmp_path / "a" / "good.png")
    os.mkfifo(tmp_path / "a" / "pipe")
    assert load_folder(tmp_path).filenames == ["a/good.png"]
    (tmp_path / "a" / "gone.png").symlink_to(tmp_path / "nowhere")
    with pytest.raises(ValueError, match=r"gone\.png.*broken link"):
        load_folder(tmp_path)


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "no images"), (["a.png"], "load_images"), (["train/cat/a.png", "test/cat/a.png"], "splits, not classes")],
)
def test_a_folder_of_another_shape_is_explained(tmp_path, names, message):
    for name in names:
        write(tmp_path / name)
    with pytest.raises(ValueError, match=message):
        load_folder(tmp_path)


def test_limits_are_refused(tmp_path, monkeypatch):
    write(tmp_path / "a" / "big.png")
    with pytest.raises(NotADirectoryError, match="missing"):
        load_folder(tmp_path / "missing")
    for size in (0, 1025, 32.0, (32,), "32"):
        with pytest.raises(ValueError, match="size must be"):
            load_folder(tmp_path, size)
    monkeypatch.setattr(pictures, "MAX_PIXELS", 5000)
    with pytest.raises(ValueError, match=r"big\.png.*84 x 60"):
        load_folder(tmp_path)
