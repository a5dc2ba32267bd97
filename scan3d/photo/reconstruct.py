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
from scan3d.model.expressions import expression_coefficients
from scan3d.model.grids import mean_chart
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.aligned_face import textured_face
from scan3d.photo.head_fit import PortraitFit, fit_views
from scan3d.photo.lift import lift
from scan3d.photo.projection import Observations, mesh_observations
from scan3d.photo.render import completed_texture, texture_confidence
from scan3d.photo.shape_from_shading import refine_identity
from scan3d.surface import cylinder
from scan3d.surface.topology import keep_vertices, subdivided, with_midpoints

# The midline of the mean face, which stands for a profile in the joint fit. In mm.
MIDLINE_HALF_WIDTH = 1
MIDLINE_BACK = -30  # the least depth, which leaves out the scalp and the throat
MIDLINE_ERROR = 1.5  # a little more than that of a clear outline

CHART_REACH = (0.46, 0.5)  # in u and v from the texture's middle; the mesh ends short of its sides
BLEND_POWER = 6  # on the incidence cosine: high, as photos that overlap would blur each other


def joint_fit(
    model: HeadModel, faces: Sequence[AlignedFace], *, shading: bool
) -> list[AlignedFace]:
    """Photos of one person, each again with the identity that explains them all."""
    portraits = []  # with views of the model's frame
    rows = []
    for face in faces:
        assert face.portrait is not None and face.fit is not None
        portraits.append(replace(face.portrait, view=face.portrait.view.of(face.fit.pose)))
        rows.append(face.fit.coefficients)
    coefficients = np.array(rows)

    if len(faces) > 1:
        portraits, coefficients = _with_one_identity(model, portraits, coefficients)
    if shading:
        coefficients = refine_identity(model, portraits, coefficients)
    return [
        textured_face(model, PortraitFit(portrait, row, face.quality.residual), face.name)
        for face, portrait, row in zip(faces, portraits, coefficients)
    ]


def _with_one_identity(
    model: HeadModel, portraits: list[Portrait], coefficients: Array
) -> tuple[list[Portrait], Array]:
    """Refit the views and the coefficients (p, k) together, from the mean of their identities."""
    observations = [
        [_observations(model, portrait, row)] for portrait, row in zip(portraits, coefficients)
    ]
    identity = slice(len(model.expression), None)
    start = coefficients.copy()
    start[:, identity] = coefficients[:, identity].mean(0)
    views = [portrait.view for portrait in portraits]
    views, coefficients = fit_views(model, observations, views, start)
    return [replace(portrait, view=view) for portrait, view in zip(portraits, views)], coefficients


def _observations(model: HeadModel, portrait: Portrait, coefficients: Array) -> Observations:
    """A portrait's mesh or, for a profile, the face's midline where its own fit put it."""
    if len(portrait.mesh):
        return mesh_observations(model, portrait.mesh)
    x, _, z = model.mean.T
    indices = np.flatnonzero((np.abs(x) < MIDLINE_HALF_WIDTH) & (z > MIDLINE_BACK))
    midline = Anchors.at_vertices(model, indices)
    pixels = portrait.view.project(midline.at(coefficients))
    return Observations(midline, pixels, np.full(len(indices), MIDLINE_ERROR))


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
        coefficients[: len(model.expression)] = expression_coefficients(model, expression)
    vertices = transformed(fit.pose, model.edited(coefficients, age, weight))
    vertices, triangles, edges = subdivided(vertices, model.triangles)

    on_mean_head = with_midpoints(model.mean, edges)
    uv = _texture_coordinates(on_mean_head)
    texture = Texture(_blended_texture(model, faces), uv[triangles])
    mesh = Mesh(vertices, triangles, texture=texture, name=faces[0].name, unit="mm", metric=False)
    on_chart = (np.abs(uv - 0.5) < CHART_REACH).all(1)
    return keep_vertices(mesh, on_chart & above_neck(on_mean_head))


def _texture_coordinates(points: Array) -> Array:
    """Where points (n, 3) lie on the grid, as (u, v) from 0 to 1 with v upwards."""
    cells, _ = cylinder.unwrap(points)
    u, down = ((cells + 0.5) / cylinder.SHAPE[::-1]).T
    return np.c_[u, 1 - down]


def _blended_texture(model: HeadModel, faces: Sequence[AlignedFace]) -> Array:
    """On the mean head's chart, each cell mostly from the photo that faced it best."""
    chart = mean_chart(model)
    lifted = []
    for face in faces:
        assert face.portrait is not None and face.fit is not None
        lifted.append(lift(model, face.portrait, face.fit.pose, face.fit.coefficients, chart))
    colours, incidence = map(np.array, zip(*lifted))
    weights = (incidence[..., None] ** BLEND_POWER + 1e-12).repeat(3, -1)
    return completed_texture(np.average(colours, 0, weights), texture_confidence(incidence.max(0)))
