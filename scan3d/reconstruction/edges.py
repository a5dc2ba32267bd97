"""Pull the surface's contours to the pictures' edges.

Skin has little texture, so these carry much of the shape.
"""

from functools import cache

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from scan3d.core.arrays import Array
from scan3d.core.pose import dot
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.photo.contours import Contour
from scan3d.photo.projection import VIEW_PARAMETERS, view_jacobian
from scan3d.reconstruction.equations import Equations, columns_of
from scan3d.reconstruction.scene import Scene, ShotSight
from scan3d.surface.topology import border_vertices

# Which vertices may be on a contour. In mm.
FROM_BORDER = 5  # the head goes on beyond the mask
HAIRLINE = 65  # above the nose tip

# The search across a contour. In mm.
SPACING = 0.25  # between samples
EDGE_WIDTH = 1.0  # over which a change of colour is taken
LEAST_REACH = 1.0
ERROR = 1.7  # of a clear edge
FAINT = 2.0  # weighted Lab units: an edge of this contrast may be noise


def add_contours(
    equations: Equations, scene: Scene, sights: list[ShotSight], colours: list[Array], reach: float
) -> None:
    """Pull each contour to an edge within about `reach` mm, in each shot's `outline_colours`."""
    reach = max(reach, LEAST_REACH)
    for number, (sight, image) in enumerate(zip(sights, colours)):
        indices, outwards = contour = sight.contour(scene.normals, _is_inner(scene.model))
        offsets, certainties = _edges(sight, contour, image, reach)
        weights = certainties * sight.stillness[indices] / ERROR**2 / (1 + (offsets / reach) ** 2)
        by_view, by_point = view_jacobian(sight.view, sight.vertices[indices], outwards)
        by_vertex = dot(by_point, scene.normals[indices])

        own = columns_of(number, VIEW_PARAMETERS)
        diagonal = (weights * by_vertex**2).astype(np.float32), (indices, indices)
        equations.shots[own, own] += (by_view.T * weights) @ by_view
        equations.mixed[indices, own] += by_view * (weights * by_vertex)[:, None]
        equations.vertices += csr_array(diagonal, equations.vertices.shape)
        equations.shot_descent[own] += (weights * offsets) @ by_view
        equations.vertex_descent[indices] += weights * offsets * by_vertex


def _edges(sight: ShotSight, contour: Contour, image: Array, reach: float) -> tuple[Array, Array]:
    """The mm (c,) outwards to the strongest edge nearby, and how far it outdoes the others."""
    offsets = np.arange(-2 * reach - SPACING, 2 * reach + 1.5 * SPACING, SPACING)
    contrasts = sight.contrasts(contour, image, offsets, EDGE_WIDTH)
    offsets = offsets[1:-1]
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
