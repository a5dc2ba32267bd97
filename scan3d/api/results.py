"""Answers that can draw themselves."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from scan3d.analysis import grid_maps
from scan3d.api import registration
from scan3d.api.processing import faces_of
from scan3d.api.settings import Config, searcher_for, settings_from
from scan3d.api.sources import Source
from scan3d.core.arrays import Array, one_thread
from scan3d.core.errors import NotComparableError
from scan3d.core.sizes import FIGURE_SIZE, NOTEBOOK_SIZE
from scan3d.features.base import BaseFace
from scan3d.matchers.references import FaceList
from scan3d.scoring.answers import Identification, Verification
from scan3d.scoring.search import fitness_as_reference
from scan3d.view import live, notebook
from scan3d.view.figures import Figure
from scan3d.view.stages import portraits_figure


@dataclass(frozen=True)
class Comparison(Verification):
    faces: tuple[BaseFace, BaseFace] = field(kw_only=True, repr=False, compare=False)

    def distance_map(self) -> Array:
        """On the first scan's grid, the mm that it stands above the second, or NaN."""
        return grid_maps.distance_map(*self._scans())

    def angle_map(self) -> Array:
        """On the grid, the degrees between the two normal maps."""
        return grid_maps.angle_map(*self._scans())

    def change(self, *, align_on: registration.Region | None = None) -> registration.Change:
        """From the first scan to the second, as `scan3d.change` gives it."""
        return registration.change(*self._scans(), align_on=align_on)

    def figure(self, *, size: int = FIGURE_SIZE) -> Figure:
        """Both faces and, for two scans with enough in common, their change."""
        try:
            return self.change().figure(size=size)
        except NotComparableError:
            return portraits_figure(*self.faces, size)

    def picture(self) -> Array:
        """That figure, as RGB bytes."""
        return self.figure(size=NOTEBOOK_SIZE).pixels()

    def show(self) -> Any:
        """Turn the differences about in 3D. It needs the `view` extra."""
        first, second = self._scans()
        return notebook.show(live.face_plotter(first, live.DIFFERENCE_LAYERS, second))

    def _scans(self) -> tuple[BaseFace, BaseFace]:
        for face in self.faces:
            if not face.metric:
                raise NotComparableError(
                    f"{face.name}: a photo has no measured surface; give two scans"
                )
        return self.faces

    def _repr_html_(self) -> str:
        return notebook.comparison_html(self, self.picture())


@dataclass(frozen=True)
class Search(Identification):
    # The probe, and the first candidate's face. A video's answers keep neither, to stay small.
    faces: tuple[BaseFace, ...] = field(default=(), repr=False, compare=False)

    def show(self) -> Any:
        """Turn the probe, and how it differs from the first candidate, about in 3D."""
        if len(self.faces) < 2:
            raise NotComparableError("this answer has no pair of faces to show")
        probe, best = self.faces
        return Comparison(bool(self), self.candidates[0].score, None, faces=(probe, best)).show()

    def _repr_html_(self) -> str:
        return notebook.search_html(self, self.faces)


def compare(
    a: Source, b: Source, settings: Config = None, *, far: float | None = None, **changes: Any
) -> Comparison:
    """Are two scans or photos of one person? `far` is the chance of a yes for two people.

    >>> samples = scan3d.sample_scans()
    >>> found = scan3d.compare(samples / "neutral/0000.png", samples / "enrol/s0000.png")
    >>> found.same, found.score > found.threshold
    (True, True)
    >>> bool(np.nanmedian(np.abs(found.distance_map())) < 1)  # mm
    True
    """
    settings = settings_from(settings, verify_far=far, **changes)
    searcher = searcher_for(settings)
    faces = faces_of(a, settings)[0], faces_of(b, settings)[0]
    # The better of the two plays the enrolled one, so that the order does not matter.
    probe, reference = sorted(faces, key=fitness_as_reference)
    with one_thread():
        answer = searcher.verify(
            [probe], FaceList([reference]), np.ones(1, bool), settings.verify_far
        )
    return Comparison(**vars(replace(answer, face=None)), faces=faces)
