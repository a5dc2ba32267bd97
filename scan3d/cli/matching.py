"""Commands that say who a face is."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from scan3d.cli.options import (
    AllFaces,
    GalleryPath,
    Inputs,
    Method,
    Run,
    check_not_an_input,
    with_run,
)
from scan3d.cli.output import Lines
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.api.gallery import Gallery
    from scan3d.gallery.decision import Identification, Verification
    from scan3d.io.inputs import Input

app = typer.Typer()
VerifyFar = Annotated[
    float | None, Option(help="The chance that a stranger gets a yes; 0.001 by default.")
]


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
    """Add faces to a gallery, which is made if it is new."""
    from scan3d.api import jobs
    from scan3d.api.gallery import Gallery
    from scan3d.api.naming import name_inputs

    settings, lines = run.settings(), Lines(run.as_json)
    items = run.inputs(inputs)
    names = name_inputs(items, subject, subject_from)
    with Gallery(gallery, settings) as store:
        stored = [
            _stored(store, name, item) if isinstance(name, str) else None
            for name, item in zip(names, items)
        ]
        wanted = [
            item
            for item, name, number in zip(items, names, stored)
            if isinstance(name, str) and number is None
        ]
        results = run.each(jobs.faces, wanted, settings=settings)
        for item, name, number in zip(items, names, stored):
            with lines.guarding(item.written):
                if isinstance(name, Scan3dError):
                    raise name
                if number is not None:
                    lines.ok(
                        item.written,
                        {"subject": name, "face": number, "skipped": True},
                        f"already enrolled as {name}",
                    )
                    continue
                if isinstance(faces := next(results), Scan3dError):
                    raise faces
                done = store.enroll(name, faces[0], force=force)
                extra = (
                    {"looks_like": done.looks_like}
                    if done.looks_like
                    else {}
                    if done.new
                    else {"skipped": True}
                )
                notes = (
                    [f"this face is already enrolled as {done.looks_like}"]
                    if done.looks_like
                    else []
                )
                fields = {"subject": name, "face": done.face, "unit": faces[0].unit, **extra}
                lines.ok(item.written, fields, f"enrolled as {name}", [*faces[0].notes, *notes])
    lines.finish()


@app.command()
@with_run
def identify(
    run: Run,
    gallery: GalleryPath,
    inputs: Inputs,
    top: Annotated[int, Option(min=0, help="How many people to list; 0 for everyone.")] = 5,
    method: Method = None,
    far: Annotated[
        float | None, Option(help="The chance that a stranger gets any name; 0.01 by default.")
    ] = None,
    all_faces: AllFaces = False,
) -> None:
    """Rank the enrolled people for each scan, photo or video, and name one or nobody."""
    from scan3d.api import jobs
    from scan3d.api.gallery import Gallery

    settings, lines = run.settings(method=method, identify_far=far), Lines(run.as_json)
    with Gallery(gallery, settings, create=False) as store:
        store.check_not_empty()
        items = run.inputs(inputs)
        results = run.each(
            jobs.faces,
            [item for item in items if not item.is_video],
            settings=settings,
            every=all_faces,
            search=True,
        )
        for item in items:
            with lines.guarding(item.written):
                if item.is_video:
                    seen = store.identify_video(item.path, top=top)
                    tracks = [
                        {"start": a.start, "end": a.end, "place": a.place, **a.result.as_dict()}
                        for a in seen
                    ]
                    lines.ok(
                        item.written,
                        {"tracks": tracks},
                        " | ".join(f"{a.start:.1f}-{a.end:.1f} s {_named(a.result)}" for a in seen),
                    )
                    continue
                if isinstance(faces := next(results), Scan3dError):
                    raise faces
                found = [store.identify(face, top=top) for face in faces]
                each = (
                    [
                        {"place": face.landmarks["prn"].tolist(), **own.as_dict()}
                        for face, own in zip(faces, found)
                    ]
                    if all_faces
                    else []
                )
                lines.ok(
                    item.written,
                    found[0].as_dict() | ({"faces": each} if each else {}),
                    " | ".join(map(_named, found)),
                    faces[0].notes,
                )
    lines.finish()


@app.command()
@with_run
def verify(
    run: Run,
    gallery: GalleryPath,
    subject: str,
    inputs: Inputs,
    method: Method = None,
    far: VerifyFar = None,
    all_faces: AllFaces = False,
) -> None:
    """Is this that person? The exit status is 0 only if every input is."""
    from scan3d.api import jobs
    from scan3d.api.gallery import Gallery

    settings, lines, every = run.settings(method=method, verify_far=far), Lines(run.as_json), True
    with Gallery(gallery, settings, create=False) as store:
        store.known(subject)
        for item, faces in run.successes(
            jobs.faces, run.inputs(inputs), lines, settings=settings, every=all_faces, search=True
        ):
            with lines.guarding(item.written, incomparable=True):
                answers = [
                    store.verify(subject, face, far=settings.verify_far / len(faces))
                    for face in faces
                ]
                best = max(answers, key=lambda answer: (answer.same, answer.score))
                every &= best.same
                each = {"faces": [answer.as_dict() for answer in answers]} if all_faces else {}
                lines.ok(item.written, best.as_dict() | each, _answered(best), faces[0].notes)
    lines.finish(0 if every else 1)


@app.command()
@with_run
def compare(
    run: Run,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    out: Annotated[
        Path | None, Option(help="A folder for the picture of where they differ.")
    ] = None,
    method: Method = None,
    far: VerifyFar = None,
) -> None:
    """Score two scans or photos against each other."""
    from scan3d.api import results
    from scan3d.io.images import write_picture
    from scan3d.methods.table import check_method

    settings, items, lines = (
        run.settings(method=method, verify_far=far),
        run.inputs([a, b]),
        Lines(run.as_json),
    )
    check_method(settings.method)
    if len(items) != 2:
        raise Scan3dError(f"compare takes two inputs, not {len(items)}")
    with lines.guarding(a, incomparable=True):
        found = results.compare(items[0], items[1], settings)
        if out:
            check_not_an_input(out / "comparison.png", items)
            write_picture(out / "comparison.png", found.picture())
        lines.ok(
            a,
            {"other": b, **found.as_dict()},
            _answered(found),
            [note for face in found.faces for note in face.notes],
        )
    lines.finish()


def _stored(gallery: "Gallery", subject: str, item: "Input") -> int | None:
    from scan3d.io.files import DAMAGE, read_bytes

    try:
        return (
            gallery.find(subject, hashlib.sha256(read_bytes(item.path)).hexdigest())
            if subject in gallery
            else None
        )
    except (Scan3dError, *DAMAGE):
        return None  # processing it will say what is wrong


def _named(found: "Identification") -> str:
    ranking = ", ".join(
        f"{candidate.subject} {candidate.score:.1f}" for candidate in found.candidates
    )
    return (
        f"{found.decision or 'nobody'} (threshold {found.threshold:.1f}; "
        f"{ranking}){f': {found.reason}' if found.reason else ''}"
    )


def _answered(found: "Verification") -> str:
    return (
        f"{'yes' if found.same else 'no'} (score {found.score:.1f}, "
        f"threshold {found.threshold:.1f}){f': {found.reason}' if found.reason else ''}"
    )
