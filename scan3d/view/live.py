"""Interactive views, through PyVista."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.analysis.grid_maps import distance_map
from scan3d.analysis.landmarks import landmarked
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, require
from scan3d.core.scan import Scan
from scan3d.features.base import BaseFace
from scan3d.features.stripes import WIDTH, stripes_of
from scan3d.io.images import write_picture
from scan3d.io.writer import write_files
from scan3d.surface import cylinder
from scan3d.surface.conversions import to_pyvista
from scan3d.surface.curvature import curvature
from scan3d.view import pictures
from scan3d.view.maps import distance_scale

USUAL_LAYERS = ("landmarks", "stripes", "curvature", "filled")
DIFFERENCE_LAYERS = ("landmarks", "difference")
LAYERS = (*USUAL_LAYERS, "texture", "difference")

PANE_WIDTH = 330  # pixels
LEAST_WINDOW = (600, 480)
CAMERA = [
    (0, 0, 520),
    (0, 0, -40),
    (0, 1, 0),
]  # its place, its aim and its up: the face fills a pane
MARKER = {"radius": 1.6, "theta_resolution": 8, "phi_resolution": 8}  # coarse, to keep pages small
MOST_CURVATURE = 0.08  # 1/mm: a nose tip's


def scan_plotter(scan: Scan) -> Any:
    plotter = require("pyvista", "view").Plotter()
    shape = to_pyvista(scan)
    if "colours" in shape.array_names:
        plotter.add_mesh(shape, scalars="colours", rgb=True)
    else:
        plotter.add_mesh(shape, color=pictures.CLAY.tolist())
    is_on_camera_axes = scan.viewpoint is not None and scan.viewpoint[2] < shape.center[2]
    if is_on_camera_axes:
        plotter.view_vector((0, 0, -1), viewup=(0, -1, 0))
    else:
        plotter.view_vector((0, 0, 1), viewup=(0, 1, 0))
    return plotter


def face_plotter(face: BaseFace, layers: Sequence[str], other: BaseFace | None = None) -> Any:
    """A pane for each layer, all turning together."""
    pyvista = require("pyvista", "view")
    width = max(PANE_WIDTH * len(layers), LEAST_WINDOW[0])
    plotter = pyvista.Plotter(
        shape=(1, len(layers)), border=False, window_size=(width, LEAST_WINDOW[1])
    )
    aligned = face.aligned
    for pane, layer in enumerate(layers):
        plotter.subplot(0, pane)
        mesh = cylinder.grid_mesh(aligned.radius, _colours(face, layer, other))
        plotter.add_mesh(to_pyvista(mesh), scalars="colours", rgb=True, smooth_shading=True)
        if layer == "landmarks":
            marked = landmarked(face)
            for name, point in marked.points.items():
                colour = pictures.ESTIMATED if name in marked.estimated else pictures.MEASURED
                plotter.add_mesh(pyvista.Sphere(center=point, **MARKER), color=colour)
        plotter.add_text(layer, font_size=10)
        plotter.camera_position = CAMERA
    plotter.link_views()
    return plotter


def as_html(plotter: Any) -> str:
    """One page that holds the scene and its viewer, and needs no server."""
    require("trame_pyvista", "view")
    try:
        return str(plotter.trame.export_html(None).getvalue())
    finally:
        plotter.close()


def open_window(plotter: Any) -> None:
    has_screen = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if sys.platform == "linux" and not has_screen:
        raise Scan3dError(
            "there is no screen to open a window on; write a page with --out view.html"
        )
    plotter.show()


def save(plotter: Any, path: Path) -> None:
    if path.suffix.lower() == ".html":
        write_files({path: as_html(plotter).encode()})
    else:
        plotter.off_screen = True
        write_picture(path, plotter.show(screenshot=True, return_img=True)[..., :3])


def _colours(face: BaseFace, layer: str, other: BaseFace | None) -> Array:
    aligned = face.aligned
    if layer == "landmarks":
        return np.full((*cylinder.SHAPE, 3), pictures.CLAY, np.uint8)
    if layer == "stripes":
        return pictures.stripe_colours(stripes_of(face).distance, WIDTH)
    if layer == "curvature":
        mesh = cylinder.grid_mesh(aligned.radius)
        means = np.full(cylinder.SHAPE, np.nan)
        means[cylinder.cells(mesh.points)] = curvature(mesh).mean
        return pictures.heat(means, MOST_CURVATURE, signed=True)
    if layer == "filled":
        return pictures.filled_colours(aligned)
    if layer == "texture" and aligned.texture is not None:
        return aligned.texture
    if layer == "difference" and other is not None:
        distances = distance_map(face, other)
        return distance_scale(distances).colours(distances)
    raise Scan3dError(
        f"this face has no layer {layer!r}: the layers are {', '.join(LAYERS)}; "
        "the last two need colours, or a second face"
    )
