"""The evaluation report: one HTML file, with its tables as CSV and its figures for print."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from scan3d.evaluation.curves import curves_of
from scan3d.evaluation.groups import CONDITION, POOLED
from scan3d.evaluation.intervals import Rate
from scan3d.evaluation.paired import paired_test, shares_by_person
from scan3d.evaluation.results import Results
from scan3d.io.tables import table_bytes
from scan3d.view.cases import Case, case_card, worst_cases
from scan3d.view.curves import PLOTS, plot_files, plot_rows
from scan3d.view.page import Html, page_bytes, picture, table, tag

PAGE = "report.html"
TABLE = "report.csv"
GROUPS = "groups.csv"
PAIRED = "paired.csv"
FIGURES = tuple(f"{stem}.{kind}" for stem in PLOTS for kind in ("svg", "pdf", "csv"))
REPORT_FILES = (PAGE, TABLE, GROUPS, PAIRED, *FIGURES)
RATE_COLUMNS = ("figure", "rate", "low", "high", "count")
SMALL = 0.01  # a rate under this gets another decimal
LEGEND = (
    "Rates are in %, with 95% intervals that resample people. Rank-1, “verified” and the names "
    "count a failure as a miss. Equal error and FNMR are of the pairs that have a score. “At 1%” "
    "is the false match rate. A dash means too few scores."
)
PAIRED_LEGEND = (
    "Each method less {first}, in points of %. The p is of a permutation test that swaps each "
    "person's results between the two. It is not corrected for the number of tests."
)

Rates = Mapping[str, Rate]  # by figure
ByGroup = Mapping[str, Mapping[str, Rates]]  # by group, and then by method


@dataclass(frozen=True)
class Report:
    title: str
    summary: str
    results: Mapping[str, Results]  # by method
    rates: Mapping[str, ByGroup]  # by what the probes are grouped on
    notes: Sequence[str]
    refused: Sequence[str]  # why each input that gave no face did not
    examples: Mapping[str, bytes]  # a picture of every stage, by probe
    illustrate: Callable[[Case], bytes | None]


def report_files(report: Report) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    conditions = report.rates[CONDITION]
    others = {name: groups for name, groups in report.rates.items() if name != CONDITION}
    parts = [tag("p", text) for text in (report.summary, LEGEND, *report.notes)]
    has_several = len(conditions.keys() - {POOLED}) > 1
    shown = {POOLED: conditions[POOLED], **(conditions if has_several else {})}
    parts.append(_rates_table(CONDITION, shown))
    parts += _figures_section(files, report.results)
    parts += _paired_section(files, report.results)
    for name, groups in others.items():
        parts += [tag("h2", f"By {name}"), _rates_table(name, groups)]
    for method, results in report.results.items():
        cards = [case_card(case, report.illustrate(case)) for case in worst_cases(results)]
        parts += [tag("h2", f"Worst cases of {method}"), tag("div", *cards, class_="cards wide")]
    if report.refused:
        causes = (tag("li", cause) for cause in report.refused)
        parts += [tag("h2", "Refused"), tag("ul", *causes)]
    for name, data in report.examples.items():
        parts += [tag("h2", f"Every stage of {name}"), picture(data, name)]

    files[TABLE] = table_bytes([["method", CONDITION, *RATE_COLUMNS], *_csv_rows(conditions)])
    rows = [row for name, groups in others.items() for row in _csv_rows(groups, name)]
    files[GROUPS] = table_bytes([["method", "by", "group", *RATE_COLUMNS], *rows])
    return files | {PAGE: page_bytes(report.title, *parts)}


def _figures_section(files: dict[str, bytes], results: Mapping[str, Results]) -> list[Html]:
    curves = {method: curves_of(own) for method, own in results.items()}
    figures = []
    for stem, plot in PLOTS.items():
        files |= {f"{stem}.{kind}": data for kind, data in plot_files(plot, curves).items()}
        files[f"{stem}.csv"] = table_bytes(plot_rows(plot, curves))
        caption = tag("figcaption", f"{plot.title}: {stem}.svg, .pdf and .csv")
        figures.append(tag("figure", picture(files[f"{stem}.svg"], plot.title), caption))
    return [tag("h2", "All probes"), *figures]


def _paired_section(files: dict[str, bytes], results: Mapping[str, Results]) -> list[Html]:
    first, *others = results
    shares = {method: shares_by_person(own) for method, own in results.items() if others}
    tests = [
        (method, figure, difference)
        for method in others
        for figure, difference in paired_test(shares[first], shares[method]).items()
    ]
    rows = [
        [method, first, figure, *np.round(found, 6).tolist()] for method, figure, found in tests
    ]
    files[PAIRED] = table_bytes([["method", "against", "figure", "difference", "p"], *rows])
    if not tests:
        return []
    shown = [(method, figure, f"{100 * d.value:+.2f}", f"{d.p:.4f}") for method, figure, d in tests]
    return [
        tag("h2", "Paired tests"),
        tag("p", PAIRED_LEGEND.format(first=first)),
        table(["method", "figure", "difference", "p"], shown),
    ]


def _rates_table(heading: str, groups: ByGroup) -> Html:
    """Without the figures that no row has."""
    rows = [(group, *each) for group, methods in groups.items() for each in methods.items()]
    figures = [name for name in rows[0][2] if any(rates[name].count for *_, rates in rows)]
    cells = [
        [group, method, rates["failure to acquire"].count, *(_shown(rates[n]) for n in figures)]
        for group, method, rates in rows
    ]
    return tag("div", table([heading, "method", "probes", *figures], cells), class_="rates")


def _csv_rows(groups: ByGroup, *by: str) -> Iterator[list[object]]:
    for group, methods in groups.items():
        for method, rates in methods.items():
            for name, rate in rates.items():
                if rate.count:
                    numbers = [float(f"{x:.6g}") for x in (rate.value, *rate.interval)]
                    yield [method, *by, group, name, *numbers, rate.count]


def _shown(rate: Rate) -> object:
    if not rate.count:
        return "–"
    value, low, high = map(percent, (rate.value, *rate.interval))
    return tag("span", value, tag("small", f"{low}–{high}"))


def percent(rate: float) -> str:
    """Never 0 for a rate that is not."""
    return f"{100 * rate:.2g}" if 0 < rate < SMALL else f"{100 * rate:.1f}"
