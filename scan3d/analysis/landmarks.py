"""A face's landmarks as users get them: on a scan, carried over from the registered template."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from scan3d.analysis.registration import overlay_of
from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.features.base import BaseFace, Feature
from scan3d.model.anatomy import template_landmarks
from scan3d.model.template import face_template
from scan3d.scan.landmarks import SEEN_WITHIN
from scan3d.scan.relief import FEATURES

BROWS = {"bi_r", "bi_l", "bo_r", "bo_l"}  # they are hair, which only a picture shows
OFF_TEMPLATE = 2.0  # mm; a point that was clicked on the template lies nearer to it


@Feature
def landmarked(face: BaseFace) -> AlignedFace:
    """The face with its final landmarks. Given ones stay, and so does the frame's origin."""
    aligned = face.aligned
    kept = aligned.given | {"prn"}
    if aligned.picture and len(aligned.picture.mesh):
        kept |= BROWS
    if not face.metric or kept >= aligned.points.keys():
        return aligned
    carried = with_marked_points(face, template_landmarks())
    moved = {name: point for name, point in carried.points.items() if name not in kept}
    not_shown = carried.estimated | _of_features_not_shown(aligned.estimated)
    estimated = (not_shown - kept) | (aligned.estimated & kept)
    return replace(aligned, points=aligned.points | moved, estimated=estimated)


def with_marked_points(face: BaseFace, marked: Mapping[str, Array]) -> AlignedFace:
    """The face with points that were marked on the template, in place of its landmarks."""
    overlay = overlay_of(face)
    carried = np.array([*face_template().carried(marked, overlay.elastic).values()])
    matches = overlay.scan.closest(carried, SEEN_WITHIN)
    points = np.where(matches.inside[:, None], matches.points, carried)
    in_gaps = [name for name, gap in zip(marked, matches.distances) if not np.isfinite(gap)]
    return replace(face.aligned, points=dict(zip(marked, points)), estimated=frozenset(in_gaps))


def check_marked(marked: Mapping[str, Array]) -> dict[str, Array]:
    """A lab's own points, which must lie on the template."""
    if not isinstance(marked, Mapping) or not marked:
        raise Scan3dError("give points by name, as marked on the template")
    points = {str(name): as_numbers(point, "a point") for name, point in marked.items()}
    for name, point in points.items():
        if point.shape != (3,) or not np.isfinite(point).all():
            raise Scan3dError(f"{name} is not a point with x, y and z")
        gap = abs(face_template().surface.closest(point[None]).distances[0])
        if gap > OFF_TEMPLATE:
            raise Scan3dError(
                f"{name} lies {gap:.0f} mm off the template; mark the points on the mesh that "
                "`scan3d template` writes, without moving it"
            )
    return points


def _of_features_not_shown(estimated: frozenset[str]) -> frozenset[str]:
    """The landmarks of each nose, mouth or eye that the head's fit saw nothing of."""
    groups = [feature.landmarks for feature in FEATURES.values()]
    return frozenset(name for group in groups if estimated.issuperset(group) for name in group)
