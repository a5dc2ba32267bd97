"""Evaluating methods on a labelled set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.api.evaluation_run import Outcome, run_methods, stages_of
from scan3d.api.labelled import Labelled, Watch, labelled_inputs
from scan3d.api.outputs import record_settings
from scan3d.api.settings import Choice, Config, searcher_for, settings_from
from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.settings import Settings
from scan3d.evaluation import groups
from scan3d.evaluation.curves import Curves, curves_of
from scan3d.evaluation.imported import completed, imported_results, seems_a_distance
from scan3d.evaluation.intervals import Rate
from scan3d.evaluation.metrics import rates
from scan3d.evaluation.paired import Difference, paired_test, shares_by_person
from scan3d.evaluation.protocol import Protocol
from scan3d.evaluation.results import Results
from scan3d.io.files import as_path
from scan3d.io.inputs import Input
from scan3d.io.manifests import MANIFEST_SUFFIXES
from scan3d.io.pair_tables import pair_lines, read_mask, read_scores, score_lines
from scan3d.io.reads import tracking_reads
from scan3d.io.tables import column_names
from scan3d.io.writer import check_results, remove_results, write_large_result, write_results
from scan3d.registry import method_name
from scan3d.view.report import PAGE, REPORT_FILES, ByGroup, Report, report_files

SCORES = "scores.csv"
SECOND_PASS = "second-pass.csv"
MOST_SCORES = 200_000_000  # of all methods together; each takes 9 bytes of memory
FOLDS = 4  # so that a matcher learns from half of the people, six times
FOLD_LIMITS = (3, 10)
A_DISTANCE = "its genuine pairs score lower than its impostors; if they are distances, negate them"


@dataclass(frozen=True, repr=False)
class Evaluation:
    report: Path
    results: dict[str, Results]  # by method
    by_condition: ByGroup  # the rates in report.csv
    skipped: dict[str, str]  # why a method could not run on this gallery
    notes: dict[str, str]  # on a method that ran
    refused: list[Scan3dError]  # of enrolments and probes

    @property
    def probes(self) -> Sequence[Input]:
        return self._of(None).protocol.probes

    @property
    def references(self) -> Sequence[Input]:
        return self._of(None).protocol.references

    def rates(
        self, method: Choice | None = None, condition: str | None = None, *, where: Any = None
    ) -> dict[str, Rate]:
        """By default of `auto` or else the first method. `where` is a mask of the probes."""
        wanted = np.array([condition in (None, item.condition) for item in self.probes])
        if where is not None:
            wanted &= _as_mask(where, wanted.shape, "where")
        return rates(self._of(method), wanted)

    def scores(self, method: Choice | None = None) -> Array:
        """(probes, references), with NaN for a pair that does not count or has no score."""
        return read_only(self._of(method).scores)

    def curves(self, method: Choice | None = None) -> Curves:
        return curves_of(self._of(method))

    def paired(self, first: Choice, second: Choice) -> dict[str, Difference]:
        """The second method's rank-1 and equal error less the first's, each with its p."""
        return paired_test(*(shares_by_person(self._of(method)) for method in (first, second)))

    def _of(self, method: Choice | None) -> Results:
        if method is None:
            method = "auto" if "auto" in self.results else next(iter(self.results))
        name = method if isinstance(method, str) else method.name
        if name not in self.results:
            raise Scan3dError(f"{name} was not run: {self.skipped.get(name, 'list it in methods')}")
        return self.results[name]

    def __repr__(self) -> str:
        return f"<Evaluation of {', '.join(self.results)}: {self.report}>"


@tracking_reads()
def evaluate(
    gallery: Labelled,
    probes: Labelled | None = None,
    out: str | Path | None = None,
    settings: Config = None,
    *,
    methods: Sequence[Choice | Path] = (),
    mask: Array | str | Path | None = None,
    folds: int | None = None,
    by: str | Sequence[str] = (),
    title: str = "Evaluation",
    examples: int = 0,
    workers: int | None = 0,
    scheduler: str | None = None,
    watch: Watch = lambda results, _: results,
    **changes: Any,
) -> Evaluation:
    """Compare labelled probes with a gallery or, with no probes, all against all. Write a report.

    A method may also be a table of another program's scores. The report shows every stage of so
    many `examples` among the probes.

    >>> samples = scan3d.sample_scans()
    >>> found = scan3d.evaluate(samples / "gallery.csv", samples / "probes.csv", "out")
    >>> found.rates("auto", "neutral")["rank-1"].value, found.report.name
    (1.0, 'report.html')
    """
    settings = settings_from(settings, **changes)
    if out is None:
        raise Scan3dError('name a folder for the report, as in evaluate(manifest, out="report")')
    out = as_path(out)
    choices, tables, unavailable = _sorted_methods(methods, settings)
    protocol = _protocol(gallery, probes, mask, len(choices) + len(tables))
    folds = _checked_folds(folds, protocol)
    grouped = groups.by_columns(protocol.probes, column_names(by))
    imported = _imported(tables, protocol, taken=[*map(method_name, choices)])
    check_results(out, [*REPORT_FILES, SCORES, SECOND_PASS])
    record_settings(out, settings)

    with run_methods(protocol, choices, settings, folds, workers, scheduler, watch) as outcome:
        theirs = {name: imported_results(protocol, scores) for name, scores in imported.items()}
        results = outcome.results | theirs
        skipped = unavailable | outcome.skipped
        if not results:
            raise NotComparableError("; ".join(skipped.values()))
        _write_scores(out, protocol, results)

        grouped[groups.CONDITION] = groups.with_pooled(grouped[groups.CONDITION])
        grouped |= groups.by_pose_and_quality(outcome.pose_and_quality)
        notes = outcome.notes | {
            n: A_DISTANCE for n, own in theirs.items() if seems_a_distance(own)
        }
        shown = protocol.probes[:: max(len(protocol.probes) // max(examples, 1), 1)][:examples]
        report = Report(
            title=title,
            summary=_summary(protocol, outcome, settings),
            results=results,
            rates={name: _rates_by(own, results) for name, own in grouped.items()},
            notes=[f"{name}: {text}." for name, text in (skipped | notes).items()],
            refused=[*map(str, outcome.refused)],
            examples={item.written: stages_of(item, settings) for item in shown},
            illustrate=outcome.illustrate,
        )
        write_results(out, report_files(report))
    by_condition = report.rates[groups.CONDITION]
    return Evaluation(out / PAGE, results, by_condition, skipped, notes, outcome.refused)


def _sorted_methods(
    methods: Any, settings: Settings
) -> tuple[list[Choice], list[Path], dict[str, str]]:
    """The methods to run, each once; the tables of scores; and why the others cannot run."""
    is_list = isinstance(methods, Iterable) and not isinstance(methods, str)
    by_name: dict[str, Choice] = {}
    tables = []
    for choice in ([*methods] if is_list else [methods]) or [settings.method]:
        if isinstance(choice, Path) or str(choice).lower().endswith(MANIFEST_SUFFIXES):
            tables.append(Path(choice))
        elif by_name.setdefault(method_name(choice), choice) != choice:
            raise Scan3dError(
                f"two of the methods are named {method_name(choice)}; give each its own name"
            )
    unavailable = {}
    for name, choice in by_name.items():
        try:
            searcher_for(settings, choice)
        except NotComparableError as error:
            unavailable[name] = str(error)
    runnable = [choice for name, choice in by_name.items() if name not in unavailable]
    return runnable, [*dict.fromkeys(tables)], unavailable


def _protocol(gallery: Labelled, probes: Labelled | None, mask: Any, methods: int) -> Protocol:
    known = labelled_inputs(gallery)
    asked = known if probes is None else labelled_inputs(probes, strangers=True)
    if not known or not asked:
        raise Scan3dError("no face was given")
    shape = len(asked), len(known)
    if np.prod(shape) * methods > MOST_SCORES:
        raise Scan3dError(
            f"{shape[0]:,} probes, {shape[1]:,} references and {methods} methods give more than "
            f"the limit of {MOST_SCORES:,} scores; take fewer at a time"
        )
    if isinstance(mask, str | Path):
        mask = _as_mask(read_mask(Path(mask), asked, known), shape, str(mask))
    elif mask is not None:
        mask = _as_mask(mask, shape, "mask")
    protocol = Protocol.of(asked, known, mask)
    if not protocol.counted.any():
        raise Scan3dError("no pair counts: a file is never matched with itself; give more of them")
    return protocol


def _as_mask(values: Any, shape: tuple[int, ...], name: str) -> Array:
    values = np.asarray(values)
    if (
        values.shape != shape
        or values.dtype.kind not in "biuf"
        or not np.isin(values, (0, 1)).all()
    ):
        raise Scan3dError(
            f"{name}: it must be an array {shape} of true and false, with a row for each probe, "
            f"and is {values.dtype} {values.shape}"
        )
    return values.astype(bool)


def _checked_folds(folds: int | None, protocol: Protocol) -> int | None:
    if folds is None:
        return FOLDS if protocol.is_all_against_all else None
    least, most = FOLD_LIMITS
    if not (isinstance(folds, Integral) and least <= folds <= most):
        raise Scan3dError(f"folds must be a whole number from {least} to {most}, not {folds!r}")
    return folds


def _imported(tables: list[Path], protocol: Protocol, taken: list[str]) -> dict[str, Array]:
    """A method whose name is taken, as an earlier run's is, gets its file's added."""
    found: dict[str, Array] = {}
    for path in tables:
        room = MOST_SCORES // protocol.counted.size - len(taken) - len(found)
        for name, scores in read_scores(path, protocol.probes, protocol.references, room).items():
            scores = completed(protocol, scores)
            if np.isnan(scores[protocol.counted]).all():
                raise Scan3dError(f"{path}: {name!r:.40} has no score for any pair that counts")
            found[f"{name} ({path})" if name in (*taken, *found) else name] = scores
    return found


def _write_scores(out: Path, protocol: Protocol, results: dict[str, Results]) -> None:
    sides = protocol.probes, protocol.references
    scores = {name: own.scores for name, own in results.items()}
    write_large_result(out, SCORES, score_lines(scores, *sides))
    masks = {name: own.second_pass for name, own in results.items() if own.second_pass is not None}
    if masks:
        write_large_result(out, SECOND_PASS, pair_lines(masks, *sides))
    else:
        remove_results(out, [SECOND_PASS])


def _rates_by(probes: groups.Groups, results: dict[str, Results]) -> ByGroup:
    return {
        group: {method: rates(own, wanted) for method, own in results.items()}
        for group, wanted in probes.items()
    }


def _summary(protocol: Protocol, outcome: Outcome, settings: Settings) -> str:
    people = len(np.unique(protocol.reference_people))
    probes = "all" if protocol.is_all_against_all else f"{len(protocol.probes):,} probes"
    genuine = np.count_nonzero(protocol.counted & protocol.mated)
    impostors = np.count_nonzero(protocol.counted) - genuine
    text = (
        f"{len(protocol.references):,} references of {people:,} people, against {probes}: "
        f"{genuine:,} genuine and {impostors:,} impostor pairs."
    )
    if outcome.results:
        text += f" Names are given at a false-name rate of {settings.identify_far:.2%}."
    return " ".join([text, *outcome.remarks])
