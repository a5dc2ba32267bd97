"""The command that adds faces to a gallery."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from scan3d.cli.options import GalleryPath, Inputs, Run, with_run
from scan3d.cli.output import Lines
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.gallery.enrolment import Enrolment

app = typer.Typer()


@app.command()
@with_run
def enroll(
    run: Run,
    gallery: GalleryPath,
    inputs: Inputs,
    subject: Annotated[
        str | None, Option(help="The person's name, for inputs that no manifest names.")
    ] = None,
    subject_from: Annotated[
        Literal["stem", "folder"], Option(help="What names a person otherwise.")
    ] = "stem",
    force: Annotated[
        bool, Option("--force", help="Take a poor scan, or one unlike the subject's others.")
    ] = False,
) -> None:
    """Add faces to a gallery, which is made if it is new. A video must show a head that turns."""
    from scan3d.api import jobs
    from scan3d.api.gallery import Gallery
    from scan3d.gallery.naming import name_inputs, unproven_names

    settings = run.settings()
    lines = Lines(run.as_json)
    items = run.inputs(inputs)
    names = name_inputs(items, subject, subject_from)
    named = [(item, name) for item, name in zip(items, names) if isinstance(name, str)]
    guesses = [] if subject else [(item, name) for item, name in named if not item.subject]
    with Gallery(gallery, settings) as opened:
        unproven = unproven_names(opened.store, guesses)
        recipes = {name: opened.store.recipes(name) for name in {name for _, name in named}}
        applicants = [jobs.Applicant(item, recipes[name]) for item, name in named]
        results = run.each(jobs.face_to_enrol, applicants, settings=settings)
        for item, name in zip(items, names):
            with lines.guarding(item.written):
                if isinstance(name, Scan3dError):
                    raise name
                face = next(results)
                if isinstance(face, Scan3dError):
                    raise face
                if isinstance(face, int):
                    fields = {"subject": name, "face": face, "skipped": True}
                    lines.ok(item.written, fields, f"already enrolled as {name}")
                    continue
                must_verify = name in unproven and not item.subject
                done = opened.enroll(name, face, force=force, must_verify=must_verify)
                if must_verify:
                    unproven.remove(name)
                replacing = ", in place of its earlier face" if done.replaced else ""
                sides = f", from {1 + len(done.sides)} sides" if done.sides else ""
                front = face.faces[0] if isinstance(face, jobs.Film) else face
                fields = _enrolled(done, jobs.reading(front.aligned))
                lines.ok(item.written, fields, f"enrolled as {name}{sides}{replacing}")
    lines.finish()


def _enrolled(done: "Enrolment", reading: dict[str, Any]) -> dict[str, Any]:
    fields = {"subject": done.subject, "face": done.face, **reading}
    if done.looks_like:
        fields["looks_like"] = done.looks_like
        fields["notes"] += [f"this face is already enrolled as {done.looks_like}"]
    if done.sides:
        fields["sides"] = [*done.sides]
    if done.replaced:
        fields["replaced"] = True
    if not done.new:
        fields["skipped"] = True
    return fields
