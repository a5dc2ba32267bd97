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
    plain = _plain_picture([part for part in parts if not part.texture])
    pictures = [part.texture.image if part.texture else plain for part in parts]
    distinct = {id(picture): picture for picture in pictures}
    tile_of = {identity: tile for tile, identity in enumerate(distinct)}
    tiles = [tile_of[id(picture)] for picture in pictures]
    which = np.repeat(tiles, [len(part.triangles) for part in parts])
    uv = np.vstack([_uv(part) for part in parts])
    return atlas([*distinct.values()], uv, which)


def _plain_picture(parts: list[Mesh]) -> Array | None:
    """One pixel, in the mean colour of these parts' vertices."""
    if not parts:
        return None
    mean = np.vstack([_colours(part) for part in parts]).mean(0)
    return mean.round().astype(np.uint8)[None, None]


def _uv(part: Mesh) -> Array:
    return part.texture.uv if part.texture else np.zeros((len(part.triangles), 3, 2))
