"""VRML 1 and 2: the face sets and point sets that a viewer would draw, and where."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, about
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, Scan, Texture
from scan3d.io.files import Neighbours, read_bytes, without_byte_order_mark
from scan3d.io.limits import within_limit
from scan3d.io.parts import merge
from scan3d.io.polygons import fans
from scan3d.io.textures import named_picture, read_texture
from scan3d.io.vrml_appearance import Geometry, corner_uv, vertex_colours
from scan3d.io.vrml_fields import points_of, polygons_of, urls_of
from scan3d.io.vrml_nodes import Node, Parser
from scan3d.io.vrml_transforms import point_transform, texture_transform

VRML1_TRANSFORMS = {b"Transform", b"Translation", b"Rotation", b"Scale", b"MatrixTransform"}
LEVELS_OF_DETAIL = {b"LOD", b"LevelOfDetail"}  # whose finest level comes first
# What is set inside these nodes holds after them too.
VRML1_OPEN_GROUPS = {b"Group", b"Switch", b"TransformSeparator", *LEVELS_OF_DETAIL}
VRML2_OPEN_GROUPS = {b"Appearance"}
VRML1_ALL_CHILDREN = -3  # as a Switch's choice


@dataclass(frozen=True)
class Document:
    path: Path
    root: Node
    is_vrml1: bool
    external: set[bytes]  # kinds of node that it declares and does not define


@dataclass
class State:
    """What applies to a shape: transforms, and the latest node of each kind."""

    document: Document
    matrix: Array = field(default_factory=lambda: np.eye(4))  # from a shape's axes to the scene's
    uv_matrix: Array = field(default_factory=lambda: np.eye(4))
    nodes: dict[bytes, Node] = field(default_factory=dict)

    def latest(self, *kinds: bytes) -> Node:
        """The node of the first of these kinds that has been met, or else an empty one."""
        return next((self.nodes[kind] for kind in kinds if kind in self.nodes), Node(b""))


def read_vrml(data: bytes, near: Neighbours) -> Scan:
    document = _document(data, near.scan)
    scene = Scene(near)
    scene.visit(document.root, State(document), 0)
    return merge(scene.parts)


class Scene:
    """Walks the nodes. In VRML 1 a node affects those after it; in VRML 2, those inside it."""

    def __init__(self, near: Neighbours) -> None:
        self.near = near
        self.parts: list[Mesh] = []
        self.totals = {"parts": 0, "points": 0, "triangles": 0, "bytes": 0}
        self.inlined: dict[Path, Document] = {}
        # Many shapes may name one file, which is sought and decoded once.
        self.find = cache(self._find)
        self.picture = cache(lambda path: read_texture(path, near))
        self.picture_beside = cache(lambda: named_picture(None, near))

    def visit(self, node: Node, state: State, depth: int) -> None:
        """Collect the node's surfaces, and leave in `state` what holds for the nodes after it."""
        within_limit(depth, "levels of nesting")
        self._count(1, "parts")
        is_vrml1 = state.document.is_vrml1
        state.nodes[node.kind] = node
        if node.kind in state.document.external:
            self._note_external(node.kind)
        if node.kind in (b"Inline", b"WWWInline"):
            self._inline(node, state, depth)
        elif node.kind in (b"TextureTransform", b"Texture2Transform"):
            state.uv_matrix = state.uv_matrix @ texture_transform(node)
        elif is_vrml1 and node.kind in VRML1_TRANSFORMS:
            state.matrix = state.matrix @ point_transform(node)
        else:
            is_open = node.kind in (VRML1_OPEN_GROUPS if is_vrml1 else VRML2_OPEN_GROUPS)
            inner = state if is_open else replace(state, nodes=dict(state.nodes))
            self._visit_inside(node, inner, depth)

    def _visit_inside(self, node: Node, state: State, depth: int) -> None:
        outer_matrix = state.matrix
        if node.kind == b"Transform":
            state.matrix = state.matrix @ point_transform(node)
        for child in _drawn_children(node):
            self.visit(child, state, depth + 1)
        if node.kind in (b"IndexedFaceSet", b"PointSet"):
            self._add(node, state)
        if node.kind == b"TransformSeparator":
            state.matrix = outer_matrix

    def _count(self, added: int, what: str) -> None:
        self.totals[what] = within_limit(self.totals[what] + added, what)

    def _note_external(self, kind: bytes) -> None:
        name = kind[:80].decode(errors="replace")
        note = f"{name} is an EXTERNPROTO and was not read; if it is surface, export plain shapes"
        self.near.note_once(note)

    def _find(self, urls: tuple[bytes, ...], beside: Path) -> Path | None:
        """The first file to be found of several that stand for each other."""
        names = [name for url in urls for name in (url, unquote_to_bytes(url))]
        return self.near.find(*names, beside=beside)

    def _inline(self, node: Node, state: State, depth: int) -> None:
        urls = urls_of(node)
        if not urls:
            return
        path = self.find(urls, state.document.path)
        if path is None:
            raise ReadError(f"it has an Inline part, but {self.near.notes.pop()}")
        if path not in self.inlined:
            with about(path):
                data = without_byte_order_mark(read_bytes(path), path)
                self._count(len(data), "bytes")
                self.inlined[path] = _document(data, path)
        document = self.inlined[path]
        self.visit(document.root, State(document, state.matrix), depth + 1)

    def _add(self, node: Node, state: State) -> None:
        geometry = self._geometry(node, state)
        triangles = geometry.indices[geometry.corners]
        part = Mesh(transformed(state.matrix, geometry.points), triangles)  # which checks them
        material = state.latest(b"Color", b"Material")
        colours = vertex_colours(geometry, material, state.latest(b"MaterialBinding"))
        texture = self._texture(geometry, state) if len(triangles) else None
        self.parts.append(replace(part, colours=colours, texture=texture))

    def _geometry(self, node: Node, state: State) -> Geometry:
        points = points_of(state.latest(b"Coordinate", b"Coordinate3"))
        counts, indices = polygons_of(node, b"coordIndex")
        corners = fans(counts)
        self._count(len(points), "points")
        self._count(len(corners), "triangles")
        if node.text(b"ccw") == b"FALSE":
            corners = corners[:, ::-1]
        return Geometry(node, points, counts, indices, corners)

    def _texture(self, geometry: Geometry, state: State) -> Texture | None:
        source = state.latest(b"ImageTexture", b"Texture2")
        listed_uv = state.latest(b"TextureCoordinate", b"TextureCoordinate2").array(b"point")
        picture = None
        if urls := urls_of(source):
            picture = self.picture(self.find(urls, state.document.path))
        elif len(listed_uv):
            picture = self.picture_beside()
        if picture is None:
            return None
        return Texture(picture, corner_uv(geometry, listed_uv, state.uv_matrix, source))


def _document(data: bytes, path: Path) -> Document:
    header = re.match(rb"\s*#\s*VRML\s+V([12])", data)
    if not header:
        raise ValueError(f"{path.name} does not start with #VRML")
    parser = Parser(data)
    root = parser.parse()
    return Document(path, root, is_vrml1=header[1] == b"1", external=parser.external)


def _drawn_children(node: Node) -> list[Node]:
    # A Collision's proxy, and the nodes that a Script holds, are never seen.
    children = [child for name, child in node.children if name != b"proxy"]
    if node.kind == b"Script":
        children = []
    elif node.kind in LEVELS_OF_DETAIL:
        children = children[:1]
    elif node.kind == b"Switch":
        choice = node.array(b"whichChoice", b"whichChild", default=b"-1")[0]
        draws_all = choice == VRML1_ALL_CHILDREN and b"whichChild" in node.values
        if not draws_all:
            children = [child for number, child in enumerate(children) if number == choice]
    # A shape's appearance may be written after its geometry.
    return sorted(children, key=lambda child: child.kind != b"Appearance")
