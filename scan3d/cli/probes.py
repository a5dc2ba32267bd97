"""The inputs of `identify` and `verify`, grouped into those that get one answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from scan3d.api import jobs
from scan3d.api.face import Face
from scan3d.api.visits import check_frame_count
from scan3d.cli.options import Run
from scan3d.cli.output import Visit
from scan3d.core.errors import NoFaceError, Scan3dError, about
from scan3d.core.settings import Settings
from scan3d.io.inputs import Input

TOGETHER = "all"  # the name of the one visit that --together makes


@dataclass(frozen=True)
class Probe:
    """One input, or all of a visit's."""

    items: list[Input]
    results: list[list[Face] | Scan3dError]  # for each of them; none for a video

    @property
    def heading(self) -> str | Visit:
        first = self.items[0]
        paths = [item.written for item in self.items]
        return Visit(first.visit, paths) if first.visit else first.written

    def sources(self) -> list[list[Face]]:
        """The frames for each answer: a visit's, or else each face that was found, on its own."""
        errors = [result for result in self.results if isinstance(result, Scan3dError)]
        found = [result for result in self.results if not isinstance(result, Scan3dError)]
        for error in errors:
            if not (found and isinstance(error, NoFaceError)):
                raise error
        if self.items[0].visit:
            return [[faces[0] for faces in found]]
        return [[face] for face in found[0]]

    def reading(self) -> dict[str, Any]:
        """How it was read. A visit's notes say which frame they are about."""
        frames = self.sources()[0]
        if not self.items[0].visit:
            return jobs.reading(frames[0].aligned)
        notes = [f"left out: {error}" for error in self.results if isinstance(error, Scan3dError)]
        notes += [f"{frame.name}: {note}" for frame in frames for note in frame.aligned.notes]
        shown = max(frames, key=lambda frame: frame.unit_guessed)
        return jobs.reading(shown.aligned) | {"notes": notes}


def probes_in(
    run: Run, inputs: list[str], settings: Settings, *, together: bool, all_faces: bool
) -> Iterator[Probe]:
    """In the order in which each is first listed."""
    items = run.inputs(inputs)
    if together:
        items = [replace(item, visit=TOGETHER) for item in items]
    groups: dict[str | int, list[Input]] = {}
    for number, item in enumerate(items):
        groups.setdefault(item.visit or number, []).append(item)
    for group in groups.values():
        if group[0].visit:
            _check_visit(group, all_faces)

    stills = [item for group in groups.values() for item in group if not item.is_video]
    results = run.each(jobs.probes, stills, settings=settings, every=all_faces)
    for group in groups.values():
        yield Probe(group, [next(results) for item in group if not item.is_video])


def _check_visit(items: Sequence[Input], all_faces: bool) -> None:
    with about(f"visit {items[0].visit}"):
        check_frame_count(items)
        if all_faces:
            raise Scan3dError("it is one person's, so leave out --all-faces")
        for item in items:
            if item.is_video:
                raise Scan3dError(f"{item} is a video, which is followed on its own; list it apart")
