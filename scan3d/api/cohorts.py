"""A cohort: many registered faces, with what a manifest says of each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scan3d.analysis import shapes as shape_analysis
from scan3d.analysis.design import Design, Table, check_columns, design_of
from scan3d.analysis.permutation import SIGNIFICANT, Outcome, effect_names, permutation_test
from scan3d.analysis.registration import misfit, overlay_of
from scan3d.analysis.shapes import FEWEST_FOR_SPREAD, Modes, Shapes
from scan3d.api.jobs import reading
from scan3d.api.processing import faces_of
from scan3d.api.registration import register
from scan3d.api.settings import Config, settings_from
from scan3d.api.sources import Source
from scan3d.batch import run_batch
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError, about
from scan3d.core.scan import Mesh
from scan3d.core.settings import Settings
from scan3d.core.sizes import FIGURE_SIZE, NOTEBOOK_SIZE
from scan3d.io.inputs import Input, list_inputs, table_of
from scan3d.io.tables import column_name, column_names
from scan3d.model.anatomy import REGIONS, vertex_regions
from scan3d.model.template import face_template
from scan3d.view import cohort_report
from scan3d.view.figures import Figure, file_titles
from scan3d.view.maps import Drawing

PERMUTATIONS = 999
PERMUTATION_LIMITS = (99, 99_999)
SIZE = "size"  # a column that every cohort has, unless its manifest has one of that name
Column = str | Iterable[object]  # a name, or a value for each face


class Member(NamedTuple):
    """As little of a registered face as a cohort needs."""

    points: Array  # (n, 3) in the face frame
    measured: Array  # (n,)
    fit: float
    coverage: float
    digest: str
    reading: dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Effect:
    """How shape and size go with one column."""

    design: Design
    outcome: Outcome
    shapes: Shapes

    @property
    def p(self) -> float:
        """Of the whole face's shape."""
        return self.outcome.p

    @property
    def size_p(self) -> float:
        return self.outcome.size_p

    @property
    def explained(self) -> float:
        """Its share of the variance in shape that adjusting leaves."""
        return self.outcome.explained

    @property
    def maps(self) -> dict[str, Array]:
        """The mm (n,) outwards of each group from the first, or for one unit of a trend."""
        return dict(zip(effect_names(self.design), self.outcome.effects))

    @property
    def corrected(self) -> Array:
        """Each vertex's p (n,), corrected for the whole face; NaN if too few faces measured it."""
        return self.outcome.corrected

    @property
    def regions(self) -> dict[str, float]:
        """The regions where `corrected` is under 0.05, with the mm² of that, largest first."""
        areas = face_template().areas * (self.corrected < SIGNIFICANT)
        sums = np.bincount(vertex_regions(), areas, len(REGIONS))
        return {REGIONS[k]: round(float(sums[k])) for k in np.argsort(-sums) if sums[k]}

    def figure(self, *, size: int = FIGURE_SIZE) -> Figure:
        return cohort_report.effect_figure(self.shapes, self.design, self.outcome, size)

    def as_dict(self) -> dict[str, Any]:
        """As JSON gives it."""
        design = self.design
        return {
            "by": design.by,
            "adjust": [*design.adjust],
            "groups": dict(zip(design.groups, np.bincount(design.members).tolist())),
            "paired": design.paired,
            "p": round(self.p, 6),
            "explained": round(self.explained, 4),
            "size_p": round(self.size_p, 6),
            "regions": self.regions,
        }

    def __repr__(self) -> str:
        return f"<Effect of {self.design.by!r}: p {self.p:.3f}, {self.explained:.1%} of variance>"

    def _repr_png_(self) -> bytes:
        return self.figure(size=NOTEBOOK_SIZE).encoded()


@dataclass(frozen=True, eq=False, repr=False)
class Deviation:
    """One face against a cohort."""

    mesh: Mesh  # superimposed on the cohort's mean, and at that one's size
    scores: Array  # (n,) standard deviations outwards; NaN where they are not known

    def figure(self, *, size: int = FIGURE_SIZE) -> Figure:
        drawing = Drawing(self.mesh.points, self.scores, cohort_report.deviation_scale(self.scores))
        return Figure([drawing.row(file_titles(self.mesh.name)[0], size)], size)

    def _repr_png_(self) -> bytes:
        return self.figure(size=NOTEBOOK_SIZE).encoded()


@dataclass(frozen=True, eq=False, repr=False)
class Cohort:
    """Arrays have a row for each of `inputs`, and are in mm."""

    inputs: list[Input]
    members: list[Member]  # without their points
    shapes: Shapes
    settings: Settings
    refused: list[tuple[Input, Scan3dError]] = field(default_factory=list)

    @property
    def mean(self) -> Mesh:
        """The mean face, upright and at the mean size."""
        return Mesh(self.shapes.face, face_template().triangles, name="mean", unit="mm")

    @property
    def points(self) -> Array:
        """The faces (faces, n, 3), superimposed at the mean size; NaN where not measured."""
        shapes = self.shapes
        return np.where(
            shapes.measured[..., None], np.float32(shapes.mean) + shapes.offsets, np.nan
        )

    @property
    def sizes(self) -> Array:
        """Each face's root mean square distance (faces,) from its own centroid."""
        return self.shapes.sizes

    @cached_property
    def modes(self) -> Modes:
        """Principal components: `vectors` (k, n, 3), each face's `scores`, and `shares`."""
        return shape_analysis.shape_modes(self.shapes)

    @cached_property
    def outliers(self) -> Array:
        """Which faces (faces,) are unusual, as a whole or in one place. They stay in the cohort."""
        return shape_analysis.outliers(self.shapes)

    def table(self) -> dict[str, list[Any]]:
        """Columns for `pandas.DataFrame`: the manifest's, then what was found of each face."""
        found = {
            SIZE: self.sizes.round(3),
            "distance from mean": self.shapes.distances.round(3),
            "outlier": np.where(self.outliers, "yes", "no"),
            "fit": np.round([member.fit for member in self.members], 3),
            "measured": np.round([member.coverage for member in self.members], 3),
        }
        scores = self.modes.scores.astype(float).round(4)
        found |= {f"mode {number}": column for number, column in enumerate(scores.T, 1)}
        columns = {name: [*cells] for name, cells in table_of(self.inputs).items()}
        for name, values in found.items():
            columns[f"face {name}" if name in columns else name] = values.tolist()
        return columns

    def where(self, column: Column, value: object = True) -> "Cohort":
        """The faces that have this value in a column, or those that a mask marks."""
        name, table = self._with_column(column)
        wanted = np.array([cell.casefold() == str(value).casefold() for cell in table[name]])
        if not wanted.any():
            raise Scan3dError(f'no face has {value!r:.40} in the column "{name}"')
        kept = np.flatnonzero(wanted)
        inputs = [self.inputs[face] for face in kept]
        members = [self.members[face] for face in kept]
        return Cohort(inputs, members, self.shapes.of(wanted), self.settings)

    def part(self, name: str) -> "Cohort":
        """The faces' "symmetric" part alone, or their "asymmetric" one."""
        return replace(self, shapes=self.shapes.part(name))

    def test(
        self, by: Column, adjust: str | Sequence[str] = (), *, permutations: int = PERMUTATIONS
    ) -> Effect:
        """Whether shape differs between a column's groups, or has a trend with its numbers."""
        check_permutations(permutations)
        name, table = self._with_column(by)
        design = design_of(table, name, column_names(adjust), subjects_of(self.inputs))
        return Effect(design, permutation_test(self.shapes, design, permutations), self.shapes)

    def deviation(self, source: Source) -> Deviation:
        """A face in standard deviations from this cohort, with its size taken out."""
        face = register(source, self.settings).face
        overlay = overlay_of(face)
        with about(face.name):
            points, scores = shape_analysis.standard_scores(
                self.shapes, overlay.points, overlay.measured
            )
        return Deviation(replace(self.mean, points=points, name=face.name), scores)

    def figure(self, *, modes: int = cohort_report.MODES_SHOWN, size: int = FIGURE_SIZE) -> Figure:
        """The first so many modes."""
        return cohort_report.modes_figure(self.shapes, self.modes, modes, size)

    def _with_column(self, column: Column) -> tuple[str, Table]:
        """A column's name, and a table that has it."""
        table = {SIZE: [*map(str, self.sizes)]} | table_of(self.inputs)
        if isinstance(column, str):
            check_columns(table, [column_name(column)])
            return column_name(column), table
        cells = ["" if value is None else str(value) for value in column]
        if len(cells) != len(self.inputs):
            raise Scan3dError(
                f"give a value for each of {len(self.inputs)} faces, not {len(cells)}"
            )
        return "values", table | {"values": cells}

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        return f"<Cohort of {len(self)} faces, and {len(self.refused)} left out>"

    def _repr_png_(self) -> bytes:
        return cohort_report.mean_figure({"mean": self.shapes}, NOTEBOOK_SIZE).encoded()


def cohort(
    manifest: str | Path | Sequence[str | Path | Input],
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    **changes: Any,
) -> Cohort:
    """Register every scan of a manifest, and superimpose them. Those that fail are in `refused`.

    >>> faces = scan3d.cohort(scan3d.sample_scans() / "gallery.csv")
    >>> faces.modes.scores.shape
    (6, 5)
    >>> faces.test(["a", "b"] * 3).p > 0.05
    True
    """
    settings = settings_from(settings, **changes)
    items = list_inputs(manifest)
    results = run_batch(
        partial(member_of, settings=settings), items, workers=workers, scheduler=scheduler
    )
    return gathered(items, results, settings)


def member_of(item: Input, settings: Settings) -> Member:
    face = faces_of(item, settings)[0]
    overlay = overlay_of(face)
    points = overlay.points.astype(np.float32)
    aligned = face.aligned
    return Member(
        points,
        overlay.measured,
        misfit(face),
        overlay.coverage,
        aligned.digest,
        reading(aligned),
    )


def gathered(
    items: Sequence[Input], results: Iterable[Member | Scan3dError], settings: Settings
) -> Cohort:
    inputs, members, refused = [], [], []
    for result, item in zip(results, items):
        if isinstance(result, Scan3dError):
            refused.append((item, result))
        else:
            inputs.append(item)
            members.append(result)
    if len(members) < FEWEST_FOR_SPREAD:
        cause = f" ({refused[0][1]})" if refused else ""
        raise Scan3dError(
            f"a cohort of {len(members)} is too small: it needs {FEWEST_FOR_SPREAD} scans that "
            f"can be registered{cause}"
        )
    points = np.array([member.points for member in members])
    measured = np.array([member.measured for member in members])
    members = [member._replace(points=np.empty(0)) for member in members]
    return Cohort(inputs, members, shape_analysis.superimpose(points, measured), settings, refused)


def check_test(items: Sequence[Input], by: str, adjust: str) -> None:
    """Refuse now, before any scan is read, a test that the manifest cannot support."""
    unknown_sizes = [*map(str, np.random.default_rng(0).random(len(items)))]
    table = {SIZE: unknown_sizes} | table_of(items)
    design_of(table, column_name(by), column_names(adjust), subjects_of(items))


def check_permutations(count: int) -> None:
    least, most = PERMUTATION_LIMITS
    if not (isinstance(count, Integral) and least <= count <= most):
        raise Scan3dError(f"a test takes {least} to {most} permutations, not {count!r}")


def subjects_of(items: Sequence[Input]) -> list[str]:
    return [item.subject or "" for item in items]
