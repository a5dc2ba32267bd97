"""Whole studies: evaluating methods on labelled sets, and training on a lab's own scans."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.api import jobs
from scan3d.api.outputs import record_settings
from scan3d.api.sources import Config, align, load, settings_from
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.evaluation import training
from scan3d.evaluation.metrics import Rate, Trial, rates
from scan3d.evaluation.trials import run_trial
from scan3d.gallery.enrolment import subject_name
from scan3d.io.files import as_path
from scan3d.io.inputs import Input, list_inputs
from scan3d.io.reads import note_reads, tracking_reads
from scan3d.io.writer import check_replaceable, check_results
from scan3d.methods.base import Faces, Tools
from scan3d.methods.stripes import stripes
from scan3d.methods.table import check_method
from scan3d.view import pictures
from scan3d.view.report import REPORT_FILES, write_report
from scan3d.view.stages import stages_picture

Labelled = str | Path | Sequence[str | Path | Input]
Watch = Callable[[Iterator[Any], int], Iterable[Any]]  # wraps a batch's results, to show progress


@dataclass(frozen=True)
class Evaluation:
    report: Path
    trials: dict[str, list[Trial]]  # by method
    skipped: dict[str, str]  # why a method could not run on this gallery
    refused: list[Scan3dError]  # of enrolments and probes

    def rates(self, method: str = "auto", condition: str | None = None) -> dict[str, Rate]:
        return rates([t for t in self.trials[method] if condition in (None, t.condition)])


@tracking_reads()
def evaluate(
    gallery: Labelled,
    probes: Labelled,
    out: str | Path,
    settings: Config = None,
    *,
    methods: Sequence[str] = (),
    title: str = "Evaluation",
    examples: int = 0,
    workers: int | None = 0,
    scheduler: str | None = None,
    watch: Watch = lambda results, _: results,
    **changes: Any,
) -> Evaluation:
    """Identify labelled probes among labelled faces, and write `report.html` and `report.csv`.

    The report also shows every stage of so many `examples` among the probes.
    """
    tools, out = Tools(settings_from(settings, **changes)), as_path(out)
    if isinstance(methods, str) or not isinstance(methods, Iterable):
        methods = [methods]
    trials: dict[str, list[Trial]] = {
        check_method(method): [] for method in [*methods] or [tools.settings.method]
    }
    known, asked = _labelled(gallery), _labelled(probes, strangers=True)
    check_results(out, REPORT_FILES)
    record_settings(out, tools.settings)
    batch = run_batch(
        partial(jobs.faces, settings=tools.settings),
        known + asked,
        workers=workers,
        scheduler=scheduler,
    )
    results = iter(watch(batch, len(known) + len(asked)))
    many, refused = _enrolled(known, results, tools)
    people, skipped = {item.subject or "" for item in known}, {}
    guessed = Counter(many.face(i).unit for i in range(len(many)) if many.face(i).unit_guessed)
    for found, item in zip(results, asked):
        face = found if isinstance(found, Scan3dError) else found[0]
        if isinstance(face, AlignedFace) and face.unit_guessed:
            guessed[face.unit] += 1
        refused += [face] if isinstance(face, Scan3dError) else []
        for method in [*trials]:
            try:
                with one_thread():
                    trials[method].append(
                        run_trial(
                            item.written,
                            item.subject or "",
                            item.condition,
                            face,
                            many,
                            method,
                            people,
                        )
                    )
            except NotComparableError as error:
                skipped[method] = str(error)
                del trials[method]
    if not trials:
        raise NotComparableError("; ".join(skipped.values()))
    summary = (
        f"{len(many)} of {len(known)} faces enrolled, of {len(people)} people; {len(asked)} "
        f"probes. Names are given at a false-name rate of {tools.settings.identify_far:.2%}."
    )
    summary += "".join(f" The unit of {n} was guessed: {unit}." for unit, n in guessed.items())
    illustrate = partial(_case_picture, {item.written: item for item in asked}, many)
    shown = {
        item.written: _stages(item, tools)
        for item in asked[:: max(len(asked) // max(examples, 1), 1)][:examples]
    }
    return Evaluation(
        write_report(out, title, summary, trials, illustrate, skipped, shown),
        trials,
        skipped,
        refused,
    )


@tracking_reads()
def train(
    scans: Labelled,
    out: str | Path,
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    watch: Watch = lambda results, _: results,
    **changes: Any,
) -> tuple[training.Training, list[Scan3dError]]:
    """Refit the model to labelled scans, into a file. Also gives the refusals."""
    tools, items = Tools(settings_from(settings, **changes)), _labelled(scans)
    check_replaceable(as_path(out))
    batch = run_batch(
        partial(jobs.faces, settings=tools.settings), items, workers=workers, scheduler=scheduler
    )
    many, refused = _enrolled(items, iter(watch(batch, len(items))), tools)
    used = np.flatnonzero(many.metric).tolist()
    with one_thread():
        result = training.train(
            [many.face(i) for i in used], [many.subjects[i] for i in used], tools
        )
    result.trained.save(Path(out))
    return result, refused


def _labelled(inputs: Labelled, *, strangers: bool = False) -> list[Input]:
    items = list_inputs(inputs)
    note_reads(path for item in items for path in item.files())
    for item in items:
        if item.subject is None or not (item.subject or strangers):
            raise Scan3dError(
                f'{item}: it has no subject; list it in a manifest with the columns "path" and '
                '"subject"'
            )
    return [replace(item, subject=item.subject and subject_name(item.subject)) for item in items]


def _enrolled(
    items: list[Input], results: Iterator[Any], tools: Tools
) -> tuple[Faces, list[Scan3dError]]:
    pairs = list(zip(items, results))
    refused = [found for _, found in pairs if isinstance(found, Scan3dError)]
    if len(refused) == len(items):
        raise Scan3dError(
            f"no face could be used; the first: {refused[0]}" if refused else "no face was given"
        )
    faces, subjects = zip(
        *((found[0], item.subject or "") for item, found in pairs if isinstance(found, list))
    )
    return Faces(tools, faces, subjects), refused


def _stages(item: Input, tools: Tools) -> bytes:
    face = align(source := load(item), tools)[0]
    return pictures.encoded(stages_picture(source, face, stripes(face, tools), tools), ".jpg")


def _case_picture(items: dict[str, Input], many: Faces, trial: Trial) -> bytes:
    def portrait(face: AlignedFace) -> Any:
        return pictures.portrait(face, 160, landmarks=False)

    try:
        item = items[trial.path]
        panels = {
            "probe": pictures.input_picture(load(item), 160)
            if trial.error
            else portrait(align(item, many.tools)[0])
        }
    except Scan3dError:
        panels = {"unreadable": np.full((160, 160, 3), 235, np.uint8)}
    for caption, subject in ("enrolled", trial.subject), ("best other", trial.rival):
        if subject in many.subjects:
            panels[caption] = portrait(many.face(many.subjects.index(subject)))
    return pictures.encoded(pictures.sheet(panels), ".jpg")
