"""A face as a camera would see it, with what its texture lacks filled in."""

import cv2
import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import View
from scan3d.core.pose import head_rotation, rigid_transform, transformed, unit
from scan3d.model.head import HeadModel
from scan3d.photo.light import DARK, harmonics
from scan3d.photo.projection import USUAL_NEARNESS
from scan3d.surface import cylinder
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import Raster, rasterise

BACKGROUND = 110  # a middle grey
FRAME = 260.0  # mm across a picture from the front
FRAME_CENTRE = 8.0  # mm above the nose tip
PIVOT = np.array([0, 0, -50.0])  # a head turns about this point, and so stays in the picture
LAMP = np.array([4.5, 0.2, 0.3, 0.9, 0, 0, 0, 0, 0])  # harmonics of a light from the front
BRIGHTEST = 6  # log brightness, already past white

CONFIDENCE_SLOPE = 5  # confidence rises from 0 to 1 between incidence cosines of 1/5 and 2/5
SEAM_BLUR = 2  # cells over which the seen texture fades into the mirrored one
TINT_BLUR = 8  # cells: wide enough to hold the light and not the features
TINT_FADE = 0.05  # the weight of no tint at all, which wins where the halves share little
FALLBACK_WEIGHT = 1e-4  # keeps a thin strip that was seen, which fading the seams would erase


def front_view(size: int) -> View:
    """The face frame from straight ahead, in a picture `size` pixels wide."""
    pose = rigid_transform(np.eye(3), np.array([0, -FRAME_CENTRE, 0]))
    return View(pose, size / FRAME, USUAL_NEARNESS, centre=(size - 1) / 2)


def turned_view(size: int, yaw: float) -> View:
    """`front_view`, of a face that is turned by `yaw` degrees."""
    rotation = head_rotation(yaw, 0, 0)
    return front_view(size).of(rigid_transform(rotation, -rotation @ PIVOT))


def draw(points: Array, triangles: Array, view: View) -> Raster:
    """Rasterise a mesh in the square picture that `view` is centred on."""
    size = round(2 * view.centre + 1)
    depth = -transformed(view.pose, points)[:, 2]
    return rasterise(view.project(points), depth, triangles, (size, size))


def render(face: AlignedFace, view: View, light: Array | None = None) -> Array:
    """The face's texture or, with none or with a `light` (9,), its shape under that light."""
    mesh = cylinder.grid_mesh(face.radius)
    raster = draw(mesh.points, mesh.triangles, view)
    if light is None and face.texture is not None:
        image = _textured(raster, mesh.points, completed_texture(face.texture, face.measured))
    else:
        normals = vertex_normals(mesh.points, mesh.triangles)
        image = _shaded(raster, normals, LAMP if light is None else light)
    return on_background(image, raster)


def render_head(
    model: HeadModel, coefficients: Array, view: View, colours: Array, incidence: Array
) -> Array:
    """A fitted head, in colours on the mean head's chart that were seen at cosines `incidence`."""
    raster = draw(model.vertices(coefficients), model.triangles, view)
    texture = completed_texture(colours, texture_confidence(incidence))
    return on_background(_textured(raster, model.mean, texture), raster)


def on_background(image: Array, raster: Raster) -> Array:
    """The image as uint8 RGB, and grey wherever the raster is empty."""
    return np.where(raster.seen[..., None], image, BACKGROUND).astype(np.uint8)


def _textured(raster: Raster, points: Array, texture: Array) -> Array:
    """The raster in a texture on the grid, where its vertices lie as `points` (n, 3) unwrap."""
    cells = raster.interpolate(cylinder.unwrap(points)[0])
    x, y = np.moveaxis(cells, -1, 0).astype(np.float32)
    return cv2.remap(texture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _shaded(raster: Raster, normals: Array, light: Array) -> Array:
    """The raster in grey, from its vertices' normals (n, 3): the inverse of `log_brightness`."""
    brightness = harmonics(unit(raster.interpolate(normals))) @ light
    grey = np.exp(brightness.clip(0, BRIGHTEST)) - DARK
    return grey.clip(0, 255)[..., None].repeat(3, -1)


def texture_confidence(incidence: Array) -> Array:
    """Confidence (0 to 1) in colours seen at these cosines: glancing ones may be background."""
    return (CONFIDENCE_SLOPE * incidence - 1).clip(0, 1)


def completed_texture(texture: Array, confidence: Array) -> Array:
    """A texture (h, w, 3) with its unseen cells taken from its mirror image, seams blended.

    `confidence` (h, w) runs from 0 to 1. What neither half shows gets the colour around it.
    """
    colours = texture.astype(np.float32)
    confidence = confidence.astype(np.float32)
    faded = cv2.GaussianBlur(cv2.erode(confidence, np.ones((3, 3))), (0, 0), SEAM_BLUR)
    seen = np.minimum(faded, confidence)[..., None]

    mirrored = _tinted_mirror_image(colours, seen)
    mirrored_weight = seen[:, ::-1] * (1 - seen)
    total = seen + mirrored_weight + FALLBACK_WEIGHT * confidence[..., None]
    sums = colours * (total - mirrored_weight) + mirrored * mirrored_weight
    blend = sums / np.where(total > 0, total, np.nan)
    return np.nan_to_num(inpaint(blend)).clip(0, 255).astype(np.uint8)


def _tinted_mirror_image(colours: Array, seen: Array) -> Array:
    """The halves are lit differently, so add their local difference where both are `seen`."""
    mirrored = colours[:, ::-1]
    both_seen = np.minimum(seen, seen[:, ::-1])
    differences = (colours - mirrored) * both_seen
    sums = cv2.GaussianBlur(np.dstack([differences, both_seen]), (0, 0), TINT_BLUR)
    return mirrored + sums[..., :3] / (sums[..., 3:] + TINT_FADE)
