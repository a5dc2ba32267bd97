"""Fitting to a lab's own scans, and calibrating and checking a matcher."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from scan3d.api import jobs
from scan3d.api.face import Face
from scan3d.api.labelled import Labelled, Watch, labelled_inputs
from scan3d.api.settings import Choice, Config, searcher_for, settings_from
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.core.errors import Scan3dError
from scan3d.evaluation import training
from scan3d.evaluation.conformance import check_conformance
from scan3d.evaluation.strangers import measure_strangers
from scan3d.io.files import as_path
from scan3d.io.inputs import Input
from scan3d.io.reads import tracking_reads
from scan3d.io.writer import check_replaceable
from scan3d.matchers.protocol import Matcher, check_members
from scan3d.matchers.references import FaceList
from scan3d.model.models import load_models
from scan3d.scoring.calibration import Strangers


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
    items = labelled_inputs(scans)
    check_replaceable(as_path(out))
    method = searcher_for(settings).method
    roles = [jobs.Role(item) for item in items]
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
    items = labelled_inputs(faces)
    roles = [jobs.Role(item) for item in items]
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
