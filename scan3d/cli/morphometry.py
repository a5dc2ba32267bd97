"""Commands that measure shape: registration, asymmetry and cohorts."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from scan3d.cli.options import AlignOn, Inputs, MarkedPoints, Run, Size, with_run
from scan3d.cli.output import SOME_REFUSED, Lines, say
from scan3d.core.errors import Scan3dError, about
from scan3d.core.sizes import FIGURE_SIZE

if TYPE_CHECKING:
    from scan3d.api.cohorts import Cohort, Effect
    from scan3d.io.inputs import Input

app = typer.Typer()
Folder = Annotated[Path, Option(help="The folder for the results.")]


@app.command()
@with_run
def register(
    run: Run,
    inputs: Inputs,
    out: Folder,
    points: MarkedPoints = None,
    table: Annotated[
        Path | None, Option(help="Also write all the scans' landmarks to one .csv or .tps file.")
    ] = None,
    also: Annotated[
        str, Option(metavar="FORMAT,...", help="More files for each scan: vtk, pp, mrk.json, png.")
    ] = "",
    size: Size = FIGURE_SIZE,
) -> None:
    """Lay one template mesh onto each scan, so that vertex i is the same place on everyone."""
    from scan3d.api import jobs, registration_files
    from scan3d.api.registration import marked_points
    from scan3d.io.landmark_sets import check_set_file, landmark_set_bytes
    from scan3d.io.writer import write_files

    kinds = ["ply", "csv", *(kind.strip(". ").lower() for kind in also.split(",") if kind)]
    registration_files.check_kinds(kinds)
    arguments = {"marked": marked_points(points), "kinds": kinds, "size": size}
    lines = Lines(run.as_json)
    items = run.new_inputs(inputs, lambda path: registration_files.is_result(path, out))
    if table:
        check_set_file(table)
    specimens = []
    job = registration_files.register_into
    for item, done in _each_into(run, job, items, out, "", lines, **arguments):
        text = (
            f"fit {done['fit']:.2f} mm, {done['measured']:.0%} measured, written to {done['out']}"
        )
        lines.ok(item.written, done, text)
        specimens.append(jobs.specimen(item, done))
    if table and specimens:
        write_files({table: landmark_set_bytes(table, specimens)})
    lines.finish()


@app.command()
def template(
    out: Annotated[Path, Option(metavar="MESH", help="A .ply or .vtk file.")],
) -> None:
    """Write the mesh that register uses, with its regions. Mark your own points on it."""
    from scan3d.api import registration
    from scan3d.io.mapped_meshes import mapped_mesh_bytes
    from scan3d.io.writer import write_files
    from scan3d.model.anatomy import vertex_regions

    mesh = registration.template()
    write_files({out: mapped_mesh_bytes(out, mesh, {"region": vertex_regions()})})
    say(f"{len(mesh.points)} vertices, written to {out}")


@app.command()
@with_run
def asymmetry(
    run: Run, inputs: Inputs, out: Folder, align_on: AlignOn = None, size: Size = FIGURE_SIZE
) -> None:
    """Map how far each place on a face stands out from the mirror image of the other side."""
    from scan3d.api import registration_files
    from scan3d.api.registration import region_mask

    arguments = {"align_on": region_mask(align_on), "size": size}
    lines = Lines(run.as_json)
    items = run.new_inputs(inputs, lambda path: registration_files.is_result(path, out))
    job = registration_files.asymmetry_into
    for item, done in _each_into(run, job, items, out, "-asymmetry", lines, **arguments):
        found = done["asymmetry"]
        text = f"RMS {found['rms']:.2f} mm, peak {abs(found['peak']):.2f} mm"
        lines.ok(item.written, done, f"{text}, written to {done['out']}")
    lines.finish()


@app.command()
@with_run
def cohort(
    run: Run,
    manifest: Annotated[str, Argument(metavar="MANIFEST", help="A CSV with a path column.")],
    out: Folder,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Test its groups, or the trend of its numbers.")
    ] = None,
    adjust: Annotated[
        str, Option(metavar="COLUMN,...", help="Take their effects out first; size may be one.")
    ] = "",
    part: Annotated[
        Literal["whole", "symmetric", "asymmetric"], Option(help="Of each face's shape.")
    ] = "whole",
    show: Annotated[
        str | None, Option(metavar="INPUT", help="A scan to show in standard deviations.")
    ] = None,
    permutations: Annotated[int, Option(help="Of each test.")] = 999,
    size: Size = FIGURE_SIZE,
) -> None:
    """Study many faces: their means, shape modes, outliers, and group differences or trends."""
    from scan3d.api import cohort_files, cohorts
    from scan3d.api.processing import faces_of
    from scan3d.io.writer import check_results

    settings = run.settings()
    items, shown = run.input_groups([manifest], [show] if show else [])
    if adjust and not by:
        raise Scan3dError("--adjust goes with a test; name the column to test with --by")
    if len(shown) > 1 or (shown and part != "whole"):
        raise Scan3dError("--show takes one scan, and sets it against whole faces")
    cohorts.check_permutations(permutations)
    with about(manifest):
        if by:
            cohorts.check_test(items, by, adjust)
    check_results(out, [cohort_files.PAGE, cohort_files.TABLE])
    shown_faces = [faces_of(item, settings)[0] for item in shown]

    results = _reported(items, run.each(cohorts.member_of, items, settings=settings))
    with about(manifest):
        faces = cohorts.gathered(items, results, settings).part(part)
        effect = faces.test(by, adjust, permutations=permutations) if by else None
    deviation = faces.deviation(shown_faces[0]) if shown_faces else None
    page = cohort_files.write_cohort(out, faces, effect, deviation, size)

    fields = _cohort_fields(faces, effect) | {"report": str(page)}
    fields["notes"] = cohort_files.notes(faces, effect)
    tested = f", p {effect.p:.3f} by {effect.design.by}" if effect else ""
    text = f"{len(faces)} faces, {len(faces.refused)} left out{tested}; report: {page}"
    Lines(run.as_json).ok(manifest, fields, text)
    raise typer.Exit(SOME_REFUSED if faces.refused else 0)


def _each_into(
    run: Run,
    job: Callable[..., Any],
    items: list["Input"],
    out: Path,
    ending: str,
    lines: Lines,
    **arguments: Any,
) -> Iterator[tuple["Input", dict[str, Any]]]:
    """Each input whose files `job` wrote, with its fields. The others are reported on the way."""
    from scan3d.api.registration_files import discard_files, plan_files

    tasks = plan_files(items, out.absolute() if run.scheduler else out, ending)
    for done, task in zip(run.each(job, tasks, settings=run.settings(), **arguments), tasks):
        if isinstance(done, Scan3dError):
            discard_files(task)
            lines.failed(str(task), done)
        else:
            yield task.item, done


def _reported(items: list["Input"], results: Iterator[Any]) -> Iterator[Any]:
    """The results, with their refusals and notes said on the way."""
    for result, item in zip(results, items):
        if isinstance(result, Scan3dError):
            say(f"left out: {result}")
        else:
            for note in result.reading["notes"]:
                say(f"{item.written}: {note}")
        yield result


def _cohort_fields(faces: "Cohort", effect: "Effect | None") -> dict[str, Any]:
    outliers = [item.written for item, is_one in zip(faces.inputs, faces.outliers) if is_one]
    left_out = [{"path": item.written, "error": str(error)} for item, error in faces.refused]
    tested = effect.as_dict() if effect else {"p": None}
    return {"faces": len(faces), **tested, "outliers": outliers, "left_out": left_out}
