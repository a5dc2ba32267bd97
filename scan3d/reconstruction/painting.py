"""The head model painted in a photo's own colours, for what the photo does not show.

Colours are logarithms, so light is added to them.
"""

import numpy as np

from scan3d.clean.holes import inpaint
from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.reconstruction.canvas import Canvas, ramp
from scan3d.reconstruction.halves import Half, mean_colours

LEAST_WEIGHT = 0.02  # of a pixel that tells a colour
FEWEST_PIXELS = 12
USUAL_SKIN = np.array([5.2, 5.0, 4.85])
LIP_TINT = np.array([-0.1, -0.35, -0.25])  # beside the skin, if no lip shows
BROW_SHARE = 0.5  # the model's brows are seldom just where the person's are

# The light, from the front and a little above.
LAMP = np.array([0, 0.15, 0.4])
LAMP_BLUR = 8.0  # mm; the model's own creases are not the person's
# Hollows are dark. By the mm of blur, the loss for each mm below the blurred surface.
HOLLOWS = {2.0: 0.18, 7.0: 0.04}
DEEPEST_HOLLOW = 6.0  # mm
HOLLOW_TINT = np.array([0.85, 1.05, 1.1])  # skin scatters red into them

# In mm.
IRIS_RADIUS = 5.8
PUPIL_RADIUS = 2.2
IRIS_EDGE = 0.5
IRIS_OPACITY = 0.85
IRIS_QUANTILE = 0.25  # of the colours there, which a profile mixes with the white's and the lids'
IRIS_DARKNESS = 0.6  # the least, beside the skin
PUPIL_DARKNESS = 0.7  # beside the iris
WHITE = np.array([5.15, 5.1, 5.05])
WHITE_BY_SKIN = 0.6  # how far the white follows the skin's brightness, as both do the light's
WHITE_OPACITY = 0.3
WHITE_INSET = (0.2, 1.6)  # from the lids, which shade it


def painted_head(canvas: Canvas, halves: tuple[Half, Half]) -> Array:
    """(h, w, 3): skin, lips, brows and hair in their median colours, under a soft light."""
    lamp = (unit(canvas.blurred(canvas.normals, LAMP_BLUR)) @ LAMP)[..., None]
    weights = np.array([half.weights for half in halves])
    albedo = mean_colours(halves, weights) - lamp
    is_seen = weights.sum(0) > LEAST_WEIGHT
    is_matte = is_seen & np.any([half.matte > 0 for half in halves], 0)

    skin = _median(albedo[canvas.plain & is_seen], USUAL_SKIN)
    lips = _median(albedo[(canvas.lips > 0.6) & is_matte], skin + LIP_TINT)
    brows = _median(albedo[(canvas.brows > 0.6) & is_seen], skin)
    hair = _median(albedo[(canvas.scalp > 0.6) & is_seen], skin)
    painted = np.broadcast_to(skin, albedo.shape)
    for share, colour in (
        (canvas.lips, lips),
        (BROW_SHARE * canvas.brows, brows),
        (canvas.scalp, hair),
    ):
        painted = painted + share[..., None] * (colour - painted)
    return (painted + lamp - _hollows(canvas)[..., None] * HOLLOW_TINT).astype(np.float32)


def with_eyes(canvas: Canvas, picture: Array) -> Array:
    """From the side an iris is a sliver, so a round one is drawn in its colour, and the white."""
    rows, columns = np.indices(canvas.seen.shape)
    radii = np.min([np.hypot(columns - x, rows - y) for x, y in canvas.pupils], 0) / canvas.scale
    around = picture[canvas.eyes & (radii < IRIS_RADIUS + 1)]
    if len(around) < FEWEST_PIXELS:  # the eyes are shut
        return picture
    skin = _median(picture[canvas.plain], USUAL_SKIN)
    iris = np.minimum(np.quantile(around, IRIS_QUANTILE, 0), skin - IRIS_DARKNESS)
    pupil = ramp(radii, PUPIL_RADIUS + IRIS_EDGE, PUPIL_RADIUS - IRIS_EDGE)
    disc = ramp(radii, IRIS_RADIUS + IRIS_EDGE, IRIS_RADIUS - IRIS_EDGE)
    white = WHITE + WHITE_BY_SKIN * (skin.mean() - WHITE.mean())
    opacity = WHITE_OPACITY * (1 - disc) * ramp(canvas.inset(canvas.eyes), *WHITE_INSET)
    picture = picture + opacity[..., None] * (white - picture)
    opacity = IRIS_OPACITY * disc * canvas.blurred(canvas.eyes, IRIS_EDGE)
    return picture + opacity[..., None] * (iris - PUPIL_DARKNESS * pupil[..., None] - picture)


def _hollows(canvas: Canvas) -> Array:
    """The log brightness (h, w) that the face loses to ambient occlusion."""
    depth = inpaint(np.where(canvas.inset(canvas.seen) > 1, canvas.depth, np.float32(np.nan)))
    losses = [
        loss * (canvas.blurred(depth, sigma) - depth).clip(0, DEEPEST_HOLLOW)
        for sigma, loss in HOLLOWS.items()
    ]
    return np.sum(losses, 0) * canvas.on_face


def _median(colours: Array, otherwise: Array) -> Array:
    return np.median(colours, 0) if len(colours) >= FEWEST_PIXELS else otherwise
