"""The check that every matcher must pass, on simulated faces."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cloudpickle
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.core.face import AlignedFace
from scan3d.core.keys import content_key
from scan3d.core.settings import Settings
from scan3d.features.base import BaseFace, MakeFace
from scan3d.gallery.packing import pack_face, unpack_face
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.protocol import Kind, Matcher, takes
from scan3d.matchers.references import FaceList
from scan3d.matchers.running import raw_scores
from scan3d.matchers.templates import template_of
from scan3d.model.head_file import default_model
from scan3d.photo.pipeline import process_photo
from scan3d.scan.pipeline import process_scan
from scan3d.scoring.calibration import own_calibration
from scan3d.simulation.photos import simulate_photo
from scan3d.simulation.scans import Sitting, simulate

PEOPLE = 4  # with two faces each, which is enough for a matcher that learns
SITTINGS = (Sitting(), Sitting(yaw=10))
PROFILE = Sitting(yaw=80)  # half of its grid is missing
SAME_SCORE = 0.01  # of the scores' range; the order of a sum may change them a little


class _Example(NamedTuple):
    subject: str
    face: AlignedFace


def check_conformance(matcher: Matcher, make_face: MakeFace) -> None:
    """Raise a `MatcherError` that says which rule the matcher breaks, if it breaks one."""
    own_calibration(matcher)
    probe_kind, reference_kind = takes(matcher)
    probes = _faces_of_kind(probe_kind, make_face)
    references = _faces_of_kind(reference_kind, make_face)
    before = _content_of([*probes, *references])
    scores = np.array([raw_scores(matcher, probe, references) for probe in probes])
    if _content_of([*probes, *references]) != before:
        _scans.cache_clear()
        _photos.cache_clear()
        raise _broken(matcher, "it changes the faces that it is given")
    if np.isnan(scores).all():
        raise _broken(matcher, "it gives no score for any pair of the kinds that it takes")
    if np.nanmax(scores) == np.nanmin(scores):
        raise _broken(matcher, "it gives every pair the same score")

    row = int(np.isfinite(scores).sum(1).argmax())
    column = int(np.isfinite(scores[row]).argmax())
    _check_templates(matcher, references[column].aligned, make_face)
    _check_direction(matcher, probes, references, scores)
    _check_order(matcher, probes[row], references, scores[row])
    if not hasattr(matcher, "fit"):
        _check_independence(matcher, probes[row], references, scores[row])


def _check_templates(matcher: Matcher, aligned: AlignedFace, make_face: MakeFace) -> None:
    face = make_face(aligned)
    template = template_of(matcher, face)
    if not _same(template, template_of(matcher, make_face(aligned))):
        raise _broken(matcher, "one face gives two different templates")
    packed = pack_face(face, None)
    stored = template_of(matcher, unpack_face(packed.record, packed.fit, make_face))
    if face.metric and not _same(template, stored):
        raise _broken(
            matcher,
            "a scan gives another template once it is enrolled; "
            "use face.grid(), and not face.mesh, which a gallery keeps more coarsely",
        )
    # A face network stays in its process: each worker loads its own by name.
    if not isinstance(matcher, Embedding):
        _check_travels(matcher, template, make_face(aligned))


def _check_travels(matcher: Matcher, template: Array, face: BaseFace) -> None:
    try:
        copy = cloudpickle.loads(cloudpickle.dumps(matcher))
    except Exception as error:
        raise _broken(matcher, f"it cannot be sent to a worker process ({error})") from error
    if not _same(template, template_of(copy, face)):
        raise _broken(matcher, "a pickled copy of it gives another template")


def _check_direction(
    matcher: Matcher, probes: FaceList, references: FaceList, scores: Array
) -> None:
    """A face must be more like itself than like other people. It says nothing of accuracy."""
    is_other = np.array(probes.subjects)[:, None] != np.array(references.subjects)
    for probe, row, others in zip(probes, scores, is_other):
        itself = [face.aligned is probe.aligned for face in references]
        if (row[others] > np.fmax.reduce(row[itself], initial=np.nan)).any():
            raise _broken(
                matcher,
                "a face scores lower with itself than with another person; "
                "higher must be more alike, so negate a distance",
            )


def _check_order(matcher: Matcher, probe: BaseFace, references: FaceList, scores: Array) -> None:
    backwards = FaceList([*references][::-1], references.subjects[::-1])
    if not _close(raw_scores(matcher, probe, backwards)[::-1], scores):
        raise _broken(matcher, "its scores depend on the order of the references")


def _check_independence(
    matcher: Matcher, probe: BaseFace, references: FaceList, scores: Array
) -> None:
    alone = np.concatenate([raw_scores(matcher, probe, FaceList([face])) for face in references])
    if not _close(alone, scores):
        raise _broken(
            matcher, "a score depends on the other references; learn from them in a `fit` method"
        )


def _faces_of_kind(kind: Kind, make_face: MakeFace) -> FaceList:
    """The scans have colours, so "colour" means all of them too."""
    examples = []
    if kind != "photo":
        examples += _scans()
    if kind != "scan":
        examples += _photos()
    faces = [make_face(example.face) for example in examples]
    return FaceList(faces, [example.subject for example in examples])


@cache
def _scans() -> list[_Example]:
    sittings = [(person, day, s) for person in range(PEOPLE) for day, s in enumerate(SITTINGS)]
    examples = []
    for person, day, sitting in [*sittings, (0, len(SITTINGS), PROFILE)]:
        scan = simulate(person, sitting, seed=day).scan
        examples.append(_Example(scan.name, process_scan(scan, default_model(), Settings())))
    return examples


@cache
def _photos() -> list[_Example]:
    examples = []
    for person in range(PEOPLE):
        for day, sitting in enumerate(SITTINGS):
            photo = simulate_photo(person, sitting, seed=day).photo
            examples.append(_Example(photo.name, process_photo(photo, default_model())[0]))
    return examples


def _content_of(faces: Sequence[BaseFace]) -> str:
    parts = [(face.aligned.radius, face.aligned.measured, face.aligned.texture) for face in faces]
    return content_key(parts, [face.aligned.points for face in faces])


def _same(first: Array, second: Array) -> bool:
    return np.array_equal(first, second, equal_nan=True)


def _close(first: Array, second: Array) -> bool:
    tolerance = SAME_SCORE * (np.nanmax(second) - np.nanmin(second))
    return np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True)


def _broken(matcher: Matcher, rule: str) -> MatcherError:
    return MatcherError(f"{matcher.name}: {rule}")
