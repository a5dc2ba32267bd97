"""Whether the picture that came with a range image shows its face in the same place."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import RangeImage, Scan
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel
from scan3d.photo.detector import MESH_MARGIN, PRESENT, find_faces, square_around
from scan3d.photo.networks import Pyramid, face_mesh
from scan3d.scan.checks import CLEAR
from scan3d.scan.close_fit import FittedFace
from scan3d.scan.units import in_millimetres
from scan3d.surface.sampling import strided

INNER_FACE = 65.0  # mm about the nose tip; further out the mesh network guesses an outline
MISPLACED = 12.0  # mm; on registered Kinect frames, the two faces lie up to 10 apart
WELL_PLACED = 0.75 * MISPLACED  # so far under the limit that the picture need not be searched
ANOTHER_PLACE = 60.0  # mm; two faces so far apart share no feature
FRONTAL = np.cos(np.radians(55))  # the mesh network is not to be trusted further round
AFFINE_RADIUS = INNER_FACE + 20  # mm; the affine map is fitted a little past where it is used
AFFINE_SAMPLES = 2000  # plenty for its 8 unknowns


def check_colours(scan: Scan, face: FittedFace, model: HeadModel) -> tuple[str, ...]:
    """Notes on why a range image's colours cannot be used; none if they can.

    An unclear face is refused if the picture shows a face somewhere else altogether.
    """
    if not isinstance(scan, RangeImage) or scan.colours is None:
        return ()
    miss = _misplacement(in_millimetres(scan, face.scale), model, face.fit)
    if not miss:
        return ()
    if miss > ANOTHER_PLACE and face.ambiguity > CLEAR:
        raise NoFaceError(
            "no face found: the likeliest place is unclear, and not where its picture shows one; "
            "scan it again from nearer the front, or give its landmarks"
        )
    note = (
        f"its picture was left out, as the face in it lies {miss:.0f} mm from the scan's; give a "
        'registered one, or its camera as "colour" in the camera file'
    )
    return (note,)


def _misplacement(scan: RangeImage, model: HeadModel, fit: HeadFit) -> float:
    """The mm by which the face in the colours of a scan in mm misses the one fitted to its shape.

    It is 0 unless that is beyond doubt, so also when the picture is too dark to show a face.
    """
    assert scan.colours is not None
    anchors, _ = mesh_anchors(model)
    inner = np.linalg.norm(anchors.mean, axis=1) < INNER_FACE
    points = transformed(fit.pose, anchors.at(fit.coefficients))
    expected, incidence_cosine = _project(points, scan, fit.pose)
    if incidence_cosine < FRONTAL:
        return 0.0

    def miss(mesh: Array) -> float:
        return float(np.linalg.norm(mesh - expected, axis=1)[inner].mean() * scan.spacing)

    # One run of the mesh network where the face should be settles nearly every scan.
    picture = Pyramid(scan.colours)
    square = square_around(expected)
    mesh, presence = face_mesh(picture, square._replace(side=MESH_MARGIN * square.side))
    if presence > PRESENT and miss(mesh) < WELL_PLACED:
        return 0.0

    faces = find_faces(picture, every=True)
    misses = [miss(face.mesh) for face in faces if face.mesh is not None]
    some_unmeasured = len(misses) < len(faces)
    if some_unmeasured or min(misses, default=0) < MISPLACED:
        return 0.0
    return min(misses)


def _project(points: Array, scan: RangeImage, pose: Array) -> tuple[Array, float]:
    """The pixels (n, 2) of points on the face, and the cosine between the face and the sensor.

    Not every grid has a camera, and across one face an affine one is as good. It is fitted to the
    grid's own samples by least squares:

        (column, row) = (x, y, z, 1) · affine
    """
    near = np.linalg.norm(scan.points - points.mean(0), axis=2) < AFFINE_RADIUS
    rows, columns = strided(np.argwhere(near), AFFINE_SAMPLES).T
    samples = np.c_[scan.points[rows, columns], np.ones(len(rows))]
    affine = np.linalg.lstsq(samples, np.c_[columns, rows])[0]
    line_of_sight = np.cross(affine[:3, 0], affine[:3, 1])
    cosine = abs(line_of_sight @ pose[:3, 2]) / (np.linalg.norm(line_of_sight) + 1e-12)
    return points @ affine[:3] + affine[3], float(cosine)
