"""The part of an evaluation that reads files: making the faces, and running methods on them."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from scan3d.api import jobs
from scan3d.api.labelled import Watch
from scan3d.api.processing import faces_of, new_faces
from scan3d.api.settings import Choice, searcher_for
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.settings import Settings
from scan3d.evaluation.groups import BANDS, pose_and_quality
from scan3d.evaluation.protocol import Protocol
from scan3d.evaluation.results import Results
from scan3d.evaluation.spool import Spool, spool
from scan3d.evaluation.trials import Trials
from scan3d.features.base import BaseFace
from scan3d.io.inputs import Input
from scan3d.matchers.method import Method
from scan3d.matchers.references import FaceList
from scan3d.model.models import load_models
from scan3d.scoring.decision import NO_CALIBRATION
from scan3d.view import pictures
from scan3d.view.cases import Case, case_picture
from scan3d.view.stages import stages_picture


@dataclass
class Outcome:
    pose_and_quality: Array  # of each probe
    results: dict[str, Results] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # why a method could not run
    notes: dict[str, str] = field(default_factory=dict)  # why one named nobody
    remarks: list[str] = field(default_factory=list)  # for a reader of the report
    refused: list[Scan3dError] = field(default_factory=list)
    guessed_units: Counter[str] = field(default_factory=Counter)
    illustrate: Callable[[Case], bytes | None] = lambda _: None

    def sifted(self, results: Iterable[Any]) -> Iterator[BaseFace | None]:
        """Each face, or None for a refusal, which is noted."""
        for result in results:
            if isinstance(result, Scan3dError):
                self.refused.append(result)
                yield None
            else:
                self.guessed_units.update([result.unit] * result.unit_guessed)
                yield result


@contextmanager
def run_methods(
    protocol: Protocol,
    choices: Sequence[Choice],
    settings: Settings,
    folds: int | None,
    workers: int | None,
    scheduler: str | None,
    watch: Watch,
) -> Iterator[Outcome]:
    """The outcome can illustrate cases until the context ends. With no method, no file is read."""
    outcome = Outcome(np.full((len(protocol.probes), len(BANDS)), np.nan))
    if not choices:
        yield outcome
        return
    is_one_list = protocol.is_all_against_all
    roles = [jobs.Role(item, True, is_probe=is_one_list) for item in protocol.references]
    roles += [] if is_one_list else [jobs.Role(item, False, True) for item in protocol.probes]
    job = partial(jobs.face_in_role, settings=settings, choices=choices)
    batch = run_batch(job, roles, workers=workers, scheduler=scheduler)
    faces = outcome.sifted(watch(batch, len(roles)))

    with spool() as kept:
        enrolled = _enrol(islice(faces, len(protocol.references)), kept)
        if not enrolled.any():
            raise Scan3dError(f"no face could be used; the first: {outcome.refused[0]}")
        subjects = [item.subject or "" for item in compress(protocol.references, enrolled)]
        methods = [searcher_for(settings, choice).method for choice in choices]
        references = FaceList(kept, subjects)
        trials = Trials(protocol, methods, references, enrolled, settings.identify_far, folds)

        places = np.where(enrolled, enrolled.cumsum() - 1, -1).tolist()
        if is_one_list:
            again = (kept.copy_of(place) if place >= 0 else None for place in places)
            faces = chain(faces, watch(again, len(places)))
        for row, probe in enumerate(faces):
            if probe is not None:
                trials.add(row, probe)
                outcome.pose_and_quality[row] = pose_and_quality(probe.aligned)

        outcome.results = trials.results()
        outcome.skipped = trials.skipped
        outcome.notes = dict.fromkeys(sorted(trials.uncalibrated), NO_CALIBRATION)
        outcome.remarks = [*_remarks(outcome, methods, enrolled, folds)]
        read_again = cache(lambda row: _as_far_as_readable(protocol.probes[row], settings))
        outcome.illustrate = partial(_illustration, read_again, kept, places)
        yield outcome


def stages_of(item: Input, settings: Settings) -> bytes:
    source = item.read()
    face = new_faces(source, settings, load_models(settings.model))[0]
    return pictures.encoded(stages_picture(source, face, face.stripes()), ".jpg")


def _enrol(faces: Iterable[BaseFace | None], kept: Spool) -> Array:
    """Keep the faces, and give a mask of which there were."""
    enrolled = []
    for face in faces:
        enrolled.append(face is not None)
        if face is not None:
            kept.append(face)
    return np.array(enrolled)


def _remarks(
    outcome: Outcome, methods: Sequence[Method], enrolled: Array, folds: int | None
) -> Iterator[str]:
    if not enrolled.all():
        yield f"No face could be made of {np.count_nonzero(~enrolled):,} of the references."
    for unit, count in outcome.guessed_units.items():
        yield f"The unit of {count} was guessed: {unit}."
    learners = [each.name for each in methods if each.learns and each.name in outcome.results]
    if learners:
        source = f"other people than each pair's, in {folds} folds" if folds else "the gallery"
        yield f"{', '.join(learners)} learnt from {source}."
    for name, results in outcome.results.items():
        if results.second_pass is not None:
            genuine = results.protocol.mated & ~np.isnan(results.scores)
            yield (
                f"{name} gave its second pass to {results.second_pass.sum():,} pairs, "
                f"{(results.second_pass & genuine).sum():,} of them genuine: each probe's best "
                "few, and its cohort. second-pass.csv lists them."
            )


def _as_far_as_readable(item: Input, settings: Settings) -> Any:
    """A probe's face, or else its scan or photo, or else None."""
    source = None
    try:
        source = item.read()
        face = faces_of(source, settings)[0]
    except Scan3dError:
        return source
    return face


def _illustration(
    read_again: Callable[[int], Any], kept: Spool, places: list[int], case: Case
) -> bytes:
    shown = {caption: places[column] for caption, column in case.references.items()}
    others = {caption: kept[place] for caption, place in shown.items() if place >= 0}
    return pictures.encoded(case_picture(read_again(case.row), others), ".jpg")
