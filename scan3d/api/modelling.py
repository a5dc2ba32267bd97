"""Models and pictures made from several views, or from photos."""

from collections.abc import Iterable, Sequence, Sized
from dataclasses import replace
from pathlib import Path
from typing import Any

from scan3d.api.filming import looks_of, photographed
from scan3d.api.settings import Config, settings_from
from scan3d.api.sources import Source, as_surface
from scan3d.baselines.expressions import PortraitClassifier
from scan3d.core.arrays import one_thread
from scan3d.core.errors import Scan3dError
from scan3d.core.photo import Portrait
from scan3d.io.inputs import list_inputs
from scan3d.model.expressions import expression_coefficients
from scan3d.model.models import load_models
from scan3d.reconstruction.frontal import Frontal, frontal_picture
from scan3d.reconstruction.mesh import Edits, Reconstruction, reconstructed
from scan3d.scan.fusion import Fusion, fuse_views

FRONTAL_SIZES = (32, 2000)  # pixels: the least and the most


def fuse(views: Sequence[Source] | str | Path, settings: Config = None, **changes: Any) -> Fusion:
    """Join range images or partial meshes of one head into one mesh, in the face frame.

    >>> sittings = [scan3d.Sitting(yaw=yaw, sensor="phone") for yaw in (-30, 0, 30)]
    >>> fusion = scan3d.fuse([scan3d.simulate(0, sitting).scan for sitting in sittings])
    >>> len(fusion.poses), fusion.dropped
    (3, {})
    """
    settings = settings_from(settings, **changes)
    listed = list_inputs(views) if isinstance(views, str | Path) else views
    scans = [as_surface(view) for view in listed] if isinstance(listed, Iterable) else []
    if len(scans) < 2:
        raise Scan3dError("fusing needs a list of at least 2 views")
    return fuse_views(scans, load_models(settings.model).head, settings)


def reconstruct(
    *pictures: Source,
    shading: bool = True,
    expression: str | None = None,
    age: float = 0.0,
    weight: float = 0.0,
    settings: Config = None,
) -> Reconstruction:
    """A textured face from one video, or from photos of one person. It is not `metric`.

    Each of its `stations` has the `name`, `camera` and `pose` of a picture that was used.

    >>> mesh = scan3d.reconstruct(scan3d.sample_scans() / "photo/0000.jpg", expression="happiness")
    >>> mesh.metric, mesh.texture is not None, len(mesh.stations)
    (False, True, 1)
    """
    settings = settings_from(settings)
    model = load_models(settings.model).head
    coefficients = None if expression is None else expression_coefficients(model, expression)
    edits = Edits(age, weight, coefficients)
    with one_thread():
        looks = looks_of(pictures, settings)
        return replace(reconstructed(model, looks, edits, shading=shading), name=looks[0].name)


def frontalize(photo: Source, *, size: int = 400, settings: Config = None) -> Frontal:
    """The face from the front, `size` pixels square, and which pixels the photo did not show.

    >>> turned = scan3d.simulate_photo(0, scan3d.Sitting(yaw=35)).photo
    >>> frontal = scan3d.frontalize(turned, size=128)
    >>> frontal.pixels.shape, bool(frontal.filled.any())
    ((128, 128, 3), True)
    """
    least, most = FRONTAL_SIZES
    if not least <= size <= most:
        raise Scan3dError(f"the size must be from {least} to {most} pixels, not {size}")
    face = photographed(photo, settings_from(settings))
    return frontal_picture(face.models.head, face.aligned, size)


class ExpressionClassifier:
    """Fuzzy LBP and a linear SVM, trained on a user's own labelled pictures.

    >>> def photo(person, expression):
    ...     return scan3d.simulate_photo(person, scan3d.Sitting(expression=expression)).photo
    >>> labels = ["neutral", "open-mouth"] * 3
    >>> pictures = [photo(number // 2, label) for number, label in enumerate(labels)]
    >>> scan3d.ExpressionClassifier(pictures, labels).classify(photo(9, "open-mouth"))
    'open-mouth'
    """

    def __init__(
        self, pictures: Sequence[Source], labels: Sequence[str], settings: Config = None
    ) -> None:
        self._settings = settings_from(settings)
        are_lists = isinstance(pictures, Sized) and isinstance(labels, Sized)
        if not are_lists or len(pictures) != len(labels) or len({*labels}) < 2:
            raise Scan3dError("give one label for each picture, and at least 2 different labels")
        portraits = [self._portrait(picture) for picture in pictures]
        self._classifier = PortraitClassifier(portraits, labels)
        self.labels = self._classifier.labels

    def classify(self, picture: Source) -> str:
        return self._classifier.classify(self._portrait(picture))

    def _portrait(self, picture: Source) -> Portrait:
        portrait = photographed(picture, self._settings).aligned.portrait
        assert portrait is not None
        return portrait
