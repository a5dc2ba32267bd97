"""What a method works with.

A method is a module with `score(probe, many)`, which gives one number for each of many faces:
higher for more alike, NaN where the two cannot be compared. What it needs of each face is a
`Descriptor`, which a gallery makes once and keeps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.model.trained import Trained, load_trained


@dataclass(frozen=True, eq=False)
class Tools:
    """The settings, and the model and calibration that they name."""

    settings: Settings
    given: Trained | None = None  # in place of the settings' file

    @cached_property
    def trained(self) -> Trained:
        return self.given or load_trained(self.settings.model)

    @property
    def model(self) -> HeadModel:
        return self.trained.model


@dataclass(frozen=True)
class Descriptor:
    """A vector of fixed length for each face. Raise `version` whenever `describe` changes."""

    name: str
    version: int
    describe: Callable[[AlignedFace, Tools], Array] = field(compare=False)
    dtype: type = np.float32
    network: str = ""  # the digest of the user's face network, if `describe` runs one

    def key(self, tools: Tools) -> str:
        return f"{self.name}/{self.version}/{tools.model.key}/{self.network}"

    def of(self, face: AlignedFace, tools: Tools) -> Array:
        key = self.key(tools)
        if key not in face.memo:
            face.memo[key] = np.ravel(self.describe(face, tools)).astype(self.dtype)
        return face.memo[key]


class Many:
    """The faces that a probe is scored against."""

    def __init__(
        self, tools: Tools, subjects: Sequence[str], metric: Array, textured: Array
    ) -> None:
        self.tools, self.subjects, self.metric, self.textured = tools, subjects, metric, textured
        self.memo: dict[Any, Any] = {}  # what methods learn from these faces

    def __len__(self) -> int:
        return len(self.metric)

    def face(self, index: int) -> AlignedFace:
        raise NotImplementedError

    def rows(self, descriptor: Descriptor) -> Array:
        """The descriptors (n, k) of all the faces."""
        if descriptor not in self.memo:
            self.memo[descriptor] = self._rows(descriptor)
        return self.memo[descriptor]

    def rows_where(self, descriptor: Descriptor, usable: Array) -> Array:
        """The descriptors of the faces that can have one."""
        if usable.all():
            return self.rows(descriptor)
        if (descriptor, "usable") not in self.memo:
            self.memo[descriptor, "usable"] = self.some_rows(descriptor, np.flatnonzero(usable))
        return self.memo[descriptor, "usable"]

    def some_rows(self, descriptor: Descriptor, indices: Array) -> Array:
        """The descriptors of a few faces, without making or reading those of the others."""
        return np.array([descriptor.of(self.face(i), self.tools) for i in indices])

    def _rows(self, descriptor: Descriptor) -> Array:
        return self.some_rows(descriptor, np.arange(len(self)))


class Faces(Many):
    """Faces in memory."""

    def __init__(self, tools: Tools, faces: Sequence[AlignedFace], subjects: Sequence[str]) -> None:
        metric = np.array([face.metric for face in faces], bool)
        textured = np.array([face.texture is not None for face in faces], bool)
        super().__init__(tools, subjects, metric, textured)
        self._faces = faces

    def face(self, index: int) -> AlignedFace:
        return self._faces[index]


def best_few(scores: Array, count: int) -> Array:
    """The indices of the highest scores that are not NaN, in order of index."""
    if len(scores) > count:
        chosen = np.sort(np.argpartition(-scores, count)[:count])  # NaN sorts last
        return chosen[np.isfinite(scores[chosen])]
    return np.flatnonzero(np.isfinite(scores))
