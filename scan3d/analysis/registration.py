"""Lay the template onto a scan's own surface, so that vertex i is the same place on everyone.

1. Start from the fitted head, which has found the features, and lift it onto any swelling.
2. Draw the template onto the scan by non-rigid ICP. Where skin has no feature to go by, its
   stiffness spreads the vertices as they are on the mean head. The corners of the eyes and the
   mouth, colour and given landmarks guide it.
3. Put each vertex on the scan's nearest point.
4. Span the slits that the template cannot follow without folding, as between the lips.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scan3d.analysis.guides import Guide, guides_of, guiding_warp
from scan3d.core.arrays import Array, one_thread, read_only
from scan3d.core.errors import NotComparableError
from scan3d.core.pose import dot, transformed, unit
from scan3d.core.scan import Mesh
from scan3d.features.base import BaseFace, Feature
from scan3d.features.head import expression_movement, head_parameters
from scan3d.model.template import face_template, template_offsets
from scan3d.surface import cylinder
from scan3d.surface.closest import Surface
from scan3d.surface.membrane import solve_membrane, vertex_areas
from scan3d.surface.normals import triangle_normals, vertex_normals
from scan3d.surface.procrustes import procrustes
from scan3d.surface.sampling import strided
from scan3d.surface.winding import wound_outwards

HEAD_CENTRE = np.array([0.0, 15, -95])  # in the face frame; all skin faces away from it

# The shape at which the template is at rest. A fitted head slides far along smooth skin to explain
# small heights, so most of its identity is dropped, and so is an expression that may be only noise.
KEPT_OF_FIT = 0.2
REAL_EXPRESSION = (1.5, 3.0)  # mm of movement, over which it comes to be kept whole
KEPT_OF_PROPORTIONS = 0.5  # of a face's width, height and depth, against its size
SIZE_SHRINKAGE = 0.15  # a face that looks large is partly one whose skin has slid outwards
MOST_SHRINKAGE = 0.015  # so that a child's face stays a child's

# Swellings. A blur is in rounds of `FaceTemplate.blurred`.
UNEXPLAINED = 2.5  # mm between the fitted head and the scan
HIGHEST_SWELLING = 30.0  # mm
TRACING_STEPS = 8
NORMAL_BLUR = 12  # so that the rays from a crease do not cross
SWELLING_BLUR = 2

# Non-rigid ICP.
SCALES = (6.0, 3.0, 2.0)  # mm, of the robust loss in each step
REACH = 4.0  # scales; a match further off would have a weight under 0.004
STIFFNESS = 0.8  # mm²
TETHER = 0.002  # to the rest shape; with that stiffness, a pull fades over 20 mm
DAMPING = 0.001
SOLVER_STEPS = 30  # more change no vertex that matters

LANDING = 3.0  # mm; a vertex that is still further from the scan was not measured
SPANNED = 2.0  # mm from the scan, within which such a vertex lies in no real hole
FOLDED = 0.3  # cosine between the scan at a vertex and one of its triangles
UNFOLDING_ROUNDS = 8

MISFIT_SAMPLES = 2000  # of the scan's vertices: plenty for a mean
BURIED = 1.0  # mm under the outermost surface, as the inside of a mouth is


@dataclass(frozen=True, eq=False, repr=False)
class Overlay:
    """The template on one scan, in mm in its face frame."""

    points: Array  # (n, 3)
    measured: Array  # (n,) True for a vertex that lies on the scan
    spanning: Array  # (n,) True for one that only bridges a slit or a pinhole of the scan
    elastic: Array  # (n, 3) before they were put on the scan, where a slit cannot make them jump
    scan: Surface

    @cached_property
    def areas(self) -> Array:
        """The mm² (n,) around each vertex."""
        return vertex_areas(self.points, face_template().triangles)

    @cached_property
    def coverage(self) -> float:
        """The share of the template's area that was measured."""
        return float(np.average(self.measured, weights=face_template().areas))


@Feature
def overlay_of(face: BaseFace) -> Overlay:
    if not face.metric:
        raise NotComparableError(f"{face.name}: a photo has no measured surface; give a scan")
    aligned = face.aligned
    mesh = aligned.surface or cylinder.grid_mesh(aligned.measured_radius, aligned.texture)
    scan = Surface(wound_outwards(mesh, HEAD_CENTRE))
    with one_thread():
        start, rest = _start_and_rest(face)
        swellings = _swellings(start, scan)
        guides = guides_of(face, mesh, start + swellings)
        elastic = _non_rigid_icp(start + swellings, rest + swellings, scan, guides)
        points, landed = _land(elastic, scan)
        points, relaxed = _unfold(points, scan)
    measured = landed & ~relaxed
    spanning = np.zeros(len(points), bool)
    spanning[~measured] = np.isfinite(scan.closest(points[~measured], SPANNED).distances)
    return Overlay(read_only(points), read_only(measured), spanning, elastic, scan)


@Feature
def misfit(face: BaseFace) -> float:
    """The mean mm from the scan's outer surface to the template, where that covers it.

    The vertices lie on the scan, so only this direction shows what the template missed.
    """
    overlay = overlay_of(face)
    samples = strided(overlay.scan.mesh.points, MISFIT_SAMPLES)
    is_outermost = cylinder.height_above(face.aligned.measured_radius, samples) > -BURIED
    template = Surface(Mesh(overlay.points, face_template().triangles))
    matches = template.closest(samples[is_outermost], HIGHEST_SWELLING)
    covered = matches.inside & overlay.measured[matches.corners].all(1)
    return float(np.abs(matches.distances[covered]).sum() / max(covered.sum(), 1))


def _start_and_rest(face: BaseFace) -> tuple[Array, Array]:
    """The template (n, 3) on the fitted head, and its shape (n, 3) at rest."""
    model = face.models.head
    pose, coefficients = head_parameters(face)
    kept = np.full(len(coefficients), KEPT_OF_FIT)
    movement = expression_movement(face)
    kept[: len(model.expression)] = np.interp(movement, REAL_EXPRESSION, (KEPT_OF_FIT, 1))
    mean = face_template().points
    start = mean + template_offsets(model, coefficients)
    rest = mean + template_offsets(model, kept * coefficients)
    return transformed(pose, start), transformed(pose, rest)


def _swellings(points: Array, scan: Surface) -> Array:
    """Offsets (n, 3) that lift the template onto what no head explains, or sink it into a hollow.

    Nearest points would draw it to a swelling's flanks and leave the top bare. So each vertex goes
    along its own normal, each time by as far as the scan still is (sphere tracing).
    """
    template = face_template()
    normals = vertex_normals(points, template.triangles)
    matches = scan.closest(points, HIGHEST_SWELLING, normals)
    far = np.flatnonzero(matches.inside & (np.abs(matches.distances) > UNEXPLAINED))
    directions = unit(template.blurred(normals, NORMAL_BLUR))
    heights = np.zeros(len(points))
    for _ in range(TRACING_STEPS):
        reached = scan.closest(points[far] + heights[far, None] * directions[far])
        heights[far] -= reached.distances
    heights[far] *= reached.inside & (np.abs(reached.distances) < UNEXPLAINED)
    heights -= heights.clip(-UNEXPLAINED, UNEXPLAINED)
    return template.blurred(heights[:, None] * directions, SWELLING_BLUR)


def _non_rigid_icp(points: Array, rest: Array, scan: Surface, guides: dict[str, Guide]) -> Array:
    """The template (n, 3) drawn onto the scan. Before each step, the guides bend its rest shape."""
    for scale in SCALES:
        warp = guiding_warp(guides, points)
        points, rest = points + warp, rest + warp
        points = points + _non_rigid_step(points, _placed(rest, points), scan, scale)
    return points


def _placed(rest: Array, points: Array) -> Array:
    """The rest shape, moved onto `points` and given nearly their size and proportions."""
    centre = points.mean(0)
    placed = transformed(procrustes(rest, points), rest) - centre
    covariances = (placed * (points - centre)).sum(0)
    variances = (placed**2).sum(0)
    size = covariances.sum() / variances.sum()
    proportions = covariances / variances - size
    shrinkage = np.clip(SIZE_SHRINKAGE * (size - 1), -MOST_SHRINKAGE, MOST_SHRINKAGE)
    return centre + placed * (size - shrinkage + KEPT_OF_PROPORTIONS * proportions)


def _non_rigid_step(points: Array, rest: Array, scan: Surface, scale: float) -> Array:
    """One step (n, 3) of non-rigid ICP (after Amberg et al. 2007), with point-to-plane matches.

    With u = points + step - rest, it minimises over the template's area

        ∫ w (n · (points + step - q))² + STIFFNESS |∇u|² + TETHER |u|² + DAMPING |step|²

    q is the scan's nearest point and n the normal there. w is Geman-McClure's weight, times the
    squared cosine between the two surfaces.
    """
    template = face_template()
    own_normals = vertex_normals(points, template.triangles)
    matches = scan.closest(points, REACH * scale, own_normals)
    normals = matches.normals
    residuals = dot(matches.points - points, normals)
    agreement = dot(own_normals, normals).clip(0) ** 2
    weights = template.areas * matches.inside * agreement / (1 + (residuals / scale) ** 2) ** 2

    stiffness = STIFFNESS * template.laplacian
    strain = points - rest
    forces = (weights * residuals)[:, None] * normals
    forces -= stiffness @ strain + TETHER * template.areas[:, None] * strain
    springs = (TETHER + DAMPING) * template.areas
    return solve_membrane(stiffness, springs, normals, weights, forces, SOLVER_STEPS)


def _land(points: Array, scan: Surface) -> tuple[Array, Array]:
    """The vertices (n, 3) moved to the scan where it is near, and where (n,) that was."""
    normals = vertex_normals(points, face_template().triangles)
    matches = scan.closest(points, LANDING, normals)
    return np.where(matches.inside[:, None], matches.points, points), matches.inside


def _unfold(points: Array, scan: Surface) -> tuple[Array, Array]:
    """The vertices (n, 3), relaxed where they fold against the scan, and where (n,) that was.

    A relaxed vertex goes to the mean of its neighbours, and so leaves the scan.
    """
    template = face_template()
    points = points.copy()
    scan_normals = _normals_near(scan, points)
    relaxed = np.zeros(len(points), bool)
    suspects = template.triangles
    for _ in range(UNFOLDING_ROUNDS):
        cosines = dot(triangle_normals(points, suspects)[:, None], scan_normals[suspects])
        corners = np.unique(suspects[cosines < FOLDED])
        points[corners] = template.neighbour_means[corners] @ points
        scan_normals[corners] = _normals_near(scan, points[corners])
        relaxed[corners] = True
        suspects = template.triangles[relaxed[template.triangles].any(1)]
    return points, relaxed


def _normals_near(scan: Surface, points: Array) -> Array:
    """The scan's normals (n, 3) nearest to the points; NaN where it is far."""
    matches = scan.closest(points, 2 * LANDING)
    return np.where(np.isfinite(matches.distances)[:, None], matches.normals, np.nan)
