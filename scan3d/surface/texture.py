"""Vertex colours, and pictures wrapped around a mesh."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.scan import Mesh, Texture
from scan3d.surface.raster import rasterise

MAPPINGS = ("planar", "cylindrical", "spherical", "box")
TILE_FILL = 0.98  # of a box tile's width; the margin keeps its colours from bleeding into the next


def with_vertex_colours(mesh: Mesh) -> Mesh:
    """The mesh with its texture, if it has one, turned into a colour for each vertex."""
    if mesh.texture is None:
        return mesh
    uv = np.zeros((len(mesh.points), 2))
    uv[mesh.triangles] = mesh.texture.uv
    return replace(mesh, colours=mesh.texture.at(uv), texture=None)


def map_texture(
    mesh: Mesh, image: Array | None = None, *, mapping: str = "cylindrical", size: int = 1024
) -> Mesh:
    """Wrap `image` around the mesh (y up, z forward), or bake its colours `size` wide."""
    if mapping not in MAPPINGS:
        raise Scan3dError(f"unknown mapping {mapping!r}: use one of {', '.join(MAPPINGS)}")
    corners = _corners_in_unit_cube(mesh)
    if mapping == "planar":
        uv, elevation = _planar_mapping(corners)
    elif mapping == "box":
        uv, elevation = _box_mapping(corners)
    else:
        uv, elevation = _round_mapping(corners, spherical=mapping == "spherical")
    if image is None:
        image = _baked(mesh, uv, elevation, size)
    return replace(mesh, colours=None, texture=Texture(np.asarray(image, np.uint8), uv))


def _corners_in_unit_cube(mesh: Mesh) -> Array:
    """The triangles' corners (m, 3, 3), with the mesh's bounding box scaled to -0.5 to 0.5."""
    low = np.nanmin(mesh.points, axis=0)
    high = np.nanmax(mesh.points, axis=0)
    return (mesh.points[mesh.triangles] - (low + high) / 2) / (high - low).clip(1e-12)


# Each mapping takes those corners to texture coordinates (m, 3, 2) and elevations (m, 3). Where
# triangles overlap on the picture, the one with the greater elevation is the outer.


def _planar_mapping(corners: Array) -> tuple[Array, Array]:
    """The view from the front."""
    return corners[..., :2] + 0.5, corners[..., 2]


def _round_mapping(corners: Array, *, spherical: bool) -> tuple[Array, Array]:
    """u is the longitude about the y axis. v is the height or, on a sphere, the latitude."""
    x, y, z = np.moveaxis(corners, -1, 0)
    radius = np.hypot(x, z)
    u = np.arctan2(x, z) / (2 * np.pi) + 0.5
    # A triangle on the seam stays at one edge, or it would stretch across the whole picture.
    past_seam = u.max(1, keepdims=True) - u > 0.5
    u = np.where(past_seam, 1, u)
    up = np.arctan2(y, radius) / np.pi if spherical else y
    return np.stack([u, up + 0.5], -1), np.hypot(radius, y)


def _box_mapping(corners: Array) -> tuple[Array, Array]:
    """Six views in a 3 by 2 sheet; each triangle goes to the one that it faces most."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    axis = np.abs(normals).argmax(1)
    sign = np.copysign(1, np.take_along_axis(normals, axis[:, None], 1))
    facing_axis_last = (axis[:, None, None] + (1, 2, 0)) % 3
    in_view = np.take_along_axis(corners, facing_axis_last, 2)
    tile = np.stack([axis, sign[:, 0] > 0], 1)[:, None]  # its column and row
    uv = (TILE_FILL * in_view[..., :2] + 0.5 + tile) / (3, 2)
    return uv, in_view[..., 2] * sign


def _baked(mesh: Mesh, uv: Array, elevation: Array, size: int) -> Array:
    """A picture (size, size, 3) of the mesh's present colours, laid out by `uv`."""
    from scipy.ndimage import distance_transform_edt

    # Each corner has its own place on the picture, so the triangles are drawn unjoined.
    unjoined = np.arange(mesh.triangles.size).reshape(-1, 3)
    pixels = (uv.reshape(-1, 2) * (1, -1) + (0, 1)) * size - 0.5  # v runs up, and rows run down
    raster = rasterise(pixels, -elevation.ravel(), unjoined, (size, size))
    image = replace(raster, triangles=mesh.triangles).colours(mesh)
    if image is None:
        raise Scan3dError(f"{mesh.name}: it has no colours to bake; give a picture")
    # Viewers blend across a patch's border, so each empty pixel takes the nearest colour.
    nearest_seen = distance_transform_edt(~raster.seen, return_distances=False, return_indices=True)
    return image[tuple(nearest_seen)]
