"""A head from one to three photos: a morphable fit, then shape from shading."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Portrait
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, Texture
from scan3d.model.anchors import Anchors
from scan3d.model.expressions import expression_weights
from scan3d.model.gauss_newton import gauss_newton_step, sample_surface
from scan3d.model.grids import mean_chart
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.camera_fit import (
    IDENTITY_MODES,
    Observations,
    facing,
    fit_views,
    mesh_observations,
    view_jacobian,
)
from scan3d.photo.lift import lift
from scan3d.photo.light import (
    earlier_neighbours,
    fit_light,
    harmonics,
    log_brightness,
    skin_weights,
)
from scan3d.photo.pipeline import face_of
from scan3d.photo.render import seen_well, whole_texture
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear
from scan3d.surface.topology import keep_vertices, subdivided, with_midpoints

ROUNDS = 4
SHADE_ERROR = 0.06  # of log brightness between neighbouring samples, of which there are thousands
SHARED = 0.4  # how much of the skin's own colour two neighbouring samples are taken to share
BLUR = 1.5  # mm


def joint_fit(
    model: HeadModel, faces: Sequence[AlignedFace], *, shading: bool
) -> list[AlignedFace]:
    """Photos of one person, each again with the identity that explains them all."""
    portraits, weights = [], []
    for face in faces:
        assert face.portrait is not None and face.fit is not None
        portraits.append(replace(face.portrait, view=face.portrait.view.of(face.fit.pose)))
        weights.append(face.fit.coefficients)
    rows, e = np.array(weights), len(model.expression)
    if len(faces) > 1:
        clues = [[_clues(model, portrait, row)] for portrait, row in zip(portraits, rows)]
        rows[:, e:] = rows[:, e:].mean(0)
        views, rows = fit_views(model, clues, [portrait.view for portrait in portraits], rows)
        portraits = [replace(portrait, view=view) for portrait, view in zip(portraits, views)]
    if shading:
        rows = _from_shading(model, portraits, rows)
    return [
        replace(face_of(model, portrait, row, face.quality.residual), name=face.name)
        for portrait, row, face in zip(portraits, rows, faces)
    ]


def textured_mesh(
    model: HeadModel,
    faces: Sequence[AlignedFace],
    *,
    expression: str | None,
    age: float,
    weight: float,
) -> Mesh:
    """The first face's head, edited, in the colours of all the photos."""
    fit = faces[0].fit
    assert fit is not None
    coefficients = fit.coefficients.copy()
    if expression is not None:
        coefficients[: len(model.expression)] = expression_weights(model, expression)
    vertices = transformed(fit.pose, model.edited(coefficients, age, weight))
    vertices, triangles, ends = subdivided(vertices, model.triangles)
    mean = with_midpoints(model.mean, ends)
    uv = (cylinder.unwrap(mean)[0] + 0.5) / cylinder.SHAPE[::-1] * (1, -1) + (0, 1)
    texture = Texture(_blended_texture(model, faces), uv[triangles])
    mesh = Mesh(vertices, triangles, texture=texture, name=faces[0].name, unit="mm", metric=False)
    on_chart = (np.abs(uv - 0.5) < (0.46, 0.5)).all(1)
    return keep_vertices(mesh, on_chart & above_neck(mean))


def _blended_texture(model: HeadModel, faces: Sequence[AlignedFace]) -> Array:
    """On the mean head's chart, each cell mostly from the photo that saw it most squarely."""
    maps = []
    for face in faces:
        assert face.portrait is not None and face.fit is not None
        chart = mean_chart(model)
        maps.append(lift(model, face.portrait, face.fit.pose, face.fit.coefficients, chart))
    colours, cosines = map(np.array, zip(*maps))
    weights = (cosines[..., None] ** 6 + 1e-12).repeat(3, -1)
    return whole_texture(np.average(colours, 0, weights), seen_well(cosines.max(0)))


def _clues(model: HeadModel, portrait: Portrait, weights: Array) -> Observations:
    if len(portrait.mesh):
        return mesh_observations(model, portrait.mesh)
    midline = Anchors.at_vertices(
        model, np.flatnonzero((np.abs(model.mean[:, 0]) < 1) & (model.mean[:, 2] > -30))
    )
    return Observations(
        midline, portrait.view.project(midline.at(weights)), np.full(len(midline.mean), 1.5)
    )


def _from_shading(model: HeadModel, portraits: Sequence[Portrait], rows: Array) -> Array:
    """Solve in turn for the light and for depth (after Kemelmacher-Shlizerman and Basri 2011).

    Depth moves along the model's modes, which keeps it a face; slow changes of albedo cancel
    between neighbouring samples.
    """
    e, count = len(model.expression), min(IDENTITY_MODES, len(model.identity))
    modes, rows, before = np.s_[e : e + count], rows.copy(), earlier_neighbours(model)
    start, normals = rows[0, modes].copy(), sample_surface(model, rows[0])[1]
    tilts = (
        np.stack(
            [
                sample_surface(model, rows[0] + 0.3 * step)[1] - normals
                for step in np.eye(len(rows[0]))[modes]
            ],
            2,
        )
        / 0.3
    )
    images = [log_brightness(portrait, BLUR) for portrait in portraits]
    for _ in range(ROUNDS):
        parts = []
        for portrait, image, row in zip(portraits, images, rows):
            view, (points, normals) = portrait.view, sample_surface(model, row)
            sampled = np.nan_to_num(bilinear(image, view.project(points)))
            level, slope = np.split(sampled, [1], axis=1)
            trust = (
                skin_weights(model)
                * (facing(view, points, normals) > 0.3)
                * portrait.shows(view.project(points))
            )
            light = fit_light(normals, level[:, 0], trust)
            shade = harmonics(normals) @ light
            turning = (
                np.stack(
                    [harmonics(normals + 1e-3 * axis) @ light - shade for axis in np.eye(3)], 1
                )
                / 1e-3
            )
            sliding = view_jacobian(view, points, slope)[1]
            slopes = (turning[:, None] @ tilts - sliding[:, None] @ model.sample_modes[..., modes])[
                :, 0
            ]
            terms, gaps = harmonics(normals), level[:, 0] - shade
            terms, slopes, gaps = (a - SHARED * a[before] for a in (terms, slopes, gaps))
            precision = np.minimum(trust, trust[before]) / (SHADE_ERROR**2 + 4 * gaps**2)
            # What a change of light could explain says nothing about shape.
            slopes -= terms @ np.linalg.solve(
                terms.T * precision @ terms + 1e-6 * np.eye(9), terms.T * precision @ slopes
            )
            parts.append((slopes.astype(np.float32), gaps, precision))
        slopes, gaps, precision = map(np.concatenate, zip(*parts))
        rows[:, modes] += gauss_newton_step(
            slopes, gaps, precision, rows[0, modes] - start, np.ones(count)
        )
    return rows
