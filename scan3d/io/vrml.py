"""VRML 1 and 2: face sets and point sets, with their transforms, colours and textures."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import motion, move, turn, unit
from scan3d.core.scan import Mesh, Scan
from scan3d.io.files import Neighbours
from scan3d.io.images import atlas, named_picture
from scan3d.io.limits import within_limit
from scan3d.io.numbers import as_colours, fans, numbers, runs_between_markers, whole
from scan3d.io.parts import merge

STRING = rb'"(?:[^"\\]|\\.)*+"?'
# A whole run of numbers is one token.
TOKEN = re.compile(STRING + rb"|[{}]|(?:[-+]?\.?\d[-+.\deE]*+\s*+)++|[^\s{}\"]+")
VRML1_TRANSFORMS = {b"Transform", b"Translation", b"Rotation", b"Scale", b"MatrixTransform"}


@dataclass(eq=False)
class Node:
    kind: bytes
    values: dict[bytes, bytes] = field(default_factory=dict)
    children: list["Node"] = field(default_factory=list)
    size: int = 1  # nodes below it, with every reuse counted

    def array(self, *names: bytes, default: bytes = b"") -> Array:
        return numbers(next((self.values[n] for n in names if n in self.values), default))


def read_vrml(data: bytes, near: Neighbours) -> Scan:
    header = re.match(rb"\s*#\s*VRML\s+V([12])", data)
    if not header:
        raise ValueError("it does not start with #VRML")
    text = re.sub(b"(" + STRING + rb")|#[^\r\n]*", rb"\1", data)
    tokens = (m[0] for m in TOKEN.finditer(text.translate(bytes.maketrans(b",[]", b"   "))))
    root = _parse(b"", tokens, {}, 0)
    scene = Scene(near, stateful=header[1] == b"1")
    scene.visit(root, np.eye(4), {}, 0)
    return merge(scene.parts)


def _parse(kind: bytes, tokens: Iterator[bytes], named: dict[bytes, Node], depth: int) -> Node:
    within_limit(depth, "levels of nesting")
    node, word, name = Node(kind), b"", None
    for token in tokens:
        child = None
        if token == b"}":
            return node
        if token == b"DEF":
            name = next(tokens, b"")
        elif token == b"USE":
            child = named[next(tokens, b"")]
        elif token == b"{":
            child = _parse(word, tokens, named, depth + 1)
            if name:
                named[name], name = child, None
        elif token[0] in b'"+-.0123456789' or token in (b"TRUE", b"FALSE"):
            node.values.setdefault(word, token)
        else:
            word = token
        if child:
            node.children.append(child)
            node.size = within_limit(node.size + child.size, "parts")
    if depth:
        raise ValueError("it is cut short")
    return node


class Scene:
    """Walks the nodes. In VRML 1 a node affects those after it; in VRML 2, those inside it."""

    def __init__(self, near: Neighbours, *, stateful: bool) -> None:
        self.stateful, self.parts, self.points, self.triangles = stateful, list[Mesh](), 0, 0
        self.picture = cache(lambda name: named_picture(name, near))

    def visit(self, node: Node, matrix: Array, state: dict[bytes, Node], depth: int) -> Array:
        """Collect the node's surfaces. Returns the transform for the nodes after it."""
        within_limit(depth, "levels of nesting")
        state[node.kind] = node
        if self.stateful and node.kind in VRML1_TRANSFORMS:
            return matrix @ _transform(node)
        inner = matrix @ _transform(node) if node.kind == b"Transform" else matrix
        state = dict(state) if node.kind in (b"Separator", b"Shape") else state
        # A shape's texture may be written after its geometry.
        for child in sorted(node.children, key=lambda child: child.kind != b"Appearance"):
            inner = self.visit(child, inner, state, depth + 1)
        if node.kind in (b"IndexedFaceSet", b"PointSet"):
            self._add(node, matrix, state)
        return inner if self.stateful and node.kind == b"Group" else matrix

    def _add(self, node: Node, matrix: Array, state: dict[bytes, Node]) -> None:
        def latest(*kinds: bytes) -> Node:
            return next((state[kind] for kind in kinds if kind in state), Node(b""))

        points = latest(b"Coordinate", b"Coordinate3").array(b"point").reshape(-1, 3)
        counts, indices = runs_between_markers(whole(node.array(b"coordIndex")))
        corners = fans(counts)
        self.points = within_limit(self.points + len(points), "points")
        self.triangles = within_limit(self.triangles + len(corners), "triangles")

        def corner_indices(*names: bytes) -> Array:
            own = runs_between_markers(whole(node.array(*names)))[1]
            return own if len(own) == len(indices) else indices

        palette = latest(b"Color", b"Material").array(b"color", b"diffuseColor").reshape(-1, 3)
        colours, chosen = None, corner_indices(b"colorIndex", b"materialIndex")
        if (
            len(palette) > max(1, chosen.max(initial=0))
            and node.values.get(b"colorPerVertex") != b"FALSE"
        ):
            colours = np.resize(as_colours(palette), points.shape)
            colours[indices] = as_colours(palette)[chosen]
        uv = latest(b"TextureCoordinate", b"TextureCoordinate2").array(b"point").reshape(-1, 2)
        source, texture = latest(b"ImageTexture", b"Texture2").values, None
        if len(uv) and len(corners):
            picture = self.picture(source.get(b"url") or source.get(b"filename"))
            texture = atlas(
                [picture], uv[corner_indices(b"texCoordIndex", b"textureCoordIndex")[corners]]
            )
        self.parts.append(
            Mesh(move(matrix, points), indices[corners], colours=colours, texture=texture)
        )


def _transform(node: Node) -> Array:
    def rotation(name: bytes) -> Array:
        values = node.array(name, default=b"0 0 1 0")
        return turn(unit(values[:3]) * values[3])

    if b"matrix" in node.values:
        return node.array(b"matrix").reshape(4, 4).T
    axes, centre = rotation(b"scaleOrientation"), node.array(b"center", default=b"0 0 0")
    scale = np.diag(node.array(b"scale", b"scaleFactor", default=b"1 1 1"))
    linear = rotation(b"rotation") @ axes @ scale @ axes.T
    return motion(linear, node.array(b"translation", default=b"0 0 0") + centre - linear @ centre)
