"""Models and pictures made from several views, or from photos."""

from collections.abc import Iterable, Sequence, Sized
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.api.sources import Config, Source, align, load, settings_from
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.core.scan import Mesh, Scan
from scan3d.gallery.decision import clearly_another
from scan3d.io.inputs import list_inputs
from scan3d.methods.base import Faces, Tools
from scan3d.methods.classic import crop_picture
from scan3d.methods.fuzzy_lbp import FEATURES, train_svm
from scan3d.photo.frontalize import Frontal, frontal_picture
from scan3d.photo.reconstruct import joint_fit, textured_mesh
from scan3d.scan.fusion import Fusion, fuse_views

MOST_PHOTOS = 3


def fuse(views: Sequence[Source] | str | Path, settings: Config = None, **changes: Any) -> Fusion:
    """Join range images or partial meshes of one head into one mesh, in the face frame."""
    tools = Tools(settings_from(settings, **changes))
    listed = list_inputs(views) if isinstance(views, str | Path) else views
    if not isinstance(listed, Iterable):
        raise Scan3dError("fusing needs a list of at least 2 views")
    loaded = [load(view) for view in listed]
    scans = [scan for scan in loaded if isinstance(scan, Scan)]
    for view in loaded:
        if not isinstance(view, Scan):
            raise Scan3dError(
                f"{view.name}: a photo cannot be fused; give depth, or use reconstruct"
            )
    if len(scans) < 2:
        raise Scan3dError("fusing needs at least 2 views")
    return fuse_views(scans, tools.model, tools.settings)


def reconstruct(
    *photos: Source,
    shading: bool = True,
    expression: str | None = None,
    age: float = 0.0,
    weight: float = 0.0,
    settings: Config = None,
) -> Mesh:
    """A textured face from one to three photos of one person. It is a guess, and not `metric`."""
    tools = Tools(settings_from(settings))
    if not 0 < len(photos) <= MOST_PHOTOS:
        raise Scan3dError(f"give 1 to {MOST_PHOTOS} photos, not {len(photos)}")
    model, faces = tools.model, [_photographed(photo, tools) for photo in photos]
    for a, b in combinations(faces, 2):
        if clearly_another(a, Faces(tools, [b], [""])):
            raise Scan3dError(
                f"{b.name}: it does not seem to show the person in {a.name}; "
                "give photos of one person"
            )
    faces = joint_fit(model, faces, shading=shading)
    return textured_mesh(model, faces, expression=expression, age=age, weight=weight)


def frontalize(photo: Source, *, size: int = 400, settings: Config = None) -> Frontal:
    """The face from the front, `size` pixels square, and which pixels the photo did not show."""
    if not 32 <= size <= 2000:
        raise Scan3dError(f"the size must be from 32 to 2000 pixels, not {size}")
    tools = Tools(settings_from(settings))
    return frontal_picture(tools.model, _photographed(photo, tools), size)


class ExpressionClassifier:
    """Fuzzy LBP and a linear SVM, trained on a user's own labelled pictures."""

    def __init__(
        self, pictures: Sequence[Source], labels: Sequence[str], settings: Config = None
    ) -> None:
        self._tools = Tools(settings_from(settings))
        self.labels, classes = np.unique(labels, return_inverse=True)
        if not isinstance(pictures, Sized) or len(pictures) != len(labels) or len(self.labels) < 2:
            raise Scan3dError("give one label for each picture, and at least 2 different labels")
        self._margins = train_svm(
            np.array([self._features(picture) for picture in pictures], float), classes
        )

    def classify(self, picture: Source) -> str:
        return str(self.labels[self._margins(self._features(picture)).argmax()])

    def _features(self, picture: Source) -> Any:
        # The frontalised face will not do: its chart takes the expression out.
        return FEATURES.transform(crop_picture(_photographed(picture, self._tools))).ravel()


def _photographed(source: Source, tools: Tools) -> AlignedFace:
    face = align(source, tools)[0]
    if face.metric or face.fit is None:
        raise Scan3dError(
            f"{face.name}: this needs a photo, and was given a scan or an enrolled face"
        )
    return face
