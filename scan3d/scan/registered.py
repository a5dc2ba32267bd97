"""Whether the picture that came with a range image shows its face in the same place."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import RangeImage
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.detector import MESH_MARGIN, PRESENT, find_faces, square_around
from scan3d.photo.networks import Pyramid, face_mesh

INNER_FACE = 65.0  # mm about the nose tip; further out the mesh network guesses an outline
MISPLACED = 12.0  # mm; on registered Kinect frames, the two faces lie up to 10 apart
FRONTAL = np.cos(np.radians(55))  # the mesh network is not to be trusted further round
FITTED_SAMPLES = 2000


def misplacement(scan: RangeImage, model: HeadModel, fit: HeadFit) -> float:
    """The mm by which the face in the colours of a scan in mm misses the one fitted to its shape.

    It is 0 unless that is beyond doubt, as when the picture is too dark to show a face.
    """
    assert scan.colours is not None
    anchors = mesh_anchors(model)[0]
    inner = np.linalg.norm(anchors.mean, axis=1) < INNER_FACE
    points = transformed(fit.pose, anchors.at(fit.coefficients))
    expected, facing = _pixels_of(points, scan, fit.pose)
    if facing < FRONTAL:
        return 0.0
    picture = Pyramid(scan.colours)
    square = square_around(expected)

    def miss(mesh: Array) -> float:
        return float(np.linalg.norm(mesh - expected, axis=1)[inner].mean() * scan.spacing)

    # One look where the face should be settles nearly every scan.
    mesh, presence = face_mesh(picture, square._replace(side=MESH_MARGIN * square.side))
    if presence > PRESENT and miss(mesh) < 0.75 * MISPLACED:
        return 0.0
    faces = find_faces(picture, every=True)
    misses = [miss(face.mesh) for face in faces if face.mesh is not None]
    if len(misses) < len(faces) or min(misses, default=0) < MISPLACED:
        return 0.0
    return min(misses)


def _pixels_of(points: Array, scan: RangeImage, pose: Array) -> tuple[Array, float]:
    """Where points on the face lie on the grid, and the cosine between the face and the sensor.

    Not every grid has a camera, and across one face an affine map is as good.
    """
    near = np.linalg.norm(scan.points - points.mean(0), axis=2) < INNER_FACE + 20
    rows, columns = (index[:: 1 + near.sum() // FITTED_SAMPLES] for index in np.nonzero(near))
    samples = np.c_[scan.points[rows, columns], np.ones(len(rows))]
    affine = np.linalg.lstsq(samples, np.c_[columns, rows])[0]
    sight = np.cross(affine[:3, 0], affine[:3, 1])
    facing = abs(sight @ pose[:3, 2]) / (np.linalg.norm(sight) + 1e-12)
    return points @ affine[:3] + affine[3], float(facing)
