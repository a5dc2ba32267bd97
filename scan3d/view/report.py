"""The evaluation report: one HTML file, and its figures as CSV."""

import io
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.metrics import Rate, Trial, cumulative_match, error_curve, rates
from scan3d.io.tables import table_bytes
from scan3d.io.writer import write_results
from scan3d.view.page import Html, card, page_bytes, picture, table, tag

REPORT_FILES = PAGE, TABLE = "report.html", "report.csv"
WORST = 6  # cases shown for each method
RANKS = 20
DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.05, 0.2, 0.5])
LEGEND = (
    "Rates are in %, with 95% Wilson intervals. A refused probe counts as a miss. “Verified at” is "
    "the share of true matches accepted at that rate of false accepts; a dash means too few scores."
)


def write_report(
    folder: Path,
    title: str,
    summary: str,
    trials: Mapping[str, Sequence[Trial]],
    illustrate: Callable[[Trial], bytes],
    skipped: Mapping[str, str],
    examples: Mapping[str, bytes],
) -> Path:
    """`trials` are by method, and `skipped` says why a method has none."""
    parts: list[object] = [tag("p", summary), tag("p", LEGEND)]
    rows: list[list[object]] = []
    for method, own in trials.items():
        groups = {
            c or "all": [t for t in own if t.condition == c]
            for c in dict.fromkeys(t.condition for t in own)
        }
        figures = {name: rates(group) for name, group in groups.items()}
        names = [*next(iter(figures.values()))]
        lines = [
            [name, len(groups[name]), *map(_shown, found.values())]
            for name, found in figures.items()
        ]
        parts += [
            tag("h2", method),
            table(["condition", "probes", *names], lines),
            picture(_curves(groups), "CMC, ROC and DET curves"),
        ]
        parts += [
            tag("h3", "Worst cases"),
            tag(
                "div",
                *(_case(t, illustrate) for t in sorted(own, key=_badness)[:WORST]),
                class_="cards wide",
            ),
        ]
        rows += [
            [
                method,
                condition,
                name,
                *np.round([rate.value, *rate.interval], 5).tolist(),
                rate.count,
            ]
            for condition, found in figures.items()
            for name, rate in found.items()
            if rate.count
        ]
    parts += [
        part for method, why in skipped.items() for part in (tag("h2", method), tag("p", why))
    ]
    parts += [
        part
        for name, data in examples.items()
        for part in (tag("h2", f"Every stage of {name}"), picture(data, name))
    ]
    header = ["method", "condition", "figure", "rate", "low", "high", "count"]
    write_results(folder, {PAGE: page_bytes(title, *parts), TABLE: table_bytes([header, *rows])})
    return folder / PAGE


def _shown(rate: Rate) -> object:
    if not rate.count:
        return "–"
    low, high = rate.interval
    return tag(
        "span",
        f"{100 * rate.value:.1f} ",
        tag("small", f"({100 * low:.0f}–{100 * high:.0f})"),
        style="white-space: nowrap",
    )


def _badness(trial: Trial) -> tuple[bool, float]:
    rival = trial.impostors[0] if len(trial.impostors) else 0
    return trial.decision in (
        None,
        trial.subject,
    ), trial.genuine - rival if trial.enrolled else 10 - rival


def _case(trial: Trial, illustrate: Callable[[Trial], bytes]) -> Html:
    own = (
        f"{trial.subject} scores {trial.genuine:.1f}, rank {trial.rank}"
        if trial.enrolled
        else "A stranger"
    )
    rival = f"; {trial.rival} scores {trial.impostors[0]:.1f}" if len(trial.impostors) else ""
    text = trial.error or f"{own}{rival}. Named: {trial.decision or 'nobody'}."
    wrong = trial.decision not in (None, trial.subject)
    return card(
        picture(illustrate(trial), trial.path), trial.path, text, bad=wrong or bool(trial.error)
    )


def _curves(groups: Mapping[str, Sequence[Trial]]) -> bytes:
    from matplotlib.figure import Figure
    from scipy.special import ndtri

    def deviate(rate: Array) -> Array:
        return ndtri(rate.clip(1e-5, 1 - 1e-5))

    figure = Figure(figsize=(12.4, 3.7), layout="constrained")
    cmc, roc, det = figure.subplots(1, 3)
    people = 1 + max(len(trial.impostors) for group in groups.values() for trial in group)
    for name, group in groups.items():
        found, (false_accepts, misses) = (
            cumulative_match(group, min(RANKS, people)),
            error_curve(group),
        )
        if len(found):
            cmc.plot(
                np.arange(len(found)) + 1, 100 * found, ".-", label=" " + name.replace("$", r"\$")
            )
            roc.step(false_accepts.clip(1e-6), 100 * (1 - misses), where="pre")
            det.step(deviate(false_accepts), deviate(misses), where="pre")
    cmc.set(title="CMC", xlabel="rank", ylabel="identified, %")
    cmc.set_ylim(min(cmc.get_ylim()[0], 90), 100.5)
    cmc.locator_params("x", integer=True)
    roc.set(
        title="ROC", xlabel="false accept rate", ylabel="verified, %", xscale="log", xlim=(1e-4, 1)
    )
    det.set(title="DET", xlabel="false accepts, %", ylabel="false rejects, %")
    for axis in det.xaxis, det.yaxis:
        axis.set_ticks(deviate(DET_TICKS), [f"{100 * tick:g}" for tick in DET_TICKS])
    det.set(xlim=deviate(DET_TICKS[[0, -1]]), ylim=deviate(DET_TICKS[[0, -1]]))
    for axes in cmc, roc, det:
        axes.grid(alpha=0.3)
    if cmc.lines:
        cmc.legend(fontsize="small")
    figure.savefig(png := io.BytesIO(), format="png", dpi=100)
    return png.getvalue()
