"""How good a fitted scan is, and whether it is a face at all."""

import numpy as np

from scan3d.clean.filters import depth_noise
from scan3d.clean.spikes import surface_noise
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit, Quality
from scan3d.core.pose import head_angles, nearest_rotation, unit
from scan3d.core.scan import RangeImage, Scan
from scan3d.model.head import HeadModel
from scan3d.surface.tree import build_tree, nearest
from scan3d.surface.triangulate import as_cloud

SEEN = 0.25  # the trust from which a sample counts as measured
LEAST_COVERAGE = 0.2
LEAST_FEATURES = 0.2  # share of the nose and eyes
MOST_STRAIN = 1.6  # root mean square identity weight; real faces are near 0.9


def check_face(model: HeadModel, fit: HeadFit) -> None:
    """Refuse a fit that rests on too little, or that had to bend past any human face."""
    x, y, _ = np.abs(model.samples - (0, 20, 0)).T
    seen, features = fit.trust > SEEN, (x < 45) & (y < 32)
    if seen.mean() < LEAST_COVERAGE or seen[features].mean() < LEAST_FEATURES:
        raise NoFaceError(f"no face found: the likeliest place shows only {seen.mean():.0%} of one")
    if np.sqrt(np.mean(fit.weights[len(model.expression) :] ** 2)) > MOST_STRAIN:
        raise NoFaceError("no face found: nothing in it is shaped like one")


def scan_noise(scan: Scan) -> float:
    """The noise of one sample, in the scan's unit, before any smoothing."""
    if isinstance(scan, RangeImage):
        return depth_noise(scan.depth)
    points = as_cloud(scan).points
    # A slab through the middle holds enough neighbourhoods, and spares a tree of everything.
    along = points[:, points[:: 1 + len(points) // 1000].std(0).argmax()]
    share = min(10_000 / len(points), 1) ** 0.5 / 2
    low, high = np.quantile(along[:: 1 + len(points) // 5000], (0.5 - share, 0.5 + share))
    tree = build_tree(points[(along >= low) & (along <= high)])
    around = nearest(tree, tree.points[:: 1 + len(tree.points) // 400], min(7, len(tree.points)))
    return float(np.median(surface_noise(tree.points, around)))


def assess(fit: HeadFit, noise: float, viewpoint: Array | None) -> Quality:
    """The quality of a fit on the scan's own axes."""
    rotation = fit.pose[:3, :3]
    if viewpoint is not None:  # as the sensor saw it, whose own up is taken to be -y
        out = unit(viewpoint - fit.pose[:3, 3])
        right = unit(np.cross((0, -1, 0), out))
        rotation = nearest_rotation(np.array([right, np.cross(out, right), out])) @ rotation
    return Quality(float((fit.trust > SEEN).mean()), noise, fit.residual, *head_angles(rotation))
