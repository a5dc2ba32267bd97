"""The default method: for each enrolled face, the best use of what it and the probe both have."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Faces, Many, best_few
from scan3d.methods.shape import CODE
from scan3d.methods.table import scores

SHARES = {"shading": 0.35, "appearance": 1.0, "embedding": 1.2}  # by how much each can tell
AGREEMENT = 0.3  # the correlation between two methods' scores for strangers
PHOTOS_TRIED = 40  # against a scan, by shading; each takes some milliseconds


def score(probe: AlignedFace, many: Many) -> Array:
    if probe.metric and many.metric.all():
        return scores("shape", probe, many)
    found = {"appearance": scores("appearance", probe, many)}
    if many.tools.settings.embedding:
        found["embedding"] = scores("embedding", probe, many)
    if not probe.metric:
        return _fused(found | {"shading": scores("shading", probe, many)})
    found["shading"], scan = np.full(len(many), np.nan), Faces(many.tools, [probe], [""])
    likeness = (
        many.rows(CODE) @ CODE.of(probe, many.tools)
        if probe.texture is None
        else found["appearance"]
    )
    for i in best_few(np.where(many.metric, np.nan, likeness), PHOTOS_TRIED):
        found["shading"][i] = scores("shading", many.face(i), scan)[0]
    return np.where(many.metric, scores("shape", probe, many), _fused(found))


def _fused(found: dict[str, Array]) -> Array:
    """A weighted sum whose spread among strangers is 1, whichever scores each face has."""
    values = np.array([*found.values()])
    shares = np.isfinite(values) * np.array([[SHARES[name]] for name in found])
    spread = np.sqrt((1 - AGREEMENT) * (shares**2).sum(0) + AGREEMENT * shares.sum(0) ** 2)
    return (shares * np.nan_to_num(values)).sum(0) / np.where(spread > 0, spread, np.nan)
