"""The one way onto the disk: whole files or none, and never over something that matters.

No output replaces a gallery, or a file that the run reads. In a folder of results, it replaces only
what scan3d wrote there and nobody has changed since.
"""

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scan3d.core.errors import Scan3dError
from scan3d.io.reads import is_read

Files = dict[Path, bytes]

LEDGER = ".scan3d-files"  # a line of SHA-256 and name for each file written into its folder
SQLITE = b"SQLite format 3\0"
# Rights: for the owner alone, or for all whom the umask allows.
PRIVATE_FILE = 0o600
PRIVATE_FOLDER = 0o700
SHARED_FILE = 0o666
SHARED_FOLDER = 0o777


def write_files(files: Files | Iterable[tuple[Path, bytes]], *, private: bool = False) -> None:
    """Write every file beside its place, and only then move them all in.

    `private` files, and a folder made for them, are for their owner alone.
    """
    contents = files.items() if isinstance(files, Mapping) else files
    staged: list[tuple[Path, Path]] = []
    try:
        for path, data in contents:
            with _explained(path):
                if path.exists() and not (path.is_file() or path.is_dir()):
                    path.write_bytes(data)  # a pipe or a device has no content to lose
                elif not _holds(path, data):
                    check_replaceable(path)
                    target = Path(os.path.realpath(path))
                    temporary = _temporary_beside(target)
                    staged.append((temporary, target))  # first, so that a failure removes it
                    _stage([data], temporary, target, private=private)
                elif private:
                    path.chmod(PRIVATE_FILE)
        for temporary, target in staged:
            with _explained(target):
                temporary.replace(target)
    finally:
        for temporary, _ in staged:
            with suppress(OSError):
                temporary.unlink()


def check_replaceable(*paths: Path) -> None:
    """Refuse these outputs now, before the work is done, if writing them would be refused."""
    for path in paths:
        with _explained(path):
            if path.is_dir():
                raise Scan3dError(f"{path}: it is a folder; name a file")
            if not path.is_file():
                continue
            if is_read(path):
                raise Scan3dError(
                    f"{path}: it is an input, and would be overwritten; choose another name"
                )
            if _start(path, len(SQLITE)) == SQLITE:
                raise Scan3dError(
                    f"{path}: it is a gallery or another database, and would be overwritten; "
                    "choose another name"
                )
            if not os.access(path, os.W_OK):
                raise Scan3dError(f"{path}: it is read-only; choose another name")


def write_results(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files of our own naming into a folder that may hold other people's too."""
    with _explained(folder):
        changed = [name for name, data in files.items() if not _holds(folder / name, data)]
        check_results(folder, changed)
        _enter(folder, {_entry(name, hashlib.sha256(data)) for name, data in files.items()})
    write_files({folder / name: data for name, data in files.items()})


def write_large_result(folder: Path, name: str, pieces: Iterable[bytes]) -> None:
    """As `write_results`, for one file that is too large to hold in memory."""
    check_results(folder, [name])
    target = Path(os.path.realpath(folder / name))
    temporary = _temporary_beside(target)
    try:
        with _explained(folder / name):
            _stage(pieces, temporary, target, private=False)
            _enter(folder, {_entry(name, _digest(temporary))})
            temporary.replace(target)
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_results(folder: Path, names: Iterable[str]) -> None:
    """Refuse these results now, if writing them would be refused."""
    with _explained(folder):
        for name in names:
            check_replaceable(folder / name)
            if os.path.lexists(folder / name) and not is_own(folder / name):
                raise Scan3dError(
                    f"{folder / name}: it is not scan3d's own file, or was changed since, and "
                    "would be overwritten; move it away, or choose another folder"
                )


def remove_results(folder: Path, names: Iterable[str]) -> None:
    """Remove those of these files that are our own, and the folder if nothing else is in it."""
    with _explained(folder):
        for name in names:
            if is_own(folder / name) and not is_read(folder / name):
                (folder / name).unlink()
        if folder.is_dir() and [*folder.iterdir()] == [folder / LEDGER]:
            (folder / LEDGER).unlink()
            folder.rmdir()


def is_own(path: Path) -> bool:
    """Whether this is a file as `write_results` left it."""
    ledger = _ledger(path.parent) if path.is_file() else set()
    return bool(ledger) and _entry(path.name, _digest(path)) in ledger


def own_files(folder: Path) -> set[str]:
    """The names of the files that `write_results` has ever written into a folder."""
    return {entry.partition(b"  ")[2].decode(errors="replace") for entry in _ledger(folder)}


def _temporary_beside(target: Path) -> Path:
    return target.with_name(f".scan3d-{secrets.token_hex(8)}")


def _stage(pieces: Iterable[bytes], temporary: Path, target: Path, *, private: bool) -> None:
    target.parent.mkdir(PRIVATE_FOLDER if private else SHARED_FOLDER, parents=True, exist_ok=True)
    mode = PRIVATE_FILE if private else SHARED_FILE
    with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        if target.exists() and not private:
            shutil.copymode(target, temporary)
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _digest(path: Path) -> Any:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256")


def _entry(name: str, digest: Any) -> bytes:
    return f"{digest.hexdigest()}  {name}".encode()


def _enter(folder: Path, entries: set[bytes]) -> None:
    """The ledger is written first and only grows, so a killed or parallel run loses no entry."""
    new = entries - _ledger(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / LEDGER).open("ab") as ledger:
        ledger.write(b"".join(entry + b"\n" for entry in sorted(new)))


def _ledger(folder: Path) -> set[bytes]:
    path = folder / LEDGER
    return set(path.read_bytes().splitlines()) if path.is_file() else set()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise Scan3dError(
            f"{path}: cannot be written ({cause}); check the folder and the free space"
        ) from error
