"""The folder that `cohort` writes: one report, and its figures, meshes and table as files."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from scan3d.analysis.permutation import SIGNIFICANT
from scan3d.api.cohorts import Cohort, Deviation, Effect
from scan3d.api.registration_files import MESHES
from scan3d.core.arrays import Array
from scan3d.core.pose import dot
from scan3d.core.scan import Mesh
from scan3d.io.mapped_meshes import mapped_mesh_bytes
from scan3d.io.tables import table_bytes
from scan3d.io.writer import own_files, remove_results, write_results
from scan3d.view import cohort_report as report
from scan3d.view.figures import Scale, file_titles
from scan3d.view.page import Html

PAGE = "report.html"
TABLE = "faces.csv"
RESULTS = re.compile(r"(mean|modes|scores|outliers|effect|deviation)(-.*)?\.(ply|vtk|png)")
UNSAFE = re.compile(r"[^\w+-]")
LONGEST_NAME = 40  # letters of a group's, in a file's name

Files = dict[str, bytes]


def write_cohort(
    out: Path, cohort: Cohort, effect: Effect | None, deviation: Deviation | None, size: int
) -> Path:
    """Gives the report. An earlier study's other files in the folder go, as they would mislead."""
    files: Files = {}
    sections = []
    if effect:
        sections.append(_effect_section(files, cohort, effect, size))
    if deviation:
        sections.append(_deviation_section(files, deviation, size))
    sections.append(_means_section(files, cohort, effect, size))
    sections.append(_modes_section(files, cohort, effect, size))
    sections.append(_outliers_section(files, cohort, size))
    refused = [(item.written, str(error)) for item, error in cohort.refused]
    sections.append(report.list_section("Left out", ["scan", "cause"], refused))

    summary = (
        f"{len(cohort)} scans were registered. Their size, as the root mean square distance from "
        f"the centroid, is {cohort.sizes.mean():.1f} mm, with a standard deviation of "
        f"{cohort.sizes.std(ddof=1):.1f}."
    )
    columns = cohort.table()
    files[TABLE] = table_bytes([[*columns], *zip(*columns.values())])
    files[PAGE] = report.report_bytes(
        "Cohort", " ".join([summary, *notes(cohort, effect)]), sections
    )
    write_results(out, files)
    remove_results(out, [name for name in own_files(out) - files.keys() if RESULTS.fullmatch(name)])
    return out / PAGE


def notes(cohort: Cohort, effect: Effect | None) -> list[str]:
    """What a reader of the results should know about the manifest."""
    found = []
    copies = len(cohort) - len(Counter(member.digest for member in cohort.members))
    if copies:
        found.append(
            f"{copies} rows repeat another's file; give copies one subject, or p is too small."
        )
    if effect and not effect.design.used.all():
        blank = [item.written for item, used in zip(cohort.inputs, effect.design.used) if not used]
        found.append(f"Not tested, for a blank cell: {', '.join(blank)}.")
    return found


def _effect_section(files: Files, cohort: Cohort, effect: Effect, size: int) -> list[Html]:
    maps = [*effect.maps.values()]
    names = ["effect"] if len(maps) == 1 else [f"effect_{k}" for k in range(2, len(maps) + 2)]
    values = dict(zip(names, maps)) | {"p": effect.corrected}
    values["significant"] = effect.corrected < SIGNIFICANT
    scale = report.effect_scale(np.array(maps), effect.design)
    files |= _mesh_files("effect", cohort.mean, values, scale)
    files["effect.png"] = effect.figure(size=size).encoded()
    return report.test_section(effect.design, effect.outcome, files["effect.png"])


def _deviation_section(files: Files, deviation: Deviation, size: int) -> list[Html]:
    scale = report.deviation_scale(deviation.scores)
    files |= _mesh_files("deviation", deviation.mesh, {"deviation": deviation.scores}, scale)
    files["deviation.png"] = deviation.figure(size=size).encoded()
    text = (
        f"{deviation.mesh.name}, at the cohort's mean size, in standard deviations from the mean."
    )
    return report.picture_section("One face", text, files["deviation.png"])


def _means_section(files: Files, cohort: Cohort, effect: Effect | None, size: int) -> list[Html]:
    means = {f"all {len(cohort)}": cohort.shapes}
    heights = dot(cohort.modes.vectors, cohort.shapes.normals)
    modes = {f"mode_{number}": column for number, column in enumerate(heights, 1)}
    files |= _mesh_files("mean", cohort.mean, {"measured": cohort.shapes.measured.mean(0)} | modes)
    for number, group in enumerate(effect.design.groups if effect else ()):
        assert effect
        members = effect.design.used.copy()
        members[members] = effect.design.members == number
        shapes = cohort.shapes.of(members)
        means[f"{group} ({members.sum()})"] = shapes
        stem = f"mean-{number + 1}-{UNSAFE.sub('_', group)[:LONGEST_NAME]}"
        mesh = replace(cohort.mean, points=shapes.face)
        files |= _mesh_files(stem, mesh, {"measured": shapes.measured.mean(0)})
    files["mean.png"] = report.mean_figure(means, size).encoded()
    return report.picture_section(
        "Mean faces", "All are at the cohort's mean size.", files["mean.png"]
    )


def _modes_section(files: Files, cohort: Cohort, effect: Effect | None, size: int) -> list[Html]:
    files["modes.png"] = cohort.figure(size=size).encoded()
    files["scores.png"] = report.scores_png(
        cohort.modes, cohort.sizes, effect.design if effect else None, size
    )
    text = (
        f"Principal components, with their share of the variance. {TABLE} has each face's scores."
    )
    return report.picture_section("Shape modes", text, files["modes.png"], files["scores.png"])


def _outliers_section(files: Files, cohort: Cohort, size: int) -> list[Html]:
    distances = cohort.shapes.distances
    faces = [face for face in np.argsort(-distances) if cohort.outliers[face]]
    names = [cohort.inputs[face].written for face in faces]
    rows = [(name, f"{distances[face]:.2f}") for name, face in zip(names, faces)]
    section = report.list_section("Outliers", ["scan", "mm from the mean"], rows)
    if faces:
        shown = dict(zip(faces[: report.OUTLIERS_SHOWN], file_titles(*names)))
        files["outliers.png"] = report.outliers_figure(cohort.shapes, shown, size).encoded()
        text = "They are unusual as a whole, or in one place. They stay in the study."
        section += report.picture_section("Outliers", text, files["outliers.png"])[1:]
    return section


def _mesh_files(
    stem: str, mesh: Mesh, values: dict[str, Array], scale: Scale | None = None
) -> Files:
    """With a `scale`, the mesh has the colours of its first values."""
    if scale:
        mesh = replace(mesh, colours=scale.colours(next(iter(values.values()))))
    names = [f"{stem}.{kind}" for kind in MESHES]
    return {name: mapped_mesh_bytes(Path(name), mesh, values) for name in names}
