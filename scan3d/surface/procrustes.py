"""Rigid alignment of points that are known to correspond."""

from scan3d.core.arrays import Array, as_numbers
from scan3d.core.errors import Scan3dError
from scan3d.core.pose import nearest_rotation, rigid_transform


def procrustes(source: Array, target: Array, *, scale: bool = False) -> Array:
    """The 4x4 motion that takes points (n, 3) nearest to `target`. It never reflects."""
    source, target = (as_numbers(points, "points (n, 3)") for points in (source, target))
    if source.shape != target.shape or source.shape[1:] != (3,) or len(source) < 3:
        raise Scan3dError("Procrustes needs two lists of the same 3 or more points (n, 3)")
    a, b = source - source.mean(0), target - target.mean(0)
    rotation = nearest_rotation(b.T @ a)
    if scale:
        rotation *= (b * (a @ rotation.T)).sum() / (a * a).sum()
    return rigid_transform(rotation, target.mean(0) - rotation @ source.mean(0))
