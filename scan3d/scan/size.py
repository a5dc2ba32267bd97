"""How large a scan's unit may be, and whether a face found in it has a human size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import scaling
from scan3d.core.scan import MILLIMETRES, AnyScan, Mesh, RangeImage, Scan
from scan3d.model.head import HeadModel
from scan3d.surface.icp import rigid_jacobian
from scan3d.surface.procrustes import procrustes

SCENE_WIDTHS = (60.0, 250.0, 20_000.0)  # mm: the least, the likeliest and the most
TRIED_WIDTHS = 250 * 1.45 ** np.array([0, 1, -1, 2, 3, 4, 5, 6])  # a face is found within 0.7-1.3
DEPTH_SCALES = (1000, 4000, 5000, 10000)  # stored units in a metre, as common sensors have them
DISTANCES = (200, 2000)  # mm, between which faces are scanned

# Between the outer eye corners, in mm. A face of 115 may be read as a little less.
NEWBORN_EYES, USUAL_EYES, WIDEST_EYES = 55.0, 92.0, 113.0
SMALL_EYES = 82.0  # under this, a face in a guessed unit must be shaped like a child's
LARGE_HEAD = 1.15  # times the mean head; the fit of a larger one may fall short of its size
LARGEST_HEAD = 1.27  # the limit for a face whose eye corners are hidden
SHRUNK = -0.12  # three standard deviations of what simulated children give `_unexplained_scale`
CHILD_SPREAD = 0.6  # along the model's direction from adult (0) to child (1)
SHAPE_ERROR = 6.0  # mm at a sample; large, as thousands of them err together

GIVE_SCALE = "give the millimetres in one of its units with --scale"


class WrongSizeError(NoFaceError):
    """There is a face, at a size that it cannot have."""


def in_millimetres(scan: AnyScan, scale: float) -> AnyScan:
    """The scan in mm, if one of its units is `scale` mm."""
    scaled = scan if scale == 1 else scan.moved(scaling(scale))
    return replace(scaled, unit="mm", scale=None)


def likely_units(scan: Scan) -> list[str]:
    """The units in which the scan is as wide as a face or a room, likeliest first."""
    width = scene_width(scan)
    least, likeliest, most = SCENE_WIDTHS
    units = [unit for unit, scale in MILLIMETRES.items() if least < width * scale < most]
    return sorted(units, key=lambda unit: abs(np.log(width * MILLIMETRES[unit] / likeliest)))


def scene_width(scan: Scan) -> float:
    """The longest side of the box around nearly all of a scan, in its own unit."""
    points = scan.points.reshape(-1, 3)
    if isinstance(scan, Mesh) and len(scan.triangles):
        points = points[scan.triangles[:: 1 + len(scan.triangles) // 5000, 0]]
    points = points[np.isfinite(points[:, 0])]
    if not len(points):
        return 0.0
    low, high = np.quantile(points[:: 1 + len(points) // 5000], (0.02, 0.98), axis=0)
    return float((high - low).max())


def other_depth_scales(scan: RangeImage) -> Iterator[tuple[int, float]]:
    """Other values that the camera's `depth_scale` may have, and how each would scale the scan."""
    assert scan.camera is not None
    depths = scan.depth[np.isfinite(scan.depth)]
    for depth_scale in DEPTH_SCALES if len(depths) else ():
        factor = scan.camera.depth_scale / depth_scale
        if factor != 1 and DISTANCES[0] < factor * np.quantile(depths, 0.02) < DISTANCES[1]:
            yield depth_scale, factor


def eye_width(landmarks: dict[str, Array]) -> float:
    return float(np.linalg.norm(landmarks["ex_l"] - landmarks["ex_r"]))


def has_human_size(model: HeadModel, fit: HeadFit, eyes: float, *, guessed: bool) -> bool:
    """Whether such a face can be this large. `eyes` is the mm between its outer eye corners.

    Only a stated unit lets a face be smaller than its own proportions suggest, as an infant's is.
    """
    if guessed and eyes < SMALL_EYES:
        return _unexplained_scale(model, fit.coefficients[len(model.expression) :]) > SHRUNK
    return NEWBORN_EYES < eyes < WIDEST_EYES


def head_size(model: HeadModel, fit: HeadFit) -> float:
    """How many times the mean head's size the fitted face has at rest."""
    identity = fit.coefficients[len(model.expression) :].astype(np.float32)
    shape = model.samples + _identity_modes(model) @ identity
    return float(np.cbrt(np.linalg.det(procrustes(model.samples, shape, scale=True))))


def _identity_modes(model: HeadModel) -> Array:
    return model.sample_modes[..., len(model.expression) :]


def _unexplained_scale(model: HeadModel, identity: Array) -> float:
    """The likeliest s in: shape - mean = s · mean + c · child + rigid motion + modes · w.

    Neither s nor the motion has a prior; c and w are Gaussian.
    """
    centred = model.samples - model.samples.mean(0)
    modes = _identity_modes(model).reshape(centred.size, -1)
    child = model.at_samples(model.direction("child"))
    motions = rigid_jacobian(centred.repeat(3, axis=0), np.tile(np.eye(3), (len(centred), 1)))
    jacobian = np.c_[centred.ravel(), motions, child.ravel(), modes] / SHAPE_ERROR
    prior = np.r_[np.zeros(7), 1 / CHILD_SPREAD**2, np.ones(len(identity))]
    gradient = jacobian.T @ (modes @ identity) / SHAPE_ERROR
    return float(np.linalg.solve(jacobian.T @ jacobian + np.diag(prior), gradient)[0])
