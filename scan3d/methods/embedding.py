"""A 2D face network of the user's choice, on the photo and on the gallery's face at its pose."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import head_angles, head_rotation, rigid_transform
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.head import pose_and_weights
from scan3d.methods.look import look_of
from scan3d.model.embedders import Embedder, load_embedder
from scan3d.photo.render import front_view, render_head

YAW_STEP = 30  # degrees between the poses that gallery faces are drawn at, and kept for
MOST_YAW = 60  # a profile is turned back to this: the networks have seen few
SIZE = 260


def score(probe: AlignedFace, many: Many) -> Array:
    if not many.tools.settings.embedding:
        raise NotComparableError(
            "the embedding method needs a face network; name one with --embedding"
        )
    scores = np.full(len(many), np.nan)
    if probe.texture is None or not many.textured.any():
        return scores
    yaw = 0.0 if probe.portrait is None else head_angles(probe.portrait.view.pose[:3, :3])[0]
    step = int(np.clip(round(yaw / YAW_STEP) * YAW_STEP, -MOST_YAW, MOST_YAW))
    embedder = load_embedder(many.tools.settings.embedding)
    cosines = [
        many.rows_where(descriptor, many.textured) @ descriptor.of(probe, many.tools)
        for descriptor in (_posed(embedder, step), _posed(embedder, None))
    ]
    scores[many.textured] = embedder.standardised(np.mean(cosines, 0))
    return scores


def _posed(embedder: Embedder, yaw: int | None) -> Descriptor:
    """The embedding of a face drawn at this yaw or, with None, of a photo as it is.

    It is bound to one network, so a file that is replaced meanwhile cannot mix two networks' rows.
    """

    def describe(face: AlignedFace, tools: Tools) -> Array:
        portrait = face.portrait if yaw is None and face.portrait else _drawn(face, tools, yaw or 0)
        return embedder.embed(portrait)

    return Descriptor(f"embedding-{yaw}", 1, describe, network=embedder.digest)


def _drawn(face: AlignedFace, tools: Tools, yaw: int) -> Portrait:
    front, (pose, weights) = front_view(SIZE), pose_and_weights(face, tools)
    centre = rigid_transform(np.eye(3), np.array([0, 0, 50.0]))
    view = View(
        front.pose @ rigid_transform(head_rotation(yaw, 0, 0), np.zeros(3)) @ centre,
        front.scale,
        front.nearness,
        front.centre,
    )
    pixels = render_head(tools.model, weights, view.of(pose), *look_of(face, tools))
    return Portrait(
        pixels,
        np.eye(2, 3),
        (SIZE, SIZE),
        np.empty((0, 2)),
        {k: view.project(p) for k, p in face.points.items()},
        view,
    )
