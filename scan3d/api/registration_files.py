"""The files that `register` and `asymmetry` write for each input, and `compare` for a pair."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scan3d.api.jobs import described, reading
from scan3d.api.outputs import owner_of, stems_of
from scan3d.api.processing import faces_of
from scan3d.api.registration import Change, RegisteredFace
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.settings import Settings
from scan3d.features.base import BaseFace
from scan3d.io.inputs import Input
from scan3d.io.landmarks import landmark_bytes
from scan3d.io.slicer import space_of
from scan3d.io.writer import is_own, remove_results, write_results
from scan3d.view.stages import portraits_figure

MESHES = ("ply", "vtk")
LANDMARKS = ("csv", "pp", "mrk.json")
KINDS = (*MESHES, *LANDMARKS, "png")
COMPARISON = "comparison.png"
CHANGE_MESHES = ("change.ply", "change.vtk")
COMPARISON_FILES = (COMPARISON, *CHANGE_MESHES)
HEADER_BYTES = 300  # of a PLY, which hold its comments


@dataclass(frozen=True)
class Task:
    item: Input
    folder: Path
    stem: str

    def __str__(self) -> str:
        return self.item.written


def plan_files(items: Sequence[Input], out: Path, ending: str = "") -> list[Task]:
    """A stem for each input: its own, with a suffix if another file has a claim to that."""
    tasks = []
    for item, (plain, suffixed, is_shared) in zip(items, stems_of(items)):
        own, other = (Task(item, out, stem + ending) for stem in (plain, suffixed))
        taken = [out / f"{own.stem}.{kind}" for kind in KINDS] + [out / f"{other.stem}.ply"]
        is_free = not is_shared and not any(map(Path.exists, taken))
        tasks.append(own if is_free or _is_written(own) else other)
    return tasks


def is_result(path: Path, out: Path) -> bool:
    """Whether an earlier run wrote this file, as when `out` lies inside an input folder."""
    return path.resolve().parent == out.resolve() and is_own(path)


def check_kinds(kinds: Sequence[str]) -> None:
    for kind in kinds:
        if kind not in KINDS:
            raise Scan3dError(f"unknown format {kind!r:.40}: use any of {', '.join(KINDS)}")


def register_into(
    task: Task,
    settings: Settings,
    marked: Mapping[str, Array] | None,
    kinds: Sequence[str],
    size: int,
) -> dict[str, Any]:
    face = RegisteredFace(faces_of(task.item, settings)[0], marked)
    files = {}
    for kind in kinds:
        path = Path(f"{task.stem}.{kind}")
        if kind in MESHES:
            files[path.name] = face.file_bytes(path, _comments(task))
        elif kind in LANDMARKS:
            files[path.name] = landmark_bytes(path, face.landmarks, face.estimated, task.item.path)
        else:
            files[path.name] = face.figure(size=size).encoded()
    fields = {"fit": round(face.fit, 3), "measured": round(face.coverage, 3)}
    return fields | _written(task, files) | described(face.aligned)


def asymmetry_into(
    task: Task, settings: Settings, align_on: Array | None, size: int
) -> dict[str, Any]:
    face = faces_of(task.item, settings)[0]
    found = RegisteredFace(face).asymmetry(align_on=align_on)
    paths = [Path(f"{task.stem}.{kind}") for kind in MESHES]
    files = {path.name: found.file_bytes(path, _comments(task)) for path in paths}
    files[f"{task.stem}.png"] = found.figure(size=size).encoded()
    return {"asymmetry": found.as_dict()} | _written(task, files) | reading(face.aligned)


def write_comparison(
    out: Path, faces: tuple[BaseFace, BaseFace], change: Change | None, later: Path, size: int
) -> None:
    """`later` is the second input's file. An earlier pair's change does not outlive its picture."""
    figure = change.figure(size=size) if change else portraits_figure(*faces, size)
    files = {COMPARISON: figure.encoded()}
    if change:
        files |= {name: change.file_bytes(Path(name), [_space(later)]) for name in CHANGE_MESHES}
    write_results(out, files)
    remove_results(out, [name for name in COMPARISON_FILES if name not in files])


def discard_files(task: Task) -> None:
    """Remove what an earlier run made of an input that now fails, unless the input is gone."""
    if task.item.path.exists() and _is_written(task):
        remove_results(task.folder, [f"{task.stem}.{kind}" for kind in KINDS])


def _space(scan: Path) -> str:
    """The comment by which Slicer puts a mesh in the same space as this scan."""
    return f"SPACE={space_of(scan)}"


def _written(task: Task, files: dict[str, bytes]) -> dict[str, str]:
    """Write these, and remove an earlier run's other formats, which might contradict them."""
    write_results(task.folder, files)
    names = (f"{task.stem}.{kind}" for kind in KINDS)
    remove_results(task.folder, [name for name in names if name not in files])
    return {"out": str(task.folder / f"{task.stem}.ply")}


def _comments(task: Task) -> list[str]:
    return [_space(task.item.path), f"source {owner_of(task.item).decode()}"]


def _is_written(task: Task) -> bool:
    """Whether the mesh of this name came from this very input."""
    path = task.folder / f"{task.stem}.ply"
    with suppress(OSError), path.open("rb") as file:
        return owner_of(task.item) in file.read(HEADER_BYTES)
    return False
