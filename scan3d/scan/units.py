"""A scan's unit: the one that is stated, or those that its extent allows.

A "scale" is the mm in one of the scan's units.
"""

from dataclasses import replace

import numpy as np

from scan3d.core.errors import NoFaceError
from scan3d.core.pose import scaling
from scan3d.core.scan import MILLIMETRES, AnyScan, Mesh, Scan
from scan3d.core.settings import Settings
from scan3d.surface.sampling import strided

NARROWEST_SCENE = 60.0  # mm: a part of a face
LIKELIEST_SCENE = 250.0  # mm: a head
WIDEST_SCENE = 20_000.0  # mm: a large room
WIDTH_PROBES = 5000  # points, which are plenty for a quantile
WIDTH_QUANTILES = (0.02, 0.98)  # a few stray points must not widen the scene

GIVE_SCALE = "give the millimetres in one of its units with --scale"


class WrongSizeError(NoFaceError):
    """There is a face, at a size that it cannot have."""


def check_metric(scan: Scan) -> None:
    """Refuse a shape that was not measured."""
    if not scan.metric:
        raise NoFaceError(
            "its shape is a guess or an edit, not a scan; give the photos or the scan it came from"
        )


def stated_scale(scan: Scan, settings: Settings) -> float | None:
    """The scale that the file or else the user states, if either does."""
    return scan.millimetres or settings.millimetres


def scales_to_try(scan: Scan, settings: Settings) -> list[float]:
    """The stated scale, which is never overruled, or those of the likely units."""
    stated = stated_scale(scan, settings)
    if stated:
        return [stated]
    return [MILLIMETRES[unit] for unit in likely_units(scan)]


def in_millimetres(scan: AnyScan, scale: float) -> AnyScan:
    """The scan in mm, if one of its units is `scale` mm."""
    scaled = scan if scale == 1 else scan.moved(scaling(scale))
    return replace(scaled, unit="mm", scale=None)


def likely_units(scan: Scan) -> list[str]:
    """The units in which the scan is as wide as a face or a room, likeliest first."""
    width = scene_width(scan)
    widths = {unit: width * scale for unit, scale in MILLIMETRES.items()}
    units = [unit for unit in widths if NARROWEST_SCENE < widths[unit] < WIDEST_SCENE]
    return sorted(units, key=lambda unit: abs(np.log(widths[unit] / LIKELIEST_SCENE)))


def scene_width(scan: Scan) -> float:
    """The longest side of the box around nearly all of a scan, in its own unit."""
    points = scan.points.reshape(-1, 3)
    if isinstance(scan, Mesh) and len(scan.triangles):
        points = points[strided(scan.triangles, WIDTH_PROBES)[:, 0]]
    points = points[np.isfinite(points[:, 0])]
    if not len(points):
        return 0.0
    low, high = np.quantile(strided(points, WIDTH_PROBES), WIDTH_QUANTILES, axis=0)
    return float((high - low).max())
