"""Scenes of several parts, as one mesh."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Cloud, Mesh, Scan, Texture
from scan3d.io.limits import within_limit
from scan3d.io.textures import GREY, atlas


def merge(parts: list[Mesh]) -> Scan:
    if not parts:
        raise ValueError("it holds no surface of its own")
    within_limit(sum(len(part.points) for part in parts), "points")
    whole = parts[0] if len(parts) == 1 else _joined(parts)
    return whole if len(whole.triangles) else Cloud(whole.points, colours=whole.colours)


def _joined(parts: list[Mesh]) -> Mesh:
    starts = np.cumsum([0] + [len(part.points) for part in parts])
    points = np.vstack([part.points for part in parts])
    triangles = np.vstack([part.triangles + start for part, start in zip(parts, starts)])
    colours = None
    if any(part.colours is not None for part in parts):
        colours = np.vstack([_colours(part) for part in parts])
    surfaces = [part for part in parts if len(part.triangles)]
    texture = _joined_texture(surfaces) if any(part.texture for part in surfaces) else None
    return Mesh(points, triangles, colours=colours, texture=texture)


def _colours(part: Mesh) -> Array:
    return np.full(part.points.shape, GREY, np.uint8) if part.colours is None else part.colours


def _joined_texture(parts: list[Mesh]) -> Texture | None:
    """A tile for each picture. The parts that have none share one, in their mean colour."""
    bare = [_colours(part) for part in parts if not part.texture]
    plain = np.vstack(bare).mean(0).round().astype(np.uint8)[None, None] if bare else None
    pictures = [part.texture.image if part.texture else plain for part in parts]
    distinct = {id(picture): picture for picture in pictures}
    tiles = [[*distinct].index(id(picture)) for picture in pictures]
    which = np.repeat(tiles, [len(part.triangles) for part in parts])
    uv = [p.texture.uv if p.texture else np.zeros((len(p.triangles), 3, 2)) for p in parts]
    return atlas([*distinct.values()], np.vstack(uv), which)
