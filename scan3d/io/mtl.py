"""Wavefront MTL: each material's picture, and how it is laid on."""

import re
from dataclasses import dataclass
from pathlib import Path

from scan3d.core.arrays import Array
from scan3d.io.files import Neighbours, read_bytes, with_line_feeds, without_byte_order_mark
from scan3d.io.numbers import numbers
from scan3d.io.textures import Wrap, wrapped

STATEMENT = re.compile(rb"(?im)^[ \t]*(newmtl|map_Kd)[ \t]+(.*)")
# In quotes; or up to .mtl, within the 255 bytes of a file's name; or a comment; or one word.
LIBRARY_NAME = re.compile(rb'(?i)"[^"]+"|[^\s#].{0,255}?\.mtl(?=[\s#]|$)|#.*|\S+')
NUMBER = rb"[-+]?[.,]?\d[-+.,\deE]*"
# An option's name, and then its arguments, whose count is not fixed.
OPTION = re.compile(
    rb"(?i)-(o|s|t|mm|bm|boost|texres)((?:\s+" + NUMBER + rb"(?=\s)){1,3})\s+"
    rb"|-(blendu|blendv|cc|clamp|imfchan|type|colorspace)\s+(\S+)\s+"
)


@dataclass(frozen=True)
class ColourMap:
    """A `map_Kd` statement."""

    library: Path
    name: bytes
    offset: tuple[float, ...]
    scale: tuple[float, ...]
    wrap: Wrap

    def find(self, near: Neighbours) -> Path | None:
        return near.find(self.name, without_comment(self.name), beside=self.library)

    def place(self, uv: Array) -> Array:
        """Where corners (m, 3, 2) fall on the picture."""
        return wrapped(uv * self.scale + self.offset, self.wrap, self.wrap)

    @property
    def is_plain(self) -> bool:
        return self.offset == (0, 0) and self.scale == (1, 1) and self.wrap is Wrap.REPEAT


def colour_maps(mtllib_lines: list[bytes], near: Neighbours) -> dict[bytes, ColourMap]:
    """The map of each material that has one. The first library to give one counts."""
    libraries = [path for line in dict.fromkeys(mtllib_lines) for path in _libraries(line, near)]
    maps: dict[bytes, ColourMap] = {}
    for library in dict.fromkeys(libraries):
        for material, colour_map in _read_library(library).items():
            maps.setdefault(material, colour_map)
    return maps


def without_comment(text: bytes) -> bytes:
    """Names may hold a #, as "Material #25" does, so this is only ever the second reading."""
    comment = re.search(rb"\s#", text) or re.search(rb"#", text)
    return text[: comment.start()].strip() if comment else text


def _libraries(line: bytes, near: Neighbours) -> list[Path]:
    """The format parts names by spaces, yet exporters write names that hold spaces."""
    if whole_line := near.locate(line):
        return [whole_line]
    names = LIBRARY_NAME.findall(line)
    names = [name for name in names if not name.startswith(b"#")]
    paths = [near.find(name, name.replace(b"\\ ", b" ")) for name in names]
    return [path for path in paths if path]


def _read_library(library: Path) -> dict[bytes, ColourMap]:
    if not library.stat().st_size:
        return {}
    text = with_line_feeds(without_byte_order_mark(read_bytes(library), library))
    maps = {}
    material = b""
    for keyword, arguments in STATEMENT.findall(text):
        if keyword.lower() == b"newmtl":
            material = arguments.strip()
        elif arguments.strip():
            maps[material] = _colour_map(library, arguments.strip())
    return maps


def _colour_map(library: Path, arguments: bytes) -> ColourMap:
    options = {}
    position = 0
    while option := OPTION.match(arguments, position):
        name, value = filter(None, option.groups())
        options[name.lower()] = value
        position = option.end()
    offset = _pair(options.get(b"o", b""), default=0.0)
    scale = _pair(options.get(b"s", b""), default=1.0)
    wrap = Wrap.CLAMP if options.get(b"clamp", b"").lower() == b"on" else Wrap.REPEAT
    return ColourMap(library, arguments[position:], offset, scale, wrap)


def _pair(text: bytes, default: float) -> tuple[float, ...]:
    """The u and v of an option, which may give up to three numbers."""
    return (*numbers(text), default, default)[:2]
