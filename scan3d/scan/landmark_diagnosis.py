"""Why given landmarks do not fit their scan: the common mix-ups of axes and units are tried."""

from collections.abc import Iterator

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import MILLIMETRES, Scan
from scan3d.scan.units import NARROWEST_SCENE, WIDEST_SCENE, scene_width
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree, nearest

OFF_SURFACE = 3.0  # mm, besides the scan's noise: twice the error of a given landmark
SURFACE_SPACING = 2.0  # mm between the points that stand for the scan
ON_SURFACE = 2.2  # mm on average from those points
CLEARLY_NEARER = 0.7  # of the distance as given; a mix-up that gains less may be chance

OTHER_AXES = {
    "x and y negated, as between Slicer's RAS and LPS": np.diag([-1, -1, 1]),
    "y and z negated, as between a camera's axes and a viewer's": np.diag([1, -1, -1]),
    "y up in place of z": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "z up in place of y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
}


def explain_landmarks(scan: Scan, refusal: str) -> str:
    """The cause and the remedy, for a scan in mm whose landmarks met with `refusal`."""
    cause = refusal.removeprefix("no face found: ")
    return f"the given landmarks do not lie on a face ({cause}); {_remedy(scan)}"


def distances_to(tree: Tree, places: Array) -> Array:
    """The distance (n,) from each place (n, 3) to the tree's nearest point."""
    return np.linalg.norm(tree.points[nearest(tree, places)[:, 0]] - places, axis=1)


def _remedy(scan: Scan) -> str:
    assert scan.landmarks
    places = np.array([*scan.landmarks.values()])
    points = even_points(scan, SURFACE_SPACING)
    if not len(points):
        return "check the scan"
    tree = build_tree(points)
    miss_as_given = distances_to(tree, places).mean()
    corrections = _corrections(places, scene_width(scan))
    misses = {wording: distances_to(tree, moved).mean() for wording, moved in corrections}
    best = min(misses, key=lambda wording: misses[wording])
    if misses[best] < min(OFF_SURFACE, CLEARLY_NEARER * miss_as_given):
        return f"they would lie on it with {best}, so save both on the same axes and unit"
    if miss_as_given < ON_SURFACE:
        return "check their names and places: left and right are the subject's"
    return "check that they are this scan's, and on its axes and unit"


def _corrections(places: Array, width: float) -> Iterator[tuple[str, Array]]:
    """For each common mix-up: its wording, and the places with it undone. `width` is the scan's."""
    for wording, matrix in OTHER_AXES.items():
        yield wording, places @ matrix.T
    for scale in sorted({*MILLIMETRES.values()} - {1}):
        if NARROWEST_SCENE < width / scale < WIDEST_SCENE:
            yield f"{scale:g} times their values", places * scale
        if width < NARROWEST_SCENE < width * scale:
            yield f"their values divided by {scale:g}", places / scale
