"""The hash of a model's file, worked out again only when the file changes."""

import hashlib
from functools import lru_cache
from pathlib import Path


def file_digest(path: Path) -> str:
    """The SHA-256 of what the file holds now."""
    status = path.stat()
    # A copy can keep the old size and time of writing, but not the inode and its time of change.
    stamp = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return _digest(path.absolute(), stamp)


@lru_cache(maxsize=256)
def _digest(path: Path, _stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
