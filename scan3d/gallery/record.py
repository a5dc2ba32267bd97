"""An aligned face as a gallery keeps it: JSON and PNG, which any later version can read."""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from scan3d.core.face import RADIUS_STEP, AlignedFace, Quality, Recipe
from scan3d.core.photo import Portrait, View
from scan3d.gallery.encoding import as_json, decode_picture, encode_picture, named_points


class Record(NamedTuple):
    details: str
    radius: bytes
    measured: bytes
    texture: bytes | None
    photo: bytes | None


def pack(face: AlignedFace) -> Record:
    portrait = face.portrait or face.picture
    details: dict[str, Any] = {
        "name": face.name,
        "digest": face.digest,
        "unit": face.unit,
        "unit_guessed": face.unit_guessed,
        "points": face.points,
        "estimated": sorted(face.estimated),
        "given": sorted(face.given),
        "transform": face.transform,
        "viewpoint": face.viewpoint,
        "quality": asdict(face.quality),
        "made_from": face.recipe and asdict(face.recipe),
    }
    if portrait is not None:
        fields = asdict(portrait)
        del fields["pixels"]
        details["picture" if face.metric else "portrait"] = fields
    steps = np.nan_to_num(face.radius / RADIUS_STEP).astype(np.uint16)
    return Record(
        details=as_json(details),
        radius=encode_picture(steps),
        measured=encode_picture(face.measured.astype(np.uint8)),
        texture=None if face.texture is None else encode_picture(face.texture),
        photo=None if portrait is None else encode_picture(portrait.pixels),
    )


def unpack(record: Record) -> AlignedFace:
    details = json.loads(record.details)
    steps = decode_picture(record.radius)
    return AlignedFace(
        radius=np.where(steps > 0, steps * np.float32(RADIUS_STEP), np.float32(np.nan)),
        measured=decode_picture(record.measured) > 0,
        texture=None if record.texture is None else decode_picture(record.texture),
        points=named_points(details["points"]),
        estimated=frozenset(details["estimated"]),
        given=frozenset(details.get("given", details["points"])),  # if unknown, none is moved
        transform=np.array(details["transform"]),
        quality=Quality(**details["quality"]),
        name=details["name"],
        digest=details["digest"],
        recipe=recipe_in(details),
        unit=details["unit"],
        unit_guessed=details.get("unit_guessed", False),  # format 1 may lack it
        viewpoint=None if details["viewpoint"] is None else np.array(details["viewpoint"]),
        portrait=_portrait(details.get("portrait"), record.photo),
        picture=_portrait(details.get("picture"), record.photo),
    )


def recipe_in(details: dict[str, Any]) -> Recipe | None:
    """None for a face from format 1."""
    fields = details.get("made_from")
    return Recipe(**fields) if fields else None


def _portrait(fields: dict[str, Any] | None, png: bytes | None) -> Portrait | None:
    if fields is None or png is None:
        return None
    return Portrait(
        pixels=decode_picture(png),
        placing=np.array(fields["placing"]),
        size=tuple(fields["size"]),
        mesh=np.reshape(fields["mesh"], (-1, 2)),
        landmarks=named_points(fields["landmarks"]),
        view=View(**fields["view"] | {"pose": np.array(fields["view"]["pose"])}),
    )
