"""A face as a camera would see it."""

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import View
from scan3d.core.pose import rigid_transform, transformed, unit
from scan3d.model.head import HeadModel
from scan3d.photo.camera_fit import USUAL_NEARNESS
from scan3d.photo.light import DARK, harmonics
from scan3d.surface import cylinder
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import Raster, rasterise

BACKGROUND = 110
FRAME = 260.0  # mm across a picture from the front
LAMP = np.array([4.5, 0.2, 0.3, 0.9, 0, 0, 0, 0, 0])  # harmonics of a light from the front


def front_view(size: int) -> View:
    return View(
        rigid_transform(np.eye(3), np.array([0.0, -8, 0])),
        size / FRAME,
        USUAL_NEARNESS,
        (size - 1) / 2,
    )


def draw(points: Array, triangles: Array, view: View) -> Raster:
    size = round(2 * view.centre + 1)
    return rasterise(
        view.project(points), -transformed(view.pose, points)[:, 2], triangles, (size, size)
    )


def render(face: AlignedFace, view: View, light: Array | None = None) -> Array:
    """The face's texture or, with none or with a `light`, its shape under that light."""
    mesh = cylinder.grid_mesh(face.radius)
    raster = draw(mesh.points, mesh.triangles, view)
    if light is None and face.texture is not None:
        x, y = np.moveaxis(raster.interpolate(cylinder.unwrap(mesh.points)[0]), -1, 0).astype(
            np.float32
        )
        image = cv2.remap(
            whole_texture(face.texture, face.measured),
            x,
            y,
            cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_REPLICATE,
        )
    else:
        normals = unit(raster.interpolate(vertex_normals(mesh.points, mesh.triangles)))
        image = np.exp((harmonics(normals) @ (LAMP if light is None else light)).clip(0, 6))[
            ..., None
        ] - (DARK,) * np.ones(3)
    return np.where(raster.seen[..., None], image.clip(0, 255), BACKGROUND).astype(np.uint8)


def render_head(
    model: HeadModel, weights: Array, view: View, colours: Array, square: Array
) -> Array:
    """A fitted head in colours from the mean head's chart, seen as squarely as `square`."""
    raster = draw(model.vertices(weights), model.triangles, view)
    x, y = np.moveaxis(raster.interpolate(cylinder.unwrap(model.mean)[0]), -1, 0).astype(np.float32)
    image = cv2.remap(
        whole_texture(colours, seen_well(square)),
        x,
        y,
        cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    return np.where(raster.seen[..., None], image, BACKGROUND).astype(np.uint8)


def seen_well(square: Array) -> Array:
    """Trust (0 to 1) in colours seen at these cosines: glancing ones may be background."""
    return (5 * square - 1).clip(0, 1)


def whole_texture(texture: Array, trust: Array) -> Array:
    """A texture on the grid with its unseen cells taken from the other half, seams blended.

    `trust` runs from 0 to 1. What neither half shows gets the colour around it.
    """
    trust = trust.astype(np.float32)
    own = np.minimum(cv2.GaussianBlur(cv2.erode(trust, np.ones((3, 3))), (0, 0), 2), trust)[
        ..., None
    ]
    colours, both = texture.astype(np.float32), np.minimum(own, own[:, ::-1])
    # The halves are lit differently: the borrowed one is tinted to match where both are seen.
    sums = cv2.GaussianBlur(np.dstack([(colours - colours[:, ::-1]) * both, both]), (0, 0), 8)
    borrowed, other = (
        colours[:, ::-1] + sums[..., :3] / (sums[..., 3:] + 0.05),
        own[:, ::-1] * (1 - own),
    )
    total = own + other + 1e-4 * trust[..., None]
    blend = (colours * (total - other) + borrowed * other) / np.where(total > 0, total, np.nan)
    return np.nan_to_num(inpaint(blend)).clip(0, 255).astype(np.uint8)
