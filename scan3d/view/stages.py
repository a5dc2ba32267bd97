"""Sheets that show what was done to one face, and how two differ."""

import numpy as np

from scan3d.analysis.landmarks import landmarked
from scan3d.core.arrays import Array
from scan3d.core.photo import Photo
from scan3d.core.scan import Mesh, Scan
from scan3d.features.base import BaseFace
from scan3d.features.head import head_vertices
from scan3d.features.normals import normal_map
from scan3d.features.stripes import WIDTH, Stripes
from scan3d.matchers.shading import camera_and_light
from scan3d.photo.render import render
from scan3d.view import pictures
from scan3d.view.figures import Figure, Row, Tile, file_titles, tile_pixels


def stages_picture(source: Scan | Photo, face: BaseFace, stripes: Stripes) -> Array:
    aligned = landmarked(face)
    head = Mesh(head_vertices(face), face.models.head.triangles)
    landmarks_caption = "cleaned, with landmarks" if face.metric else "landmarks"
    filled_caption = "filled holes" if face.metric else "not seen"
    panels = {
        "input": pictures.input_picture(source, towards=aligned.transform[:3, :3]),
        landmarks_caption: pictures.portrait(aligned),
        "fitted head": pictures.face_picture(head),
        filled_caption: pictures.painted(aligned, pictures.filled_colours(aligned)),
        "normal map": pictures.boxed(pictures.normal_colours(normal_map(face))),
        "stripes": pictures.painted(aligned, pictures.stripe_colours(stripes.distance, WIDTH)),
    }
    if aligned.texture is None:
        return pictures.sheet(panels, 3)
    colours = np.where(aligned.measured[..., None], aligned.texture, pictures.GREY)
    panels["texture"] = pictures.painted(aligned, colours.astype(np.uint8))
    return pictures.sheet(panels, 4)


def portraits_figure(first: BaseFace, second: BaseFace, size: int) -> Figure:
    """Two faces that have no change to map. A scan is also shown as the other's photo would."""
    faces = first, second
    drawings = {}
    if first.metric != second.metric:
        drawings = _posed_as_photo(*sorted(faces, key=lambda face: not face.metric))
    side = tile_pixels(size, len(faces) + len(drawings))
    tiles = [
        Tile(title, pictures.portrait(face.aligned, side, landmarks=False))
        for face, title in zip(faces, file_titles(first.name, second.name))
    ]
    tiles += [Tile(title, pictures.boxed(image, side)) for title, image in drawings.items()]
    return Figure([Row(tiles)], size)


def _posed_as_photo(scan: BaseFace, photo: BaseFace) -> dict[str, Array]:
    view, light = camera_and_light(photo, scan)
    lit = render(scan.aligned, view, light)
    panels = {"the scan, posed and lit": lit}
    if scan.has_colour:
        panels["its texture, so posed"] = render(scan.aligned, view)
    return panels
