"""A file's bytes, and the other files that it may name."""

import codecs
import gzip
import io
import os
import struct
import tokenize
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from scan3d.core.errors import ReadError, Scan3dError, about
from scan3d.io.limits import LIMITS, within_limit
from scan3d.io.reads import note_reads

# What parsers raise, ours and other libraries', when bytes are not what they should be.
PARSER_ERRORS = (
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    AssertionError,
    struct.error,
    zlib.error,
    tokenize.TokenError,
)
# These binary formats may start with any bytes, so also with those of a byte-order mark.
FREE_START_SUFFIXES = (".stl", ".bnt")
NOT_UTF8 = 'the text is not UTF-8; save it again as UTF-8 ("CSV UTF-8" in a spreadsheet)'
GZIP_SIGNATURE = b"\x1f\x8b"
UNPACKING_BLOCK = 1 << 22  # bytes held at once while a packed file is measured


@contextmanager
def parsing(name: object, kind: str) -> Iterator[None]:
    """Turn any failure inside into a `ReadError` that names the file, unless that is None."""
    with about(name):
        try:
            yield
        except PARSER_ERRORS as error:
            cause = str(error).partition("\n")[0][:200] or "it is cut short"
            raise ReadError(f"not a sound {kind} file ({cause}); save or copy it again") from error


def as_path(name: object) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise Scan3dError(f"a {type(name).__name__} is not a path; give a file's name")
    return Path(name)


def read_bytes(path: Path) -> bytes:
    """The whole of a regular file, unpacked if it is gzipped."""
    data = _stored_bytes(path)
    return _unpack(data) if _is_packed(path, data) else data


def read_start(path: Path, size: int) -> bytes:
    """The first `size` bytes of what `read_bytes` gives, without reading the rest."""
    _stored_bytes(path, 1)  # which refuses what cannot be read
    return unpacked_start(path, size)


def unpacked_start(path: Path, size: int) -> bytes:
    """As `read_start`, for a file that is only glanced at: it does not count as an input."""
    with path.open("rb") as file:
        is_packed = _is_packed(path, file.read(len(GZIP_SIGNATURE)))
        file.seek(0)
        return (gzip.GzipFile(fileobj=file) if is_packed else file).read(size)


def without_byte_order_mark(data: bytes, path: Path) -> bytes:
    """A file's bytes as its parser wants them, without the mark that Windows puts before UTF-8."""
    if suffix_of(path) in FREE_START_SUFFIXES:
        return data
    return data.removeprefix(codecs.BOM_UTF8)


def with_line_feeds(text: bytes) -> bytes:
    """Text in which every line, the last too, ends with a line feed alone."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text.endswith(b"\n") else text + b"\n"


def read_text(path: Path) -> str:
    try:
        return without_byte_order_mark(read_bytes(path), path).decode()
    except UnicodeDecodeError as error:
        raise ReadError(NOT_UTF8) from error


@contextmanager
def text_lines(path: Path) -> Iterator[Iterator[str]]:
    """The lines of a text file of any size."""
    _stored_bytes(path, 1, is_limited=False)  # which refuses what cannot be read
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield file
    except UnicodeDecodeError as error:
        raise ReadError(NOT_UTF8) from error


def suffix_of(path: Path) -> str:
    """The format's extension in lower case, whether or not `.gz` follows it."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


@dataclass
class Neighbours:
    """The files that a scan names. They are sought only in the scan's own folder tree."""

    scan: Path
    anywhere: bool = False
    notes: list[str] = field(default_factory=list)

    def note_once(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)

    def find(self, *spellings: bytes | str, beside: Path | None = None) -> Path | None:
        """The file meant by the first of these names that leads to one; None adds a note."""
        for written in spellings:
            if path := self.locate(written, beside):
                return path
        shown = str(_written_path(spellings[-1]))[:200]
        self.notes.append(
            f"{shown} is not in the scan's folder and was not read; "
            "copy it there, or pass --allow-outside if it lies elsewhere"
        )
        return None

    def locate(self, written: bytes | str, beside: Path | None = None) -> Path | None:
        """The file of this name, as written or else in the same folder."""
        named = _written_path(written)
        folder = (beside or self.scan).parent
        home = Path(os.path.realpath(self.scan.parent))
        candidates = [folder / named, folder / named.name]
        if named.root == "//" and not self.anywhere:
            # Windows would reach for the network merely to resolve //host/share.
            candidates = [folder / named.name]
        for path in candidates:
            allowed = self.anywhere or Path(os.path.realpath(path)).is_relative_to(home)
            if allowed and os.path.isfile(path):  # noqa: PTH113 (False, not an error, if too long)
                return path
        return None


def _written_path(written: bytes | str) -> PurePosixPath:
    """A path as a file spells it, in any encoding and perhaps in the manner of Windows."""
    raw = os.fsencode(written).strip().strip(b'"').replace(b"\0", b"")
    return PurePosixPath(raw.decode(errors="surrogateescape").replace("\\", "/"))


def _stored_bytes(path: Path, size: int = -1, *, is_limited: bool = True) -> bytes:
    """Up to `size` bytes as they are on the disk, and by default all."""
    note_reads([path])
    try:
        if not path.is_file():
            cause = "is not a file" if path.exists() else "no such file"
            raise ReadError(f"{cause}; check the path")
        if is_limited:
            within_limit(path.stat().st_size, "bytes")
        with path.open("rb") as file:
            data = file.read(size)
    except (OSError, ValueError) as error:
        raise ReadError(f"cannot be opened ({error}); check the path and its rights") from error
    if not data:
        raise ReadError("the file is empty; save or copy it again")
    return data


def _is_packed(path: Path, start: bytes) -> bool:
    suffix = path.suffix.lower()
    # VRML viewers unpack a file whatever its name, so exporters keep `.wrl` for a packed one.
    return suffix in (".gz", ".wrz") or (suffix == ".wrl" and start.startswith(GZIP_SIGNATURE))


def _unpack(packed: bytes) -> bytes:
    # A first pass only counts, so that a bomb takes no memory.
    with gzip.open(io.BytesIO(packed)) as file:
        size = 0
        while size <= LIMITS["bytes"] and (block := file.read(UNPACKING_BLOCK)):
            size += len(block)
    within_limit(size, "bytes")
    return gzip.decompress(packed)
