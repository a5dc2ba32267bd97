"""Guess where faces are: each patch of surface votes for a pose, and the votes are pooled."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import nearest_rotation, rigid_transform
from scan3d.model.networks import run_network
from scan3d.scan.patches import cut_patches

FACE_CENTRE = np.array([0.0, 5, -35])  # votes are cast for this point: the nearest to all patches
PLACE_UNIT = 50.0  # mm in one unit of the network's output
VOTERS = 200  # the most confident patches
AGREE_DISTANCE = 22.0  # mm
AGREE_ANGLE = np.radians(28)


@dataclass(frozen=True, eq=False)
class Detection:
    pose: Array  # 4x4, from the face frame to the scan
    votes: float  # the summed confidence of the patches that agree


def detect_poses(points: Array, count: int = 3) -> list[Detection]:
    """The likeliest face poses, best first, among points in mm that are `POINT_SPACING` apart."""
    patches = cut_patches(points)
    # For each patch: a confidence logit, its place on the face (3), and the face's axes (9).
    answers = run_network("detector", patches.features)
    voters = np.argsort(-answers[:, 0], kind="stable")[:VOTERS]
    answers = answers[voters].astype(float)
    confidence = (1 + np.tanh(answers[:, 0] / 2)) / 2
    rotations = patches.frames[voters].mT @ nearest_rotation(answers[:, 4:].reshape(-1, 3, 3))
    centres = patches.centres[voters] - PLACE_UNIT * (rotations @ answers[:, 1:4, None])[..., 0]

    flat = rotations.reshape(-1, 9)
    agree = flat @ flat.T > 1 + 2 * np.cos(AGREE_ANGLE)
    agree &= np.linalg.norm(centres - centres[:, None], axis=2) < AGREE_DISTANCE
    guesses: list[Detection] = []
    while len(guesses) < count and confidence.any():
        weights = confidence * agree[(agree @ confidence).argmax()]
        rotation = nearest_rotation((weights @ flat).reshape(3, 3))
        origin = weights @ centres / weights.sum() - rotation @ FACE_CENTRE
        guesses.append(Detection(rigid_transform(rotation, origin), float(weights.sum())))
        confidence = confidence - weights
    return guesses
