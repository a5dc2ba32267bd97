"""What a batch's workers do with one input. Each job sends back as little as it can."""

import hashlib
import json
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.api.face import Face
from scan3d.api.sources import align
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace, Quality
from scan3d.core.settings import Settings
from scan3d.io.files import writing
from scan3d.io.formats import write
from scan3d.io.images import write_picture
from scan3d.io.inputs import Input
from scan3d.io.landmarks import write_landmarks
from scan3d.methods.base import Tools
from scan3d.methods.shape import QUERY
from scan3d.view import pictures
from scan3d.view.contact_sheet import THUMBNAIL, Review

OWNER = "source.txt"  # names the input that a folder of results belongs to


def faces(
    item: Input, settings: Settings, *, every: bool = False, search: bool = False
) -> list[AlignedFace]:
    """An input's faces, without their full surface, and with `search` ready to be searched for."""
    tools = Tools(settings)
    found = [replace(face, surface=None) for face in align(item, tools, every=every)]
    if search and found[0].metric:
        QUERY.of(found[0], tools)
    return found


def described(face: AlignedFace) -> dict[str, Any]:
    landmarks = {name: [float(f"{x:.9g}") for x in point] for name, point in face.landmarks.items()}
    quality = {name: round(float(value), 3) for name, value in asdict(face.quality).items()}
    return {
        "landmarks": landmarks,
        "estimated": sorted(face.estimated),
        "unit": face.unit,
        "quality": quality,
    }


def measured(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    measures = Face(align(item, tools)[0], tools).measurements()
    values = {
        name: round(m.value, 2) if np.isfinite(m.value) else None for name, m in measures.items()
    }
    return {
        "measurements": values,
        "estimated": [name for name, m in measures.items() if m.estimated],
    }


def expression(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    found = Face(align(item, tools)[0], tools).expression()
    return {"expression": found.name, "strength": found.strength, "shape": found.shape}


def processed(task: "Task", settings: Settings) -> tuple[Review, dict[str, Any]]:
    """Write all of one input's results, unless the same run has already."""
    from scan3d.view.stages import stages_picture

    item, folder, tools, source = task.item, task.folder, Tools(settings), None
    try:
        source = item.read()
        stamp = hashlib.sha256(
            repr((version("scan3d"), tools.model.version, settings, item.units, item.kind)).encode()
        )
        for part in source.digest, source.landmarks, getattr(source, "camera", None):
            stamp.update(repr(part).encode())
        for picture in (
            getattr(source, "colours", None),
            getattr(getattr(source, "texture", None), "image", None),
        ):
            stamp.update(b"" if picture is None else picture.tobytes())
        result = _done(folder, stamp.hexdigest())
        if result is None:
            face = Face(align(source, tools)[0], tools)
            stripes, result = (
                face.stripes(),
                described(face.aligned) | {"notes": face.aligned.notes},
            )
            with writing(folder / "result.json"):
                (folder / OWNER).write_bytes(task.owner)
                (folder / "result.json").unlink(missing_ok=True)
                write(folder / "mesh.ply", face.mesh)
                write_landmarks(folder / "landmarks.csv", face.landmarks, estimated=face.estimated)
                write_picture(folder / "normal-map.png", pictures.normal_colours(face.normal_map()))
                write_picture(
                    folder / "stages.png", stages_picture(source, face.aligned, stripes, tools)
                )
                write_picture(folder / "thumbnail.jpg", pictures.portrait(face.aligned, THUMBNAIL))
                (folder / "stripes.json").write_text(json.dumps(stripes.as_dict()))
                (folder / "result.json").write_text(
                    json.dumps(
                        result | {"transform": face.transform.tolist(), "stamp": stamp.hexdigest()},
                        indent=1,
                    )
                )
        thumbnail = (folder / "thumbnail.jpg").read_bytes()
        return Review(
            item.written,
            thumbnail,
            folder.name,
            Quality(**result["quality"]),
            notes=result["notes"],
        ), result | {"out": str(folder)}
    except Scan3dError as error:
        seen = (
            b""
            if source is None
            else pictures.encoded(pictures.input_picture(source, THUMBNAIL), ".jpg")
        )
        return Review(item.written, seen, folder.name, error=str(error)), {}


class Task:
    """An input, and the folder for its results: its stem, unless another has claimed that."""

    def __init__(self, item: Input, out: Path, *, shared_stem: bool) -> None:
        self.item, self.owner = (
            item,
            hashlib.sha256(bytes(item.path.absolute())).hexdigest().encode(),
        )
        stem = item.stem.strip(". ")[:100] or "scan"
        self.folder = out / f"{stem}-{self.owner[:8].decode()}"
        plain = out / stem
        mine = (plain / OWNER).is_file() and (plain / OWNER).read_bytes() == self.owner
        if mine or not (
            shared_stem
            or plain.exists()
            or self.folder.exists()
            or stem.endswith((".html", ".toml"))
        ):
            self.folder = plain

    def __str__(self) -> str:
        return self.item.written


def is_result(path: Path, out: Path) -> bool:
    """Whether an earlier run wrote this file, as when `out` lies inside an input folder."""
    return (path.parent / OWNER).is_file() and path.resolve().parent.parent == out.resolve()


def _done(folder: Path, stamp: str) -> dict[str, Any] | None:
    names = (
        "mesh.ply",
        "landmarks.csv",
        "normal-map.png",
        "stages.png",
        "thumbnail.jpg",
        "stripes.json",
    )
    try:
        result = json.loads((folder / "result.json").read_bytes())
    except (OSError, ValueError):
        return None
    whole = result.pop("stamp", None) == stamp and all((folder / name).is_file() for name in names)
    result.pop("transform", None)
    return result | {"skipped": True} if whole else None
