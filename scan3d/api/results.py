"""Answers that can draw themselves."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scan3d.api.display import png, show
from scan3d.api.sources import Config, Source, align, settings_from
from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.core.face import AlignedFace
from scan3d.gallery import decision
from scan3d.methods.base import Faces, Tools
from scan3d.methods.difference import distance_map
from scan3d.methods.normal_map import difference_map
from scan3d.methods.table import check_method
from scan3d.view import page, pictures


@dataclass(frozen=True)
class Comparison(decision.Verification):
    faces: tuple[AlignedFace, AlignedFace] = field(kw_only=True, repr=False, compare=False)
    tools: Tools = field(kw_only=True, repr=False, compare=False)

    def distance_map(self) -> Array:
        """On the first scan's grid, the mm that it stands above the second, or NaN."""
        return distance_map(*self._scans(), self.tools)

    def angle_map(self) -> Array:
        """On the grid, the degrees between the two normal maps."""
        return difference_map(*self._scans())

    def picture(self) -> Array:
        from scan3d.view.stages import comparison_picture

        return comparison_picture(*self.faces, self.tools)

    def show(self) -> Any:
        """Turn the differences about in 3D. It needs the `view` extra."""
        from scan3d.view.live import face_plotter

        first, second = self._scans()
        return show(face_plotter(first, self.tools, ["landmarks", "difference"], second))

    def _scans(self) -> tuple[AlignedFace, AlignedFace]:
        for face in self.faces:
            if not face.metric:
                raise NotComparableError(
                    f"{face.name}: a photo has no measured surface; give two scans"
                )
        return self.faces

    def _repr_html_(self) -> str:
        answer = (
            f"{'The same person' if self.same else 'Not shown to be the same'}: "
            f"{self.score:.1f} against a threshold of {self.threshold:.1f}."
        )
        return page.tag(
            "div",
            page.tag("p", answer, " ", self.reason or ""),
            page.picture(png(self.picture()), "the two faces"),
        )


@dataclass(frozen=True)
class Search(decision.Identification):
    best: AlignedFace | None = field(
        default=None, repr=False, compare=False
    )  # the first candidate's
    tools: Tools | None = field(default=None, repr=False, compare=False)

    def show(self) -> Any:
        """Turn the probe, and how it differs from the first candidate, about in 3D."""
        assert self.probe and self.best and self.tools
        return Comparison(False, 0, 0, faces=(self.probe, self.best), tools=self.tools).show()

    def _repr_html_(self) -> str:
        shown = {"probe": self.probe, "first candidate": self.best}
        image = pictures.sheet(
            {
                name: pictures.portrait(face, 200, landmarks=False)
                for name, face in shown.items()
                if face
            }
        )
        answer = page.tag(
            "p",
            page.tag("b", self.decision or "Nobody in this gallery"),
            f" (threshold {self.threshold:.1f}) ",
            self.reason or "",
        )
        table = page.table(
            ["subject", "score"], ((c.subject, c.shown_score) for c in self.candidates[:10])
        )
        return page.tag(
            "div", answer, page.picture(png(image), "the probe and the first candidate"), table
        )


def compare(
    a: Source, b: Source, settings: Config = None, *, far: float | None = None, **changes: Any
) -> Comparison:
    """Are two scans or photos of one person? `far` is the chance of a yes for two people."""
    tools = Tools(settings_from(settings, verify_far=far, **changes))
    method, faces = check_method(tools.settings.method), (align(a, tools)[0], align(b, tools)[0])
    # The better of the two plays the enrolled one, so that the order does not matter.
    probe, known = sorted(
        faces, key=lambda face: (face.metric, face.quality.coverage - 0.2 * face.quality.noise)
    )
    found = decision.verify(
        probe, Faces(tools, [known], [""]), np.array([0]), method, tools.settings.verify_far
    )
    return Comparison(**vars(found), faces=faces, tools=tools)
