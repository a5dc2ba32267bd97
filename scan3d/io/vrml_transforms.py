"""VRML's transform nodes as matrices.

In the formulas T is the translation, C the centre, R the rotation and S the scale.
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import rigid_transform, rotation_matrix, unit
from scan3d.io.vrml_fields import vector_of
from scan3d.io.vrml_nodes import Node


def point_transform(node: Node) -> Array:
    """The transform (4, 4) from a node's axes to its parent's.

    p' = T C R SR S SR^-1 C^-1 p, where SR turns the axes of the scale (VRML97, 6.52).
    """
    if b"matrix" in node.values:
        return node.array(b"matrix").reshape(4, 4).T  # VRML's points are rows
    scale_axes = _rotation(node, b"scaleOrientation")
    centre = vector_of(node, b"center", default=b"0 0 0")
    scale = np.diag(vector_of(node, b"scale", b"scaleFactor", default=b"1 1 1"))
    translation = vector_of(node, b"translation", default=b"0 0 0")
    linear = _rotation(node, b"rotation") @ scale_axes @ scale @ scale_axes.T
    return rigid_transform(linear, translation + centre - linear @ centre)


def texture_transform(node: Node) -> Array:
    """The transform (4, 4) of (s, t, 0), from a shape's coordinates to the picture's.

    VRML 1 has T C R S C^-1, as for points. VRML 2 has the reverse, C^-1 S R C T (VRML97, 6.49).
    """
    translation = np.r_[vector_of(node, b"translation", default=b"0 0"), 0]
    centre = np.r_[vector_of(node, b"center", default=b"0 0"), 0]
    angle = vector_of(node, b"rotation", default=b"0")
    factors = vector_of(node, b"scale", b"scaleFactor", default=b"1 1")
    rotation = rotation_matrix(np.r_[0, 0, angle])
    scale = np.diag(np.r_[factors, 1])
    if node.kind == b"Texture2Transform":  # VRML 1
        linear = rotation @ scale
        return rigid_transform(linear, translation + centre - linear @ centre)
    linear = scale @ rotation
    return rigid_transform(linear, linear @ (translation + centre) - centre)


def _rotation(node: Node, name: bytes) -> Array:
    """The matrix (3, 3) of a field that holds an axis and an angle."""
    values = vector_of(node, name, default=b"0 0 1 0")
    axis = unit(values[:3])
    angle = values[3]
    return rotation_matrix(axis * angle)
