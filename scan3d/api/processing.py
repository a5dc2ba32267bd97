"""From any source to a `Face`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from scan3d.api.face import Face, with_models
from scan3d.api.settings import Config, settings_from
from scan3d.api.sources import Source, load
from scan3d.batch import run_batch
from scan3d.core.arrays import one_thread
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace, Recipe
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.gallery.captures import capture_of
from scan3d.gallery.recipes import recipe_of
from scan3d.io.inputs import Input, list_inputs
from scan3d.model.models import Models, load_models
from scan3d.photo.pipeline import process_photo
from scan3d.registry import detector_for
from scan3d.scan.pipeline import process_scan


def process(source: Source, settings: Config = None, **changes: Any) -> Face:
    """Find, clean and align the face in a scan or a photo. Keywords change single settings.

    >>> face = scan3d.process(scan3d.sample_scans() / "turned/0000.png", holes="symmetry")
    >>> abs(face.quality.yaw) > 20
    True
    """
    settings = settings_from(settings, **changes)
    if changes.get("scale") or changes.get("units") not in (None, "auto"):
        source = _in_stated_unit(load(source), settings)
    return faces_of(source, settings, enrollable=True)[0]


def faces_in(source: Source, settings: Config = None, **changes: Any) -> list[Face]:
    """Every face in a photo, largest first.

    >>> pair = np.hstack([scan3d.simulate_photo(person).photo.pixels for person in (0, 1)])
    >>> len(scan3d.faces_in(pair))
    2
    """
    return faces_of(source, settings_from(settings, **changes), every=True, enrollable=True)


def process_all(
    inputs: Sequence[str | Path | Input] | str | Path,
    settings: Config = None,
    *,
    workers: int | None = 0,
    scheduler: str | None = None,
    **changes: Any,
) -> Iterator[tuple[Input, Face | Scan3dError]]:
    """Each file in these files, folders and manifests, with its face or the reason for none.

    `workers` processes (None: one a core) need the usual `if __name__ == "__main__":` in a script.

    >>> for item, face in scan3d.process_all(scan3d.sample_scans() / "profile"):
    ...     print(item.path.name, isinstance(face, scan3d.Face))
    0000.png True
    """
    job = partial(faces_of, settings=settings_from(settings, **changes), enrollable=True)
    items = list_inputs(inputs)
    results = run_batch(job, items, workers=workers, scheduler=scheduler)
    for item, faces in zip(items, results):
        yield item, faces if isinstance(faces, Scan3dError) else faces[0]


def faces_of(
    source: Source,
    settings: Settings,
    models: Models | None = None,
    *,
    every: bool = False,
    enrollable: bool = False,
) -> list[Face]:
    """The face in a source or, with `every`, each of a photo's.

    An `enrollable` face has its recipe and its capture, which a mere probe can do without.
    """
    models = models or load_models(settings.model)
    if isinstance(source, Face):
        return [with_models(source, models)]
    if isinstance(source, AlignedFace):
        return [Face(source, models)]
    loaded = load(source)
    recipe = recipe_of(loaded, settings, models) if enrollable else None
    return new_faces(loaded, settings, models, recipe, every=every)


def new_faces(
    source: Scan | Photo,
    settings: Settings,
    models: Models,
    recipe: Recipe | None = None,
    *,
    every: bool = False,
) -> list[Face]:
    """Run the source's pipeline. With a `recipe`, each face is enrollable."""
    faces = []
    with one_thread():
        if isinstance(source, Photo):
            found = process_photo(source, models.head, detector_for(settings.detector), every=every)
        else:
            found = [process_scan(source, models.head, settings)]
        for aligned in found:
            aligned = replace(aligned, recipe=recipe, notes=(*source.notes, *aligned.notes))
            capture = capture_of(source, Face(aligned, models)) if recipe else None
            faces.append(Face(aligned, models, capture))
    return faces


def _in_stated_unit(source: Scan | Photo, settings: Settings) -> Scan:
    """A keyword is meant for this very input, so it acts or is refused."""
    if isinstance(source, Photo) or getattr(source, "camera", None):
        raise Scan3dError(
            f"{source.name}: units and scale are for meshes and clouds; a depth image takes "
            '"depth_scale" from its camera, and a photo has no scale'
        )
    return replace(source, unit=None, scale=settings.millimetres)
