"""Registered faces as tiles of a figure: from the front and the sides, plain or with a map."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from scan3d.analysis.landmarks import landmarked
from scan3d.analysis.registration import overlay_of
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.pose import head_rotation, unit
from scan3d.features.base import BaseFace
from scan3d.model.template import face_template
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise
from scan3d.view import pictures
from scan3d.view.figures import Figure, Row, Scale, Tile, file_titles, tile_pixels

YAWS = {"right side": 90, "front": 0, "left side": -90}  # degrees; the subject's own sides
MARGIN = 1.08  # a tile's width over the face's height
SUPERSAMPLING = 2  # so that edges are smooth
FINE_ENOUGH = 1500  # pixels of a tile, from which they are smooth without that
UNMEASURED = (170, 175, 185)  # a cool grey, unlike clay and unlike any colour of a scale
LAMP = unit(np.array([0, 0.4, 1]))  # in the midline, so that it favours neither side
CLAY_AMBIENT = 0.3
MAP_AMBIENT = 0.55
OUTLINE = 0.004  # of the tile's width
NEAR_MIDLINE = 6.0  # mm; a point that lies further over is hidden from the side
LEAST_CHANGE = 0.5  # mm, of a scale; a finer one would show mere noise in full colour


@dataclass(frozen=True, eq=False)
class Drawing:
    """The template on a face, upright and in mm, with what to show on it."""

    points: Array  # (n, 3)
    values: Array  # (n,) NaN where the face was not measured
    scale: Scale | None = None  # with none, it is clay
    outlined: Array | None = None  # (n,) the vertices to draw a line around
    landmarks: Mapping[str, Array] = field(default_factory=dict)
    estimated: frozenset[str] = frozenset()

    @classmethod
    def of(cls, face: BaseFace, marked: AlignedFace | None = None) -> "Drawing":
        """In clay, with the landmarks of `marked`."""
        overlay = overlay_of(face)
        values = np.where(overlay.measured | overlay.spanning, 0, np.nan)
        if marked is None:
            return cls(overlay.points, values)
        return cls(overlay.points, values, landmarks=marked.points, estimated=marked.estimated)

    def tile(self, title: str, view: str, side: int, framed_as: Array | None = None) -> Tile:
        """`side` pixels wide. Tiles that are `framed_as` the same points share a scale."""
        rotation = head_rotation(YAWS[view], 0, 0)
        frame = (self.points if framed_as is None else framed_as) @ rotation.T
        centre = (frame.min(0) + frame.max(0)) / 2
        width = MARGIN * np.ptp(frame, axis=0).max()

        turned = self.points @ rotation.T - centre
        fine = side * (1 if side >= FINE_ENOUGH else SUPERSAMPLING)
        image = self._drawn(turned, pictures.orthographic(turned, width, fine), fine)
        labels = {
            name: pictures.orthographic(rotation @ point - centre, width, side)
            for name, point in self.landmarks.items()
            if point[0] * np.sign(YAWS[view]) < NEAR_MIDLINE
        }
        image = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        return Tile(title, image, labels, self.estimated)

    def row(self, title: str, size: int) -> Row:
        """From the right, the front and the left."""
        side = tile_pixels(size, len(YAWS), with_bar=self.scale is not None)
        tiles = [self.tile(title if view == "front" else view, view, side) for view in YAWS]
        return Row(tiles, self.scale)

    def _drawn(self, turned: Array, pixels: Array, side: int) -> Array:
        triangles = face_template().triangles
        raster = rasterise(pixels, -turned[:, 2], triangles, (side, side))
        known = np.isfinite(self.values)
        outlined = np.zeros(len(known)) if self.outlined is None else self.outlined
        lamp = vertex_normals(turned, triangles) @ LAMP
        layers = raster.interpolate(np.c_[np.nan_to_num(self.values), known, outlined, lamp])
        sums, shares, inside, cosines = layers[raster.seen].T

        colours = pictures.CLAY
        if self.scale:
            colours = self.scale.colours(sums / shares.clip(1e-9))
        colours = np.where(shares[:, None] > 0.5, colours, UNMEASURED)
        ambient = MAP_AMBIENT if self.scale else CLAY_AMBIENT
        image = np.full((side, side, 3), pictures.PAPER, np.uint8)
        image[raster.seen] = pictures.lit(colours, cosines, ambient)

        region = np.zeros((side, side), np.uint8)
        region[raster.seen] = inside > 0.5
        contours, _ = cv2.findContours(region, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        return cv2.drawContours(image, contours, -1, pictures.INK, 1 + int(OUTLINE * side))


def landmark_figure(face: BaseFace, marked: AlignedFace | None, size: int) -> Figure:
    """From the front, and from the side that was measured better."""
    overlay = overlay_of(face)
    drawing = Drawing.of(face, marked or landmarked(face))
    left_lead = np.sign(face_template().points[:, 0]) @ overlay.measured / len(overlay.measured)
    view = "right side" if left_lead < -0.05 else "left side"
    side = tile_pixels(size, 2)
    (title,) = file_titles(face.name)
    return Figure([Row([drawing.tile(title, "front", side), drawing.tile(view, view, side)])], size)


def pair_row(before: BaseFace, after: BaseFace, size: int) -> Row:
    """Both from the front, then both from the side, at one scale."""
    side = tile_pixels(size, 4)
    frame = np.vstack([overlay_of(face).points for face in (before, after)])
    titled = list(zip((before, after), file_titles(before.name, after.name)))
    views = "front", "left side"
    return Row([Drawing.of(f).tile(t, view, side, frame) for view in views for f, t in titled])


def distance_scale(distances: Array) -> Scale:
    return Scale.suiting(distances, "mm outwards", LEAST_CHANGE)
