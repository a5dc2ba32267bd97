"""What the classic 2D matchers share: they describe one grey picture of each face."""

from typing import Literal

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NotComparableError
from scan3d.features.base import BaseFace
from scan3d.features.pictures import depth_picture, texture_picture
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
        raise NotImplementedError

    def template(self, face: BaseFace) -> Array:
        picture = depth_picture(face) if self.picture == "depth" else texture_picture(face)
        return self.describe(picture).ravel().astype(np.float32)


def nearness(probe: Array, references: Array) -> Array:
    """Minus the log of the mean squared difference."""
    return -np.log(((references - probe) ** 2).mean(1) + FLOOR)


def numbered_people(subjects: list[str]) -> Array:
    """Each reference's person, from 0, for a matcher that learns."""
    names, people = np.unique(np.array(subjects, object), return_inverse=True)
    if len(names) < LEAST_PEOPLE:
        raise NotComparableError(
            "this method learns from the gallery, "
            f"and needs {LEAST_PEOPLE} people with such faces; it has {len(names)}"
        )
    return people
