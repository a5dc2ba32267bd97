"""Which input, settings and models made a face."""

from dataclasses import replace
from functools import cache
from importlib.metadata import version

from scan3d.core.face import Recipe
from scan3d.core.keys import content_key
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import DEFAULT_DETECTOR, Settings
from scan3d.model.models import Models

SCAN_SETTINGS = ("smoothing", "holes", "triangulation", "clutter")


def recipe_of(source: Scan | Photo, settings: Settings, models: Models) -> Recipe:
    """Where the input's file lies is no part of it."""
    is_scan = isinstance(source, Scan)
    stated_scale = settings.millimetres if is_scan else None
    key = content_key(replace(source, name="", notes=()), stated_scale)
    return recipe_from(key, settings, models, is_scan=is_scan)


def recipe_from(source_key: str, settings: Settings, models: Models, *, is_scan: bool) -> Recipe:
    names = SCAN_SETTINGS if is_scan else ()
    values = {name: getattr(settings, name) for name in names}
    if not is_scan and settings.detector != DEFAULT_DETECTOR:
        values["detector"] = getattr(settings.detector, "name", settings.detector)
    return Recipe(source_key, _version(), values, models.keys)


@cache
def _version() -> str:
    return version("scan3d")
