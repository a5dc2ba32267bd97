"""Which files a run reads, so that none of its outputs replaces one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

Identity = tuple[int, int, int]  # the same under every name, link and letter case
Reads = dict[Identity, Path]

_reads: ContextVar[Reads | None] = ContextVar("reads", default=None)


@contextmanager
def tracking_reads() -> Iterator[Reads]:
    """Note every file that is read inside. A run within a run adds to the outer one."""
    outer = _reads.get()
    reads = {} if outer is None else outer
    token = _reads.set(reads)
    try:
        yield reads
    finally:
        _reads.reset(token)


def note_reads(paths: Iterable[Path]) -> None:
    reads = _reads.get()
    if reads is None:
        return
    for path in paths:
        if identity := _identity(path):
            reads[identity] = path


def is_read(path: Path) -> bool:
    return _identity(path) in (_reads.get() or {})


def _identity(path: Path) -> Identity | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino, status.st_mtime_ns
