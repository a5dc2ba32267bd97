"""Anthropometry of an aligned scan."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.core.pose import transformed, unit
from scan3d.surface import cylinder
from scan3d.surface.geodesics import Geodesics
from scan3d.surface.icp import point_to_plane_icp
from scan3d.surface.tree import build_tree

DISTANCES = (
    "ex_r ex_l",
    "en_r en_l",
    "al_r al_l",
    "ch_r ch_l",
    "n prn",
    "n sn",
    "sn prn",
    "sn sto",
    "ls li",
    "n pg",
)
GEODESICS = ("n prn", "al_r al_l", "en_r en_l", "ch_r ch_l", "prn pg")
ANGLES = ("g n prn", "prn sn ls", "n sn pg", "n prn pg")
DETOUR = 2.0  # mm; a path through filled cells this near the shortest may be the shortest


@dataclass(frozen=True)
class Measure:
    value: float  # mm or degrees
    estimated: bool  # it rests on a landmark, or on surface, that was not measured

    def __float__(self) -> float:
        return self.value


def distance(face: AlignedFace, a: str, b: str) -> Measure:
    estimated = _any_estimated(face, a, b)
    return Measure(float(np.linalg.norm(face.points[a] - face.points[b])), estimated)


def angle(face: AlignedFace, a: str, corner: str, b: str) -> Measure:
    estimated = _any_estimated(face, a, corner, b)
    first, second = (unit(face.points[end] - face.points[corner]) for end in (a, b))
    return Measure(float(np.degrees(np.arccos(np.clip(first @ second, -1, 1)))), estimated)


def geodesic(face: AlignedFace, a: str, b: str) -> Measure:
    """The length of the shortest path on the skin; NaN if a gap cuts the two apart."""
    estimated = _any_estimated(face, a, b)
    if "geodesics" not in face.memo:
        face.memo["geodesics"] = Geodesics(cylinder.grid_mesh(face.radius))
    solver = face.memo["geodesics"]
    both = solver.distances(face.points[a]) + solver.distances(face.points[b])
    if not np.isfinite(both.min()):
        return Measure(np.nan, True)
    ends = [
        np.linalg.norm(solver.mesh.points - face.points[end], axis=1).argmin() for end in (a, b)
    ]
    length = max(both[ends].mean(), distance(face, a, b).value)
    row, column = cylinder.cells(solver.mesh.points[both < both.min() + DETOUR])
    return Measure(float(length), estimated or bool(face.measured[row, column].mean() < 0.8))


def asymmetry(face: AlignedFace) -> Measure:
    """The mean distance between the face and its best-fitting mirror image."""
    points = cylinder.wrap(face.radius)[face.measured & face.measured[:, ::-1]]
    points = points[np.linalg.norm(points, axis=1) < 95]
    if len(points) < 500:
        return Measure(np.nan, True)
    mirrored = points * (-1, 1, 1)
    pose = point_to_plane_icp(mirrored[::9], None, build_tree(points), np.eye(4), 4.0).transform
    gaps = cylinder.height_above(face.measured_radius, transformed(pose, mirrored))
    return Measure(float(np.nanmean(np.abs(gaps))), not face.metric or face.quality.coverage < 0.7)


def measurements(face: AlignedFace) -> dict[str, Measure]:
    """The standard set, by names such as "distance ex_r-ex_l"."""
    found: dict[str, Measure] = {}
    for measure, groups in (distance, DISTANCES), (geodesic, GEODESICS), (angle, ANGLES):
        found |= {
            f"{measure.__name__} {group.replace(' ', '-')}": measure(face, *group.split())
            for group in groups
        }
    return found | {"asymmetry": asymmetry(face)}


def _any_estimated(face: AlignedFace, *names: str) -> bool:
    if not face.metric:
        raise Scan3dError(
            f"{face.name}: a photo's shape is a guess and has no scale; measure a scan"
        )
    for name in names:
        if not isinstance(name, str) or name not in face.points:
            raise Scan3dError(f"unknown landmark {name!r:.40}: use one of {', '.join(face.points)}")
    return not face.estimated.isdisjoint(names)
