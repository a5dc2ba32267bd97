"""More faces than fit in memory."""

import pickle
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, Any

from scan3d.core.errors import Scan3dError
from scan3d.features.base import BaseFace

KEPT = 600  # faces in memory, at under a megabyte each


class Spool(Sequence[BaseFace]):
    """Faces in a temporary file of this process's own, which goes when the process does."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._starts = [0]
        self._kept = lru_cache(KEPT)(self.copy_of)

    def append(self, face: BaseFace) -> None:
        try:
            self._file.seek(self._starts[-1])
            pickle.dump(face, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise Scan3dError(
                f"{tempfile.gettempdir()}: the faces cannot be kept there ({error.strerror}); "
                "make room, or set TMPDIR"
            ) from error
        self._starts.append(self._file.tell())

    def copy_of(self, index: int) -> BaseFace:
        """A face whose features, once worked out, are not kept."""
        self._file.seek(self._starts[index])
        return pickle.load(self._file)

    def __getitem__(self, index: Any) -> Any:
        return self._kept(range(len(self))[index])

    def __len__(self) -> int:
        return len(self._starts) - 1


@contextmanager
def spool() -> Iterator[Spool]:
    with tempfile.TemporaryFile() as file:
        yield Spool(file)
