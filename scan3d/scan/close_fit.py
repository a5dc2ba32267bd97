"""The close fit of one candidate, which refuses it if it turns out to be no face."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.core.pose import transformed
from scan3d.core.settings import Settings
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.scan import checks
from scan3d.scan.candidates import Candidate
from scan3d.scan.head_fit import FINE, FIT_SPACING, LandmarkConstraints, fit_head, for_noise
from scan3d.scan.landmark_regressor import REGRESSED, regress_landmarks
from scan3d.scan.landmarks import place_landmarks
from scan3d.scan.relief import feature_reliefs, landmarks_without_relief
from scan3d.scan.skin import FACE_CLEANING, CleanHead, Cleaning, Skin, clean_head, uncover_skin
from scan3d.surface.sampling import even_points
from scan3d.surface.tree import Tree, build_tree

# Of the regressor's own standard error: one landmark must hold against hundreds of samples.
REGRESSED_ERROR = 0.7


@dataclass(frozen=True, eq=False)
class FittedFace:
    """A face on the scan's axes, in mm."""

    scale: float  # mm in one of the input's units
    head: CleanHead  # all of the region that was cleaned, with its hair and occluders
    skin: Skin
    tree: Tree  # of points on the skin
    constraints: list[LandmarkConstraints]  # that held the fit
    fit: HeadFit
    landmarks: dict[str, Array]
    estimated: frozenset[str]  # the landmarks that the scan does not show
    ambiguity: float  # from 0 for features as clear as a face's usually are, to 1 for none
    given: frozenset[str] = frozenset()  # the landmarks that a user gave


def fit_candidate(
    candidate: Candidate, model: HeadModel, settings: Settings, cleaning: Cleaning
) -> FittedFace:
    """Clean, uncover, regress landmarks, fit, and check. Any step may raise `NoFaceError`."""
    head = clean_head(candidate, cleaning, settings)
    skin = uncover_skin(head, candidate.rough_fit, model, settings)

    constraints, errors = _regressed_landmarks(skin, model)
    ambiguity = checks.feature_ambiguity(errors, skin.noise)
    checks.check_ambiguity(ambiguity)

    tree, fit = fit_to_skin(skin, [constraints], model)

    reliefs = feature_reliefs(model, fit, skin)
    checks.check_coverage(model, fit)
    checks.check_deformation(model, fit, ambiguity)
    checks.check_partial_face(skin, fit, ambiguity, reliefs)

    landmarks, hidden = place_landmarks(model, fit, tree, skin.sensor_spacing)
    estimated = hidden | landmarks_without_relief(reliefs)
    return FittedFace(
        candidate.scale, head, skin, tree, [constraints], fit, landmarks, estimated, ambiguity
    )


def fit_best_candidate(
    candidates: list[Candidate], model: HeadModel, settings: Settings
) -> FittedFace | None:
    """The face at the first candidate, or None if there is no candidate or it is refused."""
    if not candidates:
        return None
    try:
        return fit_candidate(candidates[0], model, settings, FACE_CLEANING)
    except NoFaceError:
        return None


def fit_to_skin(
    skin: Skin, constraints: list[LandmarkConstraints], model: HeadModel
) -> tuple[Tree, HeadFit]:
    """A tree of even points on the skin, and the skin's rough fit refined on them."""
    tree = build_tree(even_points(skin.mesh, FIT_SPACING))
    if not len(tree.points):
        raise NoFaceError(checks.NOT_A_FACE)
    return tree, close_fit(skin, tree, constraints, model)


def close_fit(
    skin: Skin, tree: Tree, constraints: list[LandmarkConstraints], model: HeadModel
) -> HeadFit:
    return fit_head(
        model,
        tree,
        skin.rough_fit,
        for_noise(FINE, skin.noise, skin.spacing),
        spacing=FIT_SPACING,
        viewpoint=skin.mesh.viewpoint,
        constraints=constraints,
    )


def _regressed_landmarks(skin: Skin, model: HeadModel) -> tuple[LandmarkConstraints, Array]:
    """The regressor's landmarks as constraints on the fit, and its standard errors (l, 2) in mm.

    It sees the face from the front, so they hold only along the rough fit's x and y.
    """
    pose = skin.rough_fit.pose
    anchors = Anchors.named(model, REGRESSED)
    start = anchors.at(skin.rough_fit.coefficients)
    places, errors = regress_landmarks(skin.front_view, start[:, :2])
    on_scan = transformed(pose, np.c_[places, start[:, 2]])
    axes = pose[:3, :2].T
    return LandmarkConstraints(anchors, on_scan, axes, REGRESSED_ERROR * errors), errors
