"""From raw 3D face scans to an identity decision.

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "core.errors": "Scan3dError ReadError NoFaceError NotComparableError GalleryError MatcherError "
    "TwoPeopleError",
    "core.camera": "Camera",
    "core.photo": "Photo",
    "core.scan": "Scan Cloud Mesh RangeImage",
    "core.settings": "Settings",
    "io.inputs": "Input list_inputs",
    "io.landmarks": "read_landmarks write_landmarks",
    "io.formats": "read",
    "clean.holes": "fill_holes",
    "surface.procrustes": "procrustes",
    "surface.conversions": "as_scan",
    "features.walkthroughs": "walkthroughs",
    "simulation.scans": "Sitting simulate",
    "simulation.photos": "simulate_photo",
    "api.stages": "write remove_spikes smooth denoise triangulate normals icp curvature "
    "crest_lines Geodesics geodesic_distances map_texture to_trimesh to_open3d to_pyvista",
    "api.face": "Face",
    "api.processing": "process process_all faces_in",
    "matchers.protocol": "Matcher",
    "api.results": "compare",
    "api.registration": "register template change",
    "api.cohorts": "cohort",
    "api.gallery": "Gallery",
    "api.modelling": "fuse reconstruct frontalize ExpressionClassifier",
    "api.studies": "train calibrate check_matcher",
    "api.evaluation": "evaluate",
    "photo.detector": "Detector",
    "baselines.landmarkers": "Landmarker",
    "api.photo_tools": "detect train_landmarker load_landmarker",
    "api.samples": "sample_scans",
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("scan3d")
    if name not in _MODULES:
        raise AttributeError(f"module 'scan3d' has no attribute {name!r}")
    import_module("scan3d.api.display")
    return getattr(import_module(f"scan3d.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
