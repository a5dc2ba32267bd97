"""Interactive views, through PyVista."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, require
from scan3d.core.face import AlignedFace
from scan3d.core.scan import Scan
from scan3d.io.images import write_picture
from scan3d.io.writer import write_files
from scan3d.methods.base import Tools
from scan3d.methods.difference import distance_map
from scan3d.methods.stripes import WIDTH, stripes
from scan3d.surface import cylinder
from scan3d.surface.conversions import to_pyvista
from scan3d.surface.curvature import curvature
from scan3d.view import pictures

LAYERS = ("landmarks", "stripes", "curvature", "filled", "texture", "difference")


def scan_plotter(scan: Scan) -> Any:
    plotter, shape = require("pyvista", "view").Plotter(), to_pyvista(scan)
    paint = (
        {"scalars": "colours", "rgb": True}
        if "colours" in shape.array_names
        else {"color": pictures.CLAY.tolist()}
    )
    plotter.add_mesh(shape, **paint)
    looks_along_z = scan.viewpoint is not None and scan.viewpoint[2] < shape.center[2]
    plotter.view_vector(*(((0, 0, -1), (0, -1, 0)) if looks_along_z else ((0, 0, 1), (0, 1, 0))))
    return plotter


def face_plotter(
    face: AlignedFace, tools: Tools, layers: list[str], other: AlignedFace | None = None
) -> Any:
    """A pane for each layer, all turning together."""
    pyvista = require("pyvista", "view")
    plotter = pyvista.Plotter(
        shape=(1, len(layers)), border=False, window_size=(max(330 * len(layers), 600), 480)
    )
    for pane, layer in enumerate(layers):
        plotter.subplot(0, pane)
        plotter.add_mesh(
            to_pyvista(cylinder.grid_mesh(face.radius, _colours(face, tools, layer, other))),
            scalars="colours",
            rgb=True,
            smooth_shading=True,
        )
        for name, point in face.points.items() if layer == "landmarks" else ():
            colour = pictures.ESTIMATED if name in face.estimated else pictures.MEASURED
            plotter.add_mesh(
                pyvista.Sphere(radius=1.6, center=point, theta_resolution=8, phi_resolution=8),
                color=colour,
            )
        plotter.add_text(layer, font_size=10)
        plotter.camera_position = [(0, 0, 520), (0, 0, -40), (0, 1, 0)]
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
    if sys.platform == "linux" and not (
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    ):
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


def _colours(face: AlignedFace, tools: Tools, layer: str, other: AlignedFace | None) -> Array:
    if layer == "stripes":
        return pictures.stripe_colours(stripes(face, tools).distance, WIDTH)
    if layer == "filled":
        return pictures.filled_colours(face)
    if layer == "texture" and face.texture is not None:
        return face.texture
    if layer == "difference" and other is not None:
        return pictures.heat(distance_map(face, other, tools), 5, signed=True)
    if layer == "curvature":
        mesh, mean = cylinder.grid_mesh(face.radius), np.full(cylinder.SHAPE, np.nan)
        mean[cylinder.cells(mesh.points)] = curvature(mesh).mean
        return pictures.heat(mean, 0.08, signed=True)
    if layer == "landmarks":
        return np.full((*cylinder.SHAPE, 3), pictures.CLAY, np.uint8)
    raise Scan3dError(
        f"this face has no layer {layer!r}: the layers are {', '.join(LAYERS)}; "
        "the last two need colours, or a second face"
    )
