"""Refusing a job that the machine cannot hold, before the operating system kills it."""

from functools import cache
from pathlib import Path

import psutil

MAX_SIDE = 1024  # pixels. Each thread holds one image's maps, about 2 GiB at this size.
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@cache
def total_bytes() -> int:
    """Return the most memory that this process could ever have."""
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.is_file() else "max"
    memory = psutil.virtual_memory().total
    return int((memory if limit == "max" else min(memory, int(limit))) + psutil.swap_memory().total)


def check_memory(n_bytes: int, job: str, advice: str) -> None:
    """Raise a `MemoryError` that names the job, if it needs more than the machine has."""
    if n_bytes > total_bytes():
        sizes = f"{n_bytes / 2**30:,.1f} GiB, and this machine has {total_bytes() / 2**30:,.1f}"
        raise MemoryError(f"{job} would take {sizes}. {advice}")
