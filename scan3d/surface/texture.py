"""Vertex colours, and pictures wrapped around a mesh."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.scan import Mesh, Texture
from scan3d.surface.raster import rasterise

MAPPINGS = ("planar", "cylindrical", "spherical", "box")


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
    low, high = np.nanmin(mesh.points, axis=0), np.nanmax(mesh.points, axis=0)
    corners = (mesh.points[mesh.triangles] - (low + high) / 2) / (high - low).clip(1e-12)
    uv, outwards = _box(corners) if mapping == "box" else _unrolled(corners, mapping)
    if image is None:
        image = _baked(mesh, uv, outwards, size)
    return replace(mesh, colours=None, texture=Texture(np.asarray(image, np.uint8), uv))


def _unrolled(corners: Array, mapping: str) -> tuple[Array, Array]:
    """Texture coordinates of corners in a unit cube about the origin, and how far out each is."""
    x, y, z = np.moveaxis(corners, -1, 0)
    if mapping == "planar":
        return corners[..., :2] + 0.5, z
    around, radius = np.arctan2(x, z) / (2 * np.pi) + 0.5, np.hypot(x, z)
    # A triangle on the seam stays at one edge, or it would stretch across the whole picture.
    around = np.where(around.max(1, keepdims=True) - around > 0.5, 1, around)
    up = y if mapping == "cylindrical" else np.arctan2(y, radius) / np.pi
    return np.stack([around, up + 0.5], -1), np.hypot(radius, y)


def _box(corners: Array) -> tuple[Array, Array]:
    """Six views in a 3 by 2 sheet; each triangle goes to the one that it faces most."""
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    axis = np.abs(normals).argmax(1)
    sign = np.copysign(1, np.take_along_axis(normals, axis[:, None], 1))
    turned = np.take_along_axis(corners, (axis[:, None, None] + (1, 2, 0)) % 3, 2)
    tile = np.stack([axis, sign[:, 0] > 0], 1)[:, None]
    return (0.98 * turned[..., :2] + 0.5 + tile) / (3, 2), turned[..., 2] * sign


def _baked(mesh: Mesh, uv: Array, outwards: Array, size: int) -> Array:
    from scipy.ndimage import distance_transform_edt

    apart = np.arange(mesh.triangles.size).reshape(-1, 3)
    pixels = (uv.reshape(-1, 2) * (1, -1) + (0, 1)) * size - 0.5
    raster = replace(
        rasterise(pixels, -outwards.ravel(), apart, (size, size)), triangles=mesh.triangles
    )
    image = raster.colours(mesh)
    if image is None:
        raise Scan3dError(f"{mesh.name}: it has no colours to bake; give a picture")
    # Viewers blend across a patch's border, so the colours are carried past it.
    return image[
        tuple(distance_transform_edt(~raster.seen, return_distances=False, return_indices=True))
    ]
