"""Figures fit for a paper: titled views of faces, with their colour bars beside them."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.sizes import FIGURE_SIZES
from scan3d.io.files import as_path
from scan3d.io.writer import write_files
from scan3d.view import pictures

FORMATS = ("png", "svg", "pdf", "jpg", "tif", "tiff")

# The layout, in inches.
WIDTH = 7.2
TITLE_HEIGHT = 0.24
BAR_ROOM = 0.85  # at the right of a row, for its colour bar, ticks and label
BAR_BOX = (0.1, 0.12, 0.11, 0.76)  # left and width in inches; bottom and height as shares
TITLE_POINTS = 8
LABEL_POINTS = 6
TITLE_LETTERS = 14  # that fit into an inch
LABEL_LETTER = (0.62, 1.05)  # a letter's width and height, over the font's size
# Where a landmark's name may stand, most wanted first: outwards, below, above, and so on.
LABEL_PLACES = [(1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, 0), (-1, -1), (-1, 1)]

ROUND_NUMBERS = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
COVERED = 0.998  # of the values, within a scale; a few strays must not wash out the rest


@dataclass(frozen=True)
class Scale:
    """Colours from -`top`, or from 0, to `top`."""

    top: float
    label: str  # with the unit
    signed: bool = True
    is_exceeded: bool = False

    @classmethod
    def suiting(cls, values: Array, label: str, least: float) -> "Scale":
        """The smallest round one from `least` up that holds nearly all of these values."""
        sizes = np.abs(values[np.isfinite(values)])
        wanted = max(np.quantile(sizes, COVERED) if sizes.size else 0, least)
        tops = 10.0 ** np.floor(np.log10(wanted)) * np.array(ROUND_NUMBERS)
        top = float(tops[np.searchsorted(tops, wanted * (1 - 1e-9))])
        return cls(top, label, is_exceeded=bool((sizes > top).any()))

    def colours(self, values: Array) -> Array:
        return pictures.heat(values, self.top, signed=self.signed)


@dataclass(frozen=True, eq=False)
class Tile:
    title: str
    image: Array  # square, uint8 RGB
    labels: Mapping[str, Array] = field(default_factory=dict)  # pixels of named points
    estimated: frozenset[str] = frozenset()  # those that are drawn as rings


@dataclass(frozen=True, eq=False)
class Row:
    tiles: Sequence[Tile]
    scale: Scale | None = None
    columns: int = 0  # that it has room for, if those are more than its tiles

    @property
    def tile_inches(self) -> float:
        return _tile_inches(max(self.columns, len(self.tiles)), self.scale is not None)


class Figure:
    """It draws itself in Jupyter. `matplotlib` is the figure inside, to change before saving."""

    def __init__(self, rows: Sequence[Row], size: int) -> None:
        from matplotlib.figure import Figure as Canvas

        sides = [row.tile_inches for row in rows]
        height = sum(sides) + TITLE_HEIGHT * len(rows)
        self.matplotlib: Any = Canvas((WIDTH, height), dpi=(size + 0.01) / WIDTH)
        bottom = height
        for row, side in zip(rows, sides):
            bottom -= TITLE_HEIGHT + side
            for number, tile in enumerate(row.tiles):
                _draw_tile(self._axes(number * side, bottom, side, side), tile, side)
            if row.scale:
                gap, rise, width, share = BAR_BOX
                box = WIDTH - BAR_ROOM + gap, bottom + rise * side, width, share * side
                _draw_bar(self._axes(*box), row.scale)

    def save(self, path: str | Path) -> None:
        """As PNG, SVG, PDF, JPEG or TIFF, by the extension."""
        path = as_path(path)
        kind = path.suffix.lower()[1:]
        if kind not in FORMATS:
            raise Scan3dError(f"{path}: a figure can be written as .{', .'.join(FORMATS)}")
        write_files({path: self.encoded(kind)})

    def encoded(self, kind: str = "png") -> bytes:
        file = io.BytesIO()
        with any_letters():
            self.matplotlib.savefig(file, format=kind)
        return file.getvalue()

    def pixels(self) -> Array:
        """RGB bytes (height, width, 3)."""
        rgba = np.frombuffer(self.encoded("rgba"), np.uint8)
        return rgba.reshape(-1, int(self.matplotlib.bbox.width), 4)[..., :3].copy()

    def _axes(self, left: float, bottom: float, width: float, height: float) -> Any:
        whole = np.tile(self.matplotlib.get_size_inches(), 2)
        return self.matplotlib.add_axes(np.array([left, bottom, width, height]) / whole)

    def _repr_png_(self) -> bytes:
        return self.encoded()


def tile_pixels(size: int, count: int, *, with_bar: bool = False) -> int:
    """The side of each of `count` tiles in a row of a figure that is `size` pixels wide."""
    least, most = FIGURE_SIZES
    if not (isinstance(size, Integral) and least <= size <= most):
        raise Scan3dError(f"a figure's size is {least} to {most} pixels, not {size!r}")
    return round(_tile_inches(count, with_bar) * size / WIDTH)


def file_titles(*names: str) -> list[str]:
    """The files' names, with as many of their folders as tell them apart."""
    parts = [Path(name).parts for name in names]
    for depth in range(1, max(map(len, parts), default=0) + 1):
        titles = ["/".join(own[-depth:]) for own in parts]
        if len(set(titles)) == len(set(parts)):
            return titles
    return list(names)


def _tile_inches(count: int, with_bar: bool) -> float:
    return (WIDTH - BAR_ROOM * with_bar) / count


@contextmanager
def any_letters() -> Iterator[None]:
    """A name in a script that the font lacks is drawn as boxes, which needs no warning."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        yield


def _draw_tile(axes: Any, tile: Tile, inches: float) -> None:
    from matplotlib.patheffects import withStroke

    axes.imshow(tile.image, interpolation="none")
    axes.set_axis_off()
    title = shortened(tile.title, int(TITLE_LETTERS * inches))
    axes.set_title(title, fontsize=TITLE_POINTS, pad=2, parse_math=False)
    pixels_a_point = len(tile.image) / inches / 72
    places = _label_places(tile, LABEL_POINTS * pixels_a_point)
    for name, pixel in tile.labels.items():
        is_estimated = name in tile.estimated
        colour = np.divide(pictures.ESTIMATED if is_estimated else pictures.MEASURED, 255)
        fill = "none" if is_estimated else "full"
        axes.plot(*pixel, "o", color=colour, markersize=2.4, markeredgewidth=0.6, fillstyle=fill)
        text = axes.text(*places[name], _printable(name), size=LABEL_POINTS, parse_math=False)
        text.set(ha="center", va="center", path_effects=[withStroke(linewidth=1, foreground="w")])


def _label_places(tile: Tile, font_pixels: float) -> dict[str, Array]:
    """The centre of each name: the first of its places that hides the fewest points and names."""
    dot = np.full(2, font_pixels / 4)
    taken = [(pixel, dot) for pixel in tile.labels.values()]  # boxes, by centre and half size
    places = {}
    for name, pixel in tile.labels.items():
        half = font_pixels * np.multiply(LABEL_LETTER, (len(name), 1)) / 2
        outwards = (1 if pixel[0] > 0.48 * len(tile.image) else -1, -1)
        centres = pixel + np.multiply(LABEL_PLACES, outwards) * (half + 1.2 * dot)
        overlaps = [(half + size - np.abs(centres - at)).clip(0).prod(1) for at, size in taken]
        places[name] = centres[np.sum(overlaps, 0).argmin()]
        taken.append((places[name], half))
    return places


def _draw_bar(axes: Any, scale: Scale) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import ListedColormap, Normalize

    bottom = -scale.top if scale.signed else 0
    colours = ListedColormap(scale.colours(np.linspace(bottom, scale.top, 256)) / 255)
    bar = axes.figure.colorbar(
        ScalarMappable(Normalize(bottom, scale.top), colours),
        cax=axes,
        ticks=np.linspace(bottom, scale.top, 5),
        format="%g",
        extend="both" if scale.is_exceeded else "neither",
    )
    bar.set_label(shortened(scale.label, 36), size=TITLE_POINTS - 1, parse_math=False)
    axes.tick_params(labelsize=TITLE_POINTS - 1)


def shortened(text: str, letters: int) -> str:
    """Printable, and with its middle cut out if it is too long."""
    text = _printable(text)
    if len(text) <= letters:
        return text
    return f"{text[: letters // 2 - 1]}…{text[-letters // 2 :]}"


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)
