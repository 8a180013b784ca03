"""Where data lives, how an official file gets there, and how it is recognised."""

import hashlib
import os
from pathlib import Path

import pooch


def data_home(folder: str | os.PathLike[str] | None = None) -> Path:
    """Return `folder`, or else $VIKREPRO_DATA, or else vikrepro's folder in the user's cache."""
    return Path(folder or os.environ.get("VIKREPRO_DATA") or pooch.os_cache("vikrepro")).expanduser()


def has_md5(content: bytes, md5: str) -> bool:
    """Return whether a file's content has this checksum."""
    return hashlib.md5(content, usedforsecurity=False).hexdigest() == md5


def not_official(path: Path) -> ValueError:
    """Return the error for an unpacked file that fails its check."""
    return ValueError(f"{path} is not the official file. It may be truncated, or a saved error page. Replace it.")


def fetch(url: str, sha256: str, path: Path, download: bool = True) -> Path:
    """Return `path` once it holds the file with this checksum, downloading it if it is missing and that is allowed."""
    by_hand = f"Download {url} in any way you can, and save it as {path}."
    if path.exists():
        if pooch.file_hash(str(path)) != sha256:
            raise ValueError(
                f"{path} is not the official file: its checksum differs. It may be truncated, or a saved error page. "
                f"Delete it to have it downloaded again. Or: {by_hand}"
            )
        return path
    if not download:
        raise FileNotFoundError(f"{path} is missing. {by_hand}")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=path.parent, progressbar=True)
    except OSError as error:
        raise OSError(f"Could not download {path.name} ({type(error).__name__}). {by_hand}") from error
    except ValueError as error:
        raise ValueError(
            f"What the server sent as {path.name} was discarded: its checksum differs. It may have been truncated, "
            f"or an error page. {by_hand}"
        ) from error
    return path
