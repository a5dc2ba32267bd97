"""Commands that make a model or a picture."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from scan3d.cli.options import Inputs, Run, with_run
from scan3d.cli.output import Lines, say
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.reconstruction.mesh import Station

app = typer.Typer()
OutMesh = Annotated[Path, Option(help="A .ply, .obj, .glb, .gltf or .stl file.")]


@app.command()
@with_run
def fuse(
    run: Run,
    inputs: Inputs,
    out: OutMesh,
    mapping: Annotated[
        Literal["planar", "cylindrical", "spherical", "box"],
        Option(help="Of the texture, in OBJ and glTF."),
    ] = "cylindrical",
) -> None:
    """Join several views of one head into one model."""
    from scan3d.api import modelling, stages
    from scan3d.api.sources import as_surface
    from scan3d.io.formats import TEXTURED_SUFFIXES, check_writable
    from scan3d.io.writer import check_replaceable

    settings = run.settings()
    items = run.inputs(inputs)
    lines = Lines(run.as_json)
    check_replaceable(check_writable(out))
    views = {}  # these three are by the number of the input
    refusals = {}
    guessed_units = {}
    for number, item in enumerate(items):
        try:
            views[number] = as_surface(item)
        except Scan3dError as error:
            refusals[number] = str(error)
    try:
        fusion = modelling.fuse([*views.values()], settings)
    except Scan3dError as error:
        refusals |= dict.fromkeys(views, str(error))
    else:
        numbers = [*views]
        for view, why in fusion.dropped.items():
            refusals[numbers[view]] = f"{items[numbers[view]]}: left out, as {why}"
        guessed_units = {numbers[view]: unit for view, unit in fusion.guessed_units.items()}
        mesh = fusion.mesh
        if mesh.colours is not None and out.suffix.lower() in TEXTURED_SUFFIXES:
            mesh = stages.map_texture(mesh, mapping=mapping)
        stages.write(out, mesh)
        say(f"{out}: {len(fusion.poses)} views, {len(mesh.points):,} vertices")
    for number, item in enumerate(items):
        if number in refusals:
            lines.failed(item.written, refusals[number])
            continue
        fields: dict[str, Any] = {"out": str(out), "notes": [*views[number].notes]}
        if number in guessed_units:
            fields |= {"unit": guessed_units[number], "unit_guessed": True}
        lines.ok(item.written, fields, "fused")
    lines.finish()


@app.command()
@with_run
def reconstruct(
    run: Run,
    pictures: Annotated[
        list[str],
        Argument(metavar="VIDEO|PHOTO...", help="A video of a head that turns, or photos of it."),
    ],
    out: OutMesh,
    shading: Annotated[bool, Option(help="Refine the shape by its shading.")] = True,
    expression: Annotated[
        str | None, Option(help="Give the face this expression, such as neutral or happiness.")
    ] = None,
    age: Annotated[float, Option(min=-2, max=2, help="Make it older (1) or younger (-1).")] = 0.0,
    weight: Annotated[
        float, Option(min=-2, max=2, help="Make it heavier (1) or thinner (-1).")
    ] = 0.0,
) -> None:
    """Make a textured mesh from a video or photos. It is marked as not metric."""
    from scan3d.api import modelling
    from scan3d.io.formats import check_writable, write
    from scan3d.io.writer import check_replaceable

    settings = run.settings()
    items = run.inputs(pictures)
    lines = Lines(run.as_json)
    check_replaceable(check_writable(out))
    try:
        mesh = modelling.reconstruct(
            *items,
            shading=shading,
            expression=expression,
            age=age,
            weight=weight,
            settings=settings,
        )
    except Scan3dError as error:
        for item in items:
            lines.failed(item.written, error)
    else:
        write(out, mesh)
        for item in items:
            own = [s for s in mesh.stations if item.is_video or s.name == str(item.path)]
            fields = {"out": str(out), "metric": False, "cameras": [*map(_camera, own)]}
            unused = "" if own else "; this photo was not used"
            lines.ok(item.written, fields, f"written to {out} (not metric){unused}")
    lines.finish()


def _camera(station: "Station") -> dict[str, Any]:
    return {
        "picture": station.name,
        "focal_length": round(station.camera.fx, 1),
        "pose": station.pose.round(5).tolist(),
    }


@app.command()
@with_run
def frontalize(
    run: Run,
    photo: str,
    out: Annotated[Path, Option(help="A picture file.")],
    size: Annotated[int, Option(min=32, max=2000, help="Pixels across.")] = 400,
) -> None:
    """Turn a photo's face to the front. <out>_filled.png marks what the photo did not show."""
    from scan3d.api import modelling
    from scan3d.io.images import picture_bytes
    from scan3d.io.writer import check_replaceable, write_files

    settings = run.settings()
    items = run.inputs([photo])
    lines = Lines(run.as_json)
    mask = out.with_name(f"{out.stem}_filled.png")
    if len(items) != 1:
        raise Scan3dError(f"frontalize takes one photo, not {len(items)}")
    check_replaceable(out, mask)
    with lines.guarding(photo):
        frontal = modelling.frontalize(items[0], size=size, settings=settings)
        images = {out: frontal.pixels, mask: frontal.filled.astype("uint8") * 255}
        write_files({path: picture_bytes(path, image) for path, image in images.items()})
        shares = {"made_up": round(frontal.made_up, 3), "mirrored": round(frontal.mirrored, 3)}
        text = (
            f"written to {out}; {frontal.made_up:.0%} of the head is made up "
            f"({frontal.mirrored:.0%} by mirroring), as {mask} marks"
        )
        lines.ok(photo, {"out": str(out), "filled": str(mask), **shares}, text)
    lines.finish()
