"""The colours and texture coordinates of a VRML face set or point set."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.io.numbers import as_colours
from scan3d.io.textures import Wrap, wrapped
from scan3d.io.vrml_fields import polygons_of
from scan3d.io.vrml_nodes import Node

FACE_BINDINGS = (b"PER_FACE", b"PER_PART")  # in VRML 1, with or without _INDEXED


@dataclass(frozen=True)
class Geometry:
    """A face set or point set, on its own axes."""

    node: Node
    points: Array  # (n, 3)
    counts: Array  # of each polygon's corners
    indices: Array  # the point at each corner
    corners: Array  # (m, 3): the triangles, as places in `indices`


def vertex_colours(geometry: Geometry, material: Node, binding: Node) -> Array | None:
    """A colour for each vertex. Where faces have the colours, a vertex takes one of its faces'."""
    palette = material.array(b"color", b"diffuseColor").reshape(-1, 3)
    if len(palette) <= 1:  # paint, and not a measurement
        return None
    chosen = _palette_indices(geometry, binding)
    if chosen.max(initial=0) >= len(palette):
        return None
    palette = as_colours(palette)
    colours = np.resize(palette, (len(geometry.points), 3))  # in order, for points in no face
    colours[geometry.indices] = palette[chosen]
    return colours


def corner_uv(geometry: Geometry, listed: Array, uv_matrix: Array, texture: Node) -> Array:
    """Where the triangles' corners (m, 3, 2) lie on the picture, from any `listed` coordinates."""
    indices = geometry.indices
    if len(listed):
        uv = listed.reshape(-1, 2)
        _, uv_indices = polygons_of(geometry.node, b"texCoordIndex", b"textureCoordIndex")
        if len(uv_indices) == len(indices):
            indices = uv_indices
    else:
        uv = _default_mapping(geometry.points)
    uv = uv @ uv_matrix[:2, :2].T + uv_matrix[:2, 3]
    return wrapped(uv[indices[geometry.corners]], _wrap(texture, b"S"), _wrap(texture, b"T"))


def _palette_indices(geometry: Geometry, binding: Node) -> Array:
    """The number of each corner's colour. Without indices of their own, colours come in order."""
    _, stated = polygons_of(geometry.node, b"colorIndex", b"materialIndex")
    is_per_face = geometry.node.text(b"colorPerVertex") == b"FALSE"
    if is_per_face or binding.text(b"value").startswith(FACE_BINDINGS):
        faces = len(geometry.counts)
        of_faces = stated[:faces] if len(stated) >= faces else np.arange(faces)
        return of_faces.repeat(geometry.counts)
    return stated if len(stated) == len(geometry.indices) else geometry.indices


def _default_mapping(points: Array) -> Array:
    """With no coordinates given, s runs along the bounding box's longest side and t the next."""
    sides = np.ptp(points, axis=0)
    axes = np.argsort(-sides, kind="stable")[:2]
    return (points - points.min(0))[:, axes] / sides.max()


def _wrap(texture: Node, axis: bytes) -> Wrap:
    is_clamped = texture.text(b"repeat" + axis, b"wrap" + axis) in (b"FALSE", b"CLAMP")
    return Wrap.CLAMP if is_clamped else Wrap.REPEAT
