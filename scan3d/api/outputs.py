"""The folder of results that `process` writes for each input."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from scan3d.api.face import Face
from scan3d.api.jobs import described
from scan3d.api.sources import align
from scan3d.core.errors import Scan3dError
from scan3d.core.face import Quality
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.io.files import writing
from scan3d.io.formats import write
from scan3d.io.images import write_picture
from scan3d.io.inputs import Input
from scan3d.io.landmarks import write_landmarks
from scan3d.methods.base import Tools
from scan3d.view import pictures
from scan3d.view.contact_sheet import THUMBNAIL, Review
from scan3d.view.stages import stages_picture

OWNER = "source.txt"  # says which input a folder belongs to
RESULT = "result.json"  # written last, so that it shows the folder to be whole
OTHERS = (
    "mesh.ply",
    "landmarks.csv",
    "normal-map.png",
    "stages.png",
    "thumbnail.jpg",
    "stripes.json",
)


@dataclass(frozen=True)
class Task:
    item: Input
    folder: Path

    def __str__(self) -> str:
        return self.item.written


def plan_folders(items: Sequence[Input], out: Path) -> list[Task]:
    """A folder for each input: its stem, with a suffix if another input has a claim to that."""
    stems = [item.stem.strip(". ")[:100] or "scan" for item in items]
    counts, tasks = Counter(stem.casefold() for stem in stems), []
    for item, stem in zip(items, stems):
        plain, suffixed = out / stem, out / f"{stem}-{_owner(item)[:8].decode()}"
        mine = (plain / OWNER).is_file() and (plain / OWNER).read_bytes() == _owner(item)
        claimed = counts[stem.casefold()] > 1 or stem.endswith((".html", ".toml"))
        free = not (claimed or plain.exists() or suffixed.exists())
        tasks.append(Task(item, plain if mine or free else suffixed))
    return tasks


def is_result(path: Path, out: Path) -> bool:
    """Whether an earlier run wrote this file, as when `out` lies inside an input folder."""
    return (path.parent / OWNER).is_file() and path.resolve().parent.parent == out.resolve()


def process_into(task: Task, settings: Settings) -> tuple[Review, dict[str, Any]]:
    """Write one input's results, unless a run with the same input and settings has."""
    name, folder, tools, source = task.item.written, task.folder, Tools(settings), None
    try:
        source = task.item.read()
        stamp = _stamp(source, tools)
        result = _written(folder, stamp) or _write(task, source, tools, stamp)
    except Scan3dError as error:
        seen = (
            pictures.encoded(pictures.input_picture(source, THUMBNAIL), ".jpg") if source else b""
        )
        return Review(name, seen, folder.name, error=str(error)), {}
    thumbnail, quality = (folder / "thumbnail.jpg").read_bytes(), Quality(**result["quality"])
    shown = {key: value for key, value in result.items() if key != "stamp"} | {"out": str(folder)}
    return Review(name, thumbnail, folder.name, quality, notes=result["notes"]), shown


def _write(task: Task, source: Scan | Photo, tools: Tools, stamp: str) -> dict[str, Any]:
    face, folder = Face(align(source, tools)[0], tools), task.folder
    aligned, stripes = face.aligned, face.stripes()
    result = described(aligned) | {"notes": aligned.notes, "transform": face.transform.tolist()}
    with writing(folder / RESULT):
        (folder / OWNER).write_bytes(_owner(task.item))
        (folder / RESULT).unlink(missing_ok=True)
        write(folder / "mesh.ply", face.mesh)
        write_landmarks(folder / "landmarks.csv", face.landmarks, estimated=face.estimated)
        write_picture(folder / "normal-map.png", pictures.normal_colours(face.normal_map()))
        write_picture(folder / "stages.png", stages_picture(source, aligned, stripes, tools))
        write_picture(folder / "thumbnail.jpg", pictures.portrait(aligned, THUMBNAIL))
        (folder / "stripes.json").write_text(json.dumps(stripes.as_dict()))
        (folder / RESULT).write_text(json.dumps(result | {"stamp": stamp}, indent=1))
    return result


def _written(folder: Path, stamp: str) -> dict[str, Any] | None:
    try:
        result = json.loads((folder / RESULT).read_bytes())
    except (OSError, ValueError):
        return None
    whole = result.get("stamp") == stamp and all((folder / name).is_file() for name in OTHERS)
    return result | {"skipped": True} if whole else None


def _stamp(source: Scan | Photo, tools: Tools) -> str:
    """Changes with anything that the results depend on."""
    run = version("scan3d"), tools.model.version, tools.settings
    camera, texture, colours = (
        getattr(source, part, None) for part in ("camera", "texture", "colours")
    )
    stamp = hashlib.sha256(ascii((run, source, source.digest, source.landmarks, camera)).encode())
    for picture in colours, texture and texture.image:
        stamp.update(b"" if picture is None else picture.tobytes())
    return stamp.hexdigest()


def _owner(item: Input) -> bytes:
    return hashlib.sha256(bytes(item.path.absolute())).hexdigest().encode()
