"""A face with its models, and the cache of what has been worked out from the two."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.model.models import Models

Value = TypeVar("Value")


class BaseFace:
    """As much of the public `Face` as features and matchers need."""

    def __init__(self, aligned: AlignedFace, models: Models) -> None:
        self.aligned = aligned
        self.models = models
        self.features: dict[Feature, Any] = {}
        # By head model. A stored face's is no mere cache: it was fitted to the whole scan.
        self.head_rows: dict[str, Array] = {}
        self.templates: dict[str, Any] = {}  # and queries; a worker sends these back with the face

    @property
    def name(self) -> str:
        """Of the input."""
        return self.aligned.name

    @property
    def metric(self) -> bool:
        """False if the shape was guessed from a photo."""
        return self.aligned.metric

    @property
    def has_colour(self) -> bool:
        """True for a photo, and for a scan with colours or infrared."""
        return self.aligned.texture is not None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"features": {}}  # some are megabytes, and all can be made again


MakeFace = Callable[[AlignedFace], BaseFace]  # lets lower layers hand out the public `Face`


class Feature(Generic[Value]):
    """Decorates a function of one face, so that it runs once for each."""

    def __init__(self, make: Callable[[BaseFace], Value]) -> None:
        self._make = make
        self.__doc__ = make.__doc__

    def __call__(self, face: BaseFace) -> Value:
        if self not in face.features:
            face.features[self] = self._make(face)
        return face.features[self]
