"""Riccio and Dugelay's invariants: ratios in the photo for a short list, then 3D/2D ones."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import Takes

IN_A_LINE = ("ex_r pu_r en_r ex_l", "ex_r en_r en_l ex_l", "ex_r en_l pu_l ex_l", "n ls li pg")
IN_A_PLANE = ("bo_r al_r ls al_l bo_l", "ex_r ch_r pg ch_l ex_l")
ON_A_HINGE = "en_r al_r n prn al_l en_l"  # two planes that share the middle two points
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
RATIOS = len(IN_A_LINE) + len(IN_A_PLANE) + 1  # they come first in a template

LARGEST_LOG_RATIO = 1.0  # a ratio that is further off has a degenerate landmark
SHORT_LIST = 0.12  # mean gap between log ratios, past which a face loses ground,
OFF_THE_LIST = 3.0  # this steeply
FLOOR = 3e-3  # about the residual of exact landmarks under true perspective
TINY = 1e-9

Landmarks = dict[str, Array]


class Invariants:
    name = "invariants"
    takes: Takes = ("photo", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        return invariants_of(face.aligned.points)

    def query(self, face: BaseFace) -> Landmarks:
        assert face.aligned.portrait is not None
        return face.aligned.portrait.landmarks

    def compare(self, probe: Landmarks, references: Array) -> Array:
        log_ratios = np.log(references[:, :RATIOS] / _ratios(probe))
        apart = np.abs(log_ratios).clip(max=LARGEST_LOG_RATIO).mean(1)
        misfit = np.log(residuals(references, probe) + FLOOR).mean((1, 2))
        return -misfit - OFF_THE_LIST * (apart - SHORT_LIST).clip(0)


def invariants_of(points: Landmarks) -> Array:
    """The ratios as seen from the front; then, for each basis, B (9 numbers) and b (3).

    With P the three vectors from the first point, B = (P Pᵀ)⁻¹, and b are the fifth point's
    affine coordinates.
    """
    parts = [_ratios({name: point[:2] for name, point in points.items()})]
    for basis in BASES:
        vectors = _from_first(points, basis)
        spanning = vectors[:3]
        inverse_gram = np.linalg.inv(spanning @ spanning.T + TINY * np.eye(3))
        parts += [inverse_gram.ravel(), inverse_gram @ spanning @ vectors[3]]
    return np.concatenate(parts)


def residuals(templates: Array, pixels: Landmarks) -> Array:
    """fB and fb (n, bases, 2), which are 0 for the right face under weak perspective.

    With x and y the same vectors in the picture, each scaled to be free of size:

        fB = |xᵀ B y| + |xᵀ B x - yᵀ B y|        fb = |x₄ - b · x| + |y₄ - b · y|
    """
    norm = np.linalg.norm
    by_basis = templates[:, RATIOS:].reshape(len(templates), len(BASES), -1)
    found = np.empty((len(templates), len(BASES), 2))
    for number, basis in enumerate(BASES):
        inverse_gram = by_basis[:, number, :9].reshape(-1, 3, 3)
        affine = by_basis[:, number, 9:]
        in_picture = _from_first(pixels, basis)
        x, y = in_picture[:3].T
        skew = np.abs(inverse_gram @ y @ x)
        stretch = np.abs(inverse_gram @ x @ x - inverse_gram @ y @ y)
        size = norm(x) * norm(inverse_gram, axis=(1, 2)) * norm(y)
        found[:, number, 0] = (skew + stretch) / size
        misses = np.abs(in_picture[3] - affine @ in_picture[:3]) / (norm(x), norm(y))
        found[:, number, 1] = misses.sum(1) / norm(affine, axis=1)
    return found


def _ratios(pixels: Landmarks) -> Array:
    """Cross ratios of lengths and of areas, which a change of view leaves nearly alone."""
    ratios = []
    for group in IN_A_LINE:
        a, b, c, d = _named(pixels, group)
        ratios.append(_length(a, c) * _length(b, d) / (_length(b, c) * _length(a, d)))
    for group in IN_A_PLANE:
        a, b, c, d, e = _named(pixels, group)
        ratios.append(_area(a, b, d) * _area(a, c, e) / (_area(a, b, e) * _area(a, c, d)))
    a, b, c, d, e, f = _named(pixels, ON_A_HINGE)
    ratios.append(_area(a, b, d) * _area(f, e, c) / (_area(a, b, c) * _area(f, e, d)))
    return np.array(ratios)


def _named(landmarks: Landmarks, group: str) -> Array:
    return np.array([landmarks[name] for name in group.split()])


def _from_first(landmarks: Landmarks, group: str) -> Array:
    points = _named(landmarks, group)
    return points[1:] - points[0]


def _length(a: Array, b: Array) -> float:
    return float(np.linalg.norm(a - b)) + TINY


def _area(a: Array, b: Array, c: Array) -> float:
    return abs(np.linalg.det([b - a, c - a])) + TINY
