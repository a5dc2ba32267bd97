"""Where the surface turns away from a camera, its picture should show an edge.

That holds against the background, and for the nose against the far cheek. Skin has little texture,
so these edges carry much of the shape.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.photo.outline import colours_at
from scan3d.photo.projection import VIEW_PARAMETERS, incidence_cosines, view_jacobian
from scan3d.reconstruction.equations import Equations, columns_of
from scan3d.reconstruction.scene import Scene, Sight
from scan3d.surface.normals import triangle_area_vectors
from scan3d.surface.topology import border_vertices

# Which vertices may be on a contour. In mm.
FROM_BORDER = 5  # the head goes on beyond the mask
HAIRLINE = 65  # above the nose tip
EDGE_ON = 0.25  # incidence cosine
STEP_OUT = 1.5  # across the picture, to where the surface behind is looked for
LEAST_GAP = 10  # to that surface; a mere fold shows no edge

# The search across a contour.
SPACING = 0.25  # mm between samples
EDGE_SAMPLES = 4  # over which a change of colour is taken
LEAST_REACH = 1.0  # mm
FAINT = 2.0  # weighted Lab units: an edge of this contrast may be noise
ERROR = 0.9  # mm, of a clear edge


class Contour(NamedTuple):
    indices: Array  # (c,) of the mask's vertices
    outwards: Array  # (c, 2) in the picture


def add_contours(
    equations: Equations, scene: Scene, sights: list[Sight], colours: list[Array], reach: float
) -> None:
    """Pull each contour to an edge within about `reach` mm, in each shot's `outline_colours`."""
    reach = max(reach, LEAST_REACH)
    for number, (sight, image) in enumerate(zip(sights, colours)):
        indices, outwards = contour = _contour(scene, sight)
        if not len(indices):
            continue
        offsets, certainties = _edges(sight, contour, image, reach)
        weights = certainties * sight.stillness[indices] / ERROR**2 / (1 + (offsets / reach) ** 2)
        by_view, by_point = view_jacobian(sight.shot.view, sight.vertices[indices], outwards)
        by_vertex = dot(by_point, scene.normals[indices])

        own = columns_of(number, VIEW_PARAMETERS)
        diagonal = (weights * by_vertex**2).astype(np.float32), (indices, indices)
        equations.shots[own, own] += (by_view.T * weights) @ by_view
        equations.mixed[indices, own] += by_view * (weights * by_vertex)[:, None]
        equations.vertices += csr_array(diagonal, equations.vertices.shape)
        equations.shot_descent[own] += (weights * offsets) @ by_view
        equations.vertex_descent[indices] += weights * offsets * by_vertex


def _contour(scene: Scene, sight: Sight) -> Contour:
    """The vertices between triangles that face the camera and ones that do not, where they show."""
    shot = sight.shot
    triangles = scene.mask.triangles
    to_camera = shot.view.viewpoint - sight.vertices[triangles[:, 0]]
    is_front = dot(triangle_area_vectors(sight.vertices, triangles), to_camera) > 0
    on_front = np.bincount(triangles[is_front].ravel(), minlength=len(sight.vertices)) > 0
    on_back = np.bincount(triangles[~is_front].ravel(), minlength=len(sight.vertices)) > 0
    indices = np.flatnonzero(on_front & on_back & _is_inner(scene.model))

    points = sight.vertices[indices]
    normals = scene.normals[indices]
    pixels = sight.pixels[indices]
    outwards = unit(shot.project(points + normals) - pixels)
    behind = sight.depth_at(pixels + outwards * STEP_OUT * max(shot.view.scale, 1))
    kept = np.abs(incidence_cosines(shot.view, points, normals)) < EDGE_ON
    kept &= sight.shows(points) & (behind - shot.depth(points) > LEAST_GAP)
    return Contour(indices[kept], outwards[kept])


def _edges(sight: Sight, contour: Contour, image: Array, reach: float) -> tuple[Array, Array]:
    """The mm (c,) outwards to the strongest edge nearby, and how far it outdoes the others."""
    half_length = 2 * reach + EDGE_SAMPLES * SPACING
    offsets = np.arange(-half_length, half_length + SPACING / 2, SPACING)
    steps = contour.outwards[:, None] * (offsets * sight.shot.view.scale)[:, None]
    lines = colours_at(image, sight.pixels[contour.indices, None] + steps)
    contrasts = np.linalg.norm(lines[:, EDGE_SAMPLES:] - lines[:, :-EDGE_SAMPLES], axis=2)
    offsets = (offsets[EDGE_SAMPLES:] + offsets[:-EDGE_SAMPLES])[1:-1] / 2

    inner = contrasts[:, 1:-1]
    is_peak = (inner >= contrasts[:, :-2]) & (inner > contrasts[:, 2:])
    strengths = is_peak * inner**2 * np.exp(-((offsets / reach) ** 2))
    shares = strengths.max(1) / (strengths.sum(1) + FAINT**2)
    return offsets[strengths.argmax(1)], shares**2


@cache
def _is_inner(model: HeadModel) -> Array:
    mask = face_mask(model)
    border = mask.mean[border_vertices(mask.triangles, len(mask.mean))]
    from_border, _ = KDTree(border).query(mask.mean)
    return (from_border > FROM_BORDER) & (mask.mean[:, 1] < HAIRLINE)
