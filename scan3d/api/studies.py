"""Whole studies: evaluating methods on labelled sets, and fitting to a lab's own scans."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from scan3d.api import jobs
from scan3d.api.face import Face
from scan3d.api.outputs import record_settings
from scan3d.api.processing import faces_of, new_faces
from scan3d.api.settings import Choice, Config, searcher_for, settings_from
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.names import subject_name
from scan3d.core.settings import Settings
from scan3d.evaluation import training
from scan3d.evaluation.conformance import check_conformance
from scan3d.evaluation.metrics import Rate, Trial, rates
from scan3d.evaluation.strangers import measure_strangers
from scan3d.evaluation.trials import Trials
from scan3d.io.files import as_path
from scan3d.io.inputs import Input, list_inputs
from scan3d.io.reads import note_reads, tracking_reads
from scan3d.io.writer import check_replaceable, check_results
from scan3d.matchers.protocol import Matcher, check_members
from scan3d.matchers.references import FaceList
from scan3d.matchers.registry import method_name
from scan3d.model.models import load_models
from scan3d.scoring.calibration import Strangers
from scan3d.scoring.decision import NO_CALIBRATION
from scan3d.view import pictures
from scan3d.view.report import REPORT_FILES, Report, write_report
from scan3d.view.stages import case_picture, stages_picture

Labelled = str | Path | Sequence[str | Path | Input]
Watch = Callable[[Iterator[Any], int], Iterable[Any]]  # wraps a batch's results, to show progress


@dataclass(frozen=True)
class Evaluation:
    report: Path
    trials: dict[str, list[Trial]]  # by method
    skipped: dict[str, str]  # why a method could not run on this gallery
    notes: dict[str, str]  # why a method named nobody
    refused: list[Scan3dError]  # of enrolments and probes

    def rates(self, method: Choice | None = None, condition: str | None = None) -> dict[str, Rate]:
        """By default of `auto` or, if that was not run, of the first method."""
        if method is None:
            method = "auto" if "auto" in self.trials else next(iter(self.trials))
        name = method if isinstance(method, str) else method.name
        if name not in self.trials:
            raise Scan3dError(f"{name} was not run: {self.skipped.get(name, 'list it in methods')}")
        return rates([trial for trial in self.trials[name] if condition in (None, trial.condition)])


@tracking_reads()
def evaluate(
    gallery: Labelled,
    probes: Labelled,
    out: str | Path,
    settings: Config = None,
    *,
    methods: Sequence[Choice] = (),
    title: str = "Evaluation",
    examples: int = 0,
    workers: int | None = 0,
    scheduler: str | None = None,
    watch: Watch = lambda results, _: results,
    **changes: Any,
) -> Evaluation:
    """Identify labelled probes among labelled faces, and write `report.html` and `report.csv`.

    The report also shows every stage of so many `examples` among the probes.

    >>> samples = scan3d.sample_scans()
    >>> found = scan3d.evaluate(samples / "gallery.csv", samples / "probes.csv", "out")
    >>> found.rates("auto", "neutral")["rank-1"].value, found.report.name
    (1.0, 'report.html')
    """
    settings = settings_from(settings, **changes)
    out = as_path(out)
    choices, unavailable = _runnable(methods, settings)
    known = _labelled(gallery)
    asked = _labelled(probes, strangers=True)
    check_results(out, REPORT_FILES)
    record_settings(out, settings)

    roles = [jobs.Role(item, False) for item in known] + [jobs.Role(item, True) for item in asked]
    job = partial(jobs.face_in_role, settings=settings, choices=choices)
    results = iter(watch(run_batch(job, roles, workers=workers, scheduler=scheduler), len(roles)))
    references, refused = _enrolled(known, islice(results, len(known)))
    people = {item.subject or "" for item in known}
    searchers = [searcher_for(settings, choice) for choice in choices]
    trials = Trials(searchers, references, people, settings.identify_far)
    guessed = Counter(face.aligned.unit for face in references if face.aligned.unit_guessed)
    for probe, item in zip(results, asked):
        trials.add(item, probe)
        if isinstance(probe, Scan3dError):
            refused.append(probe)
        elif probe.unit_guessed:
            guessed[probe.unit] += 1
    skipped = unavailable | trials.skipped
    if not trials.by_method:
        raise NotComparableError("; ".join(skipped.values()))

    summary = (
        f"{len(references)} of {len(known)} faces enrolled, of {len(people)} people; {len(asked)} "
        f"probes. Names are given at a false-name rate of {settings.identify_far:.2%}."
    )
    summary += "".join(f" The unit of {n} was guessed: {unit}." for unit, n in guessed.items())
    notes = dict.fromkeys(sorted(trials.uncalibrated), NO_CALIBRATION)
    shown = asked[:: max(len(asked) // max(examples, 1), 1)][:examples]
    report = Report(
        title=title,
        summary=summary,
        trials=trials.by_method,
        notes=skipped | notes,
        examples={item.written: _stages(item, settings) for item in shown},
        illustrate=partial(_case, {item.written: item for item in asked}, references, settings),
    )
    return Evaluation(write_report(out, report), trials.by_method, skipped, notes, refused)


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
    """Adapt the settings' method to labelled faces, into a file. Also gives the refusals.

    >>> samples = scan3d.sample_scans()
    >>> found, refused = scan3d.train([samples / "gallery.csv", samples / "probes.csv"], "lab.npz")
    >>> found.after.rank_1, refused
    (1.0, [])
    """
    settings = settings_from(settings, **changes)
    items = _labelled(scans)
    check_replaceable(as_path(out))
    method = searcher_for(settings).method
    roles = [jobs.Role(item, False) for item in items]
    job = partial(jobs.face_in_role, settings=settings, choices=())
    batch = run_batch(job, roles, workers=workers, scheduler=scheduler)
    faces, refused = _enrolled(items, watch(batch, len(items)))
    with one_thread():
        result = training.train(faces, method, load_models(settings.model), Face)
    result.models.save(as_path(out))
    return result, refused


def calibrate(
    matcher: Matcher,
    faces: Labelled,
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    **changes: Any,
) -> dict[str, Strangers]:
    """How a matcher scores strangers among 20 or more labelled people: its `calibration`.

    >>> class Codes:
    ...     name = "codes"
    ...
    ...     def template(self, face):
    ...         return face.code()
    ...
    ...     def compare(self, probe, references):
    ...         return -np.linalg.norm(references - probe, axis=1)
    >>> rows = [f"{person}.png,{person}" for person in range(20)]
    >>> for person in range(20):
    ...     scan = scan3d.simulate(person, scan3d.Sitting(sensor="phone")).scan
    ...     scan3d.write(f"{person}.png", scan)
    >>> _ = Path("people.csv").write_text("\\n".join(["path,subject", *rows]))
    >>> Codes.calibration = scan3d.calibrate(Codes(), "people.csv")
    >>> [*Codes.calibration]
    ['scan-scan']
    """
    settings = settings_from(settings, **changes)
    check_members(matcher)
    items = _labelled(faces)
    roles = [jobs.Role(item, False) for item in items]
    job = partial(jobs.face_in_role, settings=settings, choices=[matcher])
    found, _ = _enrolled(items, run_batch(job, roles, workers=workers, scheduler=scheduler))
    with one_thread():
        return measure_strangers(matcher, [*found], found.subjects)


def check_matcher(matcher: Choice, settings: Config = None, **changes: Any) -> None:
    """Try a matcher, or each of a named method's, on simulated faces. A broken rule is an error.

    >>> class Distance:
    ...     name = "distance"
    ...     takes = ("scan", "scan")
    ...
    ...     def template(self, face):
    ...         return face.code()
    ...
    ...     def compare(self, probe, references):
    ...         return np.linalg.norm(references - probe, axis=1)
    >>> scan3d.check_matcher(Distance())
    Traceback (most recent call last):
    scan3d.core.errors.MatcherError: distance: ... higher must be more alike, so negate a distance
    """
    settings = settings_from(settings, **changes)
    make_face = partial(Face, models=load_models(settings.model))
    with one_thread():
        for each in searcher_for(settings, matcher).method.matchers:
            check_conformance(each, make_face)


def _runnable(methods: Any, settings: Settings) -> tuple[list[Choice], dict[str, str]]:
    """The methods that these settings allow, each once; and why the others cannot run."""
    is_list = isinstance(methods, Iterable) and not isinstance(methods, str)
    by_name: dict[str, Choice] = {}
    for choice in ([*methods] if is_list else [methods]) or [settings.method]:
        name = method_name(choice)
        if by_name.setdefault(name, choice) != choice:
            raise Scan3dError(f"two of the methods are named {name}; give each its own name")
    unavailable = {}
    for name, choice in by_name.items():
        try:
            searcher_for(settings, choice)
        except NotComparableError as error:
            unavailable[name] = str(error)
    return [choice for name, choice in by_name.items() if name not in unavailable], unavailable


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


def _enrolled(items: list[Input], results: Iterable[Any]) -> tuple[FaceList, list[Scan3dError]]:
    faces = []
    subjects = []
    refused = []
    for result, item in zip(results, items):
        if isinstance(result, Scan3dError):
            refused.append(result)
        else:
            faces.append(result)
            subjects.append(item.subject or "")
    if not items:
        raise Scan3dError("no face was given")
    if not faces:
        raise Scan3dError(f"no face could be used; the first: {refused[0]}")
    return FaceList(faces, subjects), refused


def _stages(item: Input, settings: Settings) -> bytes:
    source = item.read()
    face = new_faces(source, settings, load_models(settings.model))[0]
    return pictures.encoded(stages_picture(source, face, face.stripes()), ".jpg")


def _case(items: dict[str, Input], references: FaceList, settings: Settings, trial: Trial) -> bytes:
    """The probe is read again: only a few are shown, and all would not fit in memory."""
    item = items[trial.path]
    try:
        probe = item.read() if trial.error else faces_of(item, settings)[0]
    except Scan3dError:
        probe = None
    return pictures.encoded(case_picture(probe, trial, references), ".jpg")
