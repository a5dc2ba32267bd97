"""Commands that say who a face is."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from scan3d.cli.options import AlignOn, AllFaces, GalleryPath, Inputs, Method, Run, Size, with_run
from scan3d.cli.output import Lines
from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.sizes import FIGURE_SIZE
from scan3d.scoring.answers import Identification, Verification, shown_score, shown_threshold

if TYPE_CHECKING:
    from scan3d.api.gallery import Appearance
    from scan3d.api.registration import Change
    from scan3d.api.results import Comparison
    from scan3d.core.arrays import Array

app = typer.Typer()
SAYS_NO = 1  # an exit status
Together = Annotated[
    bool, Option("--together", help="All inputs are one person's visit, and get one answer.")
]
VerifyFar = Annotated[
    float | None, Option(help="The chance that a stranger gets a yes; 0.001 by default.")
]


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
    together: Together = False,
) -> None:
    """Rank the enrolled people for each scan, photo or video, and name one or nobody."""
    from scan3d.api.gallery import Gallery
    from scan3d.api.settings import searcher_for
    from scan3d.cli.probes import probes_in

    settings = run.settings(method=method, identify_far=far)
    searcher_for(settings)  # a method that cannot run fails here, and not once for each input
    lines = Lines(run.as_json)
    with Gallery(gallery, settings, create=False) as opened:
        opened.check_not_empty()
        for probe in probes_in(run, inputs, settings, together=together, all_faces=all_faces):
            with lines.guarding(probe.heading):
                if probe.items[0].is_video:
                    appearances = opened.identify_video(probe.items[0].path, top=top)
                    lines.ok(probe.heading, *_tracks(appearances))
                    continue
                sources = probe.sources()
                answers = [opened.identify(frames, top=top) for frames in sources]
                fields = answers[0].as_dict() | probe.reading()
                if all_faces:
                    fields["faces"] = [
                        {"place": face.aligned.landmarks["prn"].tolist(), **answer.as_dict()}
                        for (face,), answer in zip(sources, answers)
                    ]
                lines.ok(probe.heading, fields, " | ".join(map(_named, answers)))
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
    together: Together = False,
) -> None:
    """Is this that person? The exit status is 0 only if every input is."""
    from scan3d.api.gallery import Gallery
    from scan3d.api.settings import searcher_for
    from scan3d.cli.probes import probes_in

    settings = run.settings(method=method, verify_far=far)
    searcher_for(settings)  # a method that cannot run fails here, and not once for each input
    lines = Lines(run.as_json)
    all_are = True
    with Gallery(gallery, settings, create=False) as opened:
        opened.known(subject)
        for probe in probes_in(run, inputs, settings, together=together, all_faces=all_faces):
            with lines.guarding(probe.heading, incomparable=True):
                if probe.items[0].is_video:
                    raise Scan3dError(f"{probe.heading}: it is a video; give that to identify")
                sources = probe.sources()
                each_far = settings.verify_far / len(sources)  # each is a chance of a false yes
                answers = [opened.verify(subject, frames, far=each_far) for frames in sources]
                best = max(answers, key=lambda answer: (answer.same, answer.score))
                all_are &= best.same
                fields = best.as_dict() | probe.reading()
                if all_faces:
                    fields["faces"] = [answer.as_dict() for answer in answers]
                lines.ok(probe.heading, fields, _answered(best))
    lines.finish(0 if all_are else SAYS_NO)


@app.command()
@with_run
def compare(
    run: Run,
    a: Annotated[str, Argument(metavar="A")],
    b: Annotated[str, Argument(metavar="B")],
    out: Annotated[
        Path | None, Option(help="A folder for their picture, and for the meshes of their change.")
    ] = None,
    method: Method = None,
    far: VerifyFar = None,
    align_on: AlignOn = None,
    size: Size = FIGURE_SIZE,
) -> None:
    """Score two scans or photos against each other, and measure the change from scan A to B."""
    from scan3d.api import jobs, registration_files, results
    from scan3d.api.registration import region_mask
    from scan3d.io.writer import check_results
    from scan3d.registry import method_name

    settings = run.settings(method=method, verify_far=far)
    items = run.inputs([a, b])
    lines = Lines(run.as_json)
    method_name(settings.method)  # an unknown one is no fault of the inputs
    if len(items) != 2:
        raise Scan3dError(f"compare takes two inputs, not {len(items)}")
    if out:
        check_results(out, registration_files.COMPARISON_FILES)
    region = region_mask(align_on)
    with lines.guarding(a, incomparable=True):
        found = results.compare(items[0], items[1], settings)
        change, notes = _change(found, region)
        if out:
            registration_files.write_comparison(out, found.faces, change, items[1].path, size)
        first, second = (face.aligned for face in found.faces)
        fields = {"other": b, **found.as_dict(), **jobs.reading(first)}
        fields |= {"other_unit": second.unit, "other_unit_guessed": second.unit_guessed}
        fields["notes"] += [f"{b}: {note}" for note in second.notes] + notes
        fields["change"] = change and change.as_dict()
        lines.ok(a, fields, _answered(found) + (f"; change: {change}" if change else ""))
    lines.finish()


def _change(found: "Comparison", region: "Array | None") -> "tuple[Change | None, list[str]]":
    """The change, or a note of why two scans have none. With a region, it must be measured."""
    try:
        return found.change(align_on=region), []
    except NotComparableError as error:
        if region is not None:
            raise
        are_scans = all(face.metric for face in found.faces)
        return None, [f"no change was measured: {error}"] if are_scans else []


def _tracks(appearances: "list[Appearance]") -> tuple[dict[str, Any], str]:
    """A video's line, as JSON and as text."""
    tracks = [
        {"start": seen.start, "end": seen.end, "place": seen.place, **seen.result.as_dict()}
        for seen in appearances
    ]
    texts = [f"{seen.start:.1f}-{seen.end:.1f} s {_named(seen.result)}" for seen in appearances]
    return {"tracks": tracks}, " | ".join(texts)


def _named(answer: Identification) -> str:
    figures = shown_threshold(answer.threshold)
    if answer.face is not None:
        figures += f", face {answer.face}"
    ranking = ", ".join(f"{each.subject} {answer.shown(each)}" for each in answer.candidates)
    return f"{answer.verdict} ({figures}; {ranking}){_because(answer)}"


def _answered(answer: Verification) -> str:
    score = shown_score(answer.score, answer.threshold)
    figures = f"score {score}, {shown_threshold(answer.threshold)}"
    if answer.face is not None:
        figures += f", face {answer.face}"
    return f"{answer.verdict} ({figures}){_because(answer)}"


def _because(answer: Identification | Verification) -> str:
    why = answer.reason or answer.advice
    return f": {why}" if why else ""
