"""What the classic 2D matchers share: they describe one grey picture of each face."""

from typing import Literal

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.features.base import BaseFace
from scan3d.features.pictures import (
    DEPTH_WINDOW,
    SIDE,
    TEXTURE_WINDOW,
    depth_picture,
    texture_picture,
)
from scan3d.matchers.protocol import Takes

Picture = Literal["depth", "texture"]

BLOCK = 10  # pixels a side of the cells that descriptors are pooled over: about an eye's width
LEAST_PEOPLE = 3  # with fewer there is no spread of strangers to learn
FLOOR = 1e-7  # keeps the logarithm finite


class PictureMatcher:
    """For two scans by their depth, or for a photo and any face in colour by their texture."""

    version = 2

    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.takes: Takes = ("scan", "scan") if picture == "depth" else ("photo", "colour")

    def describe(self, picture: Array) -> Array:
        """By default the picture itself, for a matcher that must learn before it can describe."""
        return picture

    def picture_of(self, face: BaseFace) -> Array:
        return depth_picture(face) if self.picture == "depth" else texture_picture(face)

    def template(self, face: BaseFace) -> Array:
        return self.describe(self.picture_of(face)).ravel().astype(np.float32)

    def from_grid(self, cells: Array) -> Array:
        """The picture's pixels of places (..., 2) on the grid. Both have the column first."""
        rows, columns = DEPTH_WINDOW if self.picture == "depth" else TEXTURE_WINDOW
        start = np.array([columns.start, rows.start])
        size = np.array([columns.stop, rows.stop]) - start
        return (cells - start + 0.5) * SIDE / size - 0.5


class EncodingMatcher(PictureMatcher):
    """One that learns to `encode` templates as vectors, whose dot product is their score."""

    def encode(self, templates: Array) -> Array:
        raise NotImplementedError

    def compare(self, probe: Array, references: Array) -> Array:
        return references @ self.encode(probe[None])[0]


def nearness(probe: Array, references: Array) -> Array:
    """Minus the log of the mean squared difference."""
    return -np.log(((references - probe) ** 2).mean(1) + FLOOR)


def numbered_people(subjects: list[str]) -> Array:
    """Each reference's person, from 0, for a matcher that learns."""
    names, people = np.unique(np.array(subjects, object), return_inverse=True)
    if len(names) < LEAST_PEOPLE:
        raise NotComparableError(
            f"this method needs {LEAST_PEOPLE} people with such faces to learn from; "
            f"it has {len(names)}"
        )
    return people


def as_pictures(templates: Array) -> Array:
    return templates.reshape(-1, SIDE, SIDE)


def some_of(examples: Array, most: int) -> Array:
    """The indices of so many examples at most: the same ones, in whatever order they come."""
    order = np.argsort(examples.reshape(len(examples), -1).std(1), kind="stable")
    return order[np.linspace(0, len(order) - 1, min(most, len(order))).astype(int)]


def lattice(count: int, margin: int) -> Array:
    """Even points (count², 2) on a picture. It is frontal, so each is one place on every face."""
    steps = np.linspace(margin, SIDE - 1 - margin, count)
    return np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
