"""A processed face."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from scan3d.analysis import measurements
from scan3d.analysis.expression import Expression, expression_of
from scan3d.analysis.head import head_mesh
from scan3d.analysis.landmarks import landmarked
from scan3d.analysis.measurements import Measure
from scan3d.core.arrays import Array
from scan3d.core.capture import Capture
from scan3d.core.errors import about
from scan3d.core.face import AlignedFace, Quality, Recipe
from scan3d.core.photo import Photo
from scan3d.core.scan import Mesh, Scan
from scan3d.features.base import BaseFace
from scan3d.features.head import identity_code
from scan3d.features.normals import normal_map
from scan3d.features.stripes import Stripes, stripes_of
from scan3d.features.texture_map import texture_map
from scan3d.gallery.captures import pack_capture, unpack_capture
from scan3d.model.models import Models
from scan3d.surface import cylinder
from scan3d.surface.curvature import Curvature, curvature
from scan3d.view import live, notebook


class Face(BaseFace):
    """A face from a scan or a photo, in the face frame: mm from the nose tip, y up, z out.

    >>> face = scan3d.process(scan3d.sample_scans() / "enrol/s0000.png")
    >>> face.metric, face.unit, face.quality.coverage > 0.7
    (True, 'mm', True)
    >>> face.landmarks["prn"].shape
    (3,)
    """

    def __init__(
        self, aligned: AlignedFace, models: Models, capture: Capture | bytes | None = None
    ) -> None:
        super().__init__(aligned, models)
        self._capture = capture  # it is packed or unpacked only when it is needed so

    @property
    def landmarks(self) -> dict[str, Array]:
        """On the input's own axes and units; in a photo, pixels."""
        return landmarked(self).landmarks

    @property
    def estimated(self) -> frozenset[str]:
        """The landmarks that the input does not show."""
        return landmarked(self).estimated

    @property
    def quality(self) -> Quality:
        return self.aligned.quality

    @property
    def unit(self) -> str:
        """The input's: "mm", "cm", "in", "m", a stated scale such as "2.5 mm", or "px"."""
        return self.aligned.unit

    @property
    def unit_guessed(self) -> bool:
        """Whether nothing stated the unit, so that it was told from the face's size."""
        return self.aligned.unit_guessed

    @property
    def notes(self) -> tuple[str, ...]:
        """What of the input was not used, and why."""
        return self.aligned.notes

    @property
    def transform(self) -> Array:
        """4x4, from a scan's own axes and units to the face frame."""
        return self.aligned.transform

    @property
    def made_from(self) -> Recipe | None:
        """The `version`, `settings` and `models` that made it; None if format 1 stored it."""
        return self.aligned.recipe

    @property
    def capture(self) -> Scan | Photo | None:
        """The head alone, as the sensor gave it; None if that was not kept."""
        capture = self._capture
        if isinstance(capture, bytes):
            with about(self.name):
                capture = unpack_capture(capture)
        if capture is None or capture.stand_in:
            return None
        return replace(capture.source, name=self.name)

    @cached_property
    def mesh(self) -> Mesh:
        """The cleaned surface: only what was measured, at the scan's own resolution."""
        radius = self.aligned.measured_radius if self.metric else self.aligned.radius
        mesh = self.aligned.surface or cylinder.grid_mesh(radius, self.aligned.texture)
        return replace(mesh, name=self.name, digest="", metric=self.metric)

    def grid(self) -> Array:
        """The radius in mm (168, 256) on the cylinder grid, NaN where nothing was measured.

        Nothing of a photo's shape is measured.

        >>> grid = scan3d.process(scan3d.simulate(0).scan).grid()
        >>> grid.shape, round(float(grid[80, 128]))  # the nose tip, 105 mm from the axis
        ((168, 256), 105)
        """
        if not self.metric:
            return np.full(cylinder.SHAPE, np.nan, np.float32)
        return self.aligned.measured_radius

    def code(self) -> Array:
        """The identity vector (128,): the head model's coefficients, in standard deviations.

        >>> def code(person, day):
        ...     return scan3d.process(scan3d.simulate(person, seed=day).scan).code()
        >>> first = code(0, 0)
        >>> bool(np.linalg.norm(first - code(0, 1)) < np.linalg.norm(first - code(1, 0)))
        True
        """
        return identity_code(self)

    def normal_map(self) -> Array:
        """Unit normals (168, 256, 3) on the cylinder grid, NaN where there is no surface.

        >>> normals = scan3d.process(scan3d.simulate(0).scan).normal_map()
        >>> bool(normals[80, 128, 2] > 0.9)  # the nose tip faces forwards
        True
        """
        return normal_map(self).copy()

    def texture_map(self) -> Array | None:
        """Colours (168, 256, 3) on the mean head's grid, NaN where unseen; None with no colour.

        >>> scan3d.process(scan3d.simulate_photo(0).photo).texture_map().shape
        (168, 256, 3)
        """
        if not self.has_colour:
            return None
        return texture_map(self).seen()

    def stripes(self) -> Stripes:
        """Iso-geodesic stripes, and the graph of walkthroughs between them.

        >>> scan3d.process(scan3d.simulate(0).scan).stripes().graph.shape
        (3, 45, 6)
        """
        return stripes_of(self)

    def curvature(self, *, scale: float = 6.0) -> Curvature:
        """For each vertex of `mesh`, over a radius of `scale` mm.

        >>> face = scan3d.process(scan3d.simulate(0).scan)
        >>> tip = np.linalg.norm(face.mesh.points, axis=1).argmin()
        >>> bool(face.curvature().minimum[tip] > 0)  # it is convex in every direction
        True
        """
        return curvature(self.mesh, scale=scale)

    def distance(self, a: str, b: str) -> Measure:
        """The mm in a straight line between two landmarks.

        >>> width = scan3d.process(scan3d.simulate(0).scan).distance("ex_r", "ex_l")
        >>> 80 < width < 105, width.estimated
        (True, False)
        """
        return measurements.distance(self, a, b)

    def geodesic(self, a: str, b: str) -> Measure:
        """The mm along the skin between two landmarks.

        >>> face = scan3d.process(scan3d.simulate(0).scan)
        >>> face.geodesic("al_r", "al_l") > face.distance("al_r", "al_l")
        True
        """
        return measurements.geodesic(self, a, b)

    def angle(self, a: str, corner: str, b: str) -> Measure:
        """The degrees at one landmark between two others.

        >>> 110 < scan3d.process(scan3d.simulate(0).scan).angle("g", "n", "prn") < 170
        True
        """
        return measurements.angle(self, a, corner, b)

    def measurements(self) -> dict[str, Measure]:
        """The standard set. Each is a float, so `pandas.DataFrame` takes a list of such sets.

        >>> found = scan3d.process(scan3d.simulate(0).scan).measurements()
        >>> len(found), isinstance(found["distance n-prn"], float)
        (20, True)
        """
        return measurements.measurements(self)

    def expression(self) -> Expression:
        """The basic expression that the face is pulled into.

        >>> smiling = scan3d.simulate(0, scan3d.Sitting(expression="happiness")).scan
        >>> scan3d.process(smiling).expression().name
        'happiness'
        """
        return expression_of(self)

    def head(
        self,
        *,
        expression: str | None = None,
        strength: float = 1.0,
        age: float = 0.0,
        weight: float = 0.0,
    ) -> Mesh:
        """The fitted head, whose vertex i is the same place on every face.

        It can be given another `expression`, and be made older or heavier (1) or the reverse (-1).

        >>> face = scan3d.process(scan3d.simulate(0).scan)
        >>> face.head().metric, face.head(expression="surprise").metric
        (True, False)
        """
        return head_mesh(self, expression=expression, strength=strength, age=age, weight=weight)

    def show(self, *layers: str) -> Any:
        """Turn the face about in 3D, with a pane for each layer. It needs the `view` extra."""
        return notebook.show(self.plotter(*layers))

    def plotter(self, *layers: str) -> Any:
        """The PyVista plotter behind `show`."""
        return live.face_plotter(self, layers or live.USUAL_LAYERS)

    def __repr__(self) -> str:
        guess = f", unit guessed: {self.unit}" if self.unit_guessed else ""
        return f"<Face {self.name!r}, {self.quality.coverage:.0%} covered{guess}>"

    def _repr_png_(self) -> bytes:
        return notebook.face_png(self)


def packed_capture(face: Face) -> bytes | None:
    """As a gallery keeps it. The face then holds only these bytes, which are far fewer."""
    if face._capture is not None and not isinstance(face._capture, bytes):
        face._capture = pack_capture(face._capture)
    return face._capture


def with_models(face: Face, models: Models) -> Face:
    """The same face, as other models describe it."""
    return face if face.models is models else _copy(face, models, face._capture)


def with_capture(face: BaseFace, capture: bytes | None) -> Face:
    return _copy(face, face.models, capture)


def _copy(face: BaseFace, models: Models, capture: Capture | bytes | None) -> Face:
    copy = Face(face.aligned, models, capture)
    copy.head_rows = face.head_rows
    return copy
