"""Whether what the head model was fitted to is a face. Each check raises `NoFaceError` if not."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import NoFaceError
from scan3d.core.face import HeadFit
from scan3d.model.head import HeadModel
from scan3d.scan.quality import coverage, measured_samples
from scan3d.scan.relief import Relief
from scan3d.scan.skin import Skin

NOT_A_FACE = "no face found: nothing in it is shaped like one"

# Ambiguity runs from 0 to 1 over these errors of the landmark regressor, in mm: from what is usual
# on a face, to what no face reaches.
ERROR_RANGE = (0.67, 1.39)
NOISE_EXPONENT = 0.3  # noise past 1 mm excuses some of that error, but far less than in proportion
CLEAR = 0.3  # ambiguity under which a face is beyond doubt
UNCLEAR = 0.55  # profiles and noisy depth reach it, and so do ears and folds of cloth

# Deformation runs from 0 to 1 likewise, over this root mean square of identity coefficients.
COEFFICIENT_RANGE = (1.1, 2.2)
BROAD_MODES = 30  # the modes that count: those of the head's overall shape
JOINT_LIMIT = 1.3  # of ambiguity plus deformation: a face may be unusual in one, but not in both

LEAST_COVERAGE = 0.2  # of the face; a smaller part fits too many other things
LEAST_FEATURE_COVERAGE = 0.15  # of the box around the nose and eyes; a cheek alone is no face
FEATURE_BOX_CENTRE = (0, 20, 0)  # mm in the face frame
FEATURE_BOX_HALF_WIDTH = 45  # mm, to the outer eye corners
FEATURE_BOX_HALF_HEIGHT = 32  # mm, from under the nose to the brows

NEARLY_WHOLE = 0.7  # of the face; no other surface was seen to fit more than 0.61
COARSE_SPACING = 7.0  # mm between samples; so few triangles look like a part of any face
TRUE_NOSE = 0.93  # correlation; a profile's nose has 0.97 or more, and ears and folds at most 0.9
TRUE_FEATURE = 0.75  # correlation that some feature reaches on even a noisy face


def feature_ambiguity(errors: Array, noise: float) -> float:
    """From 0 for features as clear as a face's usually are, to 1 for none.

    Of the regressor's standard errors (l, 2) only the surer half count, as a profile hides half.
    """
    surer_half = np.sort(errors.mean(1))[: len(errors) // 2]
    error = surer_half.mean() / max(1, noise) ** NOISE_EXPONENT
    return float(np.interp(error, ERROR_RANGE, (0, 1)))


def check_ambiguity(ambiguity: float) -> None:
    """Refuse a surface on which the regressor recognises nothing."""
    if ambiguity == 1:
        raise NoFaceError(NOT_A_FACE)


def check_coverage(model: HeadModel, fit: HeadFit) -> None:
    """Refuse a fit that rests on too little."""
    x, y, _ = np.abs(model.samples - FEATURE_BOX_CENTRE).T
    on_features = (x < FEATURE_BOX_HALF_WIDTH) & (y < FEATURE_BOX_HALF_HEIGHT)
    measured = measured_samples(fit)
    share = measured.mean()
    if share < LEAST_COVERAGE or measured[on_features].mean() < LEAST_FEATURE_COVERAGE:
        raise NoFaceError(f"no face found: the likeliest place shows only {share:.0%} of one")


def check_deformation(model: HeadModel, fit: HeadFit, ambiguity: float) -> None:
    """Refuse a fit that had to bend past any human face."""
    identity = fit.coefficients[len(model.expression) :]
    root_mean_square = np.sqrt(np.mean(identity[:BROAD_MODES] ** 2))
    deformation = np.interp(root_mean_square, COEFFICIENT_RANGE, (0, 1))
    if deformation == 1 or deformation + ambiguity > JOINT_LIMIT:
        raise NoFaceError(NOT_A_FACE)


def check_partial_face(
    skin: Skin, fit: HeadFit, ambiguity: float, reliefs: dict[str, Relief]
) -> None:
    """Ask more of a mesh or cloud that shows only a part of a face.

    An ear or a fold of cloth can pass for a part of a face, but not for nearly all of one.
    """
    if skin.from_range_camera or coverage(fit) > NEARLY_WHOLE:
        return
    has_true_nose = "nose" in reliefs and reliefs["nose"].correlation > TRUE_NOSE
    is_recognisable = ambiguity < UNCLEAR or has_true_nose
    if skin.spacing > COARSE_SPACING or not is_recognisable:
        raise NoFaceError(NOT_A_FACE)


def check_some_feature(reliefs: dict[str, Relief]) -> None:
    """Refuse a smooth surface, onto which given landmarks alone can draw the model."""
    present = [relief for relief in reliefs.values() if not relief.is_absent]
    if not any(relief.correlation > TRUE_FEATURE for relief in present):
        raise NoFaceError("the surface there has no nose, mouth or eye")
