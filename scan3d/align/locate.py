"""Find the face in a whole scan, in whatever unit, and cut it out."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from scan3d.align.finder import FACE_CENTRE, guess_poses
from scan3d.align.fit import ROUGH, fit_head, start_fit
from scan3d.align.patches import POINT_SPACING
from scan3d.align.quality import NOT_A_FACE
from scan3d.align.rigid import procrustes
from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import dot, move
from scan3d.core.scan import MILLIMETRES, Cloud, Mesh, RangeImage, Scan
from scan3d.model.head import HeadModel
from scan3d.surface.sampling import even_points, voxels
from scan3d.surface.topology import keep_vertices
from scan3d.surface.tree import build_tree

Result = TypeVar("Result")

DEPTH_SCALES = (1000, 4000, 5000, 10000)  # stored units in a metre, as common sensors have them
DISTANCES = (200, 2000)  # mm, between which faces are scanned
SCENE_WIDTHS = (60.0, 250.0, 20_000.0)  # mm: the least, the likeliest and the most
HEAD_RADIUS = 135.0  # mm about the face's centre
LEAST_POINTS = 150
FINEST = 0.7  # mm; closer points of a cloud add time, and nothing to the grid
LEAST_VOTES = 1.0
RIVAL_VOTES = 0.3  # of the best guess's; a guess with fewer is not tried
PINS_AGREE = 12.0  # mm between given landmarks and the mean head's, on average


@dataclass(frozen=True, eq=False)
class Sighting:
    """Something that may be a face."""

    unit: str
    scan: Scan  # the whole scan, in mm
    fit: HeadFit  # rough

    def head(self) -> Scan:
        """The part of the scan around the face."""
        scan, centre = self.scan, move(self.fit.pose, FACE_CENTRE)
        if (
            isinstance(scan, RangeImage)
            and (some := within(scan.points[::4, ::4], centre, HEAD_RADIUS)).any()
        ):
            spans = (4 * np.flatnonzero(some.any(axis))[[0, -1]] for axis in (1, 0))
            scan = scan.window(*(slice(max(first - 3, 0), last + 4) for first, last in spans))
        near = within(scan.points, centre, HEAD_RADIUS)
        if near.sum() < LEAST_POINTS:
            raise NoFaceError(f"no face found: the likeliest place has only {near.sum()} points")
        return _thinned(keep_vertices(scan, near))


def within(points: Array, centre: Array, radius: float) -> Array:
    offsets = points - centre
    return dot(offsets, offsets) < radius**2


def find_face(
    scan: Scan, model: HeadModel, units: str, accept: Callable[[Sighting], Result]
) -> Result:
    """What `accept` makes of the likeliest place that it does not refuse with `NoFaceError`."""
    if not scan.metric:
        raise NoFaceError(
            "its shape is a guess or an edit, not a scan; give the photos or the scan it came from"
        )
    if units != "auto" and scan.unit is None:
        scan = replace(scan, unit=units)
    if scan.landmarks:
        return accept(_from_landmarks(scan, model))
    refusals = []
    for sighting in sightings(scan, model):
        try:
            return accept(sighting)
        except NoFaceError as refusal:
            refusals.append(str(refusal))
    cause = refusals[0] if refusals else NOT_A_FACE
    raise NoFaceError(f"{cause}; {_remedy(scan, model, accept)}")


def sightings(scan: Scan, model: HeadModel) -> Iterator[Sighting]:
    """Places where a face may be, likeliest first."""
    for unit in [scan.unit] if scan.unit else _likely_units(scan):
        scaled = in_millimetres(scan, unit)
        for fit in rough_fits(scaled, model):
            yield Sighting(unit, scaled, fit)


def _remedy(scan: Scan, model: HeadModel, accept: Callable[[Sighting], object]) -> str:
    """A stated scale is never overruled, but a face at another one tells the user what is wrong."""
    for condition, other in _other_scales(scan):
        with suppress(NoFaceError, StopIteration):
            accept(next(sightings(other, model)))
            return f"it does hold one {condition}, so check that"
    return "scan it again with the nose and eyes in view, or give its landmarks"


def _other_scales(scan: Scan) -> Iterator[tuple[str, Scan]]:
    if isinstance(scan, RangeImage) and scan.camera is not None:
        depths = scan.depth[np.isfinite(scan.depth)]
        for scale in DEPTH_SCALES if len(depths) else ():
            factor = scan.camera.depth_scale / scale
            if factor != 1 and DISTANCES[0] < factor * np.quantile(depths, 0.02) < DISTANCES[1]:
                yield f'if "depth_scale" in its camera file is {scale}', scan.moved(scaling(factor))
    elif scan.unit:
        units = (unit for unit in _likely_units(scan) if unit != scan.unit)
        yield from ((f"if its unit is {unit}", replace(scan, unit=unit)) for unit in units)


def rough_fits(scan: Scan, model: HeadModel) -> list[HeadFit]:
    """The head model fitted at each likely place of a scan in mm, best first."""
    points = even_points(scan, POINT_SPACING)
    guesses = guess_poses(points) if len(points) > 100 else []
    fits = []
    for guess in guesses:
        if guess.votes > max(LEAST_VOTES, RIVAL_VOTES * guesses[0].votes):
            tree = build_tree(points[within(points, move(guess.pose, FACE_CENTRE), HEAD_RADIUS)])
            start = start_fit(model, guess.pose)
            fits.append(
                fit_head(model, tree, start, ROUGH, spacing=POINT_SPACING, viewpoint=scan.viewpoint)
            )
    return sorted(fits, key=lambda fit: -fit.trust.sum())


def in_millimetres(scan: Scan, unit: str) -> Scan:
    return scan if unit == "mm" else replace(scan.moved(scaling(MILLIMETRES[unit])), unit="mm")


def scaling(factor: float) -> Array:
    return np.diag([factor, factor, factor, 1.0])


def _thinned(scan: Scan) -> Scan:
    if not isinstance(scan, Cloud) or len(scan.points) < 100_000:
        return scan
    points, cubes = voxels(scan.points, FINEST)
    one = np.empty(len(points), int)
    one[cubes] = np.arange(len(cubes))
    return replace(scan, points=points, colours=None if scan.colours is None else scan.colours[one])


def _likely_units(scan: Scan) -> list[str]:
    points = scan.points.reshape(-1, 3)
    if isinstance(scan, Mesh) and len(scan.triangles):
        points = points[scan.triangles[:: 1 + len(scan.triangles) // 5000, 0]]
    points = points[np.isfinite(points[:, 0])]
    if not len(points):
        return []
    width = np.ptp(
        np.quantile(points[:: 1 + len(points) // 5000], (0.02, 0.98), axis=0), axis=0
    ).max()
    least, likeliest, most = SCENE_WIDTHS
    units = [unit for unit, size in MILLIMETRES.items() if least < width * size < most]
    return sorted(units, key=lambda unit: abs(np.log(width * MILLIMETRES[unit] / likeliest)))


def _from_landmarks(scan: Scan, model: HeadModel) -> Sighting:
    mean = model.landmarks(model.mean.astype(float))
    given = {name: p for name, p in (scan.landmarks or {}).items() if name in mean and len(p) == 3}
    own, theirs = np.array([mean[name] for name in given]), np.array([*given.values()])
    if len(given) < 3 or np.linalg.svd(own - own.mean(0))[1][1] < 8:
        raise NoFaceError(
            "give at least 3 landmarks that are not in a line, such as en_r, en_l and prn"
        )
    size = np.linalg.norm(own - own.mean(0)) / np.linalg.norm(theirs - theirs.mean(0)).clip(1e-12)
    unit = scan.unit or min(MILLIMETRES, key=lambda unit: abs(np.log(size / MILLIMETRES[unit])))
    theirs = theirs * MILLIMETRES[unit]
    pose = procrustes(own, theirs)
    if np.linalg.norm(move(pose, own) - theirs, axis=1).mean() > PINS_AGREE:
        raise NoFaceError(
            "the given landmarks do not lie as a face's do; check their names and unit"
        )
    scaled = replace(in_millimetres(scan, unit), landmarks=dict(zip(given, theirs)))
    return Sighting(unit, scaled, start_fit(model, pose))
