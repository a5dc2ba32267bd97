"""The bare skin at a candidate: cropped, denoised, meshed, and without what covers it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.clean.clutter import sure_skin
from scan3d.clean.layers import FOLDS, buried_share, without_inner_surfaces
from scan3d.clean.occluders import remove_occluders, segment_skin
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
from scan3d.scan.candidates import Candidate, fit_roughly
from scan3d.scan.crop import FACE, LEAST_POINTS, Region, crop_head
from scan3d.scan.patches import POINT_SPACING
from scan3d.scan.quality import noise_and_spacing
from scan3d.surface import cylinder, front
from scan3d.surface.sampling import even_points
from scan3d.surface.triangulate import triangulate


class Cleaning(NamedTuple):
    """What to clean, and how gently."""

    region: Region
    least_noise: float  # mm; a scan with less is not smoothed


FACE_CLEANING = Cleaning(FACE, least_noise=0.12)  # with less, smoothing would take only detail
FACETING = 0.15  # of the spacing: so much "noise" is only a coarse mesh's own curvature
LEAST_TRIANGLES = 200  # fewer cannot show a face's features
NO_SURFACE = "no face found: its points do not form a surface"


@dataclass(frozen=True, eq=False)
class CleanHead:
    """The part of a scan around a candidate, in mm on the scan's axes."""

    raw: Scan
    mesh: Mesh  # without spikes and noise
    noise: float  # mm, before smoothing
    spacing: float  # mm between neighbouring samples


@dataclass(frozen=True, eq=False)
class Skin:
    """A clean head without occluders and inner surfaces."""

    mesh: Mesh  # in mm, on the scan's axes
    surely_face: Array  # which of its vertices belong to the face, wherever the model lies
    rough_fit: HeadFit
    front_view: Array  # its heights, seen from the front of the rough fit
    noise: float  # mm, before smoothing
    spacing: float  # mm between neighbouring samples
    from_range_camera: bool

    @property
    def sensor_spacing(self) -> float:
        """The mm between a range camera's samples, or 0 for a mesh or a cloud."""
        return self.spacing if self.from_range_camera else 0.0


def clean_head(candidate: Candidate, cleaning: Cleaning, settings: Settings) -> CleanHead:
    """Crop the scan around the candidate, and clean that."""
    raw = crop_head(candidate.scan, candidate.rough_fit.pose, cleaning.region)
    _check_enough_points(raw)
    return clean_and_mesh(raw, cleaning, settings)


def clean_and_mesh(raw: Scan, cleaning: Cleaning, settings: Settings) -> CleanHead:
    """Remove spikes from a head in mm, smooth it if it is noisy, and mesh it."""
    noise, spacing = noise_and_spacing(raw)
    scan = remove_spikes(raw)
    faceting = 0.0 if isinstance(scan, RangeImage) else FACETING * spacing
    if noise > max(cleaning.least_noise, faceting) and settings.smoothing != "none":
        scan = smooth(scan, method=settings.smoothing)
    mesh = triangulate(scan, method=settings.triangulation)
    return CleanHead(raw, mesh, noise, spacing)


def uncover_skin(head: CleanHead, rough_fit: HeadFit, model: HeadModel, settings: Settings) -> Skin:
    """Remove the surfaces that lie under the skin, and the occluders that lie over it.

    This comes before the close fit, which could bend a brow or a jaw out to meet a hand.
    """
    from_range_camera = isinstance(head.raw, RangeImage)
    points, radius = _in_face_frame(head.mesh, rough_fit)
    outline = face_outline(model, _unposed(rough_fit))

    buried = 0.0
    if not from_range_camera:
        buried = buried_share(points, head.mesh.triangles, radius, outline)
    if buried > FOLDS:
        # Inner surfaces look like noise, and may have drawn the fit, so both are done again.
        outer = without_inner_surfaces(triangulate(head.raw), rough_fit.pose, buried)
        _check_enough_points(outer)
        head = clean_and_mesh(outer, FACE_CLEANING, settings)
        if not outer.landmarks:
            sparse = even_points(head.mesh, POINT_SPACING)
            rough_fit = fit_roughly(model, sparse, rough_fit.pose, viewpoint=None)
        points, radius = _in_face_frame(head.mesh, rough_fit)

    joins = segment_skin(radius, head_radii(model, _unposed(rough_fit)), outline)
    mesh = remove_occluders(head.mesh, points, joins)
    points = transformed(np.linalg.inv(rough_fit.pose), mesh.points)
    return Skin(
        mesh=mesh,
        surely_face=sure_skin(points, joins, outline),
        rough_fit=rough_fit,
        front_view=front.heights(points, mesh.triangles),
        noise=head.noise,
        spacing=head.spacing,
        from_range_camera=from_range_camera,
    )


def _check_enough_points(scan: Scan) -> None:
    if len(scan.points.reshape(-1, 3)) < LEAST_POINTS:
        raise NoFaceError(NO_SURFACE)


def _unposed(fit: HeadFit) -> HeadFit:
    """The fit in its own frame."""
    return fit.moved(np.linalg.inv(fit.pose))


def _in_face_frame(mesh: Mesh, fit: HeadFit) -> tuple[Array, Array]:
    """The mesh's vertices (n, 3) in the fit's frame, and its outermost radii on the grid there."""
    if len(mesh.triangles) < LEAST_TRIANGLES:
        raise NoFaceError(NO_SURFACE)
    points = transformed(np.linalg.inv(fit.pose), mesh.points)
    return points, -cylinder.draw(points, mesh.triangles).depth
