"""Options that many commands share."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from scan3d.cli.output import Lines, announce_compiling, watched
from scan3d.core.errors import Scan3dError
from scan3d.core.sizes import FIGURE_SIZES
from scan3d.io.reads import note_reads

if TYPE_CHECKING:
    from scan3d.core.settings import Settings
    from scan3d.io.inputs import Input

Inputs = Annotated[list[str], Argument(metavar="INPUT...", help="Files, folders or CSV manifests.")]
GalleryPath = Annotated[Path, Argument(metavar="GALLERY", help="The gallery's file.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
Method = Annotated[
    str | None,
    Option(
        help="auto (the default), normal-map, stripes, icp, curvature, eigenfaces, fisherfaces, "
        "lbp, fuzzy-lbp, gabor, ebgm, aam, fisher-vectors, modular-eigenfaces, view-eigenfaces, "
        "invariants, shading, appearance, embedding, or one that an installed package offers."
    ),
]
AllFaces = Annotated[
    bool, Option("--all-faces", help="Answer for every face in a photo, not only the largest.")
]
ConfigFile = Annotated[Path | None, Option(help="A TOML file of settings.")]
ModelFile = Annotated[Path | None, Option(help="A file from `scan3d train`.")]
Workers = Annotated[int | None, Option(min=0, help="Processes; by default one a core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the batch on this Dask scheduler.")
]
LandmarksFile = Annotated[Path | None, Option(help="Landmarks to use in place of face finding.")]
MarkedPoints = Annotated[
    Path | None,
    Option(metavar="FILE", help="Your own landmarks, marked on the mesh from `scan3d template`."),
]
AlignOn = Annotated[
    str | None,
    Option(
        metavar="REGION,...", help="Align on these, such as forehead,nose, and on nothing else."
    ),
]
Size = Annotated[
    int, Option(min=FIGURE_SIZES[0], max=FIGURE_SIZES[1], help="The width of figures, in pixels.")
]
SETTING_OPTIONS = ("units", "scale", "detector", "model", "embedding")
READ_OPTIONS = ("units", "scale", "camera", "image", "landmarks", "kind", "allow_outside")


@dataclass(frozen=True)
class Run:
    """How inputs are read and processed."""

    as_json: Json = False
    config: ConfigFile = None
    units: Annotated[
        Literal["mm", "cm", "in", "m"] | None,
        Option(help="Of meshes and clouds; guessed if left out."),
    ] = None
    scale: Annotated[
        float | None,
        Option(metavar="MM", help="The millimetres in one unit of meshes and clouds."),
    ] = None
    camera: Annotated[Path | None, Option(help="The camera file of depth images.")] = None
    image: Annotated[Path | None, Option(help="A picture registered with the depth image.")] = None
    landmarks: LandmarksFile = None
    kind: Annotated[
        Literal["photo", "depth"] | None,
        Option(help="What images are, if not what their bit depth suggests."),
    ] = None
    allow_outside: Annotated[
        bool, Option("--allow-outside", help="Let a scan name a texture outside its folder.")
    ] = False
    detector: Annotated[
        Literal["mediapipe", "skin", "rowley", "viola-jones"] | None,
        Option(help="What finds the faces in photos and video; mediapipe by default."),
    ] = None
    model: ModelFile = None
    embedding: Annotated[
        str | None,
        Option(help="A 2D face network: an ONNX file, a Hugging Face name or dlib's folder."),
    ] = None
    workers: Workers = None
    scheduler: Scheduler = None

    def settings(self, **changes: Any) -> "Settings":
        from scan3d.api.settings import settings_from
        from scan3d.model.models import load_models

        announce_compiling()
        if self.scale is not None and not self.scale > 0:
            raise Scan3dError(f"--scale must be a positive number of millimetres, not {self.scale}")
        options = {name: getattr(self, name) for name in SETTING_OPTIONS}
        settings = settings_from(self.config, **options, **changes)
        if settings.model:
            load_models(settings.model)
        if settings.embedding:
            from scan3d.evaluation.network_choice import load_embedder

            load_embedder(settings.embedding)
            note_reads([Path(settings.embedding)])
        return settings

    def inputs(self, names: Sequence["str | Path | Input"]) -> list["Input"]:
        return self.input_groups(names)[0]

    def new_inputs(self, names: list[str], is_result: Callable[[Path], bool]) -> list["Input"]:
        """The inputs, without an earlier run's results that a folder among them holds."""
        from scan3d.io.inputs import list_inputs

        listed = list_inputs(names)
        return self.inputs([i for i in listed if i.written in names or not is_result(i.path)])

    def input_groups(self, *groups: Sequence["str | Path | Input"]) -> list[list["Input"]]:
        from scan3d.io.inputs import list_inputs

        options = {name: getattr(self, name) for name in READ_OPTIONS}
        listed = [list_inputs(names, **options) for names in groups]
        every = [item for items in listed for item in items]
        self._check_options_apply(every)
        note_reads(path for item in every for path in item.files())
        if self.scheduler:
            return [[item.absolute() for item in items] for items in listed]
        return listed

    def each(
        self, job: Callable[..., Any], items: Sequence[Any], **arguments: Any
    ) -> Iterator[Any]:
        from scan3d.batch import run_batch

        bound = partial(job, **arguments)
        results = run_batch(bound, items, workers=self.workers, scheduler=self.scheduler)
        return watched(results, len(items))

    def successes(
        self, job: Callable[..., Any], items: Sequence["Input"], lines: Lines, **arguments: Any
    ) -> Iterator[tuple["Input", Any]]:
        """Each input that `job` could do, with its result. The others are reported on the way."""
        for result, item in zip(self.each(job, items, **arguments), items):
            if isinstance(result, Scan3dError):
                lines.failed(item.written, result)
            else:
                yield item, result

    def _check_options_apply(self, items: Sequence["Input"]) -> None:
        from scan3d.io.landmark_tables import names_its_scans

        several = len({item.path for item in items}) > 1
        if self.image and several:
            raise Scan3dError(
                "--image goes with one depth image; list several in a manifest's image column"
            )
        if self.landmarks and several and not names_its_scans(self.landmarks):
            raise Scan3dError(
                f"{self.landmarks}: one scan's landmarks cannot serve several; give a table with a "
                "path column, or list each scan's file in a manifest's landmarks column"
            )
        images = [item.is_image for item in items if not item.is_video]
        if not any(images):
            self._refuse("camera", "image", "kind", meant_for="an image file")
        if all(images):
            self._refuse("units", "scale", meant_for="a mesh or a cloud")
        if not images:
            self._refuse("landmarks", meant_for="a scan or a photo")

    def _refuse(self, *options: str, meant_for: str) -> None:
        for name in options:
            if getattr(self, name):
                raise Scan3dError(f"--{name} is for {meant_for}, and no input is one; leave it out")


def with_run(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first parameter, a `Run`, into options."""

    @wraps(command)
    def front(**given: Any) -> None:
        run = Run(**{field.name: given.pop(field.name) for field in fields(Run)})
        command(run, **given)

    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(Run).parameters.values()]
    front.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    front.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return front
