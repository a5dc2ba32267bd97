"""The head and shoulders, cut from MakeHuman's body, with their landmarks.

Places are in mm from the nose tip: x to the head's left, y up and z forward.
"""

from collections.abc import Sequence

import numpy as np
from makehuman import MakeHuman
from scipy.spatial import KDTree

from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise
from scan3d.surface.topology import curved_midpoints, split_edges

# MakeHuman's vertex under each landmark of the midline.
MIDLINE = {
    "prn": 5054,
    "n": 136,
    "sn": 343,
    "g": 227,
    "ls": 362,
    "sto": 474,
    "li": 492,
    "pg": 5162,
    "gn": 5225,
}
# The x and y of the left one of each pair, on the unadjusted mean.
PAIRED = {
    "en": (16.6, 33.2),
    "ex": (42.2, 34.6),
    "ch": (23.3, -32),
    "al": (17.4, 0.3),
    "ac": (18.5, -2.8),
    "pu": (30, 34.6),
    "bi": (13, 49),
    "bo": (54, 45),
}
REACH = 215  # below and to each side of the nose tip: takes in the shoulders
MIRROR = (-1, 1, 1)

# The left eye socket: a cylinder along z, whose front slopes back towards the temple.
SOCKET_CENTRE = (30, 34)
SOCKET_RADIUS = 24
SOCKET_BACK = -75
SOCKET_FRONT = -33
SOCKET_SLOPE = 0.6
SOCKET_SLOPE_START = 36  # in x

# Views are (yaw, pitch) in degrees.
ALL_VIEWS = [(yaw, pitch) for yaw in (-70, -35, 0, 35, 70) for pitch in (-15, 15)]
PIXELS_PER_MM = 4  # fine enough that the small triangles of the eyelids show
IMAGE_SHAPE = (1400, 1600)  # holds the head in any of the views
NOSE_PIXEL = 800  # the row and the column of the nose tip


class Bust:
    """A mesh of n vertices and m triangles, and the way to it from MakeHuman's body."""

    def __init__(self, source: MakeHuman, body: Array) -> None:
        body = body - body[MIDLINE["prn"]]

        # MakeHuman's eyeballs are coarse, so they are subdivided once.
        coarse_eyes = source.triangles("helper-l-eye", "helper-r-eye")
        eyes, self._eye_edges = split_edges(coarse_eyes, len(body))
        body = np.vstack([body, curved_midpoints(body, coarse_eyes, self._eye_edges)])

        triangles = np.vstack([source.triangles("body", "helper-upper-teeth"), eyes])
        in_reach = (body[:, 1] > -REACH) & (np.abs(body[:, 0]) < REACH)
        triangles = triangles[in_reach[triangles].all(1)]
        triangles = _without_eye_sockets(body, triangles)
        self._body_vertices, renumbered = np.unique(triangles, return_inverse=True)

        self.mean = body[self._body_vertices]  # (n, 3)
        self.triangles = renumbered.reshape(-1, 3)  # (m, 3)
        self.normals = vertex_normals(self.mean, self.triangles)  # (n, 3)
        self.is_eye = np.isin(self._body_vertices, eyes)  # (n,)
        self.is_tooth = np.isin(self._body_vertices, source.triangles("helper-upper-teeth"))
        _, self.opposite = KDTree(self.mean).query(self.mean * MIRROR)  # (n,) each one's twin

    def cut(self, body_offsets: Array) -> Array:
        """The bust's part (n, 3) of a target of the whole body."""
        at_eye_midpoints = body_offsets[self._eye_edges].mean(1)
        return np.vstack([body_offsets, at_eye_midpoints])[self._body_vertices]

    def mirrored(self, offsets: Array) -> Array:
        """Offsets (..., n, 3) with left and right exchanged."""
        return offsets[..., self.opposite, :] * MIRROR

    def visible_areas(self, views: Sequence[tuple[int, int]]) -> Array:
        """The area (m,) of each triangle, or 0 if it shows in none of the views."""
        a, b, c = self.mean[self.triangles].transpose(1, 0, 2)
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        return areas * _visible(self.mean, self.triangles, views)

    def landmarks(self) -> dict[str, int]:
        """The vertex of each landmark."""
        landmarks = {
            name: int(np.searchsorted(self._body_vertices, vertex))
            for name, vertex in MIDLINE.items()
        }
        from_front = _visible(self.mean, self.triangles, [(0, 0)])
        front_vertices = np.unique(self.triangles[from_front])
        for name, place in PAIRED.items():
            on_eyeball = name == "pu"
            candidates = front_vertices[self.is_eye[front_vertices] == on_eyeball]
            distances = np.linalg.norm(self.mean[candidates, :2] - place, axis=1)
            left = candidates[distances.argmin()]
            landmarks[f"{name}_r"] = self.opposite[left]
            landmarks[f"{name}_l"] = left
        return landmarks


def _without_eye_sockets(vertices: Array, triangles: Array) -> Array:
    """Sockets and the backs of the eyeballs are never seen, and would only take space."""
    x, y, z = vertices.T
    from_axis = np.linalg.norm(np.abs(vertices[:, :2]) - SOCKET_CENTRE, axis=1)
    front = SOCKET_FRONT - SOCKET_SLOPE * (np.abs(x) - SOCKET_SLOPE_START).clip(0)
    hidden = (from_axis < SOCKET_RADIUS) & (y > 0) & (z > SOCKET_BACK) & (z < front)
    hidden[triangles[_visible(vertices, triangles, ALL_VIEWS)]] = False
    return triangles[~hidden[triangles].any(1)]


def _visible(vertices: Array, triangles: Array, views: Sequence[tuple[int, int]]) -> Array:
    """Which triangles (m,) show in at least one of these orthographic views."""
    visible = np.zeros(len(triangles), bool)
    for yaw, pitch in views:
        turned = vertices @ head_rotation(yaw, pitch, 0).T
        pixels = PIXELS_PER_MM * turned[:, :2] + NOSE_PIXEL
        raster = rasterise(pixels, -turned[:, 2], triangles, IMAGE_SHAPE)
        visible[raster.triangle[raster.seen]] = True
    return visible
