"""What structure from motion solves for: one face, and a camera and a light for each shot."""

from dataclasses import dataclass
from functools import cached_property

from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait, View
from scan3d.model.head import HeadModel
from scan3d.model.mask import Mask, face_mask
from scan3d.photo.contours import Sight
from scan3d.photo.projection import Observations
from scan3d.surface.normals import vertex_normals


@dataclass(frozen=True, eq=False)
class Shot:
    """One photo or frame. Its view is a true pinhole's, whose axis meets the photo's middle."""

    portrait: Portrait  # for its pixels
    axis: Array  # (2,) that middle, in the crop's pixels
    view: View  # of the model's frame, with pixels counted from `axis`
    marks: Observations  # counted likewise
    expression: Array  # (k,) coefficients by which the face differs here from the scene's
    light: Array  # (9,)


@dataclass(frozen=True, eq=False)
class Scene:
    model: HeadModel
    shots: list[Shot]
    coefficients: Array  # (k,) of the model's modes
    detail: Array  # (n,) mm by which each of the mask's vertices lies outside that head

    @property
    def mask(self) -> Mask:
        return face_mask(self.model)

    @cached_property
    def vertices(self) -> Array:
        plain = self.mask.vertices(self.coefficients)
        return plain + self.detail[:, None] * vertex_normals(plain, self.mask.triangles)

    @cached_property
    def normals(self) -> Array:
        return vertex_normals(self.vertices, self.mask.triangles)


class ShotSight(Sight):
    """The scene's face, with a shot's own expression, as that shot sees it."""

    def __init__(self, scene: Scene, shot: Shot) -> None:
        mask = scene.mask
        offsets = mask.vertices(shot.expression) - mask.mean
        vertices = scene.vertices + offsets
        super().__init__(shot.portrait, shot.view, vertices, mask.triangles, shot.axis)
        self.light = shot.light
        # No fit of an expression is exact, so skin that this shot's has moved counts for less.
        self.stillness = 1 / (1 + (offsets**2).sum(1))
