"""Try a face network on drawn faces: does it tell people apart, and how alike are strangers?

A network that is fed wrongly, or was made for another job, still gives numbers. They are then much
the same for everyone, which would pass for a match.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.pose import unit
from scan3d.model.embedders import fisher
from scan3d.model.head_file import default_model
from scan3d.simulation.scans import Sitting, stage
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise_perspective

Embed = Callable[[Array, dict[str, Array]], Array]  # RGB pixels and landmarks to a unit vector

PEOPLE = 12  # 66 pairs of strangers, for a few seconds of a large network's time
SIZE = 180  # pixels; the face is then about as large as in a network's crop
DISTANCE = 800.0  # mm
FOCAL_LENGTH = 2.9 * SIZE  # pixels; the head fills the picture
AMBIENT = 0.5
BACKGROUND = 128
HIGHEST_STRANGER = 2.5  # standard deviations: about where the best of 66 normal scores lies


@dataclass(frozen=True)
class Studio:
    """How everyone is drawn for one round."""

    sitting: Sitting
    lamp: tuple[float, float, float]  # towards it, on the camera's axes
    skin: tuple[int, int, int] | None  # one colour for all, so that colour tells nobody apart


FIRST = Studio(Sitting(yaw=-2), (-0.1, -0.3, -1), (205, 160, 140))
SECOND = Studio(
    Sitting(yaw=2, expression="happiness", strength=0.2), (0, -0.2, -1), (195, 155, 130)
)
OWN_COLOURS = Studio(Sitting(), (0, -0.3, -1), None)


class NetworkTrial:
    """One network's vectors for the drawn people."""

    def __init__(self, embed: Embed) -> None:
        self._embed = embed
        self._first = self._vectors(FIRST)
        self._second = self._vectors(SECOND)

    def separation(self) -> float:
        """How far one person's two pictures score above two people's, in standard deviations."""
        scores = fisher(self._first @ self._second.T)
        own = np.diag(scores)
        strangers = scores[~np.eye(PEOPLE, dtype=bool)]
        return float((own.mean() - strangers.mean()) / max(strangers.std(), 1e-3))

    def strangers(self) -> tuple[float, float]:
        """The mean and spread of two people's cosine in one studio, after Fisher's transform.

        Each is the highest of any round. A long upper tail widens the spread.
        """
        pairs = np.triu_indices(PEOPLE, 1)
        rounds = self._first, self._second, self._vectors(OWN_COLOURS)
        scores = np.array([fisher(vectors @ vectors.T)[pairs] for vectors in rounds])
        mean = scores.mean(1).max()
        spread = max(scores.std(1).max(), (scores.max() - mean) / HIGHEST_STRANGER)
        return float(mean), float(spread)

    def _vectors(self, studio: Studio) -> Array:
        return np.array([self._embed(*draw(person, studio)) for person in range(PEOPLE)])


@cache
def draw(person: int, studio: Studio) -> tuple[Array, dict[str, Array]]:
    """A picture and its landmarks. Unlike in `simulate_photo`, only the person differs."""
    model = default_model()
    camera = Camera.centred(SIZE, SIZE, FOCAL_LENGTH)
    same_day = np.random.default_rng(0)
    head = stage(person, studio.sitting, DISTANCE, same_day)[0]
    assert head.colours is not None
    colours = head.colours.astype(float)
    if studio.skin is not None:
        colours *= studio.skin / model.landmarks(colours)["prn"]
    normals = vertex_normals(head.points, head.triangles)
    light = AMBIENT + (1 - AMBIENT) * (normals @ unit(np.array(studio.lamp))).clip(0)
    raster = rasterise_perspective(head.points, head.triangles, camera)
    shaded = raster.interpolate(colours * light[:, None])
    pixels = np.where(raster.seen[..., None], shaded.clip(0, 255), BACKGROUND)
    return pixels.astype(np.uint8), model.landmarks(camera.project(head.points))
