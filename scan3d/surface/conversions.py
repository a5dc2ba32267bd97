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

# Open3D's shapes have no metadata, so those that are not metric are listed here while they live.
_open3d_not_metric: WeakValueDictionary[int, Any] = WeakValueDictionary()


def as_scan(thing: Any) -> Scan:
    """A scan from another library's mesh or cloud, points (n, 3), or (vertices, triangles).

    >>> from trimesh.creation import box
    >>> len(scan3d.as_scan(box()).triangles)
    12
    """
    if isinstance(thing, Scan):
        return thing
    readers = {"trimesh": _from_trimesh, "open3d": _from_open3d, "pyvista": _from_pyvista}
    packages = (kind.__module__.partition(".")[0] for kind in type(thing).__mro__)
    library = next((package for package in packages if package in readers), None)
    try:
        if library:
            return replace(readers[library](thing), metric=not _is_marked_not_metric(thing))
        if isinstance(thing, tuple) and len(thing) == 2:
            return _from_arrays(thing[0], thing[1], None)
        return _from_arrays(np.asarray(thing, dtype=float), (), None)
    except (AttributeError, TypeError, ValueError) as error:
        raise Scan3dError(
            f"a {type(thing).__name__} is not a scan: give a path, a mesh, a cloud, "
            "points (n, 3) or (vertices, triangles)"
        ) from error


def to_trimesh(scan: Scan) -> Any:
    """The scan as a trimesh `Trimesh` or `PointCloud`, with its colours or texture."""
    shape = _trimesh_shape(scan)
    if not scan.metric:
        shape.metadata[NOT_METRIC] = True
    return shape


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
    distinct, corner_vertices = np.unique(corners, axis=0, return_inverse=True)
    points = mesh.points[distinct[:, 0].astype(int)]
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(mesh.texture.image), metallicFactor=0.0
    )
    visual = trimesh.visual.TextureVisuals(uv=distinct[:, 1:], material=material)
    return trimesh.Trimesh(points, corner_vertices.reshape(-1, 3), visual=visual, process=False)


def to_open3d(scan: Scan) -> Any:
    """The scan as an Open3D `TriangleMesh` or `PointCloud`, with vertex colours."""
    open3d = require("open3d", "open3d")
    surface = _mesh_or_cloud(scan)
    vectors = open3d.utility.Vector3dVector
    colours = vectors(np.empty((0, 3)) if surface.colours is None else surface.colours / 255)
    if isinstance(surface, Mesh):
        triangles = open3d.utility.Vector3iVector(surface.triangles)
        shape = open3d.geometry.TriangleMesh(vectors(surface.points), triangles)
        shape.vertex_colors = colours
    else:
        shape = open3d.geometry.PointCloud(vectors(surface.points))
        shape.colors = colours
    if not scan.metric:
        _open3d_not_metric[id(shape)] = shape
    return shape


def to_pyvista(scan: Scan) -> Any:
    """The scan as a PyVista `PolyData`, with vertex colours in its array "colours"."""
    pyvista = require("pyvista", "view")
    surface = _mesh_or_cloud(scan)
    if isinstance(surface, Mesh):
        shape = pyvista.PolyData.from_regular_faces(surface.points, surface.triangles)
    else:
        shape = pyvista.PolyData(surface.points)
    if surface.colours is not None:
        shape["colours"] = surface.colours
    if not scan.metric:
        shape.field_data[NOT_METRIC] = [1]
    return shape


def _is_marked_not_metric(shape: Any) -> bool:
    """Whether a shape, or any part of a trimesh scene, came from a scan that is not metric."""
    if id(shape) in _open3d_not_metric:
        return True
    parts = [shape, *getattr(shape, "geometry", {}).values()]
    tables = (getattr(part, name, ()) for part in parts for name in ("metadata", "field_data"))
    return any(NOT_METRIC in table for table in tables)


def _mesh_or_cloud(scan: Scan) -> Scan:
    """The scan in a form that every library holds: no grid, no texture, and no NaN in a cloud."""
    return as_cloud(scan) if isinstance(scan, Cloud) else with_vertex_colours(triangulate(scan))


def _from_arrays(
    points: Any, triangles: Any, colours: Array | None, texture: Texture | None = None
) -> Scan:
    colours = _as_rgb_bytes(colours)
    if len(triangles):
        return Mesh(np.array(points), np.array(triangles), colours=colours, texture=texture)
    return as_cloud(Cloud(np.array(points), colours=colours))


def _as_rgb_bytes(colours: Array | None) -> Array | None:
    """RGB or RGBA, as bytes or as floats from 0 to 1, made uint8 (n, 3)."""
    if colours is None or not len(colours):
        return None
    rgb = np.asarray(colours)[:, :3]
    if rgb.dtype.kind == "f":
        rgb = rgb * 255
    return rgb.round().astype(np.uint8)


def _from_trimesh(shape: Any) -> Scan:
    if hasattr(shape, "geometry"):  # a scene
        shape = shape.to_geometry()
    visual = shape.visual
    triangles = getattr(shape, "faces", ())
    if visual.kind == "texture" and visual.uv is not None:
        material = visual.material
        image = getattr(material, "image", None) or getattr(material, "baseColorTexture", None)
        texture = image and Texture(np.asarray(image.convert("RGB")), visual.uv[triangles])
        return _from_arrays(shape.vertices, triangles, None, texture)
    colours = visual.vertex_colors if visual.kind in ("vertex", "face") else None
    return _from_arrays(shape.vertices, triangles, colours)


def _from_open3d(shape: Any) -> Scan:
    if hasattr(shape, "to_legacy"):  # from the tensor API
        shape = shape.to_legacy()
    if hasattr(shape, "triangles"):
        return _from_arrays(shape.vertices, shape.triangles, shape.vertex_colors)
    return _from_arrays(shape.points, (), shape.colors)


def _from_pyvista(shape: Any) -> Scan:
    if not hasattr(shape, "faces"):  # a grid or a volume
        shape = shape.extract_surface()
    if len(shape.faces) or len(shape.strips):
        shape = shape.triangulate()
    triangles = shape.faces.reshape(-1, 4)[:, 1:]  # each face starts with its count of corners
    colours = next(filter(_looks_like_colours, shape.point_data.values()), None)
    return _from_arrays(shape.points, triangles, colours)


def _looks_like_colours(array: Array) -> bool:
    return array.dtype == np.uint8 and array.ndim == 2 and array.shape[1] >= 3
