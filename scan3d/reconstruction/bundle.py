"""Photometric bundle adjustment: the cameras, the lights and one face, fitted to all shots at once.

Each round is a Gauss-Newton step on

    landmarks + photoconsistency + contours + priors on the modes, the detail and the lenses

The face is the head model plus bumps along its normals. Pictures go from blurred to sharp, and
finer bumps are freed as they do. Nothing fixes the scale but the model's prior.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from scan3d.core.arrays import Array
from scan3d.model.gauss_newton import ABSOLUTE_DAMPING, RELATIVE_DAMPING, prior_variances
from scan3d.photo.outline import outline_colours
from scan3d.photo.projection import VIEW_PARAMETERS, linearise
from scan3d.reconstruction import lenses
from scan3d.reconstruction.bumps import detail_basis
from scan3d.reconstruction.edges import add_contours
from scan3d.reconstruction.equations import SHOT_PARAMETERS, Equations, columns_of
from scan3d.reconstruction.photoconsistency import add_photoconsistency, first_light
from scan3d.reconstruction.scene import Scene, Shot, ShotSight


class Round(NamedTuple):
    blur: float  # mm, of the pictures; 0 for a round on the landmarks alone
    finest: float = np.inf  # mm between the closest bumps that are free
    stride: float = 1.0  # times the step: sheen and robust weights lag, so plain steps fall short


ON_LANDMARKS = [Round(0)] * 2
FOR_ONE = [Round(2), Round(1.5), Round(1.5), Round(1)]
FOR_FEW = [
    *[Round(3)] * 2,
    Round(2, stride=1.5),
    *[Round(1.5, 6, 1.5)] * 3,
    *[Round(1, 6, 1.5)] * 2,
]
FOR_MANY = [
    *[Round(3)] * 2,
    Round(2, stride=1.5),
    Round(2, 6, 1.5),
    *[Round(1.5, 6, 1.5)] * 3,
    *[Round(1, 0, 1.5)] * 3,
    *[Round(0.7, 0, 1.5)] * 4,
]
SCHEDULES = {1: FOR_ONE, 2: FOR_FEW, 6: FOR_MANY}  # by the fewest shots that can settle each

LANDMARK_SHOTS = 0.7  # all shots' landmarks count as so many: the network repeats its errors
LIGHT_DAMPING = 1.0


def adjusted(scene: Scene, *, shading: bool = True) -> Scene:
    """The scene that best explains its shots."""
    heights = np.zeros(len(detail_basis(scene.model).variances))
    for this_round in ON_LANDMARKS:
        scene, heights = _stepped(scene, heights, _no_equations(scene), this_round)

    rounds = SCHEDULES[max(fewest for fewest in SCHEDULES if fewest <= len(scene.shots))]
    lights = [first_light(scene, ShotSight(scene, shot), rounds[0].blur) for shot in scene.shots]
    shots = [replace(shot, light=light) for shot, light in zip(scene.shots, lights)]
    scene = replace(scene, shots=shots)
    colours = [outline_colours(shot.portrait.pixels) for shot in shots]
    for this_round in rounds:
        sights = [ShotSight(scene, shot) for shot in scene.shots]
        equations = _no_equations(scene)
        add_photoconsistency(equations, scene, sights, this_round.blur, shading=shading)
        add_contours(equations, scene, sights, colours, this_round.blur)
        scene, heights = _stepped(scene, heights, equations, this_round)
    return scene


def _no_equations(scene: Scene) -> Equations:
    return Equations(len(scene.shots), len(scene.detail))


def _stepped(
    scene: Scene, heights: Array, equations: Equations, this_round: Round
) -> tuple[Scene, Array]:
    """The scene and its bumps' `heights` after one step. The unknowns: shots, modes, free bumps."""
    detail = detail_basis(scene.model)
    free = int((detail.spacings > this_round.finest).sum())
    matrix, descent = _on_basis(equations, scene, free)
    _add_landmarks(matrix, descent, scene)
    lenses.add_priors(matrix, descent, scene.shots)

    first_mode = len(equations.shots)
    variances = np.r_[prior_variances(scene.model, scene.coefficients), detail.variances[:free]]
    descent[first_mode:] -= np.r_[scene.coefficients, heights[:free]] / variances
    is_light = np.arange(first_mode) % SHOT_PARAMETERS >= VIEW_PARAMETERS
    damping = RELATIVE_DAMPING * matrix.diagonal()[:first_mode] + ABSOLUTE_DAMPING
    matrix[np.diag_indices_from(matrix)] += np.r_[damping + LIGHT_DAMPING * is_light, 1 / variances]
    factor = cho_factor(matrix.T, overwrite_a=True, check_finite=False)
    step = this_round.stride * cho_solve(factor, descent)

    of_shots, of_modes, of_bumps = np.split(step, [first_mode, len(step) - free])
    rows = of_shots.reshape(-1, SHOT_PARAMETERS)
    shots = [_moved(shot, row) for shot, row in zip(scene.shots, rows)]
    heights = heights + np.pad(of_bumps, (0, len(heights) - free))
    return Scene(scene.model, shots, scene.coefficients + of_modes, detail.bumps @ heights), heights


def _on_basis(equations: Equations, scene: Scene, free: int) -> tuple[Array, Array]:
    """The normal matrix (its lower triangle) and the descent, by modes and bumps."""
    modes = np.einsum("knd,nd->nk", scene.mask.modes, scene.normals.astype(np.float32))
    bumps = detail_basis(scene.model).bumps[:, :free]
    by_modes = np.hstack([equations.mixed, equations.vertices @ modes])
    descent = equations.vertex_descent
    descent = np.r_[equations.shot_descent, descent @ modes, descent @ bumps]

    first_mode = len(equations.shots)
    first_bump = by_modes.shape[1]
    matrix = np.zeros((len(descent), len(descent)))
    matrix[:first_mode, :first_mode] = equations.shots
    matrix[first_mode:first_bump, :first_bump] = modes.T @ by_modes
    matrix[first_bump:, :first_bump] = bumps.T @ by_modes
    matrix[first_bump:, first_bump:] = (bumps.T @ (equations.vertices @ bumps)).toarray()
    return matrix, descent


def _add_landmarks(matrix: Array, descent: Array, scene: Scene) -> None:
    count = len(scene.coefficients)
    modes = len(scene.shots) * SHOT_PARAMETERS + np.arange(count)
    for number, shot in enumerate(scene.shots):
        coefficients = scene.coefficients + shot.expression
        jacobian, residuals, weights = linearise(shot.marks, shot.view, coefficients, count)
        jacobian[:, lenses.NEARNESS] = 0  # the mesh network draws every face as if it were near
        weighted = jacobian.T * weights * LANDMARK_SHOTS / len(scene.shots)
        columns = np.r_[columns_of(number, VIEW_PARAMETERS), modes]
        matrix[np.ix_(columns, columns)] += weighted.astype(np.float32) @ jacobian.astype("f4")
        descent[columns] += weighted @ residuals


def _moved(shot: Shot, change: Array) -> Shot:
    view = lenses.moved_view(shot.view, change[:VIEW_PARAMETERS])
    return replace(shot, view=view, light=shot.light + change[VIEW_PARAMETERS:])
