"""An evaluation's figures, with all of its methods in each."""

import io
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle, product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from scan3d.core.arrays import Array
from scan3d.evaluation.curves import Curves
from scan3d.view.figures import any_letters, shortened

INCHES = (3.5, 3.0)  # a journal's column
LEGEND_ROW = 0.17  # inches
LEGEND_COLUMNS = 2
NAME_LETTERS = 24
HISTOGRAMS_A_ROW = 3
HISTOGRAM_INCHES = (2.4, 1.8)
# Journals ask for embedded TrueType, and a fixed salt makes a run's files repeat.
STYLE: Any = {
    "font.size": 8,
    "pdf.fonttype": 42,
    "svg.hashsalt": "scan3d",
    "text.parse_math": False,
}
UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
LINE_STYLES = ("-", "--", ":", "-.")
CMC_FLOOR = 90  # %; the axis reaches down at least so far, or tiny differences would look large
DET_TICKS = np.array([1e-6, 1e-5, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5])
OFF_THE_AXIS = 1e-9  # stands for a rate of 0, which a normal axis does not have

ByMethod = Mapping[str, Curves]


class Plot(NamedTuple):
    title: str
    draw: Callable[[Any, ByMethod], None]  # onto a matplotlib figure
    columns: tuple[str, ...]  # of its points, after the method
    points: Callable[[Curves], Any]  # an array for each column


def plot_files(plot: Plot, curves: ByMethod) -> dict[str, bytes]:
    """By format: "svg" and "pdf"."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    files = {}
    with rc_context(STYLE), any_letters():
        figure = Figure(INCHES, layout="constrained")
        plot.draw(figure, curves)
        for kind, metadata in UNDATED.items():
            file = io.BytesIO()
            figure.savefig(file, format=kind, metadata=metadata)
            figure.set_layout_engine("none")  # once is enough
            files[kind] = file.getvalue()
    return files


def plot_rows(plot: Plot, curves: ByMethod) -> Iterator[list[object]]:
    yield ["method", *plot.columns]
    for method, own in curves.items():
        for point in zip(*(column.tolist() for column in plot.points(own))):
            yield [method, *point]


def _cmc(figure: Any, curves: ByMethod) -> None:
    points = {name: (_ranks(own), 100 * own.cmc) for name, own in curves.items()}
    axes = _lines(figure, points, marker=".")
    axes.set(xlabel="rank", ylabel="identified, %")
    axes.set_ylim(min(axes.get_ylim()[0], CMC_FLOOR), 100.5)
    axes.locator_params("x", integer=True)


def _roc(figure: Any, curves: ByMethod) -> None:
    points = {name: (own.roc[1], 100 - 100 * own.roc[2]) for name, own in curves.items()}
    axes = _lines(figure, points, drawstyle="steps-pre")
    axes.set(xlabel="false match rate (FMR)", ylabel="1 − FNMR, %")
    _logarithmic_x(axes)


def _det(figure: Any, curves: ByMethod) -> None:
    points = {name: (_deviate(own.roc[1]), _deviate(own.roc[2])) for name, own in curves.items()}
    axes = _lines(figure, points, drawstyle="steps-pre")
    axes.set(xlabel="false match rate (FMR), %", ylabel="false non-match rate (FNMR), %")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(_deviate(DET_TICKS), [f"{100 * rate:g}" for rate in DET_TICKS])
    axes.tick_params("x", labelrotation=45)
    least_fmr = min(own.roc[1].min(initial=0.2) for own in curves.values())
    least_fnmr = min(1 / max(own.genuine, 5) for own in curves.values())
    for limit, least in (axes.set_xlim, least_fmr), (axes.set_ylim, least_fnmr):
        limit(*_deviate(np.array([0.8 * least, 0.6])))


def _open_set(figure: Any, curves: ByMethod) -> None:
    points = {name: (own.open_set[1], 100 * own.open_set[2]) for name, own in curves.items()}
    axes = _lines(figure, points, drawstyle="steps-pre")
    axes.set(xlabel="strangers named (FPIR)", ylabel="right name missed (FNIR), %")
    _logarithmic_x(axes)


def _histograms(figure: Any, curves: ByMethod) -> None:
    columns = min(len(curves), HISTOGRAMS_A_ROW)
    rows = -(-len(curves) // columns)
    figure.set_size_inches(np.maximum(np.multiply(HISTOGRAM_INCHES, (columns, rows)), INCHES))
    for place, (name, own) in enumerate(curves.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        edges, *counts = own.histogram
        for label, heights in zip(("genuine", "impostor"), counts):
            shares = 100 * heights / max(heights.sum(), 1)
            axes.stairs(shares, edges, fill=True, alpha=0.55, label=label)
        axes.set(title=shortened(name, NAME_LETTERS), xlabel="score", ylabel="% of its kind")
    figure.legend(handles=axes.patches, loc="outside lower center", ncols=2, frameon=False)


def _lines(figure: Any, points: Mapping[str, tuple[Array, Array]], **style: Any) -> Any:
    """A line for each method, with the legend below, where it covers nothing."""
    axes = figure.add_subplot()
    looks = cycle(product(LINE_STYLES, range(10)))
    for (x, y), (dashes, colour) in zip(points.values(), looks):
        axes.plot(x, y, color=f"C{colour}", linestyle=dashes, linewidth=1.1, **style)
    axes.grid(alpha=0.3)
    figure.set_figheight(INCHES[1] + LEGEND_ROW * -(-len(points) // LEGEND_COLUMNS))
    # Matplotlib hides a label that starts with "_".
    labels = [f" {shortened(name, NAME_LETTERS)}" for name in points]
    place = "outside lower center"
    figure.legend(axes.lines, labels, loc=place, ncols=LEGEND_COLUMNS, frameon=False)
    return axes


def _logarithmic_x(axes: Any) -> None:
    least = min(np.min(line.get_xdata(), initial=0.1) for line in axes.lines)
    axes.set_xlim(0.8 * least, 1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda x, _: "10" + f"{np.log10(x):.0f}".translate(RAISED))
    axes.xaxis.set_minor_formatter("")


def _ranks(curves: Curves) -> Array:
    return np.arange(len(curves.cmc)) + 1


def _bins(curves: Curves) -> tuple[Array, ...]:
    edges, genuine, impostors = curves.histogram
    return edges[:-1], edges[1:], genuine, impostors


def _deviate(rates: Array) -> Array:
    """The normal deviate, on which two normal distributions of scores give a straight line."""
    return ndtri(rates.clip(OFF_THE_AXIS, 1 - OFF_THE_AXIS))


PLOTS = {
    "cmc": Plot("CMC", _cmc, ("rank", "rate"), lambda own: (_ranks(own), own.cmc)),
    "roc": Plot("ROC", _roc, ("threshold", "fmr", "fnmr"), lambda own: own.roc),
    "det": Plot("DET", _det, ("threshold", "fmr", "fnmr"), lambda own: own.roc),
    "open-set": Plot(
        "Open set", _open_set, ("threshold", "fpir", "fnir"), lambda own: own.open_set
    ),
    "histograms": Plot("Scores", _histograms, ("from", "to", "genuine", "impostors"), _bins),
}
