"""A face as a gallery keeps it: JSON and PNG, which any later version can read."""

import json
from dataclasses import asdict
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import RADIUS_STEP, AlignedFace, Quality
from scan3d.core.photo import Portrait, View


class Record(NamedTuple):
    details: str
    radius: bytes
    measured: bytes
    texture: bytes | None
    photo: bytes | None


def pack(face: AlignedFace) -> Record:
    details = {
        "name": face.name, "digest": face.digest, "unit": face.unit, "points": face.points,
        "estimated": sorted(face.estimated), "transform": face.transform,
        "viewpoint": face.viewpoint, "quality": asdict(face.quality),
        "unit_guessed": face.unit_guessed, "recipe": face.recipe,
    }  # fmt: skip
    if face.portrait is not None:
        details["portrait"] = {k: v for k, v in asdict(face.portrait).items() if k != "pixels"}
    return Record(
        json.dumps(details, default=lambda array: array.tolist()),
        _png(np.nan_to_num(face.radius / RADIUS_STEP).astype(np.uint16)),
        _png(face.measured.astype(np.uint8)),
        None if face.texture is None else _png(face.texture[..., ::-1]),
        None if face.portrait is None else _png(face.portrait.pixels[..., ::-1]),
    )


def unpack(record: Record) -> AlignedFace:
    details, steps, portrait = json.loads(record.details), _pixels(record.radius), None
    if record.photo is not None:
        own = details["portrait"]
        portrait = Portrait(
            _colours(record.photo), np.array(own["placing"]), tuple(own["size"]),
            np.reshape(own["mesh"], (-1, 2)), _points(own["landmarks"]),
            View(**own["view"] | {"pose": np.array(own["view"]["pose"])}),
        )  # fmt: skip
    return AlignedFace(
        radius=np.where(steps > 0, steps * np.float32(RADIUS_STEP), np.float32(np.nan)),
        measured=_pixels(record.measured) > 0,
        texture=None if record.texture is None else _colours(record.texture),
        points=_points(details["points"]),
        estimated=frozenset(details["estimated"]),
        transform=np.array(details["transform"]),
        quality=Quality(**details["quality"]),
        name=details["name"],
        digest=details["digest"],
        unit=details["unit"],
        unit_guessed=details.get("unit_guessed", False),
        recipe=details.get("recipe", ""),
        viewpoint=None if details["viewpoint"] is None else np.array(details["viewpoint"]),
        portrait=portrait,
    )


def _points(lists: dict[str, list[float]]) -> dict[str, Array]:
    return {name: np.array(point) for name, point in lists.items()}


def _png(image: Array) -> bytes:
    return cv2.imencode(".png", image)[1].tobytes()


def _pixels(png: bytes) -> Array:
    image = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if image is None:
        raise ValueError("a stored picture cannot be decoded")
    return image


def _colours(png: bytes) -> Array:
    return np.ascontiguousarray(_pixels(png)[..., ::-1])
