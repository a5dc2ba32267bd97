"""How well the shots agree on the brightness of each patch of skin, and what would mend that.

For patch i in shot s, the residual is

    r[s, i] = log brightness_s(project_s(point_i)) - harmonics(normal_i) · light_s
              - albedo_i - sheen_s[i]

The first term gives stereo. The second gives photometric stereo if the head turns under a lamp.
Sheen is a smooth field for each shot, which takes up gloss and a phone's tone mapping. A prior that
plain skin's albedo is smooth gives shape from shading, which is all that one photo has.

Each albedo is solved for in closed form, which leaves the Schur complement of the other unknowns.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask, plain_skin
from scan3d.photo.light import fit_light, harmonics, log_brightness, shading_gradient
from scan3d.photo.projection import incidence_cosines, view_jacobian
from scan3d.reconstruction.bumps import bumps_on
from scan3d.reconstruction.equations import Equations, columns_of
from scan3d.reconstruction.scene import Scene, ShotSight
from scan3d.surface.bilinear import bilinear

PATCHES = 6000  # of the mask's triangles; more were no better
GRAZING = 0.25  # incidence cosine, below which a patch says nothing
CREASED = 0.5  # cosine between a triangle and its vertices' normals, below which it is in a fold
OUTLINE_MARGIN = 0.5  # mm, beyond the blur, within which a patch mixes with what lies behind
IRLS_ROUNDS = 3

# In log brightness. Errors are far above a patch's own, as those of neighbours go together.
ERROR = 0.04
OUTLIER = 0.04  # the residual at which a patch has half its weight
INDEPENDENT_SHOTS = 8  # more than these repeat one another's errors
SHEEN_SPACING = 8.0  # mm
ALBEDO_ERROR = 0.08
SMOOTH_ALBEDO = 0.8  # the share of the albedo around it that a patch is expected to have


class Patches(NamedTuple):
    corners: Array  # (p, 3) vertices of the mask
    is_plain: Array  # (p,) skin of one colour
    bumps: csr_array  # (p, b) for smoothing

    def smoothed(self, values: Array, weights: Array) -> Array:
        """Weighted local means of values (..., p)."""
        totals = weights @ self.bumps + 1e-3 * weights.max() + 1e-12
        return ((weights * values) @ self.bumps / totals) @ self.bumps.T / self.bumps.sum(1)


class Facets(NamedTuple):
    """The patches on the present surface."""

    normals: Array  # (p, 3)
    shifts: Array  # (p, 3, 3) of the centre, for 1 mm that each corner moves outwards
    tilts: Array  # (p, 3, 3) of the normal, likewise
    is_flat: Array  # (p,)


class Rows(NamedTuple):
    """Before the albedo and the sheen are taken off. Stacked, they have a first axis of shots."""

    residuals: Array  # (p,)
    weights: Array  # (p,)
    by_shot: Array  # (p, 16)
    by_corners: Array  # (p, 3)


def first_light(scene: Scene, sight: ShotSight, blur: float) -> Array:
    """The light (9,) that best explains one shot, if plain skin has one albedo."""
    patches = _patches(scene.model)
    facets = _facets(scene, patches)
    rows = _rows(sight, patches, facets, blur)
    brightness = rows.residuals + harmonics(facets.normals) @ sight.light
    return fit_light(facets.normals, brightness, rows.weights * patches.is_plain)


def add_photoconsistency(
    equations: Equations, scene: Scene, sights: list[ShotSight], blur: float, *, shading: bool
) -> None:
    """With the pictures blurred by `blur` mm. Without `shading`, the albedo has no prior."""
    patches = _patches(scene.model)
    facets = _facets(scene, patches)
    by_field = zip(*(_rows(sight, patches, facets, blur) for sight in sights))
    rows = Rows(*(np.array(field, np.float32) for field in by_field))

    precisions = rows.weights * min(1, INDEPENDENT_SHOTS / len(sights)) / ERROR**2
    residuals, weights = _without_sheen(patches, rows.residuals, precisions)
    expected, prior_weights = _albedo_prior(patches, residuals, weights)
    prior_weights = prior_weights * shading
    totals = weights.sum(0) + prior_weights + 1e-6
    albedo = ((weights * residuals).sum(0) + prior_weights * expected) / totals
    rows = rows._replace(residuals=residuals - albedo, weights=weights.astype(np.float32))
    _accumulate(equations, patches.corners, rows, totals.astype(np.float32))


def _rows(sight: ShotSight, patches: Patches, facets: Facets, blur: float) -> Rows:
    centres = sight.vertices[patches.corners].mean(1)
    image = log_brightness(sight.portrait, blur)
    sampled = np.nan_to_num(bilinear(image, sight.project(centres)))
    basis = harmonics(facets.normals)
    residuals = sampled[:, 0] - basis @ sight.light

    # A corner moves a patch to another pixel, and turns it, which changes its shading.
    by_view, by_point = view_jacobian(sight.view, centres, sampled[:, 1:])
    by_normal = shading_gradient(facets.normals, sight.light)
    by_corners = dot(facets.shifts, by_point[:, None]) - dot(facets.tilts, by_normal[:, None])

    incidence = incidence_cosines(sight.view, centres, facets.normals)
    facing = ((incidence - GRAZING) / (1 - GRAZING)).clip(0) ** 2
    clear = (sight.clearance(centres) / (blur + OUTLINE_MARGIN) - 1).clip(0, 1)
    weights = facing * clear * facets.is_flat * sight.stillness[patches.corners[:, 0]]
    return Rows(residuals, weights, np.c_[by_view, -basis], by_corners)


def _facets(scene: Scene, patches: Patches) -> Facets:
    """Lifting a corner by h tilts the normal by -h ∇λ, for its barycentric coordinate λ."""
    corners = scene.vertices[patches.corners]
    outwards = scene.normals[patches.corners]
    opposite_sides = np.roll(corners, -2, axis=1) - np.roll(corners, -1, axis=1)
    doubled_areas = np.cross(opposite_sides[:, 0], opposite_sides[:, 1])[:, None]
    gradients = np.cross(doubled_areas, opposite_sides)
    gradients /= dot(doubled_areas, doubled_areas)[..., None] + 1e-12
    lifts = dot(outwards, unit(doubled_areas))
    is_flat = lifts.mean(1) > CREASED
    tilts = -gradients * (lifts * is_flat[:, None])[..., None]
    return Facets(unit(outwards.sum(1)), outwards / 3, tilts, is_flat)


def _without_sheen(patches: Patches, residuals: Array, precisions: Array) -> tuple[Array, Array]:
    """Residuals (s, p) less each shot's sheen, and their weights under a Cauchy loss."""
    matte = residuals
    weights = precisions
    for _ in range(IRLS_ROUNDS):
        albedo = _mean_of_shots(matte, weights)
        matte = residuals - patches.smoothed(residuals - albedo, weights)
        weights = precisions / (1 + ((matte - albedo) / OUTLIER) ** 2)
    return matte, weights


def _albedo_prior(patches: Patches, residuals: Array, weights: Array) -> tuple[Array, Array]:
    """The albedo (p,) that each patch's surroundings lead one to expect, and its weight."""
    albedo = _mean_of_shots(residuals, weights)
    is_known = patches.is_plain & weights.any(0)
    trust = is_known.astype(float)
    for _ in range(IRLS_ROUNDS):
        expected = SMOOTH_ALBEDO * patches.smoothed(albedo, trust)
        trust = is_known / (1 + ((albedo - expected) / OUTLIER) ** 2)
    return expected, trust / ALBEDO_ERROR**2


def _mean_of_shots(values: Array, weights: Array) -> Array:
    return (weights * values).sum(0) / (weights.sum(0) + 1e-9)


def _accumulate(equations: Equations, corners: Array, rows: Rows, totals: Array) -> None:
    """Each patch adds  Σ_s w J Jᵀ - (Σ_s w J) (Σ_s w J)ᵀ / total,  where J is a row of it."""
    count = len(equations.vertex_descent)
    weighted_shots = rows.weights[..., None] * rows.by_shot
    weighted_corners = rows.weights[..., None] * rows.by_corners
    centred_corners = rows.by_corners - weighted_corners.sum(0) / totals[:, None]

    sums = np.hstack(list(weighted_shots)) / np.sqrt(totals)[:, None]
    equations.shots -= sums.T @ sums
    starts = 3 * np.arange(len(corners) + 1)
    for shot, weighted in enumerate(weighted_shots):
        own = columns_of(shot)
        entries = centred_corners[shot].ravel(), corners.ravel(), starts
        equations.shots[own, own] += weighted.T @ rows.by_shot[shot]
        equations.mixed[:, own] += csr_array(entries, (len(corners), count)).T @ weighted
        equations.shot_descent[own] -= rows.residuals[shot] @ weighted

    blocks = weighted_corners.transpose(1, 2, 0) @ centred_corners.transpose(1, 0, 2)
    places = corners.repeat(3, axis=1).ravel(), np.tile(corners, 3).ravel()
    equations.vertices += csr_array((blocks.ravel(), places), (count, count))
    gradients = (weighted_corners * rows.residuals[..., None]).sum(0)
    equations.vertex_descent -= np.bincount(corners.ravel(), gradients.ravel(), count)


@cache
def _patches(model: HeadModel) -> Patches:
    mask = face_mask(model)
    chosen = np.random.default_rng(0).choice(len(mask.triangles), PATCHES, replace=False)
    corners = mask.triangles[np.sort(chosen)]
    bumps = bumps_on(mask.mean[corners].mean(1), mask.mean, SHEEN_SPACING)
    return Patches(corners, plain_skin(model)[corners].min(1), bumps)
