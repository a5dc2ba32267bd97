"""Commands that make a model or a picture."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from scan3d.cli.options import Inputs, Run, with_run
from scan3d.cli.output import Lines, say
from scan3d.core.errors import Scan3dError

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
    from scan3d.io.formats import check_writable
    from scan3d.io.writer import check_replaceable

    settings, items, lines = run.settings(), run.inputs(inputs), Lines(run.as_json)
    check_replaceable(check_writable(out))
    views, refusals, guessed = {}, {}, {}
    for i, item in enumerate(items):
        try:
            views[i] = stages.as_surface(item)
        except Scan3dError as error:
            refusals[i] = str(error)
    try:
        fusion = modelling.fuse([*views.values()], settings)
    except Scan3dError as error:
        refusals = dict.fromkeys(views, str(error)) | refusals
    else:
        refusals |= {
            [*views][k]: f"{items[[*views][k]]}: left out, as {why}"
            for k, why in fusion.dropped.items()
        }
        guessed = {[*views][k]: unit for k, unit in fusion.guessed_units.items()}
        textured = fusion.mesh.colours is not None and out.suffix.lower() in (
            ".obj",
            ".glb",
            ".gltf",
        )
        stages.write(
            out, stages.map_texture(fusion.mesh, mapping=mapping) if textured else fusion.mesh
        )
        say(f"{out}: {len(fusion.poses)} views, {len(fusion.mesh.points):,} vertices")
    for i, item in enumerate(items):
        if i in refusals:
            lines.failed(item.written, refusals[i])
        else:
            unit = {"unit": guessed[i], "unit_guessed": True} if i in guessed else {}
            lines.ok(item.written, {"out": str(out), **unit, "notes": [*views[i].notes]}, "fused")
    lines.finish()


@app.command()
@with_run
def reconstruct(
    run: Run,
    photos: Annotated[
        list[str], Argument(metavar="PHOTO...", help="One to three photos of one person.")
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
    """Guess a textured mesh from photos. It is marked as not metric."""
    from scan3d.api import modelling
    from scan3d.io.formats import check_writable, write
    from scan3d.io.writer import check_replaceable

    settings, items, lines = run.settings(), run.inputs(photos), Lines(run.as_json)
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
            lines.ok(
                item.written,
                {"out": str(out), "metric": False},
                f"written to {out} (a guess: not metric)",
            )
    lines.finish()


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

    settings, items, lines = run.settings(), run.inputs([photo]), Lines(run.as_json)
    mask = out.with_name(f"{out.stem}_filled.png")
    if len(items) != 1:
        raise Scan3dError(f"frontalize takes one photo, not {len(items)}")
    check_replaceable(out, mask)
    with lines.guarding(photo):
        frontal = modelling.frontalize(items[0], size=size, settings=settings)
        images = {out: frontal.pixels, mask: frontal.filled.astype("uint8") * 255}
        write_files({path: picture_bytes(path, image) for path, image in images.items()})
        lines.ok(
            photo,
            {"out": str(out), "filled": str(mask)},
            f"written to {out}; {mask} marks what was filled in",
        )
    lines.finish()
