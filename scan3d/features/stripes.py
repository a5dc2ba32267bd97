"""Iso-geodesic stripes and their 3DWW graphs (Berretti, Del Bimbo and Pala 2010)."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.features.base import BaseFace
from scan3d.features.head import head_vertices
from scan3d.features.walkthroughs import INDEXES, walkthroughs
from scan3d.surface import cylinder
from scan3d.surface.geodesics import Geodesics
from scan3d.surface.triangulate import grid_triangles

COUNT = 9
WIDTH = 10.0  # mm
PARTS = ("lower", "upper-left", "upper-right")
FIRST, SECOND = np.triu_indices(COUNT)  # the two stripes of each edge
SOFT = 3.0  # mm over which a point passes from one stripe or part to the next
MOSTLY = 0.5  # the measured share of a stripe's part, below which its edges are left out
COARSE = 3  # cells between the vertices that the heat method runs on
REACH = 24 * COARSE  # cells from the nose tip: as far as the last stripe can lie
TIP_ROW = round(cylinder.TOP / cylinder.ROW_STEP)
TIP_COLUMN = cylinder.SHAPE[1] // 2
WINDOW = np.s_[TIP_ROW - REACH : TIP_ROW + REACH + 1, TIP_COLUMN - REACH : TIP_COLUMN + REACH + 1]
LIPS = ("ch_r", "ls", "ch_l", "li")
BLUR = 1.0  # cells; noise would lengthen every path


@dataclass(frozen=True, eq=False)
class Stripes:
    distance: Array = field(repr=False)  # mm from the nose tip, on the grid; NaN past the stripes
    graph: Array = field(repr=False)  # (3 parts, 45 pairs of stripes, 6 indexes)
    measured: Array = field(repr=False)  # (3, 9) the share of each part of each stripe

    def as_dict(self) -> dict[str, object]:
        edges = []
        for part, graph in zip(PARTS, self.graph):
            for first, second, values in zip(FIRST.tolist(), SECOND.tolist(), graph):
                if np.isfinite(values).all():
                    indexes = dict(zip(INDEXES, values.round(5).tolist()))
                    edges.append({"part": part, "stripes": [first, second], **indexes})
        measured = dict(zip(PARTS, self.measured.round(3).tolist()))
        return {"width": WIDTH, "measured": measured, "edges": edges}


def stripes_of(face: BaseFace) -> Stripes:
    surface = cylinder.wrap(_closed_radius(face))[WINDOW]
    distance = np.full(cylinder.SHAPE, np.nan)
    distance[WINDOW] = _from_nose_tip(surface)

    # Every second cell, as on a chessboard, is plenty for shares of area.
    is_black = np.indices(surface.shape[:2]).sum(0) % 2 == 0
    used = is_black & (distance[WINDOW] < COUNT * WIDTH + SOFT)
    points = surface[used]
    in_part = _part_memberships(points)
    in_stripe = _stripe_memberships(distance[WINDOW][used])
    shares = in_part[:, None] * in_stripe * _cell_areas(surface)[used]

    graph = np.empty((len(PARTS), len(FIRST), len(INDEXES)))
    for part, inside in enumerate(in_part > 0):
        graph[part] = walkthroughs(points[inside], shares[part][:, inside])[FIRST, SECOND]
    measured = shares @ face.aligned.measured[WINDOW][used] / shares.sum(2).clip(1e-9)
    graph[np.minimum(measured[:, FIRST], measured[:, SECOND]) < MOSTLY] = np.nan

    is_striped = (distance < COUNT * WIDTH) & np.isfinite(face.aligned.radius)
    return Stripes(np.where(is_striped, distance, np.nan), graph, measured)


def _closed_radius(face: BaseFace) -> Array:
    """The grid with no gaps, and an open mouth closed, so that no path has to go round."""
    aligned = face.aligned
    head = -cylinder.draw(head_vertices(face), face.models.head.triangles).depth
    bridged = inpaint(head) + np.nan_to_num(inpaint(aligned.measured_radius - head))
    radius = np.where(aligned.measured, aligned.radius, bridged)

    outline = cylinder.unwrap(np.array([aligned.points[name] for name in LIPS]))[0]
    mouth = np.zeros(cylinder.SHAPE, np.uint8)
    cv2.fillConvexPoly(mouth, outline.round().astype(np.int32), 1)
    mouth = cv2.dilate(mouth, np.ones((3, 3)))
    return cv2.GaussianBlur(inpaint(np.where(mouth, np.nan, radius)), (0, 0), BLUR)


def _from_nose_tip(surface: Array) -> Array:
    """Geodesic distances on a grid of points (height, width, 3)."""
    coarse = surface[::COARSE, ::COARSE]
    mesh = Mesh(coarse.reshape(-1, 3), grid_triangles(coarse))
    distance = Geodesics(mesh).distances(np.zeros(3)).reshape(coarse.shape[:2])
    # The detour over a straight line is smooth, so it is that which is interpolated.
    detour = (distance - np.linalg.norm(coarse, axis=2)).astype(np.float32)
    rows, columns = np.indices(surface.shape[:2], np.float32) / COARSE
    detour = cv2.remap(detour, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return detour + np.linalg.norm(surface, axis=2)


def _part_memberships(points: Array) -> Array:
    """How far (3, n) each point belongs to each of `PARTS`."""
    left, upper = np.clip(points[:, :2].T / SOFT + 0.5, 0, 1)
    return np.array([1 - upper, upper * left, upper * (1 - left)])


def _stripe_memberships(distances: Array) -> Array:
    """How far (9, n) each point belongs to each stripe."""
    borders = WIDTH * np.arange(COUNT + 1)[:, None]
    past_border = np.clip((distances - borders) / SOFT + 0.5, 0, 1)
    past_border[0] = 1
    return past_border[:-1] - past_border[1:]


def _cell_areas(surface: Array) -> Array:
    across, down = np.gradient(surface, axis=(1, 0))
    return np.linalg.norm(np.cross(across, down), axis=2)
