"""How a face has changed from one scan to another, and how it differs from its mirror image.

A fit of the whole face would spread a swelling over all of it. So the scans are aligned robustly,
the patches that changed are found, and the scans are aligned again without them.
"""

from dataclasses import dataclass, replace

import numpy as np

from scan3d.analysis.registration import Overlay, overlay_of
from scan3d.clean.filters import MAD_TO_SIGMA
from scan3d.core.arrays import Array, one_thread
from scan3d.core.errors import NotComparableError, about
from scan3d.core.pose import dot, transformed
from scan3d.features.base import BaseFace
from scan3d.model.anatomy import in_regions
from scan3d.model.template import MIRROR, face_template
from scan3d.surface.closest import Surface
from scan3d.surface.icp import rigid_step
from scan3d.surface.normals import triangle_area_vectors
from scan3d.surface.procrustes import procrustes
from scan3d.surface.tree import build_tree, nearest

LEAST_AREA = 1000.0  # mm² to align on: about half a nose
FIRM_REGIONS = ("forehead", "eye", "nose")
SOFT_WEIGHT = 0.3  # of the rest, which weight and expression move
ALIGNING_VERTICES = 1500  # more do not make a rigid pose better

# Robust alignment.
MOST_STEPS = 30
UNCHANGED_SHARE = 0.25  # of the area, at least; the noise is judged from this best-fitting part
NORMAL_QUANTILE = 0.3186  # standard deviations, within which that share of normal noise lies
LEAST_NOISE = 0.01  # mm
INLIER_SPREAD = 3.0  # the robust scale, in standard deviations of the noise
SETTLED = 0.03  # of the noise; the last step moved no vertex further

# A patch has changed if it peaks above both of these. It ends where it sinks into the noise.
PEAK_SPREAD = 5.0  # standard deviations of the noise
LEAST_PEAK = 0.2  # mm
BLUR = 4  # rounds, over about 3 mm
MARGIN_RINGS = 2  # of vertices around a patch, which hold its foot
CREST_REACH = 5.0  # mm from a place on the face to a vertex, even where the template is stretched


@dataclass(frozen=True)
class Summary:
    """Of a change, over some part of the face. NaN if none of that was measured twice."""

    rms: float  # mm
    peak: float  # mm; the longest distance, with its sign
    volume: float  # mm³ gained, less those lost
    area: float  # mm² that both scans measured

    def as_dict(self) -> dict[str, float | None]:
        """As JSON gives it."""
        return {name: round(x, 3) if np.isfinite(x) else None for name, x in vars(self).items()}

    def __str__(self) -> str:
        return f"RMS {self.rms:.2f} mm, peak {self.peak:+.2f} mm, volume {self.volume:+.0f} mm³"


@dataclass(frozen=True, eq=False, repr=False)
class Difference:
    """Between two overlays, in mm. Outwards is positive."""

    transform: Array  # 4x4, from the later face's frame to the earlier one's
    distances: Array  # (n,) NaN unless both scans measured the vertex
    peaks: Array  # (n,) the longest distance of the scans themselves around each vertex
    volumes: Array  # (n,) each vertex's share; 0 outside the patches that changed
    areas: Array  # (n,)

    def summary(self, part: Array) -> Summary:
        """Over the vertices marked in `part` (n,)."""
        used = part & np.isfinite(self.distances)
        if not used.any():
            return Summary(np.nan, np.nan, np.nan, 0.0)
        distances = self.distances[used]
        peaks = self.peaks[used]
        return Summary(
            rms=float(np.sqrt(np.average(distances**2, weights=self.areas[used]))),
            peak=float(peaks[np.abs(peaks).argmax()]),
            volume=float(self.volumes[part].sum()),
            area=float(self.areas[used].sum()),
        )


def difference(before: Overlay, after: Overlay, align_on: Array | None = None) -> Difference:
    """Aligned on the vertices marked in `align_on` (n,) or, with none, on what did not change."""
    template = face_template()
    firm = in_regions(FIRM_REGIONS)
    weights = np.where(firm, 1, SOFT_WEIGHT) if align_on is None else align_on
    weights = weights * template.areas * (before.measured & after.measured)
    if not _is_enough(weights):
        part = "the face" if align_on is None else "the region to align on"
        raise NotComparableError(f"too little of {part} was measured in both")

    with one_thread():
        # If a whole jaw has moved, a start on all of the face may settle halfway.
        starts = [weights, weights * firm] if align_on is None else [weights]
        tries = [
            _align_from(start, before, after, weights) for start in starts if _is_enough(start)
        ]
        transform, noise = min(tries, key=lambda found: found[1])
        distances = _distances(before, after, transform)
        unchanged = weights * ~_changed_patches(distances, noise)
        if align_on is None and _is_enough(unchanged):
            transform, noise = _align(after.points, before.scan, unchanged, transform)
            distances = _distances(before, after, transform)
    # Where all of the face has changed, even the best-fitting part is change and not noise.
    changed = _changed_patches(distances, min(noise, _roughness(distances)))
    volumes = _swept_volumes(before, after, transform) * changed
    peaks = _with_crests(distances * changed, after, before.scan, transform, 1)
    peaks = _with_crests(peaks, before, after.scan, np.linalg.inv(transform), -1)
    peaks = np.where(changed, peaks, distances)
    return Difference(transform, distances, peaks, volumes, after.areas)


def difference_of(before: BaseFace, after: BaseFace, align_on: Array | None = None) -> Difference:
    overlays = overlay_of(before), overlay_of(after)
    with about(f"{before.name} and {after.name}"):
        return difference(*overlays, align_on)


def mirror_difference(face: BaseFace, align_on: Array | None = None) -> Difference:
    """How far each vertex stands out from where the other side of the face would put it."""
    overlay = overlay_of(face)
    with about(f"{face.name} and its mirror image"):
        return difference(_mirror_image(overlay), overlay, align_on)


def _mirror_image(overlay: Overlay) -> Overlay:
    """The same face, reflected in its frame's x, with left and right relabelled."""
    template = face_template()
    scan = overlay.scan.mesh
    reflected = replace(scan, points=scan.points * MIRROR, triangles=scan.triangles[:, ::-1])
    return Overlay(
        points=template.mirrored(overlay.points),
        measured=overlay.measured[template.twins],
        spanning=overlay.spanning[template.twins],
        elastic=template.mirrored(overlay.elastic),
        scan=Surface(reflected),
    )


def _is_enough(weights: Array) -> bool:
    return bool(face_template().areas[weights > 0].sum() >= LEAST_AREA)


def _align_from(
    start: Array, before: Overlay, after: Overlay, weights: Array
) -> tuple[Array, float]:
    """`_align`, begun on the vertices that have a weight (n,) in `start`."""
    transform = procrustes(after.points, before.points, weights=start)
    transform, _ = _align(after.points, before.scan, start, transform)
    return _align(after.points, before.scan, weights, transform)


def _align(points: Array, scan: Surface, weights: Array, transform: Array) -> tuple[Array, float]:
    """Refine the 4x4 `transform` of points (n, 3) onto a scan, and give the noise in mm there.

    It is point-to-plane ICP on exact nearest points, since a hundredth of a millimetre over a
    cheek is 5% of a small swelling. The Geman-McClure scale shrinks with the noise.
    """
    used = np.flatnonzero(weights)
    used = used[:: 1 + len(used) // ALIGNING_VERTICES]
    for _ in range(MOST_STEPS):
        moved = transformed(transform, points[used])
        matches = scan.closest(moved)
        residuals = -matches.distances
        shares = weights[used] * matches.inside
        small = np.quantile(abs(residuals), UNCHANGED_SHARE, weights=shares, method="inverted_cdf")
        noise = max(float(small) / NORMAL_QUANTILE, LEAST_NOISE)
        robust = 1 / (1 + (residuals / (INLIER_SPREAD * noise)) ** 2) ** 2
        update, motion = rigid_step(moved, matches.normals, residuals, shares * robust)
        transform = update @ transform
        if motion < SETTLED * noise:
            break
    return transform, noise


def _distances(before: Overlay, after: Overlay, transform: Array) -> Array:
    """From each vertex (n,) to the nearest point of the other scan: the longer of its two.

    From under a swelling, its flank is nearer than its top. So only the longer gives its height,
    whether the swelling has come or gone.
    """
    forwards = before.scan.closest(transformed(transform, after.points))
    backwards = after.scan.closest(transformed(np.linalg.inv(transform), before.points))
    is_longer = np.abs(forwards.distances) >= np.abs(backwards.distances)
    distances = np.where(is_longer, forwards.distances, -backwards.distances)
    inside = np.where(is_longer, forwards.inside, backwards.inside)
    return np.where(before.measured & after.measured & inside, distances, np.nan)


def _roughness(distances: Array) -> float:
    """The robust standard deviation in mm of distances (n,) from their own local mean."""
    template = face_template()
    known = np.isfinite(distances)
    sums, counts = template.blurred(np.c_[np.nan_to_num(distances), known], BLUR)[known].T
    deviations = np.abs(distances[known] - sums / counts.clip(1e-9))
    return max(MAD_TO_SIGMA * float(np.median(deviations)), LEAST_NOISE)


def _changed_patches(distances: Array, noise: float) -> Array:
    """Which vertices (n,) belong to a patch that rises or sinks beyond the noise: hysteresis."""
    from scipy.sparse.csgraph import connected_components

    template = face_template()
    links = template.neighbour_means
    smooth = template.blurred(np.nan_to_num(distances), BLUR)
    changed = np.zeros(len(smooth), bool)
    for heights in smooth, -smooth:
        raised = np.flatnonzero(heights > noise)
        _, patches = connected_components(links[raised][:, raised], directed=False)
        peaks = patches[heights[raised] > max(PEAK_SPREAD * noise, LEAST_PEAK)]
        changed[raised[np.isin(patches, peaks)]] = True
    return template.blurred(changed, MARGIN_RINGS) > 0


def _with_crests(peaks: Array, own: Overlay, other: Surface, transform: Array, sign: int) -> Array:
    """`peaks` (n,), each lengthened to that of any of the scan's own vertices that lie by it.

    The top of a swelling may lie between the template's vertices. `transform` leads to `other`.
    """
    tree = build_tree(own.points)
    found = nearest(tree, own.scan.mesh.points, 1, CREST_REACH)[:, 0]
    owners = tree.order[found]
    wanted = (found >= 0) & (np.abs(peaks[owners]) > 0)
    matches = other.closest(transformed(transform, own.scan.mesh.points[wanted]))
    owners = owners[wanted]
    lengths = np.abs(peaks)
    np.fmax.at(lengths, owners, sign * np.sign(peaks[owners]) * matches.distances * matches.inside)
    return np.copysign(lengths, peaks)


def _swept_volumes(before: Overlay, after: Overlay, transform: Array) -> Array:
    """The volume that each triangle sweeps from before to after, shared among its vertices (n,).

    Its area vector A is quadratic along the way, so Simpson's rule is exact:

        volume = mean displacement · (A(0) + 4 A(1/2) + A(1)) / 6
    """
    triangles = face_template().triangles
    on_both = (before.measured | before.spanning) & (after.measured | after.spanning)
    triangles = triangles[on_both[triangles].all(1)]
    displacements = transformed(transform, after.points) - before.points
    first, middle, last = (
        triangle_area_vectors(before.points + share * displacements, triangles)
        for share in (0, 0.5, 1)
    )
    volumes = dot(displacements[triangles].mean(1), first + 4 * middle + last) / 6
    return np.bincount(triangles.ravel(), volumes.repeat(3), len(on_both)) / 3
