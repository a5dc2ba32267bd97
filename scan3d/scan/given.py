"""Landmarks that a user gives with a scan: where they put the face, and whether they fit it."""

from collections.abc import Iterator

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import MILLIMETRES, Mesh, Scan
from scan3d.model.gauss_newton import GIVEN_ERROR
from scan3d.model.head import HeadModel
from scan3d.scan.fit import ROUGH, LandmarkConstraints, fit_head, start_fit
from scan3d.scan.locate import HEAD_RADIUS, within
from scan3d.scan.patches import POINT_SPACING
from scan3d.scan.size import GIVE_SCALE, SCENE_WIDTHS, WrongSizeError, scene_width
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree, nearest

LEAST_SPREAD = 8.0  # mm off a line, without which the points leave the face free to turn
MEAN_HEAD_MISS = 12.0  # mm on average; no face's landmarks lie further from the mean head's
SIZES = (0.55, 1.5)  # times the mean head, between which the face is fitted and then judged
OFF_SURFACE = 3.0  # mm, besides the scan's noise
ON_SURFACE = 2.2  # mm on average from points 2 mm apart
MISPLACED = 12.0  # mm from the fitted head's own landmark; definitions differ by half as much
FINE_SPACING = 1.0  # mm between the points that stand for a surface

OTHER_AXES = {
    "x and y negated, as between Slicer's RAS and LPS": np.diag([-1, -1, 1]),
    "y and z negated, as between a camera's axes and a viewer's": np.diag([1, -1, -1]),
    "y up in place of z": np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "z up in place of y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]),
}


def usable_landmarks(scan: Scan, model: HeadModel) -> dict[str, Array]:
    known = model.landmark_names.tolist()
    given = {
        name: np.asarray(point, float)
        for name, point in (scan.landmarks or {}).items()
        if name in known and len(point) == 3
    }
    own = model.mean[model.landmark_numbers(given)]
    if len(given) < 3 or np.linalg.svd(own - own.mean(0))[1][1] < LEAST_SPREAD:
        raise NoFaceError(
            "give at least 3 landmarks that are not in a line, such as en_r, en_l and prn"
        )
    return given


def unit_of_landmarks(given: dict[str, Array], model: HeadModel) -> str:
    """The unit in which the landmarks span most nearly what the mean head's do."""
    size = _size(given, model)
    return min(MILLIMETRES, key=lambda unit: abs(np.log(size * MILLIMETRES[unit])))


def check_span(scan: Scan, model: HeadModel) -> None:
    """Refuse landmarks, in mm, that span far more or less than a face's."""
    size = _size(scan.landmarks or {}, model)
    if not SIZES[0] < size < SIZES[1]:
        raise WrongSizeError(
            f"the given landmarks span {size:.2g} times a usual face's size; check that they are "
            f"in the scan's unit, and {GIVE_SCALE}"
        )


def given_constraints(given: dict[str, Array]) -> LandmarkConstraints:
    places = np.array([*given.values()])
    return LandmarkConstraints([*given], places, np.eye(3), np.full(places.shape, GIVEN_ERROR))


def rough_fit_to_landmarks(scan: Scan, model: HeadModel) -> HeadFit:
    """The model on a scan in mm, placed and held by the scan's landmarks."""
    assert scan.landmarks
    constraints = given_constraints(scan.landmarks)
    own = model.mean[model.landmark_numbers(constraints.names)].astype(float)
    similarity = procrustes(own, constraints.places, scale=True)
    if (
        np.linalg.norm(transformed(similarity, own) - constraints.places, axis=1).mean()
        > MEAN_HEAD_MISS
    ):
        raise NoFaceError("they are not laid out as a face's are")
    points = even_points(scan, POINT_SPACING)
    tree = build_tree(points[within(points, constraints.places.mean(0), HEAD_RADIUS)])
    if not len(tree.points):
        raise NoFaceError("the scan has no surface near them")
    start = start_fit(model, procrustes(own, constraints.places))
    return fit_head(
        model,
        tree,
        start,
        ROUGH,
        spacing=POINT_SPACING,
        viewpoint=scan.viewpoint,
        constraints=constraints,
    )


def unseen_landmarks(
    given: dict[str, Array], model: HeadModel, fit: HeadFit, surface: Tree, noise: float
) -> set[str]:
    """The given landmarks that lie in a gap of the scan. One that fits nowhere is refused."""
    vertices = transformed(fit.pose, model.vertices(fit.coefficients))
    fitted = model.landmarks(vertices)
    places = np.array([*given.values()])
    off_scan = _distances(surface, places)
    off_head = _distances(_dense_tree(Mesh(vertices, model.triangles)), places)
    limit = OFF_SURFACE + noise
    for name, to_scan, to_head in zip(given, off_scan, off_head):
        if min(to_scan, to_head) > limit:
            raise NoFaceError(f"{name} is {to_scan:.0f} mm off the surface")
        if (miss := np.linalg.norm(given[name] - fitted[name])) > MISPLACED:
            raise NoFaceError(f"{name} is {miss:.0f} mm from where that feature is")
    return {name for name, to_scan in zip(given, off_scan) if to_scan > limit}


def likely_cause(scan: Scan) -> str:
    """Why a scan's landmarks do not fit it, and what to do. Both are in mm."""
    assert scan.landmarks
    places = np.array([*scan.landmarks.values()])
    points = even_points(scan, 2 * FINE_SPACING)
    if not len(points):
        return "check the scan"
    tree = build_tree(points)
    as_given = _distances(tree, places).mean()
    changes = _changed(places, scene_width(scan))
    misses = {change: _distances(tree, moved).mean() for change, moved in changes}
    change = min(misses, key=misses.__getitem__)
    if misses[change] < min(OFF_SURFACE, 0.7 * as_given):
        return f"they would lie on it with {change}, so save both on the same axes and unit"
    if as_given < ON_SURFACE:
        return "check their names and places: left and right are the subject's"
    return "check that they are this scan's, and on its axes and unit"


def _changed(places: Array, width: float) -> Iterator[tuple[str, Array]]:
    """The places as common mix-ups would have left them, for a scan that is `width` across."""
    for change, matrix in OTHER_AXES.items():
        yield change, places @ matrix.T
    least, _, most = SCENE_WIDTHS
    for scale in sorted({*MILLIMETRES.values()} - {1}):
        if least < width / scale < most:
            yield f"{scale:g} times their values", places * scale
        if width < least < width * scale:
            yield f"their values divided by {scale:g}", places / scale


def _size(given: dict[str, Array], model: HeadModel) -> float:
    own = model.mean[model.landmark_numbers(given)]
    theirs = np.array([*given.values()])
    spread = np.linalg.norm(theirs - theirs.mean(0))
    return max(float(spread / np.linalg.norm(own - own.mean(0))), 1e-12)


def _dense_tree(mesh: Mesh) -> Tree:
    return build_tree(even_points(mesh, FINE_SPACING))


def _distances(tree: Tree, places: Array) -> Array:
    return np.linalg.norm(tree.points[nearest(tree, places)[:, 0]] - places, axis=1)
