"""glTF 2 and GLB: the default scene, as a viewer first shows it.

trimesh passes over normalised integers, texture transforms and more, so the file is read here.
"""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed, unit
from scan3d.core.scan import Mesh, Scan
from scan3d.io.files import Neighbours
from scan3d.io.gltf_file import COMPRESSIONS, Entry, GltfFile, compression_error, fractions
from scan3d.io.gltf_materials import Materials
from scan3d.io.limits import within_limit
from scan3d.io.parts import merge
from scan3d.io.polygons import fans, strips

# A primitive's modes. Those between these draw lines, which are no surface.
POINTS = 0
TRIANGLES = 4
STRIP = 5
FAN = 6


def read_gltf(data: bytes, near: Neighbours) -> Scan:
    file = GltfFile(data, near)
    placed = _placed_nodes(file)
    drawn = _drawn_primitives(file, placed)
    _check_sizes(file, [primitive for _, primitive in drawn])
    materials = Materials(file)
    parts = []
    for index, primitive in drawn:
        node = file.entry("nodes", index)
        points = _morphed_points(file, node, primitive)
        if "skin" in node and "JOINTS_0" in primitive["attributes"]:
            points = _skinned(file, node, primitive, points, placed)
        else:
            points = transformed(placed[index], points)
        is_mirrored = np.linalg.det(placed[index][:3, :3]) < 0
        parts.append(_part(file, materials, primitive, points, is_mirrored=is_mirrored))
    return merge(parts)


def _placed_nodes(file: GltfFile) -> dict[int, Array]:
    """The transform (4, 4), from its own axes to the scene's, of each node in the scene."""
    within_limit(len(file.layout.get("nodes", [])), "parts")
    placed = {}

    def place(index: int, parent: Array, depth: int) -> None:
        within_limit(depth, "levels of nesting")
        if index in placed:
            raise ValueError("its nodes form a loop, or one has two parents")
        node = file.entry("nodes", index)
        placed[index] = parent @ _transform(node)
        for child in node.get("children", []):
            place(child, placed[index], depth + 1)

    for root in _roots(file):
        place(root, np.eye(4), 0)
    return placed


def _roots(file: GltfFile) -> list[int]:
    if file.layout.get("scenes"):
        return file.entry("scenes", file.layout.get("scene", 0)).get("nodes", [])
    # With no scene the file is a library, all of which is read.
    meshes = file.layout.get("meshes", [])
    nodes = file.layout.setdefault("nodes", [{"mesh": index} for index in range(len(meshes))])
    children = {child for node in nodes for child in node.get("children", [])}
    return [index for index in range(len(nodes)) if index not in children]


def _transform(node: Entry) -> Array:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T  # stored column by column
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    axis = np.array([x, y, z], float)
    half_angle = np.arctan2(np.linalg.norm(axis), w)  # of the quaternion's turn
    rotation = rotation_matrix(unit(axis) * 2 * half_angle)
    linear = rotation * node.get("scale", (1, 1, 1))
    return rigid_transform(linear, node.get("translation", np.zeros(3)))


def _drawn_primitives(file: GltfFile, placed: dict[int, Array]) -> list[tuple[int, Entry]]:
    """Each primitive of points or triangles, with the number of the node that shows it."""
    drawn = []
    for index in placed:
        node = file.entry("nodes", index)
        primitives = file.entry("meshes", node["mesh"])["primitives"] if "mesh" in node else []
        for primitive in primitives:
            is_surface = primitive.get("mode", TRIANGLES) in (POINTS, TRIANGLES, STRIP, FAN)
            if is_surface and "POSITION" in primitive["attributes"]:
                drawn.append((index, primitive))
        within_limit(len(drawn), "parts")
    return drawn


def _check_sizes(file: GltfFile, primitives: list[Entry]) -> None:
    points = 0
    triangles = 0
    for primitive in primitives:
        positions = primitive["attributes"]["POSITION"]
        vertices = file.count(positions)
        corners = file.count(primitive.get("indices", positions))
        mode = primitive.get("mode", TRIANGLES)
        points = within_limit(points + vertices, "points")
        added = corners if mode in (STRIP, FAN) else corners // 3
        triangles = within_limit(triangles + added, "triangles")
        attribute_sets = [primitive["attributes"], *primitive.get("targets", [])]
        accessors = (index for attributes in attribute_sets for index in attributes.values())
        if any(file.count(index) != vertices for index in accessors):
            raise ValueError("a primitive's attributes differ in length")
        # An optional compression promises plain arrays too, and not every writer keeps its word.
        is_compressed = COMPRESSIONS & primitive.get("extensions", {}).keys()
        if is_compressed and "bufferView" not in file.entry("accessors", positions):
            raise compression_error()


def _morphed_points(file: GltfFile, node: Entry, primitive: Entry) -> Array:
    """The positions (n, 3), with each morph target added at its default weight."""
    points = file.array(primitive["attributes"]["POSITION"]).astype(float)
    weights = node.get("weights") or file.entry("meshes", node["mesh"]).get("weights", [])
    for weight, target in zip(weights, primitive.get("targets", [])):
        if weight and "POSITION" in target:
            points += float(weight) * file.array(target["POSITION"])
    return points


def _skinned(
    file: GltfFile, node: Entry, primitive: Entry, points: Array, placed: dict[int, Array]
) -> Array:
    """Linear blend skinning, in which the node's own transform has no part.

    p' = sum over the point's joints of weight * joint transform * inverse bind matrix * p
    """
    skin = file.entry("skins", node["skin"])
    within_limit(len(skin["joints"]), "parts")
    if not placed.keys() >= set(skin["joints"]):
        raise ValueError("a skin's joints are not in its scene")
    matrices = np.array([placed[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" in skin:
        inverse_binds = file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4)
        matrices = matrices @ inverse_binds[: len(matrices)].transpose(0, 2, 1)
    attributes = primitive["attributes"]
    posed = np.zeros_like(points)
    for name in [name for name in attributes if name.startswith("JOINTS_")]:
        joints = file.array(attributes[name])
        weights = fractions(file.array(attributes[name.replace("JOINTS", "WEIGHTS")]))
        for joint, weight in zip(joints.T, weights.T):
            turned = np.einsum("nij,nj->ni", matrices[joint, :3, :3], points)
            posed += weight[:, None] * (turned + matrices[joint, :3, 3])
    return posed


def _part(
    file: GltfFile, materials: Materials, primitive: Entry, points: Array, *, is_mirrored: bool
) -> Mesh:
    mode = primitive.get("mode", TRIANGLES)
    is_indexed = "indices" in primitive
    indices = file.array(primitive["indices"])[:, 0] if is_indexed else np.arange(len(points))
    if mode == POINTS:
        triangles = np.zeros((0, 3), int)
    elif mode == TRIANGLES:
        triangles = indices.reshape(-1, 3)
    else:
        cover = strips if mode == STRIP else fans
        triangles = indices[cover(np.array([len(indices)]))]
    if is_mirrored:
        triangles = triangles[:, ::-1]
    part = Mesh(points, triangles)  # which checks the indices
    colours, texture = materials.paint(primitive, part.triangles)
    if mode == POINTS and is_indexed:
        shown = np.unique(indices)
        return Mesh(points[shown], triangles, colours=None if colours is None else colours[shown])
    return replace(part, colours=colours, texture=texture)
