"""The folder of results that `process` writes for each input."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from scan3d.analysis.landmarks import landmarked
from scan3d.api.face import Face
from scan3d.api.jobs import described
from scan3d.api.processing import new_faces
from scan3d.core.errors import Scan3dError
from scan3d.core.face import Quality
from scan3d.core.keys import content_key
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.gallery.recipes import recipe_of
from scan3d.io.formats import scan_files
from scan3d.io.images import picture_bytes
from scan3d.io.inputs import Input
from scan3d.io.landmarks import landmark_bytes
from scan3d.io.reads import note_reads
from scan3d.io.writer import LEDGER, remove_results, write_results
from scan3d.model.models import load_models
from scan3d.view import pictures
from scan3d.view.contact_sheet import THUMBNAIL, Review
from scan3d.view.stages import stages_picture

SETTINGS = "settings.toml"
OWNER = "source.txt"  # says which input a folder belongs to
RESULT = "result.json"  # moved in last, so that it shows the folder to be whole
LONGEST_STEM = 100  # characters; file systems allow a name 255 bytes
SUFFIX_DIGITS = 8
ON_MESH = ("mesh.csv", "mesh.pp", "mesh.mrk.json")  # landmarks in the mesh's own frame
OTHERS = (
    "mesh.ply",
    *ON_MESH,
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
    inputs_inside: tuple[Path, ...]  # the files in that folder that the run is to read

    def __str__(self) -> str:
        return self.item.written


class Stems(NamedTuple):
    """The names that an input's results may take."""

    plain: str
    suffixed: str  # which no other input has
    is_shared: bool  # another input of the run has the same plain one


def record_settings(out: Path, settings: Settings) -> None:
    """Write the settings that repeat a run, unless the file there says the same in its own way."""
    with suppress(OSError, ValueError, Scan3dError):
        if Settings.from_toml((out / SETTINGS).read_text("utf-8")) == settings:
            return
    write_results(out, {SETTINGS: settings.to_toml().encode(errors="replace")})


def stems_of(items: Sequence[Input]) -> list[Stems]:
    stems = [item.stem.strip(". ")[:LONGEST_STEM] or "scan" for item in items]
    counts = Counter(stem.casefold() for stem in stems)
    return [
        Stems(
            stem, f"{stem}-{owner_of(item)[:SUFFIX_DIGITS].decode()}", counts[stem.casefold()] > 1
        )
        for item, stem in zip(items, stems)
    ]


def owner_of(item: Input) -> bytes:
    """What marks results as this input's, without giving its path away."""
    return hashlib.sha256(bytes(item.path.absolute())).hexdigest().encode()


def plan_folders(items: Sequence[Input], out: Path) -> list[Task]:
    """A folder for each input: its stem, with a suffix if another input has a claim to that."""
    inputs_by_folder = defaultdict(list)
    for item in items:
        for path in map(Path.resolve, item.files()):
            inputs_by_folder[path.parent].append(path)
    tasks = []
    for item, stems in zip(items, stems_of(items)):
        plain = out / stems.plain
        suffixed = out / stems.suffixed
        is_mine = (plain / OWNER).is_file() and (plain / OWNER).read_bytes() == owner_of(item)
        # The contact sheet and the settings lie beside the folders.
        is_claimed = stems.is_shared or stems.plain.endswith((".html", ".toml"))
        is_free = not (is_claimed or plain.exists() or suffixed.exists())
        folder = plain if is_mine or is_free else suffixed
        tasks.append(Task(item, folder, tuple(inputs_by_folder[folder.resolve()])))
    return tasks


def is_result(path: Path, out: Path) -> bool:
    """Whether an earlier run wrote this file, as when `out` lies inside an input folder."""
    return (path.parent / OWNER).is_file() and path.resolve().parent.parent == out.resolve()


def process_into(task: Task, settings: Settings) -> dict[str, Any] | Review:
    """Write one input's results, unless they are there already. A failure gives its review."""
    models = load_models(settings.model)
    source = None
    note_reads(task.inputs_inside)
    try:
        source = task.item.read()
        stamp = content_key(recipe_of(source, settings, models), source.notes)
        result = _stored_result(task.folder)
        if result.get("stamp") == stamp:
            result["skipped"] = True
        else:
            result = _write(task, source, new_faces(source, settings, models)[0], stamp)
    except Scan3dError as error:
        thumbnail = b""
        if source is not None:
            thumbnail = pictures.encoded(pictures.input_picture(source, THUMBNAIL), ".jpg")
        return Review(task.item.written, thumbnail, task.folder.name, error=str(error))
    shown = {key: value for key, value in result.items() if key not in ("stamp", "path")}
    return shown | {"out": str(task.folder)}


def discard_results(task: Task) -> None:
    """Remove what an earlier run made of an input that now fails.

    If the input is gone, its results contradict nothing and may be all that is left, so they stay.
    """
    if not task.item.path.exists() or not (task.folder / OWNER).is_file():
        return
    remove_results(task.folder, [RESULT, *OTHERS])
    if {path.name for path in task.folder.iterdir()} <= {OWNER, LEDGER}:
        remove_results(task.folder, [OWNER])


def reviews_in(out: Path) -> Iterator[Review]:
    """Every whole result in the folder, from whichever run."""
    for folder in sorted(path.parent for path in out.glob(f"*/{OWNER}")):
        with suppress(OSError, LookupError, TypeError):
            result = _stored_result(folder)
            notes = [f"unit guessed: {result['unit']}"] if result.get("unit_guessed") else []
            yield Review(
                result.get("path", folder.name),
                (folder / "thumbnail.jpg").read_bytes(),
                folder.name,
                Quality(**result["quality"]),
                notes=[*notes, *result["notes"]],
            )


def _write(task: Task, source: Scan | Photo, face: Face, stamp: str) -> dict[str, Any]:
    aligned = landmarked(face)
    stripes = face.stripes()
    result = {"path": task.item.written, **described(aligned)}
    result |= {"transform": face.transform.tolist(), "stamp": stamp}
    images = {
        "normal-map.png": pictures.normal_colours(face.normal_map()),
        "stages.png": stages_picture(source, face, stripes),
        "thumbnail.jpg": pictures.portrait(aligned, THUMBNAIL),
    }
    files = {
        OWNER: owner_of(task.item),
        "mesh.ply": scan_files(Path("mesh.ply"), face.mesh)[Path("mesh.ply")],
        "landmarks.csv": landmark_bytes(Path("landmarks.csv"), face.landmarks, face.estimated),
        **{name: landmark_bytes(Path(name), aligned.points, face.estimated) for name in ON_MESH},
        **{name: picture_bytes(Path(name), image) for name, image in images.items()},
        "stripes.json": json.dumps(stripes.as_dict()).encode(),
        RESULT: json.dumps(result, indent=1).encode(),
    }
    write_results(task.folder, files)
    return result


def _stored_result(folder: Path) -> dict[str, Any]:
    """A folder's result, or nothing if it is not whole."""
    try:
        result = dict(json.loads((folder / RESULT).read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}
    return result if all((folder / name).is_file() for name in OTHERS) else {}
