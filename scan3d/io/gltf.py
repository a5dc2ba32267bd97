"""glTF, through trimesh, once its stated sizes have been checked."""

import io
import json
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from scan3d.core.errors import ReadError
from scan3d.core.pose import move
from scan3d.core.scan import MILLIMETRES, NOT_METRIC, Cloud, Mesh, Scan
from scan3d.io.files import Neighbours, read_bytes
from scan3d.io.images import atlas, rgb
from scan3d.io.limits import within_limit
from scan3d.io.parts import merge
from scan3d.surface.conversions import to_trimesh

PACKED = {"KHR_draco_mesh_compression", "EXT_meshopt_compression"}


def read_gltf(data: bytes, near: Neighbours) -> Scan:
    import trimesh

    binary = data.startswith(b"glTF")
    layout = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")] if binary else data)
    _check(layout)
    files = {}
    for entry in layout.get("buffers", []) + layout.get("images", []):
        uri = entry.get("uri", "data:")
        if not uri.startswith("data:") and (path := near.find(unquote(uri))):
            files[uri] = read_bytes(path)
        elif not uri.startswith("data:") and entry in layout.get("buffers", []):
            raise ReadError(near.notes.pop())
    scene = trimesh.load_scene(
        io.BytesIO(data),
        "glb" if binary else "gltf",
        trimesh.resolvers.ZipResolver(files),
        process=False,
    )
    shapes = {name: _shape(geometry) for name, geometry in scene.geometry.items()}
    placed = [scene.graph[node] for node in scene.graph.nodes_geometry]
    within_limit(sum(len(shapes[name].points) for _, name in placed), "points")
    within_limit(sum(len(shapes[name].triangles) for _, name in placed), "triangles")
    return merge(
        [replace(shapes[n], points=move(matrix, shapes[n].points)) for matrix, n in placed]
    )


def write_gltf(path: Path, scan: Cloud | Mesh) -> None:
    """glTF is in metres, so a scan whose unit is known is converted."""
    import trimesh

    metres = MILLIMETRES[scan.unit] / 1000 if scan.unit else 1
    shape = to_trimesh(replace(scan, points=scan.points * metres))
    scene = trimesh.Scene({"scan" if scan.metric else NOT_METRIC: shape})
    if path.suffix.lower() == ".glb":
        path.write_bytes(scene.export(file_type="glb"))
    else:
        path.write_bytes(trimesh.exchange.gltf.export_gltf(scene, embed_buffers=True)["model.gltf"])


def _check(layout: dict[str, Any]) -> None:
    if PACKED & set(layout.get("extensionsUsed", [])):
        raise ReadError("its geometry is compressed; export it without Draco or meshopt")
    accessors = layout.get("accessors", [])
    within_limit(sum(abs(accessor["count"]) for accessor in accessors) / 6, "triangles")
    if any("bufferView" not in accessor or "sparse" in accessor for accessor in accessors):
        raise ReadError("it has sparse arrays, which are not read; export it without morph targets")
    nodes, level, total = layout.get("nodes", []), [*range(len(layout.get("nodes", [])))], 0
    within_limit(len(nodes), "parts")
    for depth in range(len(nodes) + 2):
        level = [child for node in level for child in nodes[node].get("children", [])]
        if not level:
            return
        within_limit(depth, "levels of nesting")
        total = within_limit(total + len(level) / 64, "parts")
    raise ValueError("its nodes form a loop")


def _shape(geometry: Any) -> Mesh:
    points, triangles = geometry.vertices, np.asarray(getattr(geometry, "faces", np.zeros(0, int)))
    visual = getattr(geometry, "visual", None)
    picture = getattr(getattr(visual, "material", None), "baseColorTexture", None)
    if picture is not None and getattr(visual, "uv", None) is not None:
        within_limit(picture.width * picture.height, "pixels")
        return Mesh(points, triangles, texture=atlas([rgb(picture)], geometry.visual.uv[triangles]))
    coloured = getattr(visual, "kind", None) == "vertex" and len(geometry.visual.vertex_colors)
    return Mesh(
        points,
        triangles,
        colours=np.asarray(geometry.visual.vertex_colors)[:, :3] if coloured else None,
    )
