"""A cohort's figures, and its report as one HTML file."""

from collections.abc import Iterator, Mapping, Sequence
from io import BytesIO

import numpy as np

from scan3d.analysis.design import Design
from scan3d.analysis.permutation import SIGNIFICANT, Outcome, effect_names
from scan3d.analysis.shapes import Modes, Shapes
from scan3d.core.arrays import Array
from scan3d.core.pose import dot
from scan3d.view.figures import WIDTH, Figure, Row, Scale, tile_pixels
from scan3d.view.maps import LEAST_CHANGE, Drawing, distance_scale
from scan3d.view.page import Html, page_bytes, picture, table, tag

MODES_SHOWN = 3
MODE_REACH = 3  # standard deviations to each side of the mean
OUTLIERS_SHOWN = 6
OUTLIERS_A_ROW = 3
LEAST_DEVIATIONS = 3  # of a scale; an ordinary face then looks pale
SCATTER_HEIGHT = 3.2  # inches
HOW_TESTED = (
    "The faces were superimposed by generalised Procrustes analysis, with size kept apart. Each "
    "place is tested on the faces that measured it, by {permutations} Freedman-Lane permutations. "
    "The colours are the effect along the mean's normal. Inside the black lines, that height or "
    "its relief against the surroundings has a p under {level:g}, corrected for the whole face by "
    "the maximum statistic. Grey was not tested."
)


def mean_figure(means: Mapping[str, Shapes], size: int) -> Figure:
    return Figure([_plain(shapes).row(title, size) for title, shapes in means.items()], size)


def modes_figure(shapes: Shapes, modes: Modes, count: int, size: int) -> Figure:
    """For each mode: the face at its two ends, from the front and the side, and its map."""
    side = tile_pixels(size, 5, with_bar=True)
    shown = np.where(shapes.measured.any(0), 0, np.nan)
    rows = []
    for number, (vector, share) in enumerate(zip(modes.vectors[:count], modes.shares), 1):
        vector = shapes.evened(vector)
        ends = {reach: shapes.face + reach * vector for reach in (-MODE_REACH, MODE_REACH)}
        frame = np.vstack([*ends.values()])
        tiles = [
            Drawing(points, shown).tile(f"{reach:+} SD", view, side, frame)
            for view in ("front", "left side")
            for reach, points in ends.items()
        ]
        heights = dot(vector, shapes.normals) + shown
        scale = Scale.suiting(heights, "mm out, per SD", LEAST_CHANGE)
        title = f"mode {number}: {share:.0%}"
        tiles.append(Drawing(shapes.face, heights, scale).tile(title, "front", side, frame))
        rows.append(Row(tiles, scale))
    return Figure(rows, size)


def effect_figure(shapes: Shapes, design: Design, outcome: Outcome, size: int) -> Figure:
    scale = effect_scale(outcome.effects, design)
    outlined = outcome.corrected < SIGNIFICANT
    drawings = [Drawing(shapes.face, values, scale, outlined) for values in outcome.effects]
    return Figure(
        [each.row(name, size) for each, name in zip(drawings, effect_names(design))], size
    )


def effect_scale(heights: Array, design: Design) -> Scale:
    if design.groups:
        return distance_scale(heights)
    return Scale.suiting(heights, "mm outwards, per unit", LEAST_CHANGE / np.ptp(design.tested))


def deviation_scale(scores: Array) -> Scale:
    return Scale.suiting(scores, "standard deviations outwards", LEAST_DEVIATIONS)


def scores_png(modes: Modes, sizes: Array, design: Design | None, size: int) -> bytes:
    """Each face on the first two modes, and its size against the first."""
    from matplotlib.figure import Figure as Canvas

    canvas = Canvas((WIDTH, SCATTER_HEIGHT), dpi=size / WIDTH, layout="constrained")
    labels = "mode 2, SD", "size, mm"
    for axes, values, label in zip(canvas.subplots(1, 2), (modes.scores[:, 1], sizes), labels):
        for name, faces in _series(design, len(sizes)):
            # Matplotlib hides a label that starts with "_", and reads "$" as mathematics.
            legend = " " + name[:30].replace("$", r"\$")
            axes.plot(modes.scores[faces, 0], values[faces], ".", alpha=0.8, label=legend)
        axes.set(xlabel="mode 1, SD", ylabel=label)
    if design and design.groups:
        canvas.legend(handles=axes.lines, loc="outside right upper", fontsize="small")
    file = BytesIO()
    canvas.savefig(file, format="png")
    return file.getvalue()


def outliers_figure(shapes: Shapes, titles: Mapping[int, str], size: int) -> Figure:
    """The faces with these numbers, coloured by their distance from the mean."""
    side = tile_pixels(size, OUTLIERS_A_ROW, with_bar=True)
    heights = np.where(shapes.measured[[*titles]], shapes.heights[[*titles]], np.nan)
    scale = distance_scale(heights)
    tiles = [
        Drawing(shapes.face + shapes.offsets[face], values, scale).tile(title, "front", side)
        for (face, title), values in zip(titles.items(), heights)
    ]
    starts = range(0, len(tiles), OUTLIERS_A_ROW)
    return Figure([Row(tiles[k : k + OUTLIERS_A_ROW], scale, OUTLIERS_A_ROW) for k in starts], size)


def test_section(design: Design, outcome: Outcome, figure: bytes) -> list[Html]:
    people = design.people.max() + 1
    about = f"{design.used.sum()} scans of {people} people."
    if design.paired:
        about += " It varies within subjects, so each is compared with themselves."
    elif people < design.used.sum():
        about += " Each subject's scans are averaged, and count once."
    if design.adjust:
        about += f" Adjusted for {', '.join(design.adjust)}."
    sizes = ", ".join(
        f"{n}: {e:+.3g} mm" for n, e in zip(effect_names(design), outcome.size_effects)
    )
    results = [
        ("Shape of the whole face", f"{outcome.p:.3f}", f"{outcome.explained:.1%} of its variance"),
        ("Size", f"{outcome.size_p:.3f}", sizes),
    ]
    how = HOW_TESTED.format(permutations=outcome.permutations, level=SIGNIFICANT)
    return [
        tag("h2", f"By {design.by}"),
        tag("p", about),
        table(["", "p", "effect"], results),
        picture(figure, "the effect"),
        tag("p", how),
    ]


def picture_section(title: str, text: str, *pngs: bytes) -> list[Html]:
    return [tag("h2", title), tag("p", text), *(picture(png, title) for png in pngs)]


def list_section(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[Html]:
    return [tag("h2", title), table(header, rows) if rows else tag("p", "None.")]


def report_bytes(title: str, summary: str, sections: Sequence[Sequence[Html]]) -> bytes:
    return page_bytes(title, tag("p", summary), *(part for each in sections for part in each))


def _plain(shapes: Shapes) -> Drawing:
    return Drawing(shapes.face, np.where(shapes.measured.any(0), 0, np.nan))


def _series(design: Design | None, count: int) -> Iterator[tuple[str, Array]]:
    """Each group's name, and the numbers of its faces."""
    if design is None or not design.groups:
        yield "all", np.arange(count)
        return
    for number, group in enumerate(design.groups):
        yield group, np.flatnonzero(design.used)[design.members == number]
