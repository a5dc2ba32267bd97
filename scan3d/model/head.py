"""The linear head model. Its file layout is in docs/model.md."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.keys import SHORT_KEY, content_key

DATA = Path(__file__).parent / "data"
LEARNT = "smooth, learnt"  # starts the name of each mode that `train` adds
NECK_NORMAL = (0, 1, 0.55)  # of a plane that slopes up from under the chin to the nape
NECK_LEVEL = -112  # mm along it
HALVED = ("identity", "expression", "directions", "albedo")  # stored at half precision


def above_neck(points: Array) -> Array:
    """Which places (..., 3) on the mean head are head, and not neck or shoulders."""
    return points @ NECK_NORMAL > NECK_LEVEL


@dataclass(frozen=True, eq=False, repr=False)
class HeadModel:
    """A 3D morphable model: head = mean + coefficients · modes, in mm."""

    mean: Array  # (n, 3) in the face frame
    triangles: Array  # (m, 3)
    identity: Array  # (i, n, 3) one standard deviation each, largest first
    expression: Array  # (e, n, 3) at full strength
    expression_names: Array  # (e,) muscle actions; then "smooth...", which may go either way
    directions: Array  # (d, n, 3)
    direction_names: Array  # (d,)
    albedo: Array  # (a, n) where each colour lies, from 0 to 1
    albedo_names: Array  # (a,)
    landmark_vertices: Array  # (l,)
    landmark_names: Array  # (l,)
    sample_triangles: Array  # (s,) places on the visible face; any first few are spread evenly
    sample_weights: Array  # (s, 3) barycentric

    def vertices(self, coefficients: Array) -> Array:
        """Vertices (n, 3) for coefficients of `modes`."""
        used = np.trim_zeros(coefficients.astype(np.float32), "b")
        flat = self.modes[: len(used)].reshape(len(used), self.mean.size)
        return (self.mean + (used @ flat).reshape(-1, 3)).astype(float)

    def landmark_numbers(self, names: Iterable[str]) -> Array:
        """The vertex of each named landmark."""
        known = self.landmark_names.tolist()
        return self.landmark_vertices[[known.index(name) for name in names]]

    def landmarks(self, vertices: Array) -> dict[str, Array]:
        return dict(zip(self.landmark_names.tolist(), vertices[self.landmark_vertices]))

    def direction(self, name: str) -> Array:
        return self.directions[self.direction_names.tolist().index(name)]

    def edited(self, coefficients: Array, age: float, weight: float) -> Array:
        """`vertices`, made older or heavier (1) or the reverse (-1)."""
        aged = self.vertices(coefficients) + age * self.direction("age")
        return aged + weight * self.direction("weight")

    def region(self, name: str) -> Array:
        return self.albedo[self.albedo_names.tolist().index(name)]

    def at_samples(self, values: Array) -> Array:
        """Vertex values (n, ...) interpolated at the samples."""
        flat = values.reshape(len(values), -1)
        weights = self.sample_weights[:, None].astype(values.dtype)
        corners = flat.take(self._sample_corners, axis=0)
        return (weights @ corners).reshape(-1, *values.shape[1:])

    @cached_property
    def _sample_corners(self) -> Array:
        return self.triangles[self.sample_triangles]

    @cached_property
    def samples(self) -> Array:
        """The samples (s, 3) on the mean head."""
        return self.at_samples(self.mean.astype(float))

    @cached_property
    def modes(self) -> Array:
        """Expression modes, then identity modes: (e + i, n, 3)."""
        return np.concatenate([self.expression, self.identity])

    @cached_property
    def sample_modes(self) -> Array:
        """`modes` at the samples: (s, 3, e + i)."""
        return self.at_samples(np.ascontiguousarray(self.modes.transpose(1, 2, 0)))

    @cached_property
    def is_action(self) -> Array:
        """Which expression modes (e,) are muscle actions, whose coefficients are not negative."""
        return ~np.char.startswith(self.expression_names, "smooth")

    @cached_property
    def is_learnt(self) -> Array:
        """Which expression modes (e,) are a lab's sensor's errors, at one standard deviation."""
        return np.char.startswith(self.expression_names, LEARNT)

    @cached_property
    def rigidity(self) -> Array:
        """For each sample: near 1 on the nose, eyes and forehead, near 0 on the jaw and lips."""
        expression_modes = self.sample_modes[..., np.flatnonzero(~self.is_learnt)]
        motion = np.sqrt((expression_modes**2).sum((1, 2)))
        return 1 / (1 + (motion / np.quantile(motion, 0.5)) ** 4)

    @cached_property
    def key(self) -> str:
        """A hash of all its content."""
        return content_key(self)[:SHORT_KEY]

    def arrays(self) -> dict[str, Any]:
        """What a file holds: the fields, with the modes at half precision."""
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return stored | {name: stored[name].astype(np.float16) for name in HALVED}
