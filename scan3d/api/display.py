"""How results draw themselves in Jupyter."""

import html
import sys
from typing import Any

from scan3d.core.arrays import Array
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan


def png(image: Array) -> bytes:
    from scan3d.view.pictures import encoded

    return encoded(image)


def show(plotter: Any) -> Any:
    """A live view: in a notebook, one that needs no server; elsewhere, a window."""
    from scan3d.view.live import as_html, open_window

    shell = sys.modules.get("IPython") and sys.modules["IPython"].get_ipython()
    if not hasattr(shell, "kernel"):
        return open_window(plotter)
    return _Live(
        f'<iframe srcdoc="{html.escape(as_html(plotter))}" style="width: 100%; height: 480px; '
        'border: 0"></iframe>'
    )


class _Live:
    def __init__(self, markup: str) -> None:
        self._markup = markup

    def _repr_html_(self) -> str:
        return self._markup


def _input_png(scan: Scan | Photo) -> bytes:
    from scan3d.view.pictures import input_picture

    return png(input_picture(scan, 400))


def _show_scan(scan: Scan) -> Any:
    """Turn the scan about in 3D. It needs the `view` extra."""
    from scan3d.view.live import scan_plotter

    return show(scan_plotter(scan))


# Data classes know nothing of drawing, so they are taught here.
Scan._repr_png_ = Photo._repr_png_ = _input_png  # type: ignore[attr-defined]
Scan.show = _show_scan  # type: ignore[attr-defined]
