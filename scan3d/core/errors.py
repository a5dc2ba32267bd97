"""Errors that a user can cause. Each names the file, the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType


class Scan3dError(Exception):
    """Something about the input or the request is wrong, and the message says what to do."""


class ReadError(Scan3dError):
    """A file cannot be read as what its name promises."""


class NoFaceError(Scan3dError):
    """The input holds no face, or too little of one."""


class NotComparableError(Scan3dError):
    """Two faces, or a method and a gallery, cannot give a score."""


class TwoPeopleError(Scan3dError):
    """Frames that were given as one person's visit show more than one."""


class MatcherError(Scan3dError):
    """A matcher fails, or does not keep to the protocol."""


class GalleryError(Scan3dError):
    """A gallery cannot be opened or changed as asked."""


@contextmanager
def about(name: object) -> Iterator[None]:
    """Put the file's name before the message of any `Scan3dError` raised inside."""
    try:
        yield
    except Scan3dError as error:
        if name is not None and not str(error).startswith(f"{name}: "):
            error.args = (f"{name}: {error}",)
        raise


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say in one line what to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise Scan3dError(
            f'this needs {module}: run pip install ".[{extra}]" in the scan3d checkout'
        ) from error
    except (ImportError, OSError) as error:
        raise Scan3dError(
            f"{module} lacks a system library ({error}); "
            "on Debian run apt-get install libusb-1.0-0 libegl1 libgl1"
        ) from error
