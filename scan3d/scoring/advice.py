"""What to tell someone who got no name, when that does not mean that the person is a stranger."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.features.base import BaseFace
from scan3d.matchers.templates import template_of
from scan3d.scoring.answers import Candidate
from scan3d.scoring.conditions import USUAL_SHARPNESS, PictureQuality

NEAR = 1.0  # below the threshold; the best of a gallery's strangers comes so near one time in five
SURE_TO_PASS = 2.5  # above the threshold: from there, an enrolled person would seldom be missed
# From these on, each costs a real person a good part of their score.
TURNED = 25  # degrees
NOISY = 1.2  # mm
BLURRED = 0.35  # of log sharpness, below the usual
COVERED = 0.15  # of the inner face
PARTLY_SEEN = 0.5  # of the face


class Hindrance(NamedTuple):
    cause: str
    remedy: str


def advice_for(
    frames: Sequence[BaseFace], enrolled: BaseFace, best: Candidate, needed: float, expected: float
) -> str | None:
    """None if the answer is a plain no: nobody is near, and the right person would have passed."""
    gap = needed - best.score
    if gap > NEAR and expected > needed + SURE_TO_PASS:
        return None
    other = best.subject or "the other face"  # in a comparison, it has no name
    nearness = f"{other} is {max(gap, 0.1):.1f} short of the threshold"
    if gap > NEAR:
        nearness += ", but even the right person could well score so low"
    hindrances = _of_probe(frames[0]) + _of_pair(frames[0], enrolled, other)
    remedies = [hindrance.remedy for hindrance in hindrances]
    if frames[1:]:
        remedies.append("add frames from other sides")
    elif best.subject:
        remedies.append("give several frames together")
    else:
        remedies.append("enrol one face and verify several frames of the other together")
    causes = " and ".join(hindrance.cause for hindrance in hindrances)
    return f"{nearness}{f'; {causes}' if causes else ''}. To settle it, {', or '.join(remedies)}"


def _of_probe(face: BaseFace) -> list[Hindrance]:
    quality = face.aligned.quality
    turn = np.hypot(quality.yaw, quality.pitch)
    found = []
    if face.aligned.viewpoint is not None and turn > TURNED:
        found.append(Hindrance(f"the head is turned {turn:.0f} degrees", "face the camera"))
    elif quality.coverage < PARTLY_SEEN:
        found.append(Hindrance(f"{quality.coverage:.0%} of the face shows", "show all of it"))
    if quality.noise > NOISY:
        found.append(Hindrance(f"the scan's noise is {quality.noise:.1f} mm", "come nearer"))
    if not face.has_colour:
        return [*found, Hindrance("it has no picture", "give its colour or infrared image")]
    sharpness, covered = template_of(PictureQuality(), face)[:2]
    if sharpness < USUAL_SHARPNESS - BLURRED:
        found.append(Hindrance("its picture is blurred or small", "take a sharper one"))
    if covered > COVERED:
        cause = f"{covered:.0%} of the face is covered or in glare"
        found.append(Hindrance(cause, "take off any mask or dark glasses, and avoid glare"))
    return found


def _of_pair(probe: BaseFace, enrolled: BaseFace, subject: str) -> list[Hindrance]:
    if probe.has_colour and not enrolled.has_colour:
        return [Hindrance(f"{subject} has no picture", "enrol one in colour")]
    return []
