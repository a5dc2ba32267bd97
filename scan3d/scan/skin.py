"""The bare skin at a place where a face may be: cleaned, meshed, and without what covers it."""

from dataclasses import dataclass

import numpy as np

from scan3d.clean.clutter import sure_skin
from scan3d.clean.layers import FOLDS, buried_share, without_inner_surfaces
from scan3d.clean.occluders import find_joins, uncover
from scan3d.clean.smoothing import smooth
from scan3d.clean.spikes import remove_spikes
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, RangeImage, Scan
from scan3d.core.settings import Settings
from scan3d.model.grids import face_outline, head_radii
from scan3d.model.head import HeadModel
from scan3d.scan.locate import LEAST_POINTS, head_of, rough_fit
from scan3d.scan.patches import POINT_SPACING
from scan3d.scan.quality import noise_and_spacing
from scan3d.surface import cylinder, front
from scan3d.surface.sampling import even_points
from scan3d.surface.triangulate import triangulate

ROUGH_SURFACE = 0.12  # mm of noise, below which smoothing would take only detail
FACETS = 0.15  # of the spacing: so much "noise" is only a coarse mesh's own curvature
LEAST_TRIANGLES = 200
NO_SURFACE = "no face found: its points do not form a surface"


@dataclass(frozen=True, eq=False)
class Skin:
    mesh: Mesh  # in mm, on the scan's axes
    sure: Array  # which of its vertices belong to the face, wherever the model lies
    rough: HeadFit
    view: Array  # its heights, seen from the front of the rough fit
    noise: float  # mm, before smoothing
    spacing: float  # mm between neighbouring samples
    from_range_camera: bool

    @property
    def grid_spacing(self) -> float:
        """The mm between a range camera's samples, or 0."""
        return self.spacing if self.from_range_camera else 0.0


def bare_skin(scan: Scan, rough: HeadFit, model: HeadModel, settings: Settings) -> Skin:
    """This comes before the close fit, which could bend a brow or a jaw out to meet a hand."""
    head = head_of(scan, rough.pose)
    mesh, noise, spacing = _cleaned(head, settings)
    points, radius = _on_grid(mesh, rough)
    outline = face_outline(model, _upright(rough))
    is_range = isinstance(head, RangeImage)
    buried = 0.0 if is_range else buried_share(points, mesh.triangles, radius, outline)
    if buried > FOLDS:
        # Inner surfaces look like noise, and may have drawn the fit, so both are done again.
        outer = without_inner_surfaces(triangulate(head), rough.pose, buried)
        mesh, noise, spacing = _cleaned(outer, settings)
        if not scan.landmarks:
            rough = rough_fit(model, even_points(mesh, POINT_SPACING), rough.pose, None)
        points, radius = _on_grid(mesh, rough)

    joins = find_joins(radius, head_radii(model, _upright(rough)), outline)
    mesh = uncover(mesh, points, joins)
    points = transformed(np.linalg.inv(rough.pose), mesh.points)
    view = front.heights(points, mesh.triangles)
    return Skin(mesh, sure_skin(points, joins, outline), rough, view, noise, spacing, is_range)


def _cleaned(head: Scan, settings: Settings) -> tuple[Mesh, float, float]:
    """The head meshed without spikes and noise; that noise; and its samples' spacing."""
    if len(head.points.reshape(-1, 3)) < LEAST_POINTS:
        raise NoFaceError(NO_SURFACE)
    noise, spacing = noise_and_spacing(head)
    head = remove_spikes(head)
    faceting = 0.0 if isinstance(head, RangeImage) else FACETS * spacing
    if noise > max(ROUGH_SURFACE, faceting) and settings.smoothing != "none":
        head = smooth(head, method=settings.smoothing)
    return triangulate(head, method=settings.triangulation), noise, spacing


def _upright(fit: HeadFit) -> HeadFit:
    return fit.moved(np.linalg.inv(fit.pose))


def _on_grid(mesh: Mesh, fit: HeadFit) -> tuple[Array, Array]:
    """The mesh's vertices in the fit's frame, and their outermost radii there."""
    if len(mesh.triangles) < LEAST_TRIANGLES:
        raise NoFaceError(NO_SURFACE)
    points = transformed(np.linalg.inv(fit.pose), mesh.points)
    return points, -cylinder.draw(points, mesh.triangles).depth
