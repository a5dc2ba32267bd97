"""Commands that look after a gallery."""

from dataclasses import asdict
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import ConfigFile, GalleryPath, Json, ModelFile, Run, Scheduler, Workers
from scan3d.cli.output import Lines, say, show
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.api.gallery import Gallery
    from scan3d.core.face import Recipe
    from scan3d.gallery.store import Entry

app = typer.Typer(
    no_args_is_help=True, help="List, remove, rename, reprocess, export, or find duplicates."
)


@app.command("list")
def list_people(gallery: GalleryPath, as_json: Json = False) -> None:
    """List the people, and the numbers of their faces."""
    with _open(gallery) as opened:
        for subject, entries in groupby(opened.entries(), lambda entry: entry.subject):
            recipes = opened.store.recipes(subject)
            faces = [_listed(entry, recipes.get(entry.id)) for entry in entries]
            text = ", ".join("{kind} {id} ({source})".format(**face) for face in faces)
            show({"subject": subject, "faces": faces}, f"{subject}: {text}", as_json=as_json)


@app.command()
def remove(
    gallery: GalleryPath,
    subject: Annotated[str | None, Argument()] = None,
    face: Annotated[int | None, Option(metavar="ID", help="Remove only this face.")] = None,
    as_json: Json = False,
) -> None:
    """Erase a person, or one face, leaving no trace in the file."""
    with _open(gallery) as opened:
        count = opened.remove(subject, face=face)
    fields = {"status": "ok", "subject": subject, "removed": count}
    show(fields, f"faces removed: {count}", as_json=as_json)


@app.command()
def rename(
    gallery: GalleryPath,
    names: Annotated[
        list[str], Argument(metavar="[OLD] NEW", help="OLD is not needed with --face.")
    ],
    face: Annotated[int | None, Option(metavar="ID", help="Move only this face.")] = None,
    force: Annotated[
        bool, Option("--force", help="Merge even if the faces are not shown to be one person's.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Give a person, or one face, another name; if that is taken and the faces verify, merge."""
    *old, name = names
    if len(old) > 1 or not (old or face is not None):
        raise Scan3dError("give the old name and the new one, or --face ID and the new name")
    with _open(gallery) as opened:
        merged = name in opened
        count = opened.rename(old[0] if old else None, name, face=face, force=force)
    fields = {"status": "ok", "subject": name, "faces": count, "merged": merged}
    show(fields, f"{'merged into' if merged else 'renamed to'} {name}", as_json=as_json)


@app.command()
def reprocess(
    gallery: GalleryPath,
    config: ConfigFile = None,
    model: ModelFile = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Make every face again from its capture. If it is interrupted, run it again to go on."""
    from scan3d.gallery import reprocessing
    from scan3d.model.models import load_models

    run = Run(config=config, model=model, workers=workers, scheduler=scheduler)
    settings = run.settings()
    lines = Lines(as_json)
    with _open(gallery) as opened:
        models = load_models(settings.model)
        for done in reprocessing.reprocess(opened.store, settings, models, run.each):
            fields: dict[str, Any] = {"subject": done.subject, "face": done.face}
            what = f"face {done.face} of {done.subject}"
            if done.error:
                lines.failed(done.source, f"{done.error}; {what} stays as it was", **fields)
            elif done.skipped:
                lines.ok(done.source, fields | {"skipped": True}, f"{what} was done already")
            else:
                source = (
                    "its grid or crop, as it has no capture" if done.stand_in else "its capture"
                )
                fields["capture"] = not done.stand_in
                lines.ok(done.source, fields, f"{what} made again from {source}")
    lines.finish()


@app.command()
def export(
    gallery: GalleryPath,
    folder: Annotated[Path | None, Argument(help="A new folder.")] = None,
    out: Annotated[Path | None, Option(help="The same, as an option.")] = None,
    as_json: Json = False,
) -> None:
    """Write every face as open files, with a manifest that enrols them again."""
    target = out or folder
    if not target:
        raise Scan3dError("say where to export to, with --out")
    with _open(gallery) as opened:
        manifest = opened.export(target)
    show({"status": "ok", "manifest": str(manifest)}, str(manifest), as_json=as_json)


@app.command()
def duplicates(
    gallery: GalleryPath,
    far: Annotated[
        float | None, Option(help="The chance that any pair is listed in error; 0.01 by default.")
    ] = None,
    config: ConfigFile = None,
    model: ModelFile = None,
    as_json: Json = False,
) -> None:
    """Find people who are enrolled under two names."""
    with _open(gallery, config, model=model) as opened:
        found = opened.duplicates(far=far)
    for first, second, score in found:
        fields = {"subjects": [first, second], "score": score}
        show(fields, f"{first} and {second} (score {score:.1f})", as_json=as_json)
    say(f"pairs found: {len(found)}")


def _open(path: Path, config: Path | None = None, **changes: Any) -> "Gallery":
    from scan3d.api.gallery import Gallery

    return Gallery(path, config, create=False, **changes)


def _listed(entry: "Entry", recipe: "Recipe | None") -> dict[str, Any]:
    fields = {"id": entry.id, "kind": entry.kind, "source": entry.source}
    if recipe is None:
        return fields | {"capture": False, "made_from": None}
    made_from = asdict(recipe)
    return fields | {"capture": bool(made_from.pop("source")), "made_from": made_from}
