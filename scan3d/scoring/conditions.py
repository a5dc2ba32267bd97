"""The quality of a pair of faces, as the few numbers that their scores depend on."""

from typing import Literal

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import unit
from scan3d.features.base import BaseFace
from scan3d.features.patterns import patterns, plainness
from scan3d.matchers.protocol import Matcher, Takes, TemplateMaker, takes
from scan3d.matchers.references import References
from scan3d.matchers.templates import template_of

Basis = Literal["shapes", "pictures", "picture-shape"]  # what a matcher compares
Conditions = dict[str, Array]  # by name, a number (n,) for each reference; 0 is the usual

# Each is held within the range that the calibration was measured over.
RANGES = {
    "fine": (0, 1.6),  # the log of how many times less noisy the pair is than `USUAL_NOISE`
    "coarse": (0, 1.5),  # and of how many times more
    "unequal noise": (0, 1.5),  # the log ratio of the two scans' noise
    "missing": (0, 1.1),  # of the face that shows less, in `COVERAGE_STEP`s below the usual
    "turn": (0, 1.8),  # between the two cameras, in `TURN_STEP`s
    "far turn": (0, 0.7),  # of that, what lies past `FAR_TURN`; two pictures then go by their tints
    "blur": (-0.5, 0.4),  # the log of how much less fine contrast the pictures have than usual
    "heavy blur": (0, 1.5),
    "unequal blur": (0, 0.6),
    "covered": (0, 0.7),  # the share of the more covered picture
    "plain": (0, 0.7),  # the cosine that two pictures have merely by being faces
}
USUAL_NOISE = 1.0  # mm, as of two Kinect frames from arm's length
LEAST_NOISE = 0.2  # mm; below it, skin itself differs more between two scans than the sensor does
USUAL_COVERAGE = 0.75  # nearly every frontal scan has more, and from there more changes nothing
COVERAGE_STEP = 0.4
TURN_STEP = np.radians(45)
FAR_TURN = 1.1
USUAL_SHARPNESS = -1.0
HEAVY_BLUR = 0.4  # a small face has no more; past it, strangers soon grow alike
DIRECTION = np.s_[..., -3:]  # of either quality
FRONT = np.array([0.0, 0, 1])


class SurfaceQuality:
    """A scan's noise and coverage, and the direction of its sensor."""

    name = "quality/surface"
    takes: Takes = ("scan", "scan")
    version = 1

    def template(self, face: BaseFace) -> Array:
        quality = face.aligned.quality
        return np.r_[quality.noise, quality.coverage, _towards(face.aligned.viewpoint)]


class PictureQuality:
    """A picture's sharpness, covered share and plainness, and the direction of its camera."""

    name = "quality/picture"
    takes: Takes = ("colour", "colour")
    version = 1

    def template(self, face: BaseFace) -> Array:
        own = patterns(face)
        taken = face.aligned.portrait or face.aligned.picture
        direction = _towards(taken.view.viewpoint if taken else None)
        return np.r_[own.sharpness, own.covered, plainness(face), direction]


def qualities_for(matcher: Matcher, probe_is_scan: bool, is_scan: bool) -> list[TemplateMaker]:
    """Which quality of the probe matters to the matcher, and which of a reference."""
    return [
        SurfaceQuality() if scan and kind != "colour" else PictureQuality()
        for kind, scan in zip(takes(matcher), (probe_is_scan, is_scan))
    ]


def basis_of(qualities: list[TemplateMaker]) -> Basis:
    bases: tuple[Basis, ...] = ("pictures", "picture-shape", "shapes")
    return bases[sum(isinstance(quality, SurfaceQuality) for quality in qualities)]


def conditions_of(
    qualities: list[TemplateMaker], probe: BaseFace, references: References
) -> Conditions:
    own = template_of(qualities[0], probe)
    others = references.templates(qualities[1])
    sides = [np.broadcast_to(own, (len(others), len(own))), others]
    is_surface = [isinstance(quality, SurfaceQuality) for quality in qualities]
    surfaces = np.array([side for side, wanted in zip(sides, is_surface) if wanted])
    pictures = np.array([side for side, wanted in zip(sides, is_surface) if not wanted])

    cosines = others[DIRECTION] @ own[DIRECTION]
    if len(pictures) == 1:  # a surface is turned to match the picture, so only that one's counts
        cosines = pictures[0][DIRECTION] @ FRONT
    conditions = {"turn": np.arccos(cosines.clip(-1, 1)) / TURN_STEP}
    if len(surfaces):
        conditions |= _of_surfaces(noise=surfaces[..., 0], coverage=surfaces[..., 1])
    if len(pictures):
        conditions |= _of_pictures(*np.moveaxis(pictures[..., :3], -1, 0))
    if len(pictures) == 2:
        conditions["far turn"] = conditions["turn"] - FAR_TURN
    if len(pictures) == 1:  # the fitted head stands in for what the scan lacks
        del conditions["missing"]
    return {name: values.clip(*RANGES[name]) for name, values in conditions.items()}


def _of_surfaces(noise: Array, coverage: Array) -> Conditions:
    """From a row for each side of the pair that is a surface."""
    noise = noise.clip(LEAST_NOISE / 2)
    level = np.log(np.linalg.norm(noise, axis=0) / USUAL_NOISE)
    return {
        "fine": -level,
        "coarse": level,
        "unequal noise": np.ptp(np.log(noise + LEAST_NOISE), axis=0),
        "missing": (USUAL_COVERAGE - coverage.min(0)) / COVERAGE_STEP,
    }


def _of_pictures(sharpness: Array, covered: Array, plain: Array) -> Conditions:
    """From a row for each side of the pair that is a picture."""
    return {
        "blur": USUAL_SHARPNESS - sharpness.mean(0),
        "heavy blur": USUAL_SHARPNESS - HEAVY_BLUR - sharpness.max(0),
        "unequal blur": np.ptp(sharpness, axis=0),
        "covered": covered.max(0),
        "plain": plain[0] * plain[-1],
    }


def _towards(viewpoint: Array | None) -> Array:
    """A face that was not seen from one place counts as seen from the front."""
    return FRONT if viewpoint is None else unit(viewpoint)
