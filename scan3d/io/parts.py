"""Scenes of several parts, as one mesh."""

import numpy as np

from scan3d.core.scan import Cloud, Mesh, Scan
from scan3d.io.images import atlas
from scan3d.io.limits import within_limit

GREY = 128  # for parts with no colour among parts that have one


def merge(parts: list[Mesh]) -> Scan:
    if not parts:
        raise ValueError("it holds no surface of its own")
    within_limit(sum(len(part.points) for part in parts), "points")
    starts = np.cumsum([0] + [len(part.points) for part in parts])
    points, colours = np.vstack([part.points for part in parts]), None
    if any(part.colours is not None for part in parts):
        colours = np.vstack(
            [
                np.full(p.points.shape, GREY, np.uint8) if p.colours is None else p.colours
                for p in parts
            ]
        )
    triangles = np.vstack([part.triangles + start for part, start in zip(parts, starts)])
    if not len(triangles):
        return Cloud(points, colours=colours)
    texture = None
    if any(part.texture for part in parts):
        images = [part.texture.image if part.texture else None for part in parts]
        distinct = {id(image): image for image in images}
        which = np.repeat(
            [[*distinct].index(id(i)) for i in images], [len(p.triangles) for p in parts]
        )
        uv = [p.texture.uv if p.texture else np.zeros((len(p.triangles), 3, 2)) for p in parts]
        texture = atlas([*distinct.values()], np.vstack(uv), which)
    return Mesh(points, triangles, colours=colours, texture=texture)
