"""Iso-geodesic stripes and their 3DWW graphs (Berretti, Del Bimbo and Pala 2010)."""

from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.head import pose_and_weights
from scan3d.methods.walkthroughs import INDEXES, walkthroughs
from scan3d.model.head import DATA
from scan3d.surface import cylinder
from scan3d.surface.geodesics import Geodesics
from scan3d.surface.triangulate import grid_triangles

COUNT = 9
WIDTH = 10.0  # mm
PARTS = ("lower", "upper-left", "upper-right")
FIRST, SECOND = np.triu_indices(COUNT)
SOFT = 3.0  # mm over which a point passes from one stripe or part to the next
COARSE = 3  # cells between the vertices that the heat method runs on
TIP = (round(cylinder.TOP / cylinder.ROW_STEP), cylinder.MIDDLE)
WINDOW = np.s_[
    TIP[0] - 24 * COARSE : TIP[0] + 24 * COARSE + 1, 128 - 24 * COARSE : 128 + 24 * COARSE + 1
]
MOSTLY = 0.5  # the measured share of a stripe's part, below which its edges are left out


@dataclass(frozen=True, eq=False)
class Stripes:
    distance: Array = field(repr=False)  # mm from the nose tip, on the grid; NaN past the stripes
    graph: Array = field(repr=False)  # (3 parts, 45 pairs of stripes, 6 indexes)
    measured: Array = field(repr=False)  # (3, 9) the share of each part of each stripe

    def as_dict(self) -> dict[str, object]:
        edges = [
            {
                "part": part,
                "stripes": [int(a), int(b)],
                **dict(zip(INDEXES, values.round(5).tolist())),
            }
            for part, graph in zip(PARTS, self.graph)
            for a, b, values in zip(FIRST, SECOND, graph)
            if np.isfinite(values).all()
        ]
        return {
            "width": WIDTH,
            "measured": dict(zip(PARTS, self.measured.round(3).tolist())),
            "edges": edges,
        }


def stripes(face: AlignedFace, tools: Tools) -> Stripes:
    surface = cylinder.wrap(_at_rest(face, tools))[WINDOW]
    distance = np.full(cylinder.SHAPE, np.nan)
    distance[WINDOW] = _from_nose_tip(surface)
    across, down = np.gradient(surface, axis=(1, 0))
    areas = np.linalg.norm(np.cross(across, down), axis=2)
    # Every second cell, as on a chessboard, is plenty for shares of area.
    inside = (distance[WINDOW] < COUNT * WIDTH + SOFT) & (np.indices(areas.shape).sum(0) % 2 == 0)
    points, reach, seen = surface[inside], distance[WINDOW][inside], face.measured[WINDOW][inside]
    past = np.clip((reach - WIDTH * np.arange(COUNT + 1)[:, None]) / SOFT + 0.5, 0, 1)
    past[0] = 1
    left, upper = np.clip(points[:, :2].T / SOFT + 0.5, 0, 1)
    parts = np.array([1 - upper, upper * left, upper * (1 - left)])
    shares = parts[:, None] * (past[:-1] - past[1:]) * areas[inside]
    measured = shares @ seen / shares.sum(2).clip(1e-9)
    graph = np.array(
        [
            walkthroughs(points[part > 0], s[:, part > 0])[FIRST, SECOND]
            for part, s in zip(parts, shares)
        ]
    )
    graph[np.minimum(measured[:, FIRST], measured[:, SECOND]) < MOSTLY] = np.nan
    return Stripes(
        np.where((distance < COUNT * WIDTH) & np.isfinite(face.radius), distance, np.nan),
        graph,
        measured,
    )


def score(probe: AlignedFace, many: Many) -> Array:
    """Minus the log of the graphs' distance, whitened by how one person's graph varies."""
    gaps = many.rows(GRAPH) - GRAPH.of(probe, many.tools)
    known = np.isfinite(GRAPH.of(probe, many.tools))
    if known.mean() < 0.15:
        return np.full(len(many), np.nan)
    gaps, (habits, others, floor) = gaps[:, known], _variation()
    scaled = habits[:, known] / floor[known]
    within = np.diag(1 / floor[known]) - scaled.T @ np.linalg.solve(
        np.eye(len(habits)) + scaled @ habits[:, known].T, scaled
    )
    # Along these axes, two people differ by `apart` times the variance of one.
    apart, axes = np.linalg.eigh(others[:, known] @ within @ others[:, known].T)
    whitening = within @ others[:, known].T @ axes / np.sqrt(1 + apart.clip(0))
    lost = np.isnan(gaps)
    gaps, share = np.nan_to_num(gaps), 1 - lost.mean(1)
    # An edge that only the enrolled face lacks takes its likeliest value, given the others.
    for row, gone, pull in zip(gaps, lost, gaps @ within):
        if 0 < gone.mean() < MOSTLY:
            row[gone] = -np.linalg.solve(within[gone][:, gone], pull[gone])
    squares = ((gaps @ whitening) ** 2).sum(1) / (apart**2 / (1 + apart)).sum()
    return np.where(share > MOSTLY, -np.log(squares / share.clip(MOSTLY) ** 2 + 1e-4), np.nan)


@cache
def _variation() -> tuple[Array, Array, Array]:
    """Factors of how one person's graph varies and how people's do; each index's own variance."""
    with np.load(DATA / "stripes.npz") as file:
        return file["within"].astype(float), file["between"].astype(float), file["floor"]


def _at_rest(face: AlignedFace, tools: Tools) -> Array:
    """The grid with no gaps, and an open mouth closed, so that no path has to go round."""
    pose, weights = pose_and_weights(face, tools)
    head = -cylinder.draw(
        transformed(pose, tools.model.vertices(weights)), tools.model.triangles
    ).depth
    radius = np.where(
        face.measured,
        face.radius,
        inpaint(head) + np.nan_to_num(inpaint(face.measured_radius - head)),
    )
    mouth = np.zeros(cylinder.SHAPE, np.uint8)
    outline = cylinder.unwrap(
        np.array([face.points[name] for name in ("ch_r", "ls", "ch_l", "li")])
    )[0]
    cv2.fillConvexPoly(mouth, outline.round().astype(np.int32), 1)
    return cv2.GaussianBlur(
        inpaint(np.where(cv2.dilate(mouth, np.ones((3, 3))), np.nan, radius)), (0, 0), 1.0
    )


def _from_nose_tip(surface: Array) -> Array:
    coarse = surface[::COARSE, ::COARSE]
    mesh = Mesh(coarse.reshape(-1, 3), grid_triangles(coarse))
    distance = Geodesics(mesh).distances(np.zeros(3)).reshape(coarse.shape[:2])
    # The detour over a straight line is smooth, so it is that which is interpolated.
    detour = (distance - np.linalg.norm(coarse, axis=2)).astype(np.float32)
    rows, columns = np.indices(surface.shape[:2], np.float32) / COARSE
    return cv2.remap(
        detour, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    ) + np.linalg.norm(surface, axis=2)


GRAPH = Descriptor("stripes", 1, lambda face, tools: stripes(face, tools).graph)
