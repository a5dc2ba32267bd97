"""Find the faces in a picture, whatever their size and tilt."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.photo.networks import Detection, Pyramid, Square, detect, face_mesh

PRESENT = 6.0  # the mesh network's logit, from which its points are trusted
WORTH_A_LOOK = -0.7  # the detector's logit
TURNED = 0.9  # the logit by which a turned picture must be surer: it fits a profile fairly well
SURE = 1.1  # the detector's logit, from which a face with no mesh is taken for a profile
ZOOM = 2.6  # between one size of tile and the next; the detector spans more than this
SMALLEST_TILE = 130  # pixels
MOST_TILES = 700
MESH_MARGIN = 1.5  # the mesh network expects this much picture around a face
EYE_CORNERS = (33, 263)


class Found(NamedTuple):
    square: Square  # upright around the face
    mesh: Array | None  # (468, 2); None for a profile, where the mesh network fails
    detection: Detection


def find_faces(picture: Pyramid, *, every: bool = False, upright: bool = False) -> list[Found]:
    """Faces, largest first. Unless `every`, the search ends one size below the first face."""
    for angles in [(0,), (90, 270, 180, 45, 315)][: 2 - upright]:
        found: list[Found] = []
        for level, tiles in enumerate(_tiles(*picture.levels[0].shape[:2])):
            if angles != (0,) and level > 1:
                break
            enough = bool(found) and not every
            squares = (tile._replace(angle=np.radians(angle)) for tile in tiles for angle in angles)
            detections = [d for square in squares for d in detect(picture, square, WORTH_A_LOOK)]
            for detection in sorted(detections, key=lambda d: -d.confidence):
                if not any(_same(detection.square, face.square) for face in found):
                    faces = _confirmed(picture, detection, (0,) if upright else (0, 90, 180, 270))
                    found += [
                        new
                        for new in faces
                        if not any(_same(new.square, old.square) for old in found)
                    ]
            if enough:
                break
        if found:
            return sorted(found, key=lambda face: -face.square.side)
    return []


def follow(picture: Pyramid, square: Square) -> tuple[Square, Array, float]:
    """Settle the mesh on the face near `square`: its own square, its points, and their logit."""
    meshes = []
    for margin in 1.0, 1.0, 0.94, 1.06:
        mesh, presence = face_mesh(
            picture, square._replace(side=square.side * MESH_MARGIN * margin)
        )
        meshes.append(mesh)
        if presence < 0:
            return square, mesh, presence
        square = square_around(mesh)
    return square, np.mean(meshes[1:], 0), presence


def square_around(mesh: Array) -> Square:
    dx, dy = mesh[EYE_CORNERS[1]] - mesh[EYE_CORNERS[0]]
    axes = np.array([[dx, dy], [-dy, dx]]) / max(np.hypot(dx, dy), 1e-9)
    low, high = (mesh @ axes.T).min(0), (mesh @ axes.T).max(0)
    x, y = (low + high) / 2 @ axes
    return Square(x, y, (high - low).max(), np.arctan2(dy, dx))


def _confirmed(picture: Pyramid, detection: Detection, angles: tuple[int, ...]) -> list[Found]:
    # Both networks will take an upturned face for an upright one, but the detector is less sure.
    around = detection.square._replace(side=2.2 * detection.square.side)
    turns = (around._replace(angle=around.angle + angle) for angle in np.radians(angles))
    again = [
        d
        for square in turns
        for d in detect(picture, square, WORTH_A_LOOK)
        if _same(d.square, detection.square)
    ]
    if not again:
        return []
    detection = max(again, key=lambda d: d.confidence - TURNED * (d.square.angle != around.angle))
    dx, dy = detection.points[1] - detection.points[0]
    square, mesh, presence = follow(picture, detection.square._replace(angle=np.arctan2(dy, dx)))
    if presence > PRESENT and _same(square, detection.square):
        return [Found(square, mesh, detection)]
    return [Found(detection.square, None, detection)] if detection.confidence > SURE else []


def _same(a: Square, b: Square) -> bool:
    return bool(np.hypot(a.x - b.x, a.y - b.y) < 0.5 * max(a.side, b.side))


def _tiles(height: int, width: int) -> Iterator[list[Square]]:
    """The whole picture, with and without a border, then ever smaller overlapping tiles."""
    side = float(max(height, width))
    yield [Square((width - 1) / 2, (height - 1) / 2, side * margin) for margin in (1, 1.7)]
    while (side := side / ZOOM) >= SMALLEST_TILE:
        xs, ys = (
            np.linspace(side / 2, n - side / 2, max(int(np.ceil((n - side) / (0.6 * side))), 0) + 1)
            for n in (width, height)
        )
        if len(xs) * len(ys) > MOST_TILES:
            return
        yield [Square(x, y, side) for y in ys for x in xs]
