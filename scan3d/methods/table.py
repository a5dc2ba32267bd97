"""The methods by name, and the one scale that all of them score on."""

from importlib import import_module

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.methods.base import Many

SURFACE_METHODS = ("normal-map", "stripes", "icp", "curvature")
PICTURE_METHODS = (
    "eigenfaces",
    "fisherfaces",
    "lbp",
    "fuzzy-lbp",
    "gabor",
)  # of depth, or of photos
PHOTO_METHODS = ("invariants", "shading", "appearance", "embedding")
METHODS = ("auto", *SURFACE_METHODS, *PICTURE_METHODS, *PHOTO_METHODS)
LEARNERS = ("eigenfaces", "fisherfaces", "fuzzy-lbp")  # their scores depend on who else is enrolled


def check_method(method: str) -> str:
    if not isinstance(method, str) or method not in METHODS:
        raise Scan3dError(f"unknown method {method!r}: use one of {', '.join(METHODS)}")
    return method


def raw_scores(method: str, probe: AlignedFace, many: Many) -> Array:
    if method in SURFACE_METHODS and not probe.metric:
        return np.full(len(many), np.nan)
    scores = import_module(f"scan3d.methods.{method.replace('-', '_')}").score(probe, many)
    return np.where(many.metric, scores, np.nan) if method in SURFACE_METHODS else scores


def scores(method: str, probe: AlignedFace, many: Many) -> Array:
    """Standard deviations above a stranger's score; NaN for a face that cannot be compared."""
    raw, calibration = raw_scores(method, probe, many), many.tools.trained.calibration
    (scan_mean, scan_spread), (photo_mean, photo_spread) = (
        calibration.get(pairing(method, probe.metric, metric), (0, 1)) for metric in (True, False)
    )
    return np.where(many.metric, (raw - scan_mean) / scan_spread, (raw - photo_mean) / photo_spread)


def pairing(method: str, probe_is_scan: bool, enrolled_is_scan: bool) -> str:
    return f"{method}/" + "-".join(
        "scan" if is_scan else "photo" for is_scan in (probe_is_scan, enrolled_is_scan)
    )
