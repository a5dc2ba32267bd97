"""Scans and photos are plain data and know nothing of drawing, so they are taught here."""

from typing import Any

from scan3d.core.photo import Photo
from scan3d.core.scan import Scan


def _input_png(source: Scan | Photo) -> bytes:
    from scan3d.view.notebook import input_png

    return input_png(source)


def _show_scan(scan: Scan) -> Any:
    """Turn the scan about in 3D. It needs the `view` extra."""
    from scan3d.view import live, notebook

    return notebook.show(live.scan_plotter(scan))


Scan._repr_png_ = _input_png  # type: ignore[attr-defined]
Photo._repr_png_ = _input_png  # type: ignore[attr-defined]
Scan.show = _show_scan  # type: ignore[attr-defined]
