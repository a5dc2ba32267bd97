"""A photo's face, turned to the front.

The picture is the head model in the person's colours, plus whatever the photo or its mirror image
shows beyond that. Only the second part is blended and filled, so a gap keeps the model's features.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import View
from scan3d.model.head import HeadModel
from scan3d.model.mask import face_mask
from scan3d.photo.aligned_face import portrait_fit
from scan3d.photo.backdrop import extended
from scan3d.photo.lift import vertex_pixels
from scan3d.photo.projection import Y_DOWN
from scan3d.photo.render import BACKGROUND, front_view
from scan3d.reconstruction.blending import Layer, blended, pixels_of
from scan3d.reconstruction.canvas import Canvas, ramp
from scan3d.reconstruction.halves import LIGHT_WIDTH, Half, Surfaces, lifted_halves, mean_colours
from scan3d.reconstruction.painting import painted_head, with_eyes

SIDE = 400  # pixels of the canvas: as fine as the finest crop
MIRRORED = 0.3  # the weight of the other half, where both show equally well
SEAM_REACH = 6.0  # mm over which the halves' colours are evened out
OUTLINE_BLUR = 0.4  # mm
SHOWN = 0.05  # the weight from which a pixel counts as shown
HAIRY = 0.3  # the share of the scalp's colour, past which a pixel keeps its own hue

# A profile. In mm, with places on the left half of the mean head.
PROFILE_YAW = 55  # degrees, past which a face with no mesh is one
PROFILE_SMOOTHING = 1.5  # of where each pixel comes from; the model's creases would tear the photo
PROFILE_BLUR = 0.7
# Features came out too far to the side, so each is read further back. Tuned on London's profiles.
SET_BACK = (  # by how much, at which x and y, and within how far along each
    (3.5, (35, 30), (14, 7)),  # the eye
    (1.5, (35, 49), (20, 7)),  # the brow
    (1.5, (20, -3), (7, 9)),  # the wing of the nose
    (1.0, (26, -38), (10, 10)),  # the corner of the mouth
)
# Strips down the middle, where the brow or the outline's sheen would be drawn out across the face.
STRIP_HALF_WIDTH = (19, 11)  # where a strip starts, and where it is whole
STRIP_TOP = (15, 25)  # likewise in height, from between the eyes upwards
STRIP_CHIN = (-45, -49)


@dataclass(frozen=True, eq=False)
class Frontal:
    pixels: Array = field(repr=False)  # uint8 RGB
    filled: Array = field(repr=False)  # which pixels the photo did not show
    made_up: float  # their share of the head
    mirrored: float  # the part of that share which the other half did show


def frontal_picture(model: HeadModel, face: AlignedFace, size: int) -> Frontal:
    """The fitted head from straight ahead, in the photo's colours, `size` pixels wide."""
    is_profile = not len(portrait_fit(face).portrait.mesh) and abs(face.quality.yaw) > PROFILE_YAW
    canvas, halves = _laid_out(model, face, is_profile=is_profile)
    painted = painted_head(canvas, halves)
    own, mirrored = _beyond_painted(canvas, halves, painted)
    trust = 1 - _strips(canvas) if is_profile else 1
    layers = [
        Layer(own.colours, trust * own.weights),
        Layer(mirrored.colours, MIRRORED * trust * mirrored.weights),
    ]
    picture = painted + blended(layers, SEAM_REACH * canvas.scale)
    if is_profile:
        picture = with_eyes(canvas, canvas.blurred(picture, PROFILE_BLUR))

    opacity = canvas.blurred(canvas.seen, OUTLINE_BLUR)[..., None]
    pixels = BACKGROUND + opacity * (extended(pixels_of(picture), canvas.seen) - float(BACKGROUND))
    filled = canvas.seen & (trust * own.weights < SHOWN)
    by_mirror = filled & (trust * mirrored.weights >= SHOWN)
    return Frontal(
        pixels=_resized(pixels, size).round().clip(0, 255).astype(np.uint8),
        filled=_resized(filled, size) > 0.5,
        made_up=float(filled.sum() / canvas.seen.sum()),
        mirrored=float(by_mirror.sum() / canvas.seen.sum()),
    )


def _laid_out(
    model: HeadModel, face: AlignedFace, *, is_profile: bool
) -> tuple[Canvas, tuple[Half, Half]]:
    assert face.portrait is not None and face.fit is not None
    portrait = portrait_fit(face).portrait
    view = portrait.view
    coefficients = face.fit.coefficients
    mask = face_mask(model)
    vertices = Surfaces(model.vertices(coefficients), mask.vertices(coefficients))
    if is_profile:
        drawn = vertices
        head_pixels = view.project(vertices.head + _set_back(model.mean))
        pixels = Surfaces(head_pixels, view.project(vertices.face + _set_back(mask.mean)))
    else:
        head_pixels = vertex_pixels(model, face.portrait, face.fit.pose, coefficients)
        warp = head_pixels - view.project(vertices.head)
        pixels = Surfaces(head_pixels, view.project(vertices.face) + mask.carried(warp))
        offsets = _across_view(warp, view)  # what the fit missed is the person's own
        drawn = Surfaces(vertices.head + offsets, vertices.face + mask.carried(offsets))
    canvas = Canvas(model, *drawn, front_view(SIDE).of(face.fit.pose))
    smoothing = PROFILE_SMOOTHING if is_profile else 0
    return canvas, lifted_halves(model, canvas, portrait, vertices, pixels, smoothing)


def _across_view(shifts: Array, view: View) -> Array:
    """The motions (n, 3) in mm that `view` sees as shifts (n, 2) in pixels."""
    return shifts * Y_DOWN / view.scale @ view.pose[:2, :3]


def _set_back(mean: Array) -> Array:
    """Offsets (n, 3) for the mean head's points."""
    places = np.c_[np.abs(mean[:, 0]), mean[:, 1]]
    offsets = np.zeros(mean.shape)
    for depth, centre, widths in SET_BACK:
        offsets[:, 2] -= depth * np.exp(-(((places - centre) / widths) ** 2).sum(1) / 2)
    return offsets


def _beyond_painted(canvas: Canvas, halves: tuple[Half, Half], painted: Array) -> list[Half]:
    """Each half less the painted head. Skin at a graze may darken the picture, and no more."""
    matte = np.array([half.matte for half in halves])
    mean = mean_colours(halves, matte)
    tone = canvas.local_mean(mean - painted, matte.sum(0) * canvas.plain, LIGHT_WIDTH)
    is_skin = (canvas.on_face > 0) & (canvas.scalp < HAIRY)
    skin = canvas.blurred(is_skin, 1)

    results = []
    for half in halves:
        residuals = half.colours - painted
        shade = (residuals - tone).mean(2, keepdims=True)
        shade -= shade.clip(0) * (1 - canvas.lips[..., None])  # teeth may show there
        doubt = (skin * (1 - half.matte))[..., None]
        results.append(half._replace(colours=residuals + doubt * (tone + shade - residuals)))
    return results


def _strips(canvas: Canvas) -> Array:
    x, y, _ = np.moveaxis(canvas.places, -1, 0)
    along = np.maximum(ramp(y, *STRIP_TOP), ramp(y, *STRIP_CHIN) * (1 - canvas.lips))
    return along * ramp(np.abs(x), *STRIP_HALF_WIDTH)


def _resized(image: Array, size: int) -> Array:
    interpolation = cv2.INTER_AREA if size < SIDE else cv2.INTER_CUBIC
    return cv2.resize(image.astype(np.float32), (size, size), interpolation=interpolation)
