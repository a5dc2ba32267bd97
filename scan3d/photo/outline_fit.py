"""Fit one photo's camera to many heads, by its landmarks and by the edges along their outlines.

All is linear about the photo's own head, so a head is no more than its identity coefficients. No
edge is chosen: each outline point is drawn to all that lie across it, by expectation-maximisation.

    log likelihood = Σ log(NO_EDGE + Σ edge · exp(-(its offset - the point's)² / 2 OUTLINE_ERROR²))
                     - Σ (landmark's residual / its error)² / 2
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.model.anchors import mesh_anchors
from scan3d.model.head import HeadModel, above_neck
from scan3d.photo.contours import Sight
from scan3d.photo.outline import outline_colours
from scan3d.photo.projection import (
    VIEW_PARAMETERS,
    Observations,
    incidence_cosines,
    linearise,
    view_jacobian,
)
from scan3d.surface.normals import vertex_normals

# The outline. In mm.
OUTLINE_TOP = 45  # above the nose tip: the brow, as hair may hide the rest
OUTLINE_BACK = -95  # before the ears
OFFSETS = np.arange(-12, 12.5, 1.0, dtype=np.float32)  # across it, at which edges are looked for
EDGE_WIDTH = 1.5
OUTLINE_ERROR = 2.2
WIDENINGS = (2, 1.4, 1, 1)  # of that error, round by round
EDGE_POWER = 3  # on contrast, so that one clear edge outweighs much faint shading
FAINT = 5.5  # weighted Lab units: the contrast of a line's one edge, at which it is half believed
NO_EDGE = 0.15

LANDMARK_ERROR = 4.0  # times the network's usual error at each point, as they err together
# The network draws a face nearer to the mean than it is: by so much of the way from there.
LANDMARK_RESPONSE = 0.7
VIEW_PRIOR = np.diag([1e-6] * 6 + [3.0])  # the precision of a change; only nearness is held


class OutlineFit:
    """Of a portrait, with its `view` of the model's frame and its own head's `coefficients`."""

    def __init__(
        self, model: HeadModel, portrait: Portrait, view: View, coefficients: Array
    ) -> None:
        self._own = coefficients[len(model.expression) :]
        self._linearise_landmarks(model, portrait, view, coefficients)

        vertices = model.vertices(coefficients)
        sight = Sight(portrait, view, vertices, model.triangles)
        _, y, z = model.mean.T
        allowed = above_neck(model.mean) & (y < OUTLINE_TOP) & (z > OUTLINE_BACK)
        contour = sight.contour(vertex_normals(vertices, model.triangles), allowed)
        colours = outline_colours(portrait.pixels)
        strengths = sight.contrasts(contour, colours, OFFSETS, EDGE_WIDTH) ** EDGE_POWER
        self._edges = strengths / (strengths.sum(1, keepdims=True) + FAINT**EDGE_POWER / 2)
        self._by_view, by_point = view_jacobian(view, vertices[contour.indices], contour.outwards)
        self._by_identity = np.einsum("kcd,cd->kc", model.identity[:, contour.indices], by_point)

    def fit(self, identities: Array) -> tuple[Array, Array]:
        """For heads (n, i): log likelihoods (n,), and the changes of view (n, 7) that give them."""
        residuals = self._residuals - LANDMARK_RESPONSE * identities @ self._marks_by_identity.T
        jacobian = self._marks_by_view
        normal_matrix = jacobian.T @ jacobian + VIEW_PRIOR
        descents = residuals @ jacobian
        changes = np.linalg.solve(normal_matrix, descents.T).T
        for widening in WIDENINGS:
            error = widening * OUTLINE_ERROR
            gaps, shares = self._pulls(identities, changes, error)
            weights = shares / (shares.sum(2, keepdims=True) + NO_EDGE) / error**2
            matrices = normal_matrix + (self._by_view.T * weights.sum(2)[:, None]) @ self._by_view
            descent = descents - changes @ normal_matrix + (weights * gaps).sum(2) @ self._by_view
            changes += np.linalg.solve(matrices, descent[..., None])[..., 0]
        misfits = ((residuals - changes @ jacobian.T) ** 2).sum(1) / 2
        return self.along_outline(identities, changes) - misfits, changes

    def along_outline(self, identities: Array, changes: Array) -> Array:
        """The edges' part (n,) of the log likelihood, at given changes of view."""
        _, shares = self._pulls(identities, changes, OUTLINE_ERROR)
        return np.log(shares.sum(2) + NO_EDGE).sum(1)

    def _pulls(self, identities: Array, changes: Array, error: float) -> tuple[Array, Array]:
        """The mm (n, c, o) from each head's outline to each offset, and the edge's share there."""
        places = (identities - self._own) @ self._by_identity + changes @ self._by_view.T
        gaps = OFFSETS - places[..., None].astype(np.float32)
        return gaps, self._edges * np.exp(-((gaps / error) ** 2) / 2)

    def _linearise_landmarks(
        self, model: HeadModel, portrait: Portrait, view: View, coefficients: Array
    ) -> None:
        """Whitened, and about the mean head with the photo's expression."""
        anchors, errors = mesh_anchors(model)
        fitted = anchors.at(coefficients)
        # A profile has no mesh, so its own fitted head stands in for one.
        pixels = portrait.mesh if len(portrait.mesh) else view.project(fitted)
        shown = incidence_cosines(view, fitted, anchors.normals) > 0
        marks = Observations(anchors.where(shown), pixels[shown], LANDMARK_ERROR * errors[shown])
        jacobian, residuals, weights = linearise(
            marks, view, coefficients, len(coefficients), least_squares=True
        )
        whitened = jacobian * np.sqrt(weights)[:, None]
        self._marks_by_view = whitened[:, :VIEW_PARAMETERS]
        self._marks_by_identity = whitened[:, -len(self._own) :]
        self._residuals = residuals * np.sqrt(weights) + self._marks_by_identity @ self._own
