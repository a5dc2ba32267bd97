"""Commands that say who a face is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from scan3d.cli.options import (
    AllFaces,
    GalleryPath,
    Inputs,
    Method,
    Run,
    with_run,
)
from scan3d.cli.output import Lines
from scan3d.core.errors import Scan3dError

if TYPE_CHECKING:
    from scan3d.gallery.decision import Identification, Verification
    from scan3d.gallery.enrolment import Enrolment

app = typer.Typer()
COMPARISON = "comparison.png"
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
    from scan3d.api.naming import name_inputs, unproven_names

    settings, lines = run.settings(), Lines(run.as_json)
    items = run.inputs(inputs)
    names = name_inputs(items, subject, subject_from)
    with Gallery(gallery, settings) as store:
        named = [(item, name) for item, name in zip(items, names) if isinstance(name, str)]
        guesses = [] if subject else [(item, name) for item, name in named if not item.subject]
        unproven = unproven_names(store, guesses)
        recipes = {name: store.recipes(name) for name in {name for _, name in named}}
        applicants = [jobs.Applicant(item, recipes[name]) for item, name in named]
        results = run.each(jobs.face_to_enrol, applicants, settings=settings)
        for item, name in zip(items, names):
            with lines.guarding(item.written):
                if isinstance(name, Scan3dError):
                    raise name
                if isinstance(face := next(results), Scan3dError):
                    raise face
                if isinstance(face, int):
                    fields = {"subject": name, "face": face, "skipped": True}
                    lines.ok(item.written, fields, f"already enrolled as {name}")
                    continue
                must_verify = name in unproven and not item.subject
                done = store.enroll(name, face, force=force, must_verify=must_verify)
                if must_verify:
                    unproven.remove(name)
                text = f"enrolled as {name}" + ", in place of its earlier face" * done.replaced
                lines.ok(item.written, _enrolled(done, jobs.reading(face)), text)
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
                    found[0].as_dict() | jobs.reading(faces[0]) | ({"faces": each} if each else {}),
                    " | ".join(map(_named, found)),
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
                lines.ok(
                    item.written, best.as_dict() | jobs.reading(faces[0]) | each, _answered(best)
                )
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
    from scan3d.api import jobs, results
    from scan3d.io.images import picture_bytes
    from scan3d.io.writer import check_results, write_results
    from scan3d.methods.table import check_method

    settings, items, lines = (
        run.settings(method=method, verify_far=far),
        run.inputs([a, b]),
        Lines(run.as_json),
    )
    check_method(settings.method)
    if len(items) != 2:
        raise Scan3dError(f"compare takes two inputs, not {len(items)}")
    if out:
        check_results(out, [COMPARISON])
    with lines.guarding(a, incomparable=True):
        found = results.compare(items[0], items[1], settings)
        if out:
            write_results(out, {COMPARISON: picture_bytes(Path(COMPARISON), found.picture())})
        first, second = found.faces
        fields = {"other": b, **found.as_dict(), **jobs.reading(first)}
        fields |= {"other_unit": second.unit, "other_unit_guessed": second.unit_guessed}
        fields["notes"] += [f"{b}: {note}" for note in second.notes]
        lines.ok(a, fields, _answered(found))
    lines.finish()


def _enrolled(done: "Enrolment", reading: dict[str, Any]) -> dict[str, Any]:
    fields = {"subject": done.subject, "face": done.face, **reading}
    if done.looks_like:
        fields["looks_like"] = done.looks_like
        fields["notes"] += [f"this face is already enrolled as {done.looks_like}"]
    if done.replaced:
        fields["replaced"] = True
    if not done.new:
        fields["skipped"] = True
    return fields


def _named(found: "Identification") -> str:
    ranking = ", ".join(f"{c.subject} {c.shown_score}" for c in found.candidates)
    return (
        f"{found.decision or 'nobody'} (threshold {found.threshold:.1f}; "
        f"{ranking}){f': {found.reason}' if found.reason else ''}"
    )


def _answered(found: "Verification") -> str:
    return (
        f"{'yes' if found.same else 'no'} (score {found.score:.1f}, "
        f"threshold {found.threshold:.1f}){f': {found.reason}' if found.reason else ''}"
    )
