"""Reading a tar archive as streams, so that it cannot choose where anything is written."""

import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def open_tar(path: Path, stream: IO[bytes] | None = None) -> Iterator[tarfile.TarFile]:
    """Open the archive at `path`, or a `stream` from inside that file. Damage met while reading names `path`."""
    try:
        with tarfile.open(fileobj=stream, mode="r|*") if stream else tarfile.open(path) as archive:
            yield archive
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole archive. It may be truncated, or a saved error page.") from error
