"""The evaluation report: one HTML file, and its figures as CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scan3d.evaluation.metrics import Rate, Trial, rates
from scan3d.io.tables import table_bytes
from scan3d.io.writer import write_results
from scan3d.view.curves import curves_png
from scan3d.view.page import Html, card, page_bytes, picture, table, tag

PAGE = "report.html"
TABLE = "report.csv"
REPORT_FILES = (PAGE, TABLE)
COLUMNS = ("method", "condition", "figure", "rate", "low", "high", "count")
WORST = 6  # cases shown for each method
USUAL_MATE = 10  # a score; a stranger is as bad a case as a mate who led by its gap to this
LEGEND = (
    "Rates are in %, with 95% Wilson intervals. A refused probe counts as a miss. “Verified at” is "
    "the share of true matches accepted at that rate of false accepts; a dash means too few scores."
)


Groups = dict[str, list[Trial]]  # by condition


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    trials: Mapping[str, Sequence[Trial]]  # by method
    notes: Mapping[str, str]  # by method: why it has no trials, or gave no names
    examples: Mapping[str, bytes]  # a picture of every stage, by probe
    illustrate: Callable[[Trial], bytes]


def write_report(folder: Path, report: Report) -> Path:
    parts = [tag("p", report.summary), tag("p", LEGEND)]
    rows: list[Sequence[object]] = [COLUMNS]
    for method in dict.fromkeys([*report.trials, *report.notes]):
        parts.append(tag("h2", method))
        if method in report.notes:
            parts.append(tag("p", report.notes[method]))
        if method in report.trials:
            groups = _by_condition(report.trials[method])
            figures = {condition: rates(group) for condition, group in groups.items()}
            parts.append(_rates_table(groups, figures))
            parts.append(picture(curves_png(groups), "CMC, ROC and DET curves"))
            parts += _worst_cases(report.trials[method], report.illustrate)
            rows += _csv_rows(method, figures)
    for name, data in report.examples.items():
        parts += [tag("h2", f"Every stage of {name}"), picture(data, name)]
    write_results(folder, {PAGE: page_bytes(report.title, *parts), TABLE: table_bytes(rows)})
    return folder / PAGE


def _by_condition(trials: Sequence[Trial]) -> Groups:
    groups: Groups = {}
    for trial in trials:
        groups.setdefault(trial.condition or "all", []).append(trial)
    return groups


def _rates_table(groups: Groups, figures: dict[str, dict[str, Rate]]) -> Html:
    names = next(iter(figures.values()))
    rows = [
        [condition, len(groups[condition]), *map(_shown, found.values())]
        for condition, found in figures.items()
    ]
    return table(["condition", "probes", *names], rows)


def _csv_rows(method: str, figures: dict[str, dict[str, Rate]]) -> Iterator[list[object]]:
    for condition, found in figures.items():
        for name, rate in found.items():
            if rate.count:
                numbers = np.round([rate.value, *rate.interval], 5).tolist()
                yield [method, condition, name, *numbers, rate.count]


def _shown(rate: Rate) -> object:
    if not rate.count:
        return "–"
    low, high = rate.interval
    interval = tag("small", f"({100 * low:.0f}–{100 * high:.0f})")
    return tag("span", f"{100 * rate.value:.1f} ", interval, style="white-space: nowrap")


def _worst_cases(trials: Sequence[Trial], illustrate: Callable[[Trial], bytes]) -> list[Html]:
    cards = [_case(trial, illustrate(trial)) for trial in sorted(trials, key=_merit)[:WORST]]
    return [tag("h3", "Worst cases"), tag("div", *cards, class_="cards wide")]


def _merit(trial: Trial) -> tuple[bool, float]:
    """Wrong names come first, and then the smallest leads."""
    own = trial.genuine if trial.enrolled else USUAL_MATE
    rival = _rival_score(trial) or 0
    return not _is_wrong(trial), own - rival


def _case(trial: Trial, image: bytes) -> Html:
    text = "A stranger"
    if trial.enrolled and np.isfinite(trial.genuine):
        text = f"{trial.subject} scores {trial.genuine:.3g}, rank {trial.rank}"
    elif trial.enrolled:
        text = f"{trial.subject} could not be compared"
    rival = _rival_score(trial)
    if rival is not None:
        text += f"; {trial.rival} scores {rival:.3g}"
    text += f". Named: {trial.decision or 'nobody'}."
    is_bad = _is_wrong(trial) or bool(trial.error)
    return card(picture(image, trial.path), trial.path, trial.error or text, bad=is_bad)


def _rival_score(trial: Trial) -> float | None:
    is_known = len(trial.impostors) and np.isfinite(trial.impostors[0])
    return float(trial.impostors[0]) if is_known else None


def _is_wrong(trial: Trial) -> bool:
    return trial.decision not in (None, trial.subject)
