"""VRML 1 and 2: the face sets and point sets that a viewer would draw, and where."""

import re
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from urllib.parse import unquote_to_bytes

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError, about
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed, unit
from scan3d.core.scan import Mesh, Scan, Texture
from scan3d.io.files import Neighbours, read_bytes, without_byte_order_mark
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, runs_between_markers, whole
from scan3d.io.parts import merge
from scan3d.io.textures import Wrap, named_picture, read_texture, wrapped
from scan3d.io.vrml_nodes import Node, Parser

VRML1_TRANSFORMS = {b"Transform", b"Translation", b"Rotation", b"Scale", b"MatrixTransform"}
LEVELS_OF_DETAIL = {b"LOD", b"LevelOfDetail"}  # whose finest level comes first
# In VRML 1, what is set inside these nodes holds after them too.
VRML1_OPEN_GROUPS = {b"Group", b"Switch", b"TransformSeparator", *LEVELS_OF_DETAIL}
VRML1_ALL_CHILDREN = -3  # as a Switch's choice
DECIMAL_COMMA = re.compile(rb"(?<![\d,])\d++,\d++(?!,\d)")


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
    matrix: Array = field(default_factory=lambda: np.eye(4))
    uv_matrix: Array = field(default_factory=lambda: np.eye(4))
    nodes: dict[bytes, Node] = field(default_factory=dict)

    def latest(self, *kinds: bytes) -> Node:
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
            state.uv_matrix = state.uv_matrix @ _texture_transform(node)
        elif is_vrml1 and node.kind in VRML1_TRANSFORMS:
            state.matrix = state.matrix @ _transform(node)
        else:
            is_open = node.kind in VRML1_OPEN_GROUPS if is_vrml1 else node.kind == b"Appearance"
            inner = state if is_open else replace(state, nodes=dict(state.nodes))
            self._visit_inside(node, inner, depth)

    def _visit_inside(self, node: Node, state: State, depth: int) -> None:
        outer_matrix = state.matrix
        if node.kind == b"Transform":
            state.matrix = state.matrix @ _transform(node)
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
        if note not in self.near.notes:
            self.near.notes.append(note)

    def _find(self, urls: tuple[bytes, ...], beside: Path) -> Path | None:
        """The first file to be found of several that stand for each other."""
        names = [name for url in urls for name in (url, unquote_to_bytes(url))]
        return self.near.find(*names, beside=beside)

    def _inline(self, node: Node, state: State, depth: int) -> None:
        urls = _urls(node)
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
        points = _points(state.latest(b"Coordinate", b"Coordinate3"))
        counts, indices = _polygons(node, b"coordIndex")
        corners = fans(counts)
        self._count(len(points), "points")
        self._count(len(corners), "triangles")
        if node.text(b"ccw") == b"FALSE":
            corners = corners[:, ::-1]
        part = Mesh(transformed(state.matrix, points), indices[corners])  # which checks the indices
        colours = _colours(node, state, len(points), counts, indices)
        texture = self._texture(node, state, points, indices, corners) if len(corners) else None
        self.parts.append(replace(part, colours=colours, texture=texture))

    def _texture(
        self, node: Node, state: State, points: Array, indices: Array, corners: Array
    ) -> Texture | None:
        source = state.latest(b"ImageTexture", b"Texture2")
        uv = state.latest(b"TextureCoordinate", b"TextureCoordinate2").array(b"point")
        if urls := _urls(source):
            picture = self.picture(self.find(urls, state.document.path))
        else:
            picture = self.picture_beside() if len(uv) else None
        if picture is None:
            return None
        if len(uv):
            uv = uv.reshape(-1, 2)
            own = _polygons(node, b"texCoordIndex", b"textureCoordIndex")[1]
            indices = own if len(own) == len(indices) else indices
        else:
            uv = _default_mapping(points)
        uv = uv @ state.uv_matrix[:2, :2].T + state.uv_matrix[:2, 3]
        across, up = (_wrap(source, axis) for axis in (b"S", b"T"))
        return Texture(picture, wrapped(uv[indices[corners]], across, up))


def _document(data: bytes, path: Path) -> Document:
    header = re.match(rb"\s*#\s*VRML\s+V([12])", data)
    if not header:
        raise ValueError(f"{path.name} does not start with #VRML")
    parser = Parser(data)
    return Document(path, parser.parse(), header[1] == b"1", parser.external)


def _drawn_children(node: Node) -> list[Node]:
    # A Collision's proxy, and the nodes that a Script holds, are never seen.
    children = [child for name, child in node.children if name != b"proxy"]
    if node.kind == b"Script":
        children = []
    elif node.kind in LEVELS_OF_DETAIL:
        children = children[:1]
    elif node.kind == b"Switch":
        choice = node.array(b"whichChoice", b"whichChild", default=b"-1")[0]
        if choice != VRML1_ALL_CHILDREN or b"whichChild" not in node.values:
            children = [child for number, child in enumerate(children) if number == choice]
    # A shape's appearance may be written after its geometry.
    return sorted(children, key=lambda child: child.kind != b"Appearance")


def _urls(node: Node) -> tuple[bytes, ...]:
    return tuple(url for url in node.tokens(b"url", b"filename", b"name") if url.strip(b'" '))


def _points(node: Node) -> Array:
    """Commas count as spaces, so decimal commas would pass as other points."""
    text = node.text(b"point")
    if b"." not in text and DECIMAL_COMMA.search(text):
        between_commas = (group[0].split() for group in re.finditer(rb"[^,]+", text))
        if any(len(words) % 3 for words in between_commas):
            raise _decimal_comma_error()
    return node.array(b"point").reshape(-1, 3)


def _decimal_comma_error() -> ReadError:
    return ReadError("its decimal mark is a comma, which in VRML parts numbers; export it with .")


def _vector(node: Node, *names: bytes, default: bytes) -> Array:
    values = node.array(*names, default=default)
    size = len(default.split())
    if len(values) > size and DECIMAL_COMMA.search(node.text(*names)):
        raise _decimal_comma_error()
    if len(values) != size:
        raise ValueError(f"a {names[0].decode()} is not {size} numbers")
    return values


def _polygons(node: Node, *names: bytes) -> tuple[Array, Array]:
    """The count of each polygon's corners, and all the corners."""
    counts, indices = runs_between_markers(whole(node.array(*names)))
    return counts[counts > 0], indices


def _colours(
    node: Node, state: State, vertices: int, counts: Array, indices: Array
) -> Array | None:
    """A colour for each vertex. Where faces have the colours, a vertex takes one of its faces'."""
    palette = state.latest(b"Color", b"Material").array(b"color", b"diffuseColor").reshape(-1, 3)
    if len(palette) <= 1:  # paint, and not a measurement
        return None
    own = _polygons(node, b"colorIndex", b"materialIndex")[1]
    binding = state.latest(b"MaterialBinding").text(b"value")
    if node.text(b"colorPerVertex") == b"FALSE" or binding.startswith((b"PER_FACE", b"PER_PART")):
        of_faces = own if len(own) >= len(counts) else np.arange(len(counts))
        chosen = of_faces[: len(counts)].repeat(counts)
    else:
        chosen = own if len(own) == len(indices) else indices
    if chosen.max(initial=0) >= len(palette):
        return None
    palette = as_colours(palette)
    colours = np.resize(palette, (vertices, 3))
    colours[indices] = palette[chosen]
    return colours


def _default_mapping(points: Array) -> Array:
    """With no coordinates given, s runs along the bounding box's longest side and t the next."""
    sides = np.ptp(points, axis=0)
    axes = np.argsort(-sides, kind="stable")[:2]
    return (points - points.min(0))[:, axes] / sides.max()


def _wrap(texture: Node, axis: bytes) -> Wrap:
    is_clamped = texture.text(b"repeat" + axis, b"wrap" + axis) in (b"FALSE", b"CLAMP")
    return Wrap.CLAMP if is_clamped else Wrap.REPEAT


def _transform(node: Node) -> Array:
    """p' = T C R SR S SR^-1 C^-1 p (VRML97, 6.52)."""

    def rotation(name: bytes) -> Array:
        values = _vector(node, name, default=b"0 0 1 0")
        return rotation_matrix(unit(values[:3]) * values[3])

    if b"matrix" in node.values:
        return node.array(b"matrix").reshape(4, 4).T
    axes = rotation(b"scaleOrientation")
    centre = _vector(node, b"center", default=b"0 0 0")
    scale = np.diag(_vector(node, b"scale", b"scaleFactor", default=b"1 1 1"))
    translation = _vector(node, b"translation", default=b"0 0 0")
    linear = rotation(b"rotation") @ axes @ scale @ axes.T
    return rigid_transform(linear, translation + centre - linear @ centre)


def _texture_transform(node: Node) -> Array:
    """The transform (4, 4) of (s, t, 0).

    VRML 1 has T C R S C^-1, as for points. VRML 2 has the reverse, C^-1 S R C T (VRML97, 6.49).
    """
    translation = np.r_[_vector(node, b"translation", default=b"0 0"), 0]
    centre = np.r_[_vector(node, b"center", default=b"0 0"), 0]
    rotation = rotation_matrix(np.r_[0, 0, _vector(node, b"rotation", default=b"0")])
    scale = np.diag(np.r_[_vector(node, b"scale", b"scaleFactor", default=b"1 1"), 1])
    if node.kind == b"Texture2Transform":
        linear = rotation @ scale
        return rigid_transform(linear, translation + centre - linear @ centre)
    linear = scale @ rotation
    return rigid_transform(linear, linear @ (translation + centre) - centre)
