"""A fitted head drawn from the front, as the chart on which a frontal picture is put together."""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.core.pose import unit
from scan3d.model.head import HeadModel, above_neck
from scan3d.model.mask import face_mask
from scan3d.photo.backdrop import inset
from scan3d.photo.render import draw
from scan3d.surface.normals import vertex_normals

# In mm.
MASK_FADE = 5.0  # inside the mask's border, over which it takes over from the head
LIDS = 4.0  # around an eye, which is not plain skin
EYES_ABOVE = 10.0  # the nose tip; the teeth below share the whites' colour
PAINTED = 0.1  # share of a lip's, brow's or hair's colour, past which a pixel is not plain skin


def ramp(values: Array, zero: float | Array, one: float | Array) -> Array:
    """From 0 to 1 between two values, and level beyond them."""
    return ((values - zero) / (one - zero)).clip(0, 1)


class Canvas:
    """The face is the mask's, which has no slit, and the ears and the scalp are the head's."""

    def __init__(self, model: HeadModel, head: Array, face: Array, view: View) -> None:
        """`head` and `face` are the model's vertices and the mask's, in the frame `view` sees."""
        mask = face_mask(model)
        self.scale = view.scale  # pixels a millimetre
        self._head = draw(
            head, model.triangles[above_neck(model.mean[model.triangles]).all(1)], view
        )
        self._face = draw(face, mask.triangles, view)
        self.seen = self._head.seen | self._face.seen
        faded = ramp(self.inset(self._face.seen), 0, MASK_FADE)
        self.on_face = np.where(self._head.seen, faded, self._face.seen).astype(np.float32)

        self.places = self.interpolate(model.mean, mask.mean)  # on the mean head
        self.depth = self.interpolate(head[:, 2:], face[:, 2:])[..., 0]
        normals = vertex_normals(head, model.triangles), vertex_normals(face, mask.triangles)
        self.normals = unit(self.interpolate(*normals))
        self.pupils = view.project(head[model.landmark_numbers(["pu_r", "pu_l"])])

        regions = np.stack([model.region(name) for name in ("lips", "brows", "scalp")], 1)
        shares = self.interpolate(regions, mask.carried(regions))
        self.lips, self.brows, self.scalp = np.moveaxis(shares, -1, 0)
        is_white = self._head.interpolate(model.region("whites")[:, None])[..., 0] > 0.5
        self.eyes = is_white & (self.places[..., 1] > EYES_ABOVE)
        self.plain = self._face.seen & (shares.max(2) < PAINTED) & (self.inset(~self.eyes) > LIDS)

    def interpolate(self, of_head: Array, of_face: Array) -> Array:
        """An image (h, w, d) of values at the head's vertices (n, d) and at the mask's."""
        behind = self._head.interpolate(of_head).astype(np.float32)
        front = self._face.interpolate(of_face).astype(np.float32)
        return behind + self.on_face[..., None] * (front - behind)

    def inset(self, region: Array) -> Array:
        """The mm by which each pixel lies inside a region."""
        return inset(region) / np.float32(self.scale)

    def blurred(self, image: Array, sigma: float) -> Array:
        """By a Gaussian of `sigma` mm."""
        return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma * self.scale)

    def local_mean(self, image: Array, weights: Array, sigma: float) -> Array:
        """Of an image (h, w, c), within about `sigma` mm. It fades to 0 far from any weight."""
        sums = self.blurred(np.dstack([image * weights[..., None], weights]), sigma)
        return sums[..., :-1] / (sums[..., -1:] + 0.01)
