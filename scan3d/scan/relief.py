"""Which of a face's features a scan really shows.

The head model puts a mouth on any smooth surface. A feature counts as seen only where the scan has
relief of its own there.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.clean.filters import gaussian
from scan3d.core.arrays import Array
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.model.head import HeadModel
from scan3d.surface import front


class Feature(NamedTuple):
    centre: tuple[str, ...]  # the landmarks that it lies between
    radii: tuple[float, float]  # mm across and down
    least_relief: float  # mm; a little under that of the flattest face that has it
    landmarks: tuple[str, ...]  # those that rest on it


FEATURES = {
    "nose": Feature(("prn",), (22, 18), 0.6, ("prn", "sn", "al_r", "al_l", "ac_r", "ac_l")),
    "mouth": Feature(("ls", "li"), (28, 12), 0.55, ("ls", "sto", "li", "ch_r", "ch_l")),
    "right eye": Feature(("pu_r",), (16, 9), 0.6, ("en_r", "ex_r", "pu_r")),
    "left eye": Feature(("pu_l",), (16, 9), 0.6, ("en_l", "ex_l", "pu_l")),
}
BAND = (1.5, 5.0)  # pixels: finer than this is noise, and broader is the head's own curve
LEAST_PIXELS = 30
# Faint relief may be noise or facets, so it must be like the model's. By the times that it exceeds
# the least, the correlation that it needs; past the last, none.
ALIKE = {1.0: 0.85, 2.3: 0.4}


@dataclass(frozen=True)
class Relief:
    feature: Feature
    depth: float  # root mean square, mm
    likeness: float  # its correlation with the fitted head's

    @property
    def is_absent(self) -> bool:
        times = self.depth / self.feature.least_relief
        needed = np.interp(times, [*ALIKE], [*ALIKE.values()], left=np.inf, right=-np.inf)
        return bool(self.likeness < needed)


def feature_relief(model: HeadModel, fit: HeadFit, view: Array) -> dict[str, Relief]:
    """The relief of each feature that `view` covers. `fit` is posed in the frame of that view."""
    vertices = transformed(fit.pose, model.vertices(fit.coefficients))
    landmarks = model.landmarks(vertices)
    head = front.heights(vertices, model.triangles)
    both = np.isfinite(head + view)
    expected = _band_passed(np.where(both, head, np.nan))
    observed = _band_passed(np.where(both, view, np.nan))
    x, y = front.places()
    found = {}
    for name, feature in FEATURES.items():
        centre = np.mean([landmarks[end] for end in feature.centre], axis=0)
        across = (x - centre[0]) / feature.radii[0]
        down = (y - centre[1]) / feature.radii[1]
        inside = both & (across**2 + down**2 < 1)
        if inside.sum() >= LEAST_PIXELS:
            depth = np.sqrt(np.mean(observed[inside] ** 2))
            found[name] = Relief(feature, float(depth), _correlation(expected, observed, inside))
    return found


def _band_passed(heights: Array) -> Array:
    return gaussian(heights, width=BAND[0]) - gaussian(heights, width=BAND[1])


def _correlation(a: Array, b: Array, inside: Array) -> float:
    covariance = np.cov(a[inside], b[inside])
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod() + 1e-12))
