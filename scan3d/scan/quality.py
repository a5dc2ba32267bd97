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
from scan3d.surface.tree import build_tree, nearest, spacing_of
from scan3d.surface.triangulate import as_cloud

SEEN = 0.25  # the trust from which a sample counts as measured
LEAST_COVERAGE = 0.2
LEAST_FEATURES = 0.15  # share of the nose and eyes
# The spotter's error, in mm, on the surer half of its landmarks; and the root mean square weight of
# the broadest identity modes. For each: what is usual on a face, and what no face reaches.
DOUBTS, STRAINS = (0.6, 1.25), (1.1, 2.2)
BOTH = 1.3  # how far towards those limits the two may go together
BROAD_MODES = 30
NOT_A_FACE = "no face found: nothing in it is shaped like one"


def oddness(errors: Array, noise: float) -> float:
    """From 0 for features as clear as a face's usually are, to 1 for none."""
    doubt = np.sort(errors.mean(1))[: len(errors) // 2].mean() / max(1, noise) ** 0.3
    return float(np.interp(doubt, DOUBTS, (0, 1)))


def check_coverage(model: HeadModel, fit: HeadFit) -> None:
    """Refuse a fit that rests on too little."""
    x, y, _ = np.abs(model.samples - (0, 20, 0)).T
    seen, features = fit.inlier_weights > SEEN, (x < 45) & (y < 32)
    if seen.mean() < LEAST_COVERAGE or seen[features].mean() < LEAST_FEATURES:
        raise NoFaceError(f"no face found: the likeliest place shows only {seen.mean():.0%} of one")


def check_strain(model: HeadModel, fit: HeadFit, odd: float) -> None:
    """Refuse a fit that had to bend past any human face."""
    strain = np.interp(
        np.sqrt(np.mean(fit.coefficients[len(model.expression) :][:BROAD_MODES] ** 2)),
        STRAINS,
        (0, 1),
    )
    if strain == 1 or strain + odd > BOTH:
        raise NoFaceError(NOT_A_FACE)


def noise_and_spacing(scan: Scan) -> tuple[float, float]:
    """The noise of one sample, and the usual distance between two, in the scan's unit."""
    if isinstance(scan, RangeImage):
        return depth_noise(scan.depth), scan.spacing
    points = as_cloud(scan).points
    # A slab through the middle holds enough neighbourhoods, and spares a tree of everything.
    along = points[:, points[:: 1 + len(points) // 1000].std(0).argmax()]
    share = min(10_000 / len(points), 1) ** 0.5 / 2
    low, high = np.quantile(along[:: 1 + len(points) // 5000], (0.5 - share, 0.5 + share))
    tree = build_tree(points[(along >= low) & (along <= high)])
    around = nearest(tree, tree.points[:: 1 + len(tree.points) // 400], min(7, len(tree.points)))
    return float(np.median(surface_noise(tree.points, around))), spacing_of(tree)


def assess(fit: HeadFit, noise: float, viewpoint: Array | None) -> Quality:
    """The quality of a fit on the scan's own axes."""
    rotation = fit.pose[:3, :3]
    if viewpoint is not None:  # as the sensor saw it, whose own up is taken to be -y
        out = unit(viewpoint - fit.pose[:3, 3])
        right = unit(np.cross((0, -1, 0), out))
        rotation = nearest_rotation(np.array([right, np.cross(out, right), out])) @ rotation
    return Quality(
        float((fit.inlier_weights > SEEN).mean()), noise, fit.residual, *head_angles(rotation)
    )
