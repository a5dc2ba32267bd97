"""Commands that look after a gallery."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import GalleryPath, Json
from scan3d.cli.output import say, show
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.api.gallery import Gallery

app = typer.Typer(no_args_is_help=True, help="List, remove, rename, export, or find duplicates.")


@app.command("list")
def list_people(gallery: GalleryPath, as_json: Json = False) -> None:
    """List the people, and the numbers of their faces."""
    with _open(gallery) as store:
        for subject, group in groupby(store.entries(), lambda entry: entry.subject):
            faces = [
                {"id": entry.id, "kind": entry.kind, "source": entry.source} for entry in group
            ]
            text = ", ".join("{kind} {id} ({source})".format(**face) for face in faces)
            show({"subject": subject, "faces": faces}, f"{subject}: {text}", as_json=as_json)


@app.command()
def remove(
    gallery: GalleryPath,
    subject: Annotated[str | None, Argument()] = None,
    face: Annotated[
        int | None, Option(metavar="ID", min=0, max=2**62, help="Remove only this face.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Erase a person, or one face, leaving no trace in the file."""
    with _open(gallery) as store:
        count = store.remove(subject, face=face)
    show(
        {"status": "ok", "subject": subject, "removed": count},
        f"faces removed: {count}",
        as_json=as_json,
    )


@app.command()
def rename(
    gallery: GalleryPath,
    subject: str,
    name: str,
    force: Annotated[
        bool, Option("--force", help="Merge even if the faces are not shown to be one person's.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Give a person another name; if that is taken and the faces verify, merge the two."""
    with _open(gallery) as store:
        merged = name in store
        count = store.rename(subject, name, force=force)
    show(
        {"status": "ok", "subject": name, "faces": count, "merged": merged},
        f"{'merged into' if merged else 'renamed to'} {name}",
        as_json=as_json,
    )


@app.command()
def export(
    gallery: GalleryPath,
    folder: Annotated[Path | None, Argument(help="A new folder.")] = None,
    out: Annotated[Path | None, Option(help="The same, as an option.")] = None,
    as_json: Json = False,
) -> None:
    """Write every face as open files, with a manifest that enrols them again."""
    if not (target := out or folder):
        raise Scan3dError("say where to export to, with --out")
    with _open(gallery) as store:
        manifest = store.export(target)
    show({"status": "ok", "manifest": str(manifest)}, str(manifest), as_json=as_json)


@app.command()
def duplicates(
    gallery: GalleryPath,
    far: Annotated[
        float | None, Option(help="The chance that any pair is listed in error; 0.01 by default.")
    ] = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    model: Annotated[Path | None, Option(help="A file from `scan3d train`.")] = None,
    as_json: Json = False,
) -> None:
    """Find people who are enrolled under two names."""
    with _open(gallery, config, model=model) as store:
        found = store.duplicates(far=far)
    for first, second, score in found:
        show(
            {"subjects": [first, second], "score": score},
            f"{first} and {second} (score {score:.1f})",
            as_json=as_json,
        )
    say(f"pairs found: {len(found)}")


def _open(path: Path, config: Path | None = None, **changes: Any) -> "Gallery":
    from scan3d.api.gallery import Gallery

    return Gallery(path, config, create=False, **changes)
