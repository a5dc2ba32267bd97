"""Registered faces, and the change between two."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.analysis.change import Difference, Summary, difference_of, mirror_difference
from scan3d.analysis.landmarks import check_marked, landmarked, with_marked_points
from scan3d.analysis.registration import misfit, overlay_of
from scan3d.api.processing import process
from scan3d.api.settings import Config
from scan3d.api.sources import Source
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, about
from scan3d.core.face import AlignedFace
from scan3d.core.pose import transformed
from scan3d.core.scan import MILLIMETRES, Mesh, unit_scale
from scan3d.core.sizes import FIGURE_SIZE, NOTEBOOK_SIZE
from scan3d.features.base import BaseFace
from scan3d.io.files import as_path
from scan3d.io.landmarks import read_landmarks
from scan3d.io.mapped_meshes import mapped_mesh_bytes
from scan3d.io.writer import write_files
from scan3d.model.anatomy import REGIONS, in_regions, vertex_regions
from scan3d.model.template import face_template
from scan3d.view import maps
from scan3d.view.figures import Figure, file_titles

Marked = Mapping[str, Any] | str | Path  # points on the template, or their landmark file
Region = str | Iterable[str] | Array  # names, or a mask of the template's vertices


class RegisteredFace:
    """The template on a scan: vertex i of `mesh` is the same place on everyone."""

    def __init__(self, face: BaseFace, marked: Mapping[str, Array] | None = None) -> None:
        self.face = face
        self._marked = marked
        self._overlay = overlay_of(face)

    @property
    def mesh(self) -> Mesh:
        """On the input's own axes and units."""
        return _on_input(self.face)

    @property
    def measured(self) -> Array:
        """Which vertices (n,) lie on the scan. The others are a guess."""
        return self._overlay.measured

    @property
    def coverage(self) -> float:
        """The share of the template that was measured."""
        return self._overlay.coverage

    @property
    def fit(self) -> float:
        """The mean mm from the scan to the template."""
        return misfit(self.face)

    @cached_property
    def aligned(self) -> AlignedFace:
        if self._marked is None:
            return landmarked(self.face)
        return with_marked_points(self.face, self._marked)

    @property
    def landmarks(self) -> dict[str, Array]:
        """The `points` that were given, or else the usual ones, where they lie on `mesh`."""
        return self.aligned.landmarks

    @property
    def estimated(self) -> frozenset[str]:
        return self.aligned.estimated

    def asymmetry(self, *, align_on: Region | None = None) -> "Change":
        """How far each place stands out from the mirror image of the other side.

        >>> found = scan3d.register(scan3d.simulate(0).scan).asymmetry()
        >>> found.regions["cheek_l"].rms < 3
        True
        """
        return Change(mirror_difference(self.face, region_mask(align_on)), None, self.face)

    def figure(self, *, size: int = FIGURE_SIZE) -> Figure:
        """From the front and the side, with named landmarks; `size` pixels wide."""
        return maps.landmark_figure(self.face, self.aligned, size)

    def write(self, path: str | Path) -> None:
        """A `.ply` or `.vtk` mesh with `measured` and `region` at each vertex."""
        write_files({as_path(path): self.file_bytes(as_path(path))})

    def file_bytes(self, path: Path, comments: Sequence[str] = ()) -> bytes:
        values = {"measured": self.measured, "region": vertex_regions()}
        return mapped_mesh_bytes(path, self.mesh, values, comments)

    def __repr__(self) -> str:
        return f"<RegisteredFace {self.face.name!r}, {self.coverage:.0%} measured>"

    def _repr_png_(self) -> bytes:
        return self.figure(size=NOTEBOOK_SIZE).encoded()


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """From one scan to another, or from a face's mirror image to the face. Outwards is positive."""

    _difference: Difference
    _before: BaseFace | None
    _after: BaseFace

    @property
    def mesh(self) -> Mesh:
        """The template on the later scan, on that one's axes and units."""
        return _on_input(self._after)

    @property
    def distances(self) -> Array:
        """The mm (n,) from each vertex to the other surface; NaN unless both measured it."""
        return self._difference.distances

    @property
    def rms(self) -> float:
        return self.within(REGIONS).rms

    @property
    def peak(self) -> float:
        return self.within(REGIONS).peak

    @property
    def volume(self) -> float:
        """The mm³ gained, less those lost, in the patches that changed by more than the noise."""
        return self.within(REGIONS).volume

    @property
    def regions(self) -> dict[str, Summary]:
        return {name: self.within(name) for name in REGIONS}

    def within(self, region: Region) -> Summary:
        """The `rms`, `peak`, `volume` and `area` of some regions, or of a mask of vertices."""
        mask = region_mask(region)
        assert mask is not None
        return self._difference.summary(mask)

    def figure(self, *, size: int = FIGURE_SIZE) -> Figure:
        """The map from the front and both sides, under the two scans; `size` pixels wide."""
        scale = maps.distance_scale(self.distances)
        drawing = maps.Drawing(overlay_of(self._after).points, self.distances, scale)
        if self._before is None:
            return Figure(
                [drawing.row(f"asymmetry of {file_titles(self._after.name)[0]}", size)], size
            )
        return Figure(
            [maps.pair_row(self._before, self._after, size), drawing.row("change", size)], size
        )

    def write(self, path: str | Path) -> None:
        """A `.ply` or `.vtk` mesh with `distance`, `measured` and `region` at each vertex."""
        write_files({as_path(path): self.file_bytes(as_path(path))})

    def file_bytes(self, path: Path, comments: Sequence[str] = ()) -> bytes:
        distances = self.distances
        mesh = replace(self.mesh, colours=maps.distance_scale(distances).colours(distances))
        values = {
            "distance": distances,
            "measured": np.isfinite(distances),
            "region": vertex_regions(),
        }
        return mapped_mesh_bytes(path, mesh, values, comments)

    def as_dict(self) -> dict[str, Any]:
        """As JSON gives it."""
        regions = {name: summary.as_dict() for name, summary in self.regions.items()}
        return self.within(REGIONS).as_dict() | {"regions": regions}

    def __str__(self) -> str:
        return str(self.within(REGIONS))

    def __repr__(self) -> str:
        return f"<Change: {self}>"

    def _repr_png_(self) -> bytes:
        return self.figure(size=NOTEBOOK_SIZE).encoded()


def template() -> Mesh:
    """The mesh that `register` lays onto every scan, in mm. Mark a lab's own points on it.

    >>> len(scan3d.template().points) > 6000
    True
    """
    return face_template().mesh


def register(
    source: Source, settings: Config = None, *, points: Marked | None = None, **changes: Any
) -> RegisteredFace:
    """Lay the template onto a scan. `points` that were marked on the template carry over to it.

    >>> face = scan3d.register(scan3d.simulate(0).scan, points={"tip": (0, 0, 0)})
    >>> face.coverage > 0.8, face.fit < 0.3, list(face.landmarks)
    (True, True, ['tip'])
    """
    marked = marked_points(points)
    return RegisteredFace(_face(source, settings, changes), marked)


def change(
    before: Source,
    after: Source,
    settings: Config = None,
    *,
    align_on: Region | None = None,
    **changes: Any,
) -> Change:
    """How a face has changed. The scans are aligned on what did not change, or on `align_on`.

    >>> smiling = scan3d.simulate(0, scan3d.Sitting(expression="happiness")).scan
    >>> found = scan3d.change(scan3d.simulate(0).scan, smiling, align_on="forehead,nose")
    >>> found.regions["cheek_l"].rms > 3 * found.regions["forehead"].rms
    True
    """
    mask = region_mask(align_on)
    first, second = (_face(source, settings, changes) for source in (before, after))
    return Change(difference_of(first, second, mask), first, second)


def marked_points(points: Marked | None) -> dict[str, Array] | None:
    if not isinstance(points, str | Path):
        return None if points is None else check_marked(points)
    with about(points):
        return check_marked(read_landmarks(points))


def region_mask(region: Region | None) -> Array | None:
    """Which vertices (n,) a user means. Names in one string are parted by commas."""
    if region is None:
        return None
    if not isinstance(region, np.ndarray):
        return in_regions(region.split(",") if isinstance(region, str) else region)
    count = len(face_template().points)
    if region.dtype != bool or region.shape != (count,):
        raise Scan3dError(f"a region is names, or True or False for each of {count} vertices")
    return region


def _face(source: Source, settings: Config, changes: dict[str, Any]) -> BaseFace:
    if isinstance(source, RegisteredFace):
        return source.face
    if isinstance(source, BaseFace) and settings is None and not changes:
        return source  # with its own models, and whatever was worked out from them
    return process(source, settings, **changes)


def _on_input(face: BaseFace) -> Mesh:
    to_input = np.linalg.inv(face.aligned.transform)
    points = transformed(to_input, overlay_of(face).points)
    unit = face.aligned.unit
    mesh = Mesh(points, face_template().triangles, name=face.name)
    return (
        replace(mesh, unit=unit) if unit in MILLIMETRES else replace(mesh, scale=unit_scale(unit))
    )
