"""The face detector, by Hough voting: each patch of surface votes for a pose of the face."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import nearest_rotation, rigid_transform
from scan3d.model.networks import run_network
from scan3d.scan.patches import Patches, cut_patches

FACE_CENTRE = np.array([0.0, 5, -35])  # votes are cast for this point: the nearest to all patches
PLACE_UNIT = 50.0  # mm in one unit of the network's output
VOTERS = 200  # the most confident patches; every pair of them is compared
MOST_DETECTIONS = 3  # each costs a rough fit
# Two votes are for the same face if they are this close: near enough for one rough fit to serve.
AGREE_DISTANCE = 22.0  # mm
AGREE_ANGLE = np.radians(28)


@dataclass(frozen=True, eq=False)
class Detection:
    pose: Array  # 4x4, from the face frame to the scan
    votes: float  # the summed confidence of the patches that agree


class _Votes(NamedTuple):
    confidences: Array  # (v,) from 0 to 1
    rotations: Array  # (v, 3, 3) from the face frame to the scan
    centres: Array  # (v, 3) where `FACE_CENTRE` lies in the scan


def detect_poses(points: Array) -> list[Detection]:
    """The likeliest face poses, best first, among points in mm that are `POINT_SPACING` apart.

    Votes are clustered greedily. The one with the most support gives a detection, which is the
    weighted mean of the votes that agree with it, and those are then spent.
    """
    votes = _cast_votes(cut_patches(points))
    agree = _agreement(votes)
    unspent = votes.confidences
    detections: list[Detection] = []
    while len(detections) < MOST_DETECTIONS and unspent.any():
        best = (agree @ unspent).argmax()
        weights = unspent * agree[best]
        detections.append(Detection(_mean_pose(votes, weights), float(weights.sum())))
        unspent = unspent - weights
    return detections


def _cast_votes(patches: Patches) -> _Votes:
    """The votes of the most confident patches.

    For each patch the network gives a logit that it lies on a face (1), its offset from
    `FACE_CENTRE` in the face frame (3), and the face's axes in the patch's frame (9).
    """
    outputs = run_network("detector", patches.features)
    voters = np.argsort(-outputs[:, 0], kind="stable")[:VOTERS]
    outputs = outputs[voters].astype(float)
    confidences = (1 + np.tanh(outputs[:, 0] / 2)) / 2  # the sigmoid, in a form that can't overflow
    face_to_patch = nearest_rotation(outputs[:, 4:].reshape(-1, 3, 3))
    rotations = patches.frames[voters].mT @ face_to_patch
    offsets = PLACE_UNIT * (rotations @ outputs[:, 1:4, None])[..., 0]
    return _Votes(confidences, rotations, patches.centres[voters] - offsets)


def _agreement(votes: _Votes) -> Array:
    """Which pairs (v, v) of votes are for the same face. trace(AᵀB) = 1 + 2 cos(angle between)."""
    flat = votes.rotations.reshape(-1, 9)
    traces = flat @ flat.T
    distances = np.linalg.norm(votes.centres - votes.centres[:, None], axis=2)
    return (traces > 1 + 2 * np.cos(AGREE_ANGLE)) & (distances < AGREE_DISTANCE)


def _mean_pose(votes: _Votes, weights: Array) -> Array:
    """The weighted mean of the votes' centres, and the chordal mean of their rotations."""
    rotation_sum = weights @ votes.rotations.reshape(-1, 9)
    rotation = nearest_rotation(rotation_sum.reshape(3, 3))
    centre = weights @ votes.centres / weights.sum()
    return rigid_transform(rotation, centre - rotation @ FACE_CENTRE)
