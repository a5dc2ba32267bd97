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
from scan3d.scan.skin import Skin
from scan3d.surface import front


class FacialFeature(NamedTuple):
    """An ellipse on the front view of a face."""

    centre: tuple[str, ...]  # the landmarks that it lies between
    radii: tuple[float, float]  # mm along x and y
    least_relief: float  # mm; a little under that of the flattest face that has it
    landmarks: tuple[str, ...]  # those that rest on it


FEATURES = {
    "nose": FacialFeature(("prn",), (22, 18), 0.6, ("prn", "sn", "al_r", "al_l", "ac_r", "ac_l")),
    "mouth": FacialFeature(("ls", "li"), (28, 12), 0.55, ("ls", "sto", "li", "ch_r", "ch_l")),
    "right eye": FacialFeature(("pu_r",), (16, 9), 0.6, ("en_r", "ex_r", "pu_r")),
    "left eye": FacialFeature(("pu_l",), (16, 9), 0.6, ("en_l", "ex_l", "pu_l")),
}
FINE_BLUR = 1.5  # pixels; what is finer is noise
BROAD_BLUR = 5.0  # pixels; what is broader is the head's own curve
LEAST_PIXELS = 30  # of a feature; a correlation over fewer says little

# Faint relief may be noise or facets, so it must be like the model's. The correlation that it needs
# falls as it grows, in times the feature's least relief. Under this range no correlation is
# enough, and over it none is needed.
FAINT_RELIEF = (1.0, 2.3)
NEEDED_CORRELATION = (0.85, 0.4)


@dataclass(frozen=True)
class Relief:
    feature: FacialFeature
    amplitude: float  # root mean square, mm
    correlation: float  # with the fitted head's relief

    @property
    def is_absent(self) -> bool:
        strength = self.amplitude / self.feature.least_relief
        needed = np.interp(strength, FAINT_RELIEF, NEEDED_CORRELATION, left=np.inf, right=-np.inf)
        return bool(self.correlation < needed)


def feature_reliefs(model: HeadModel, fit: HeadFit, skin: Skin) -> dict[str, Relief]:
    """The relief of each feature that the skin's front view covers. `fit` is on the scan's axes."""
    to_view = np.linalg.inv(skin.rough_fit.pose) @ fit.pose
    vertices = transformed(to_view, model.vertices(fit.coefficients))
    landmarks = model.landmarks(vertices)
    model_view = front.heights(vertices, model.triangles)
    in_both = np.isfinite(model_view + skin.front_view)
    expected = _band_passed(np.where(in_both, model_view, np.nan))
    observed = _band_passed(np.where(in_both, skin.front_view, np.nan))

    x, y = front.places()
    reliefs = {}
    for name, feature in FEATURES.items():
        centre = np.mean([landmarks[end] for end in feature.centre], axis=0)
        u = (x - centre[0]) / feature.radii[0]
        v = (y - centre[1]) / feature.radii[1]
        inside = in_both & (u**2 + v**2 < 1)
        if inside.sum() >= LEAST_PIXELS:
            amplitude = float(np.sqrt(np.mean(observed[inside] ** 2)))
            correlation = _correlation(expected[inside], observed[inside])
            reliefs[name] = Relief(feature, amplitude, correlation)
    return reliefs


def landmarks_without_relief(reliefs: dict[str, Relief]) -> frozenset[str]:
    """The landmarks that rest on a feature that is absent."""
    absent = [relief.feature for relief in reliefs.values() if relief.is_absent]
    return frozenset(name for feature in absent for name in feature.landmarks)


def _band_passed(heights: Array) -> Array:
    """A difference of Gaussians."""
    return gaussian(heights, width=FINE_BLUR) - gaussian(heights, width=BROAD_BLUR)


def _correlation(a: Array, b: Array) -> float:
    """Pearson's, or 0 if either is constant."""
    covariance = np.cov(a, b)
    return float(covariance[0, 1] / np.sqrt(covariance.diagonal().prod() + 1e-12))
