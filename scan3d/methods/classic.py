"""What the classic methods share: one 2D array of each face, its depth or its frontalised look."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from scan3d.clean.holes import fill_holes, inpaint
from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.core.face import AlignedFace
from scan3d.core.pose import unit
from scan3d.methods.base import Descriptor, Many, Tools
from scan3d.methods.look import look_of
from scan3d.model.grids import mean_chart
from scan3d.photo.render import seen_well, whole_texture

SHAPE = (80, 80)
BLOCK = 10
DEPTH_WINDOW, LOOK_WINDOW = np.s_[20:120, 64:192], np.s_[4:148, 40:216]
LEVELS_A_MM = 8.0  # makes relief about as contrasty as a photo
LEAST_PEOPLE = 3

Learner = Callable[[Array, Array], Callable[[Array], Array]]  # rows, people -> (probe -> scores)


def depth_picture(face: AlignedFace, tools: Tools) -> Array:
    """Relief over the mean head; what was not measured is mirrored, or else smooth."""
    relief = fill_holes(
        face.measured_radius + mean_chart(tools.model).depth, method="symmetry"
    ).depth
    return _sized(np.nan_to_num(inpaint(relief))[DEPTH_WINDOW] * LEVELS_A_MM)


def look_picture(face: AlignedFace, tools: Tools) -> Array:
    """The frontalised face in grey, at one brightness."""
    colours, square = look_of(face, tools)
    return _even_grey(whole_texture(colours, seen_well(square))[LOOK_WINDOW])


def crop_picture(face: AlignedFace) -> Array:
    """A photo's upright face as it is, in grey, at one brightness."""
    assert face.portrait is not None
    margin = len(face.portrait.pixels) // 5
    return _even_grey(face.portrait.pixels[margin:-margin, margin:-margin])


@dataclass(frozen=True)
class Features:
    """One description of a picture. A scan is described by its depth, and a photo by its look."""

    name: str
    version: int
    transform: Callable[[Array], Array]

    @cached_property
    def depth(self) -> Descriptor:
        return Descriptor(
            f"{self.name}-depth",
            self.version,
            lambda face, tools: self.transform(depth_picture(face, tools)),
        )

    @cached_property
    def look(self) -> Descriptor:
        return Descriptor(
            f"{self.name}-look",
            self.version,
            lambda face, tools: self.transform(look_picture(face, tools)),
        )

    def gather(self, probe: AlignedFace, many: Many) -> tuple[Array, Array, Array]:
        """The probe's features, which faces have such features, and theirs."""
        descriptor, usable = (
            (self.depth, many.metric) if probe.metric else (self.look, many.textured)
        )
        own = descriptor.of(probe, many.tools)
        return own, usable, many.rows_where(descriptor, usable).reshape(-1, len(own))

    def nearest(self, probe: AlignedFace, many: Many) -> Array:
        """Minus the log of the squared distance."""
        own, usable, rows = self.gather(probe, many)
        scores = np.full(len(many), np.nan)
        scores[usable] = -np.log(((rows - own) ** 2).mean(1) + 1e-7)
        return scores

    def learnt(self, probe: AlignedFace, many: Many, learn: Learner) -> Array:
        """The scores of what `learn` makes of the gallery, standardised over the gallery."""
        own, usable, rows = self.gather(probe, many)
        key = self.name, learn, probe.metric
        if key not in many.memo:
            names, people = np.unique(np.array(many.subjects, object)[usable], return_inverse=True)
            if len(names) < LEAST_PEOPLE:
                raise NotComparableError(
                    "this method learns from the gallery, "
                    f"and needs {LEAST_PEOPLE} people with such faces; it has {len(names)}"
                )
            many.memo[key] = learn(rows.astype(float), people)
        found, scores = many.memo[key](own), np.full(len(many), np.nan)
        strangers = np.sort(found)[: -max(1, len(found) // 10)]
        scores[usable] = (found - np.median(found)) / max(
            1.2 * strangers.std(), 0.2 * found.std(), 1e-9
        )
        return scores


def principal_axes(rows: Array, count: int) -> tuple[Array, Array]:
    """At most `count` axes (k, d) along which centred rows (n, d) vary, and their spreads (k,)."""
    _, spreads, axes = np.linalg.svd(rows - rows.mean(0), full_matrices=False)
    kept = min(count, max(int((spreads > 1e-6 * spreads[0]).sum()), 1))
    return axes[:kept], spreads[:kept] / np.sqrt(len(rows)) + 1e-9


def cosines(rows: Array, axes: Array) -> Callable[[Array], Array]:
    """Score a probe by its angle to each row, once both are centred and put on `axes` (k, d)."""
    centre = rows.mean(0)
    known = unit((rows - centre) @ axes.T)
    return lambda own: known @ unit(axes @ (own - centre))


def _even_grey(colours: Array) -> Array:
    grey = _sized(cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY))
    return grey * 128 / (grey.mean() + 1)


def _sized(image: Array) -> Array:
    return cv2.resize(image.astype(np.float32), SHAPE, interpolation=cv2.INTER_AREA)


PIXELS = Features(
    "pixels", 1, lambda picture: (picture - picture.mean()).reshape(40, 2, 40, 2).mean((1, 3))
)
