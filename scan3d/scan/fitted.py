"""Fit the head closely at one place of a scan in mm, and refuse what turns out to be no face."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.scan import Scan
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel
from scan3d.scan.fit import FINE, LandmarkConstraints, fit_head
from scan3d.scan.given import given_constraints, unseen_landmarks
from scan3d.scan.landmark_regressor import REGRESSED, regress_landmarks
from scan3d.scan.landmarks import SPACING, place_landmarks
from scan3d.scan.quality import NOT_A_FACE, SEEN, check_coverage, check_strain, oddness
from scan3d.scan.relief import Relief, feature_relief
from scan3d.scan.skin import Skin, bare_skin
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree

SPOTTED_ERROR = 0.7  # of the spotter's own figure: one pin must hold against hundreds of samples
NEARLY_WHOLE = 0.7  # of the face; no other surface was seen to fit more than 0.61
COARSE = 7.0  # mm between samples; so few triangles look like a part of any face
CLEAR = 0.3  # oddness, under which a face is beyond doubt
UNCLEAR = 0.55  # profiles and noisy depth reach it, and so do ears and folds of cloth
TRUE_NOSE = 0.93  # likeness; a profile's nose has 0.97 or more, and ears and folds at most 0.9
TRUE_FEATURE = 0.75  # likeness, which some feature reaches on even a noisy face


@dataclass(frozen=True, eq=False)
class Fitted:
    """A face on the scan's axes, in mm."""

    skin: Skin
    tree: Tree  # of the skin's points
    fit: HeadFit
    landmarks: dict[str, Array]
    estimated: frozenset[str]
    oddness: float  # from 0 for features as clear as a face's usually are, to 1 for none


def fit_by_relief(scan: Scan, rough: HeadFit, model: HeadModel, settings: Settings) -> Fitted:
    """Guided by the landmarks that the spotter sees."""
    skin = bare_skin(scan, rough, model, settings)
    start = model.vertices(skin.rough.coefficients)[model.landmark_numbers(REGRESSED)]
    places, errors = regress_landmarks(skin.view, start[:, :2])
    odd = oddness(errors, skin.noise)
    if odd == 1:
        raise NoFaceError(NOT_A_FACE)
    pose = skin.rough.pose
    spotted = transformed(pose, np.c_[places, start[:, 2]])
    constraints = LandmarkConstraints(REGRESSED, spotted, pose[:3, :2].T, SPOTTED_ERROR * errors)
    tree, fit, reliefs = _fit_closely(skin, constraints, model)
    check_coverage(model, fit)
    check_strain(model, fit, odd)
    if not _is_convincing(skin, fit, odd, reliefs):
        raise NoFaceError(NOT_A_FACE)
    landmarks, hidden = place_landmarks(model, fit, tree, skin.grid_spacing)
    return Fitted(skin, tree, fit, landmarks, hidden | _featureless(reliefs), odd)


def fit_by_landmarks(scan: Scan, rough: HeadFit, model: HeadModel, settings: Settings) -> Fitted:
    """Guided by the scan's given landmarks, for which a part of a face is enough."""
    assert scan.landmarks
    given = scan.landmarks
    skin = bare_skin(scan, rough, model, settings)
    tree, fit, reliefs = _fit_closely(skin, given_constraints(given), model)
    unseen = unseen_landmarks(given, model, fit, tree, skin.noise)
    check_strain(model, fit, 0.0)
    if not any(r.likeness > TRUE_FEATURE and not r.is_absent for r in reliefs.values()):
        raise NoFaceError("the surface there has no nose, mouth or eye")
    landmarks, hidden = place_landmarks(model, fit, tree, skin.grid_spacing)
    estimated = (hidden | _featureless(reliefs)).difference(given) | unseen
    return Fitted(skin, tree, fit, landmarks | given, estimated, 0.0)


def _is_convincing(skin: Skin, fit: HeadFit, odd: float, reliefs: dict[str, Relief]) -> bool:
    """An ear or a fold of cloth can pass for a part of a face, but not for nearly all of one."""
    if skin.from_range_camera or (fit.inlier_weights > SEEN).mean() > NEARLY_WHOLE:
        return True
    if skin.spacing > COARSE:
        return False
    return odd < UNCLEAR or ("nose" in reliefs and reliefs["nose"].likeness > TRUE_NOSE)


def _fit_closely(
    skin: Skin, constraints: LandmarkConstraints, model: HeadModel
) -> tuple[Tree, HeadFit, dict[str, Relief]]:
    tree = build_tree(even_points(skin.mesh, SPACING))
    if not len(tree.points):
        raise NoFaceError(NOT_A_FACE)
    viewpoint = skin.mesh.viewpoint
    fit = fit_head(
        model, tree, skin.rough, FINE, spacing=SPACING, viewpoint=viewpoint, constraints=constraints
    )
    in_view = fit.moved(np.linalg.inv(skin.rough.pose))
    return tree, fit, feature_relief(model, in_view, skin.view)


def _featureless(reliefs: dict[str, Relief]) -> frozenset[str]:
    absent = [relief.feature for relief in reliefs.values() if relief.is_absent]
    return frozenset(name for feature in absent for name in feature.landmarks)
