"""Meshes and clouds to and from trimesh, Open3D, PyVista and plain arrays."""

from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, require
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan, Texture
from scan3d.surface.texture import with_vertex_colours
from scan3d.surface.triangulate import as_cloud, triangulate

# Open3D's shapes have no place for the mark of a guess, so it is kept here while they live.
_open3d_guesses: WeakValueDictionary[int, Any] = WeakValueDictionary()


def as_scan(thing: Any) -> Scan:
    """A scan from another library's mesh or cloud, points (n, 3), or (vertices, triangles)."""
    if isinstance(thing, Scan):
        return thing
    readers = {"trimesh": _from_trimesh, "open3d": _from_open3d, "pyvista": _from_pyvista}
    packages = (kind.__module__.partition(".")[0] for kind in type(thing).__mro__)
    library = next((package for package in packages if package in readers), None)
    try:
        if library:
            return replace(readers[library](thing), metric=not _is_marked(thing))
        if isinstance(thing, tuple) and len(thing) == 2:
            return _scan(thing[0], thing[1], None)
        return _scan(np.asarray(thing, dtype=float), (), None)
    except (AttributeError, TypeError, ValueError) as error:
        raise Scan3dError(
            f"a {type(thing).__name__} is not a scan: give a path, a mesh, a cloud, "
            "points (n, 3) or (vertices, triangles)"
        ) from error


def to_trimesh(scan: Scan) -> Any:
    made = _trimesh_shape(scan)
    if not scan.metric:
        made.metadata[NOT_METRIC] = True
    return made


def _trimesh_shape(scan: Scan) -> Any:
    import trimesh
    from PIL import Image

    if isinstance(scan, Cloud):
        return trimesh.PointCloud(scan.points, colors=scan.colours)
    mesh = triangulate(scan)
    if mesh.texture is None:
        return trimesh.Trimesh(
            mesh.points, mesh.triangles, vertex_colors=mesh.colours, process=False
        )
    # trimesh gives each vertex one place on the picture, so vertices on a seam are doubled.
    corners = np.c_[mesh.triangles.ravel(), mesh.texture.uv.reshape(-1, 2)]
    unique, numbers = np.unique(corners, axis=0, return_inverse=True)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(mesh.texture.image), metallicFactor=0.0
    )
    visual = trimesh.visual.TextureVisuals(uv=unique[:, 1:], material=material)
    points = mesh.points[unique[:, 0].astype(int)]
    return trimesh.Trimesh(points, numbers.reshape(-1, 3), visual=visual, process=False)


def to_open3d(scan: Scan) -> Any:
    open3d, surface = require("open3d", "open3d"), _coloured(scan)
    vectors = open3d.utility.Vector3dVector
    colours = vectors(np.empty((0, 3)) if surface.colours is None else surface.colours / 255)
    if isinstance(surface, Mesh):
        triangles = open3d.utility.Vector3iVector(surface.triangles)
        made = open3d.geometry.TriangleMesh(vectors(surface.points), triangles)
        made.vertex_colors = colours
    else:
        made = open3d.geometry.PointCloud(vectors(surface.points))
        made.colors = colours
    if not scan.metric:
        _open3d_guesses[id(made)] = made
    return made


def to_pyvista(scan: Scan) -> Any:
    shapes, surface = require("pyvista", "view").PolyData, _coloured(scan)
    made = (
        shapes.from_regular_faces(surface.points, surface.triangles)
        if isinstance(surface, Mesh)
        else shapes(surface.points)
    )
    if surface.colours is not None:
        made["colours"] = surface.colours
    if not scan.metric:
        made.field_data[NOT_METRIC] = [1]
    return made


def _is_marked(thing: Any) -> bool:
    parts = [thing, *getattr(thing, "geometry", {}).values()]
    marks = (getattr(part, name, ()) for part in parts for name in ("metadata", "field_data"))
    return id(thing) in _open3d_guesses or any(NOT_METRIC in own for own in marks)


def _coloured(scan: Scan) -> Scan:
    return as_cloud(scan) if isinstance(scan, Cloud) else with_vertex_colours(triangulate(scan))


def _scan(
    points: Any, triangles: Any, colours: Array | None, texture: Texture | None = None
) -> Scan:
    if colours is not None and len(colours):
        colours = np.asarray(colours)[:, :3]
        colours = (colours * (255 if colours.dtype.kind == "f" else 1)).round().astype(np.uint8)
    else:
        colours = None
    if len(triangles):
        return Mesh(np.array(points), np.array(triangles), colours=colours, texture=texture)
    return as_cloud(Cloud(np.array(points), colours=colours))


def _from_trimesh(thing: Any) -> Scan:
    thing = thing.to_geometry() if hasattr(thing, "geometry") else thing
    visual, triangles = thing.visual, getattr(thing, "faces", ())
    if visual.kind == "texture" and visual.uv is not None:
        image = getattr(visual.material, "image", None) or getattr(
            visual.material, "baseColorTexture", None
        )
        texture = image and Texture(np.asarray(image.convert("RGB")), visual.uv[triangles])
        return _scan(thing.vertices, triangles, None, texture)
    coloured = visual.kind in ("vertex", "face")
    return _scan(thing.vertices, triangles, visual.vertex_colors if coloured else None)


def _from_open3d(thing: Any) -> Scan:
    thing = thing.to_legacy() if hasattr(thing, "to_legacy") else thing
    if hasattr(thing, "triangles"):
        return _scan(thing.vertices, thing.triangles, thing.vertex_colors)
    return _scan(thing.points, (), thing.colors)


def _from_pyvista(thing: Any) -> Scan:
    thing = thing if hasattr(thing, "faces") else thing.extract_surface()
    thing = thing.triangulate() if len(thing.faces) or len(thing.strips) else thing
    arrays = thing.point_data.values()
    colours = next(
        (a for a in arrays if a.dtype == np.uint8 and a.ndim == 2 and a.shape[1] > 2), None
    )
    return _scan(thing.points, thing.faces.reshape(-1, 4)[:, 1:], colours)
