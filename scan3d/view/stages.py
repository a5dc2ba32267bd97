"""Sheets that show what was done to one face, and how two differ."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, Scan
from scan3d.methods.base import Tools
from scan3d.methods.difference import distance_map
from scan3d.methods.head import pose_and_weights
from scan3d.methods.normal_map import difference_map, normal_map
from scan3d.methods.shading import camera_and_light
from scan3d.methods.stripes import WIDTH, Stripes
from scan3d.photo.render import render
from scan3d.view import pictures


def stages_picture(
    source: Scan | Photo, face: AlignedFace, stripes: Stripes, tools: Tools
) -> Array:
    pose, weights = pose_and_weights(face, tools)
    head = Mesh(transformed(pose, tools.model.vertices(weights)), tools.model.triangles)
    panels = {
        "input": pictures.input_picture(source, towards=face.transform[:3, :3]),
        "cleaned, with landmarks" if face.metric else "landmarks": pictures.portrait(face),
        "fitted head": pictures.face_picture(head),
        "filled holes" if face.metric else "not seen": pictures.painted(
            face, pictures.filled_colours(face)
        ),
        "normal map": pictures.boxed(pictures.normal_colours(normal_map(face))),
        "stripes": pictures.painted(face, pictures.stripe_colours(stripes.distance, WIDTH)),
    }
    if face.texture is not None:
        panels["texture"] = pictures.painted(
            face, np.where(face.measured[..., None], face.texture, 150).astype(np.uint8)
        )
    return pictures.sheet(panels, 4 if len(panels) > 6 else 3)


def comparison_picture(a: AlignedFace, b: AlignedFace, tools: Tools) -> Array:
    panels = {
        "first": pictures.portrait(a, landmarks=False),
        "second": pictures.portrait(b, landmarks=False),
    }
    if a.metric and b.metric:
        distance, angle = (
            pictures.heat(distance_map(a, b, tools), 5, signed=True),
            pictures.heat(difference_map(a, b), 30),
        )
        panels["first above second"] = pictures.with_scale(
            pictures.painted(a, distance), 5, "mm", signed=True
        )
        panels["angle between normals"] = pictures.with_scale(pictures.painted(a, angle), 30, "deg")
    elif a.metric or b.metric:
        scan, photo = (a, b) if a.metric else (b, a)
        view, light = camera_and_light(photo, scan, tools)
        panels["the scan, posed and lit as the photo"] = pictures.boxed(render(scan, view, light))
        if scan.texture is not None:
            panels["its texture, so posed"] = pictures.boxed(render(scan, view))
    return pictures.sheet(panels)
