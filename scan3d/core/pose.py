"""Rigid motions, as 4x4 matrices that act on column vectors."""

import numpy as np

from scan3d.core.arrays import Array


def rigid_transform(rotation: Array, translation: Array) -> Array:
    """The matrix that turns by `rotation` (3, 3), then shifts by `translation` (3,)."""
    matrix = np.eye(4)
    matrix[:3, :3] = rotation
    matrix[:3, 3] = translation
    return matrix


def scaling(factor: float) -> Array:
    return np.diag([factor, factor, factor, 1.0])


def transformed(matrix: Array, points: Array) -> Array:
    """Apply a 4x4 matrix to points of shape (..., 3)."""
    moved = points @ np.ascontiguousarray(matrix[:3, :3].T)
    moved += matrix[:3, 3]
    return moved


def rotation_matrix(vector: Array) -> Array:
    """The rotation (3, 3) about `vector` by its length a in radians, by Rodrigues' formula.

    With K the cross-product matrix of `vector`,  R = I + (sin a / a) K + ((1 - cos a) / a^2) K^2
    """
    x, y, z = vector
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    half_turns = np.sqrt(x * x + y * y + z * z) / np.pi
    first_order = np.sinc(half_turns)  # sinc stays exact as the angle goes to 0
    second_order = np.sinc(half_turns / 2) ** 2 / 2
    return np.eye(3) + first_order * cross + second_order * cross @ cross


def nearest_rotation(matrices: Array) -> Array:
    """The proper rotations nearest to matrices of shape (..., 3, 3): never reflections."""
    u, _, vt = np.linalg.svd(matrices)
    u[..., -1] *= np.sign(np.linalg.det(u @ vt))[..., None]
    return u @ vt


def head_rotation(yaw: float, pitch: float, roll: float) -> Array:
    """Turn a head in the face frame. Degrees; positive is to its left, up, and to its right."""
    x, y, z = np.radians(np.diag([-pitch, yaw, roll]))
    return rotation_matrix(z) @ rotation_matrix(x) @ rotation_matrix(y)


def head_angles(rotation: Array) -> tuple[float, float, float]:
    """Yaw, pitch and roll in degrees: the inverse of `head_rotation`."""
    yaw = np.arctan2(-rotation[2, 0], rotation[2, 2])
    pitch = -np.arcsin(np.clip(rotation[2, 1], -1, 1))
    roll = np.arctan2(-rotation[0, 1], rotation[1, 1])
    return float(np.degrees(yaw)), float(np.degrees(pitch)), float(np.degrees(roll))


def unit(vectors: Array) -> Array:
    """Vectors of shape (..., 3) scaled to length 1. Zero stays zero."""
    return vectors * (1 / np.maximum(np.sqrt(dot(vectors, vectors)), 1e-12))[..., None]


def dot(a: Array, b: Array) -> Array:
    """Dot products along the last axis."""
    return np.einsum("...i,...i->...", a, b)


# Camera axes (y down, z away) to those of a face that looks into the lens, and back.
FACING_CAMERA = np.diag([1.0, -1.0, -1.0])
