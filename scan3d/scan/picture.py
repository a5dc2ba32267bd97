"""The face in a range camera's own picture, in colour or infrared, and what it tells the fit."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed, unit
from scan3d.core.scan import RangeImage, Scan
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.detector import PRESENT, find_faces, refine_mesh, square_around
from scan3d.photo.lift import vertex_pixels
from scan3d.photo.networks import Pyramid
from scan3d.photo.projection import Y_DOWN, incidence_cosines
from scan3d.scan.checks import CLEAR
from scan3d.scan.close_fit import FittedFace, close_fit
from scan3d.scan.head_fit import LandmarkConstraints
from scan3d.scan.landmarks import place_landmarks
from scan3d.scan.relief import feature_reliefs, landmarks_without_relief
from scan3d.scan.sensor_view import Sensor, sensor_of, sensor_portrait
from scan3d.scan.units import in_millimetres

INNER_FACE = 65.0  # mm about the nose tip; further out the mesh network guesses an outline
MISPLACED = 12.0  # mm; on registered Kinect frames, the two faces lie up to 10 apart
WELL_PLACED = 0.75 * MISPLACED  # so far under the limit that the picture need not be searched
ANOTHER_PLACE = 60.0  # mm; two faces so far apart share no feature
FRONTAL = np.cos(np.radians(55))  # further round, the mesh network cannot overrule the scan

# The mesh's points that hold the fit.
HOLDING_RADIUS = 85.0  # mm about the nose tip, which takes in the brows and the chin
HOLDING_INCIDENCE = 0.2  # cosine; the network guesses what is turned further away
HOLDING_STRIDE = 3  # neighbours err together, so every third says nearly as much
HOLDING_ERROR = 2.0  # times the network's usual error, for the same reason


class Picture(NamedTuple):
    portrait: Portrait | None = None  # its view is of the scan's axes in mm
    faults: tuple[str, ...] = ()  # why the scan's colours cannot be used


def picture_of(scan: Scan, face: FittedFace, model: HeadModel) -> Picture:
    """An unclear face is refused if the picture shows a face somewhere else altogether."""
    if not isinstance(scan, RangeImage) or scan.colours is None:
        return Picture()
    sensor = sensor_of(in_millimetres(scan, face.scale), face.fit.pose)
    portrait = sensor_portrait(sensor, face.fit.pose)
    points = _fitted_anchors(face.fit, model)
    expected = portrait.view.project(points)
    _, mesh, presence = refine_mesh(Pyramid(portrait.pixels), square_around(expected))
    miss = _mean_miss(mesh, expected, model) / portrait.view.scale if presence > PRESENT else np.inf
    if miss < MISPLACED:
        portrait = replace(portrait, mesh=mesh)

    is_frontal = portrait.view.of(face.fit.pose).pose[2, 2] > FRONTAL
    if miss < WELL_PLACED or not is_frontal:
        return Picture(portrait)
    miss = _misplacement(sensor, points, expected / portrait.view.scale, model)
    if not miss:
        return Picture(portrait)
    if miss > ANOTHER_PLACE and face.ambiguity > CLEAR:
        raise NoFaceError(
            "no face found: the likeliest place is unclear, and not where its picture shows one; "
            "scan it again from nearer the front, or give its landmarks"
        )
    note = (
        f"its picture was left out, as the face in it lies {miss:.0f} mm from the scan's; give a "
        'registered one, or its camera as "colour" in the camera file'
    )
    return Picture(faults=(note,))


def with_picture(face: FittedFace, portrait: Portrait, model: HeadModel) -> FittedFace:
    """The face, fitted again with the portrait's mesh, which also places its landmarks."""
    constraints = [*face.constraints, _mesh_constraints(portrait, face.fit, model)]
    fit = close_fit(face.skin, face.tree, constraints, model)

    vertices = model.landmark_vertices
    view = portrait.view
    fitted = view.of(fit.pose).project(model.vertices(fit.coefficients)[vertices])
    shown = vertex_pixels(model, portrait, fit.pose, fit.coefficients, vertices)
    shifts = (shown - fitted) * Y_DOWN / view.scale @ view.pose[:2, :3]
    # The scan is surer of the nose tip than the picture is, which may not be quite registered.
    shifts[model.landmark_names == "prn"] = 0

    landmarks, hidden = place_landmarks(model, fit, face.tree, face.skin.sensor_spacing, shifts)
    estimated = hidden | landmarks_without_relief(feature_reliefs(model, fit, face.skin))
    return replace(face, constraints=constraints, fit=fit, landmarks=landmarks, estimated=estimated)


def _mesh_constraints(portrait: Portrait, fit: HeadFit, model: HeadModel) -> LandmarkConstraints:
    """The portrait's mesh as constraints on a fit, along the picture's two axes."""
    anchors, errors = mesh_anchors(model)
    view = portrait.view
    points = _fitted_anchors(fit, model)
    normals = unit(anchors.normals) @ fit.pose[:3, :3].T
    holding = incidence_cosines(view, points, normals) > HOLDING_INCIDENCE
    holding &= np.linalg.norm(anchors.mean, axis=1) < HOLDING_RADIUS
    holding &= np.arange(len(points)) % HOLDING_STRIDE == 0

    axes = view.pose[:2, :3]
    offsets = (portrait.mesh - view.project(points)) * Y_DOWN / view.scale
    places = points + offsets @ axes
    errors = HOLDING_ERROR * np.c_[errors, errors]
    return LandmarkConstraints(anchors.where(holding), places[holding], axes, errors[holding])


def _fitted_anchors(fit: HeadFit, model: HeadModel) -> Array:
    return transformed(fit.pose, mesh_anchors(model)[0].at(fit.coefficients))


def _mean_miss(mesh: Array, expected: Array, model: HeadModel) -> float:
    """The pixels between two meshes (468, 2), over the inner face."""
    inner = np.linalg.norm(mesh_anchors(model)[0].mean, axis=1) < INNER_FACE
    return float(np.linalg.norm(mesh - expected, axis=1)[inner].mean())


def _misplacement(sensor: Sensor, points: Array, in_mm: Array, model: HeadModel) -> float:
    """The mm by which the nearest face in the whole picture misses the fitted anchors `points`.

    `in_mm` (468, 2) is where the sensor sees those. The result is 0 unless it is beyond doubt, so
    also when the picture is too dark to show a face.
    """
    expected = sensor.project(points)
    pixel = np.sqrt(in_mm.var(0).sum() / expected.var(0).sum())
    faces = find_faces(Pyramid(sensor.pixels), every=True)
    meshes = [face.mesh for face in faces if face.mesh is not None]
    miss = pixel * min((_mean_miss(mesh, expected, model) for mesh in meshes), default=0.0)
    return float(miss) if miss > MISPLACED and len(meshes) == len(faces) else 0.0
