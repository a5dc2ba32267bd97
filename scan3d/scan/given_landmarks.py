"""The face at landmarks that a user gives. They take the place of the detector and the regressor.

A part of a face is then enough, but the landmarks themselves must prove to lie on it.
"""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import MILLIMETRES, Mesh, Scan
from scan3d.core.settings import Settings
from scan3d.model.anchors import Anchors
from scan3d.model.gauss_newton import GIVEN_ERROR
from scan3d.model.head import HeadModel
from scan3d.scan import checks
from scan3d.scan.candidates import Candidate, candidates_in
from scan3d.scan.close_fit import FittedFace, fit_best_candidate, fit_to_skin
from scan3d.scan.crop import FACE, crop_head, within
from scan3d.scan.head_fit import ROUGH, LandmarkConstraints, fit_head, start_fit
from scan3d.scan.landmark_diagnosis import OFF_SURFACE, distances_to, explain_landmarks
from scan3d.scan.landmarks import place_landmarks
from scan3d.scan.patches import POINT_SPACING
from scan3d.scan.relief import feature_reliefs, landmarks_without_relief
from scan3d.scan.skin import Cleaning, clean_head, uncover_skin
from scan3d.scan.units import GIVE_SCALE, WrongSizeError, in_millimetres, stated_scale
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree

LEAST_SPREAD = 8.0  # mm off a line, without which the points leave the face free to turn
SMALLEST_SPAN = 0.55  # times the mean head's; between these, the face is fitted and then judged
LARGEST_SPAN = 1.5
MEAN_HEAD_MISS = 12.0  # mm on average; no face's landmarks lie further from the mean head's
MISPLACED = 12.0  # mm from the fitted head's own landmark; definitions differ by half as much
HEAD_SPACING = 1.0  # mm between the points that stand for the fitted head: well under `OFF_SURFACE`
ELSEWHERE = 20.0  # mm between two fits' samples, from which they are not of one face


def face_at_given_landmarks(
    scan: Scan, model: HeadModel, settings: Settings, cleaning: Cleaning
) -> FittedFace:
    given = _usable_landmarks(scan, model)
    scale = stated_scale(scan, settings) or _likeliest_scale(given, model)
    scan = in_millimetres(replace(scan, landmarks=given), scale)
    _check_span(scan, model)
    try:
        candidate = Candidate(scan, scale, _fit_roughly(scan, model))
        face = _fit_closely(candidate, model, settings, cleaning)
        _check_no_clearer_face(scan, face, model, settings)
    except NoFaceError as refusal:
        raise NoFaceError(explain_landmarks(scan, str(refusal))) from refusal
    return face


def _usable_landmarks(scan: Scan, model: HeadModel) -> dict[str, Array]:
    """The scan's 3D landmarks that the model has too, if they are enough to fix a pose."""
    assert scan.landmarks
    known = model.landmark_names.tolist()
    given = {
        name: np.asarray(point, float)
        for name, point in scan.landmarks.items()
        if name in known and len(point) == 3
    }
    if len(given) < 3 or _spread_off_line(model.mean[model.landmark_numbers(given)]) < LEAST_SPREAD:
        raise NoFaceError(
            "give at least 3 landmarks that are not in a line, such as en_r, en_l and prn"
        )
    return given


def _spread_off_line(points: Array) -> float:
    """The second singular value of the centred points (n, 3)."""
    return float(np.linalg.svd(points - points.mean(0)).S[1])


def _relative_span(given: dict[str, Array], model: HeadModel) -> float:
    """The landmarks' centroid size, over that of the same ones on the mean head."""
    places = np.array([*given.values()])
    on_mean_head = model.mean[model.landmark_numbers(given)]
    span = np.linalg.norm(places - places.mean(0))
    usual_span = np.linalg.norm(on_mean_head - on_mean_head.mean(0))
    return max(float(span / usual_span), 1e-12)


def _likeliest_scale(given: dict[str, Array], model: HeadModel) -> float:
    """That of the unit in which the landmarks span most nearly what the mean head's do."""
    span = _relative_span(given, model)
    return min(MILLIMETRES.values(), key=lambda scale: abs(np.log(span * scale)))


def _check_span(scan: Scan, model: HeadModel) -> None:
    """Refuse landmarks, in mm, that span far more or less than a face's."""
    assert scan.landmarks
    span = _relative_span(scan.landmarks, model)
    if not SMALLEST_SPAN < span < LARGEST_SPAN:
        raise WrongSizeError(
            f"the given landmarks span {span:.2g} times a usual face's size; check that they are "
            f"in the scan's unit, and {GIVE_SCALE}"
        )


def _constraints(given: dict[str, Array], model: HeadModel) -> LandmarkConstraints:
    places = np.array([*given.values()])
    errors = np.full(places.shape, GIVEN_ERROR)
    return LandmarkConstraints(Anchors.named(model, given), places, np.eye(3), errors)


def _fit_roughly(scan: Scan, model: HeadModel) -> HeadFit:
    """The model on a scan in mm, placed and held by the scan's landmarks."""
    assert scan.landmarks
    constraints = _constraints(scan.landmarks, model)
    places = constraints.places
    on_mean_head = constraints.anchors.mean
    similarity = procrustes(on_mean_head, places, scale=True)
    misses = np.linalg.norm(transformed(similarity, on_mean_head) - places, axis=1)
    if misses.mean() > MEAN_HEAD_MISS:
        raise NoFaceError("they are not laid out as a face's are")

    points = even_points(scan, POINT_SPACING)
    tree = build_tree(points[within(points, places.mean(0), FACE.radius)])
    if not len(tree.points):
        raise NoFaceError("the scan has no surface near them")
    return fit_head(
        model,
        tree,
        start_fit(model, procrustes(on_mean_head, places)),
        ROUGH,
        spacing=POINT_SPACING,
        viewpoint=scan.viewpoint,
        constraints=[constraints],
    )


def _fit_closely(
    candidate: Candidate, model: HeadModel, settings: Settings, cleaning: Cleaning
) -> FittedFace:
    """The counterpart of `fit_candidate`: clean, uncover, fit, and check."""
    given = candidate.scan.landmarks
    assert given
    head = clean_head(candidate, cleaning, settings)
    skin = uncover_skin(head, candidate.rough_fit, model, settings)

    constraints = [_constraints(given, model)]
    tree, fit = fit_to_skin(skin, constraints, model)

    reliefs = feature_reliefs(model, fit, skin)
    in_gaps = _landmarks_in_gaps(given, model, fit, tree, skin.noise)
    checks.check_deformation(model, fit, ambiguity=0.0)
    checks.check_some_feature(reliefs)

    landmarks, hidden = place_landmarks(model, fit, tree, skin.sensor_spacing)
    not_shown = hidden | landmarks_without_relief(reliefs)
    estimated = not_shown.difference(given) | in_gaps
    landmarks |= given
    return FittedFace(
        candidate.scale,
        head,
        skin,
        tree,
        constraints,
        fit,
        landmarks,
        estimated,
        ambiguity=0.0,
        given=frozenset(given),
    )


def _landmarks_in_gaps(
    given: dict[str, Array], model: HeadModel, fit: HeadFit, surface: Tree, noise: float
) -> set[str]:
    """The given landmarks that lie in a gap of the scan. One that fits nowhere is refused."""
    vertices = transformed(fit.pose, model.vertices(fit.coefficients))
    fitted = model.landmarks(vertices)
    head = build_tree(even_points(Mesh(vertices, model.triangles), HEAD_SPACING))
    places = np.array([*given.values()])
    off_scan = distances_to(surface, places)
    off_head = distances_to(head, places)
    limit = OFF_SURFACE + noise
    for name, to_scan, to_head in zip(given, off_scan, off_head):
        if min(to_scan, to_head) > limit:
            raise NoFaceError(f"{name} is {to_scan:.0f} mm off the surface")
        miss = np.linalg.norm(given[name] - fitted[name])
        if miss > MISPLACED:
            raise NoFaceError(f"{name} is {miss:.0f} mm from where that feature is")
    return {name for name, to_scan in zip(given, off_scan) if to_scan > limit}


def _check_no_clearer_face(
    scan: Scan, face: FittedFace, model: HeadModel, settings: Settings
) -> None:
    """Refuse the landmarks if the detector finds a face that lies another way on the same head.

    A face turned upside down still has a nose in the middle, and can be made to fit.
    """
    head = replace(crop_head(scan, face.fit.pose, FACE), landmarks=None)
    candidates = candidates_in(head, face.scale, model)
    if not candidates:
        return
    as_detected = transformed(candidates[0].rough_fit.pose, model.samples)
    as_given = transformed(face.fit.pose, model.samples)
    if np.linalg.norm(as_detected - as_given, axis=1).mean() < ELSEWHERE:
        return
    rival = fit_best_candidate(candidates, model, settings)
    if rival and rival.ambiguity < checks.UNCLEAR:
        raise NoFaceError("the scan's own face lies another way")
