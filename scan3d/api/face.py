"""A processed face."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from scan3d.api.display import png, show
from scan3d.api.sources import Config, Source, align, load, settings_from
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace, Quality
from scan3d.core.photo import Photo
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh, Scan
from scan3d.core.settings import Settings
from scan3d.io.inputs import Input, list_inputs
from scan3d.methods import measurements
from scan3d.methods.base import Tools
from scan3d.methods.expression import Expression, expression_of
from scan3d.methods.head import pose_and_weights
from scan3d.methods.measurements import Measure
from scan3d.methods.normal_map import normal_map
from scan3d.methods.stripes import Stripes, stripes
from scan3d.model.expressions import expression_weights
from scan3d.surface import cylinder
from scan3d.surface.curvature import Curvature, curvature
from scan3d.view import pictures


class Face:
    """A face from a scan or a photo, in the face frame: mm from the nose tip, y up, z out."""

    def __init__(self, aligned: AlignedFace, tools: Tools) -> None:
        self.aligned, self._tools = aligned, tools

    @property
    def landmarks(self) -> dict[str, Array]:
        """On the input's own axes and units; in a photo, pixels."""
        return self.aligned.landmarks

    @property
    def estimated(self) -> frozenset[str]:
        """The landmarks that the input does not show."""
        return self.aligned.estimated

    @property
    def quality(self) -> Quality:
        return self.aligned.quality

    @property
    def metric(self) -> bool:
        """False if the shape was guessed from a photo."""
        return self.aligned.metric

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

    @cached_property
    def mesh(self) -> Mesh:
        """The cleaned surface: only what was measured, at the scan's own resolution."""
        radius = self.aligned.measured_radius if self.metric else self.aligned.radius
        mesh = self.aligned.surface or cylinder.grid_mesh(radius, self.aligned.texture)
        return replace(mesh, name=self.aligned.name, digest="", metric=self.metric)

    def normal_map(self) -> Array:
        """Unit normals (168, 256, 3) on the cylinder grid, NaN where there is no surface."""
        return normal_map(self.aligned)

    def stripes(self) -> Stripes:
        return stripes(self.aligned, self._tools)

    def curvature(self, *, scale: float = 6.0) -> Curvature:
        """For each vertex of `mesh`, over a radius of `scale` mm."""
        return curvature(self.mesh, scale=scale)

    def distance(self, a: str, b: str) -> Measure:
        return measurements.distance(self.aligned, a, b)

    def geodesic(self, a: str, b: str) -> Measure:
        return measurements.geodesic(self.aligned, a, b)

    def angle(self, a: str, corner: str, b: str) -> Measure:
        return measurements.angle(self.aligned, a, corner, b)

    def measurements(self) -> dict[str, Measure]:
        return measurements.measurements(self.aligned)

    def expression(self) -> Expression:
        return expression_of(self.aligned, self._tools)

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
        """
        model, (pose, weights) = self._tools.model, pose_and_weights(self.aligned, self._tools)
        colours = self._vertex_colours(transformed(pose, model.vertices(weights)))
        if expression is not None:
            weights[: len(model.expression)] = expression_weights(model, expression, strength)
        vertices = model.edited(weights, age, weight)
        metric = self.metric and (expression, age, weight) == (None, 0, 0)
        return Mesh(
            transformed(pose, vertices),
            model.triangles,
            colours=colours,
            name=self.aligned.name,
            unit="mm",
            metric=metric,
        )

    def show(self, *layers: str) -> Any:
        """Turn the face about in 3D, with a pane for each layer. It needs the `view` extra."""
        return show(self.plotter(*layers))

    def plotter(self, *layers: str) -> Any:
        """The PyVista plotter behind `show`."""
        from scan3d.view.live import LAYERS, face_plotter

        return face_plotter(self.aligned, self._tools, [*(layers or LAYERS[:4])])

    def _vertex_colours(self, vertices: Array) -> Array | None:
        from scan3d.photo.render import whole_texture

        texture = self.aligned.texture
        return (
            None
            if texture is None
            else whole_texture(texture, self.aligned.measured)[cylinder.cells(vertices)]
        )

    def __repr__(self) -> str:
        guess = f", unit guessed: {self.unit}" if self.unit_guessed else ""
        return f"<Face {self.aligned.name!r}, {self.quality.coverage:.0%} covered{guess}>"

    def _repr_png_(self) -> bytes:
        normals = pictures.boxed(pictures.normal_colours(self.normal_map()))
        return png(
            pictures.sheet({"landmarks": pictures.portrait(self.aligned), "normal map": normals})
        )


def process(source: Source, settings: Config = None, **changes: Any) -> Face:
    """Find, clean and align the face in a scan or a photo. Keywords change single settings."""
    tools = Tools(settings_from(settings, **changes))
    if changes.get("scale") or changes.get("units") not in (None, "auto"):
        source = _in_stated_unit(load(source), tools.settings)
    return Face(align(source, tools)[0], tools)


def faces_in(source: Source, settings: Config = None, **changes: Any) -> list[Face]:
    """Every face in a photo, largest first."""
    tools = Tools(settings_from(settings, **changes))
    return [Face(face, tools) for face in align(source, tools, every=True)]


def process_all(
    inputs: Sequence[str | Path | Input] | str | Path,
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    **changes: Any,
) -> Iterator[tuple[Input, Face | Scan3dError]]:
    """Each file in these files, folders and manifests, with its face or the reason for none.

    `workers` processes (None: one a core) need the usual `if __name__ == "__main__":` in a script.
    """
    tools = Tools(settings_from(settings, **changes))
    items = list_inputs(inputs)
    for item, found in zip(
        items, run_batch(partial(align, tools=tools), items, workers=workers, scheduler=scheduler)
    ):
        yield item, found if isinstance(found, Scan3dError) else Face(found[0], tools)


def _in_stated_unit(source: Scan | Photo, settings: Settings) -> Scan:
    """A keyword is meant for this very input, so it acts or is refused."""
    if isinstance(source, Photo) or getattr(source, "camera", None):
        raise Scan3dError(
            f"{source.name}: units and scale are for meshes and clouds; a depth image takes "
            '"depth_scale" from its camera, and a photo has no scale'
        )
    return replace(source, unit=None, scale=settings.millimetres)
