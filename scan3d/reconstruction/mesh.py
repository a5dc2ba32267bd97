"""From fitted pictures to the finished mesh, and the cameras that took them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import rigid_transform
from scan3d.core.scan import Mesh, Texture
from scan3d.model.head import HeadModel
from scan3d.reconstruction.bundle import adjusted
from scan3d.reconstruction.lenses import pinhole
from scan3d.reconstruction.looks import Look
from scan3d.reconstruction.scene import Scene
from scan3d.reconstruction.start import first_scene
from scan3d.reconstruction.texture import blended_texture


class Station(NamedTuple):
    """Where one picture was taken from."""

    name: str
    camera: Camera
    pose: Array  # 4x4, from the mesh's axes to the camera's


@dataclass(frozen=True, eq=False)
class Reconstruction(Mesh):
    """A mesh in the face frame, with the `stations` of the pictures that it was made from."""

    stations: tuple[Station, ...] = field(default=(), repr=False, kw_only=True)

    def moved(self, matrix: Array) -> Self:
        back = np.linalg.inv(matrix)
        stations = tuple(station._replace(pose=station.pose @ back) for station in self.stations)
        return replace(super().moved(matrix), stations=stations)


class Edits(NamedTuple):
    age: float
    weight: float
    expression: Array | None  # (e,) coefficients, in place of the pictures' own


def reconstructed(
    model: HeadModel, looks: Sequence[Look], edits: Edits, *, shading: bool
) -> Reconstruction:
    scene = adjusted(first_scene(model, [look.fit for look in looks]), shading=shading)
    mask = scene.mask

    vertices = _edited(scene, edits)
    on_mean_head = model.landmarks(model.mean)["prn"]
    nose_tip = vertices[np.linalg.norm(mask.mean - on_mean_head, axis=1).argmin()]
    stations = [Station(look.name, *pinhole(shot)) for look, shot in zip(looks, scene.shots)]
    texture = Texture(blended_texture(scene), mask.uv[mask.triangles])
    mesh = Reconstruction(
        vertices, mask.triangles, texture=texture, unit="mm", metric=False, stations=(*stations,)
    )
    return mesh.moved(rigid_transform(np.eye(3), -nose_tip))


def _edited(scene: Scene, edits: Edits) -> Array:
    model = scene.model
    expression = edits.expression
    if expression is not None:
        coefficients = np.r_[expression, scene.coefficients[len(expression) :]]
        scene = replace(scene, coefficients=coefficients)
    offsets = edits.age * model.direction("age") + edits.weight * model.direction("weight")
    return scene.vertices + scene.mask.carried(offsets)
