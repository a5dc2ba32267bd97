"""Riccio and Dugelay's invariants: ratios in the photo for a short list, then 3D/2D ones."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Descriptor, Many

IN_A_LINE = ("ex_r pu_r en_r ex_l", "ex_r en_r en_l ex_l", "ex_r en_l pu_l ex_l", "n ls li pg")
IN_A_PLANE = ("bo_r al_r ls al_l bo_l", "ex_r ch_r pg ch_l ex_l")
ON_A_HINGE = "en_r al_r n prn al_l en_l"
BASES = (  # four points that span space, and a fifth
    "ex_r pu_r ex_l prn n",
    "bo_r bi_l prn ls en_r",
    "bo_r bi_r ex_r en_r pu_r",
    "bi_l bo_l en_l ex_l pu_l",
    "prn ac_r ac_l ls sn",
    "ch_r li ls ch_l sto",
    "n prn ch_r ch_l sn",
    "pu_r pu_l ls li prn",
)
NAMES = sorted(
    {name for group in (*IN_A_LINE, *IN_A_PLANE, ON_A_HINGE, *BASES) for name in group.split()}
)
SHORT_LIST = 0.12  # mean gap between log ratios; past it a face loses ground


def score(probe: AlignedFace, many: Many) -> Array:
    if probe.portrait is None:
        return np.full(len(many), np.nan)
    pixels = np.array([probe.portrait.landmarks[name] for name in NAMES])
    faces = many.rows(POINTS).reshape(len(many), -1, 3).astype(float)
    apart = np.abs(np.log(ratios(faces[..., :2]) / ratios(pixels[None]))).clip(None, 1).mean(1)
    misfit = np.log(residuals(faces, pixels) + 3e-3).mean((1, 2))
    return np.where(many.metric, -misfit - 3 * (apart - SHORT_LIST).clip(0), np.nan)


def ratios(pixels: Array) -> Array:
    """Seven ratios (n, 7) of points (n, l, 2) that a change of view leaves nearly alone."""

    def area(a: Array, b: Array, c: Array) -> Array:
        return np.abs(np.linalg.det(np.stack([b - a, c - a], 1))) + 1e-9

    def length(a: Array, b: Array) -> Array:
        return np.linalg.norm(a - b, axis=1) + 1e-9

    found = [
        length(a, c) * length(b, d) / (length(b, c) * length(a, d))
        for a, b, c, d in (_points(pixels, g) for g in IN_A_LINE)
    ]
    found += [
        area(a, b, d) * area(a, c, e) / (area(a, b, e) * area(a, c, d))
        for a, b, c, d, e in (_points(pixels, g) for g in IN_A_PLANE)
    ]
    a, b, c, d, e, f = _points(pixels, ON_A_HINGE)
    return np.stack([*found, area(a, b, d) * area(f, e, c) / (area(a, b, c) * area(f, e, d))], 1)


def residuals(faces: Array, pixels: Array) -> Array:
    """fB and fb (n, 8, 2) of faces (n, l, 3): zero for the right face under weak perspective."""
    found, norm = [], np.linalg.norm
    for basis in BASES:
        solid, flat = _points(faces, basis), _points(pixels[None], basis)[:, 0]
        p, (x, y) = (solid[1:] - solid[0]).transpose(1, 0, 2), (flat[1:] - flat[0]).T
        gram = np.linalg.inv(p[:, :3] @ p[:, :3].mT + 1e-9 * np.eye(3))
        b = (gram @ p[:, :3] @ p[:, 3, :, None])[..., 0]
        shape = np.abs(gram @ y[:3] @ x[:3]) + np.abs(gram @ x[:3] @ x[:3] - gram @ y[:3] @ y[:3])
        place = sum(np.abs(w[3] - b @ w[:3]) / (norm(w[:3]) * norm(b, axis=1)) for w in (x, y))
        found.append([shape / (norm(x[:3]) * norm(gram, axis=(1, 2)) * norm(y[:3])), place])
    return np.transpose(found, (2, 0, 1))


def _points(points: Array, group: str) -> Array:
    return points[:, [NAMES.index(name) for name in group.split()]].transpose(1, 0, 2)


POINTS = Descriptor(
    "invariant-points", 1, lambda face, _: np.array([face.points[name] for name in NAMES])
)
