"""Decoding an image file to what a viewer would show: upright, in sRGB, on white."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

MAX_PIXELS = 80_000_000
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "PPM")  # none of them starts another program
_READ = ".jpg .jpeg .jpe .jfif .png .webp .bmp .tif .tiff .gif .avif .ppm .pgm .pbm"
_UNREAD = ".heic .heif .jxl .jp2 .tga .psd .svg .dng .cr2 .cr3 .nef .arw .orf .raf .rw2"
_DRAFT_MARGIN = 8  # a JPEG is decoded at no less than this many times the size wanted


def _to_eight_bits(image: Image.Image, inverted: bool) -> Image.Image:
    """Scale deep grey levels, which Pillow's `convert` would clip."""
    levels, white = np.asarray(image), 1 if image.mode == "F" else 2**16 - 1
    if not 0 <= levels.min() <= levels.max() <= white:
        raise ValueError(f"its pixels run from {levels.min():g} to {levels.max():g}, not from 0 to {white}")
    grey = np.round(levels * np.float32(255 / white)).astype(np.uint8)
    return Image.fromarray(255 - grey if inverted else grey)


def _to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    opaque = image if image.mode in ("L", "CMYK") else image.convert("L" if image.mode == "LA" else "RGB")
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers too ignore a profile that does not suit the pixels
            converted = ImageCms.profileToProfile(
                opaque, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB"
            )
            opaque = converted or opaque
    return opaque.convert("RGB")


def _decode(stored: Image.Image, shape: tuple[int, int]) -> Image.Image:
    if stored.width * stored.height > MAX_PIXELS:
        raise ValueError(f"it has {stored.width} x {stored.height} pixels, and the limit is {MAX_PIXELS:,}")
    stored.draft(None, (_DRAFT_MARGIN * max(shape),) * 2)
    inverted = stored.format == "TIFF" and stored.getexif().get(ExifTags.Base.PhotometricInterpretation) == 0
    image, profile = ImageOps.exif_transpose(stored), stored.info.get("icc_profile")
    if image.mode[0] in "IF":
        image = _to_eight_bits(image, inverted and image.mode != "F")
    if image.has_transparency_data:
        image = image if image.mode == "LA" else image.convert("RGBA")
        white = Image.new("RGB", image.size, "white")
        image = Image.composite(_to_srgb(image, profile), white, image.getchannel("A"))
    else:
        image = _to_srgb(image, profile)
    return image.resize(shape[::-1], Image.Resampling.BICUBIC)


def read_picture(path: Path, shape: tuple[int, int]) -> np.ndarray | None:
    """Return (*shape, 3) pixels, or None for a file that is an image neither by its name nor by its content."""
    suffix = path.suffix.lower()
    named = suffix in _READ.split()
    if suffix in _UNREAD.split():
        raise ValueError(f"{path} is in a format that is not read. Convert it to JPEG or PNG, or move it away.")
    try:
        if not path.is_file():
            raise UnidentifiedImageError("it is a broken link, or not a plain file")
        with Image.open(path, formats=FORMATS) as stored:
            return np.asarray(_decode(stored, shape))
    except Exception as error:  # a damaged file can make a decoder raise nearly anything
        if isinstance(error, UnidentifiedImageError) and not named:
            return None
        raise ValueError(f"{path} cannot be read as an image: {error}. Replace it, or move it away.") from error
