"""Anthropometry of an aligned scan."""

from typing import Self

import numpy as np

from scan3d.analysis.change import mirror_difference
from scan3d.analysis.landmarks import landmarked
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.pose import unit
from scan3d.features.base import BaseFace, Feature
from scan3d.surface import cylinder
from scan3d.surface.geodesics import Geodesics

DISTANCES = (
    "ex_r-ex_l",
    "en_r-en_l",
    "al_r-al_l",
    "ch_r-ch_l",
    "n-prn",
    "n-sn",
    "sn-prn",
    "sn-sto",
    "ls-li",
    "n-pg",
)
GEODESICS = ("n-prn", "al_r-al_l", "en_r-en_l", "ch_r-ch_l", "prn-pg")
ANGLES = ("g-n-prn", "prn-sn-ls", "n-sn-pg", "n-prn-pg")

DETOUR = 2.0  # mm; a path through filled cells this near the shortest may be the shortest
MEASURED_PATH = 0.8  # the share of such paths' cells, below which a geodesic is an estimate

WHOLE_FACE = 0.7  # coverage, below which asymmetry is an estimate


class Measure(float):
    """Millimetres or degrees: a number, which also knows whether it is `estimated`."""

    estimated: bool  # it rests on a landmark, or on surface, that was not measured

    def __new__(cls, value: float, estimated: bool = False) -> Self:
        measure = super().__new__(cls, value)
        measure.estimated = estimated
        return measure

    @property
    def value(self) -> float:
        return float(self)

    def __repr__(self) -> str:
        return f"Measure(value={self.value!r}, estimated={self.estimated})"

    def __str__(self) -> str:
        return str(self.value)


def distance(face: BaseFace, a: str, b: str) -> Measure:
    _check_measurable(face, a, b)
    points = landmarked(face).points
    return Measure(float(np.linalg.norm(points[a] - points[b])), _any_estimated(face, a, b))


def angle(face: BaseFace, a: str, corner: str, b: str) -> Measure:
    _check_measurable(face, a, corner, b)
    points = landmarked(face).points
    cosine = unit(points[a] - points[corner]) @ unit(points[b] - points[corner])
    degrees = np.degrees(np.arccos(np.clip(cosine, -1, 1)))
    return Measure(degrees, _any_estimated(face, a, corner, b))


def geodesic(face: BaseFace, a: str, b: str) -> Measure:
    """The length of the shortest path on the skin; NaN if a gap cuts the two apart."""
    straight = distance(face, a, b)
    solver = _geodesic_solver(face)
    vertices = solver.mesh.points
    ends = [landmarked(face).points[name] for name in (a, b)]
    through_vertex = solver.distances(ends[0]) + solver.distances(ends[1])
    shortest = through_vertex.min()
    if not np.isfinite(shortest):
        return Measure(np.nan, True)
    at_ends = [np.linalg.norm(vertices - end, axis=1).argmin() for end in ends]
    length = max(through_vertex[at_ends].mean(), straight.value)
    on_path = cylinder.cells(vertices[through_vertex < shortest + DETOUR])
    crosses_gap = face.aligned.measured[on_path].mean() < MEASURED_PATH
    return Measure(length, straight.estimated or bool(crosses_gap))


def asymmetry(face: BaseFace) -> Measure:
    """The mean distance between the face and its mirror image."""
    try:
        mirrored = mirror_difference(face)
    except NotComparableError:
        return Measure(np.nan, True)
    known = np.isfinite(mirrored.distances)
    mean = np.average(np.abs(mirrored.distances[known]), weights=mirrored.areas[known])
    return Measure(mean, face.aligned.quality.coverage < WHOLE_FACE)


def measurements(face: BaseFace) -> dict[str, Measure]:
    """The standard set, by names such as "distance ex_r-ex_l"."""
    found = {}
    for names in DISTANCES:
        found[f"distance {names}"] = distance(face, *names.split("-"))
    for names in GEODESICS:
        found[f"geodesic {names}"] = geodesic(face, *names.split("-"))
    for names in ANGLES:
        found[f"angle {names}"] = angle(face, *names.split("-"))
    found["asymmetry"] = asymmetry(face)
    return found


@Feature
def _geodesic_solver(face: BaseFace) -> Geodesics:
    return Geodesics(cylinder.grid_mesh(face.aligned.radius))


def _check_measurable(face: BaseFace, *names: str) -> None:
    if not face.metric:
        raise Scan3dError(
            f"{face.name}: a photo's shape is a guess and has no scale; measure a scan"
        )
    known = landmarked(face).points
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise Scan3dError(f"unknown landmark {name!r:.40}: use one of {', '.join(known)}")


def _any_estimated(face: BaseFace, *names: str) -> bool:
    return not landmarked(face).estimated.isdisjoint(names)
