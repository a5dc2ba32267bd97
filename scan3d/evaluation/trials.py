"""Run labelled probes against labelled faces."""

from collections.abc import Container

import numpy as np

from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.evaluation.metrics import Trial
from scan3d.gallery.decision import identify
from scan3d.methods.base import Many


def run_trial(
    path: str,
    subject: str,
    condition: str,
    face: AlignedFace | Scan3dError,
    many: Many,
    method: str,
    people: Container[str],
) -> Trial:
    """`people` were all to be enrolled: a refused enrolment makes misses, not strangers."""
    if isinstance(face, Scan3dError):
        return Trial(
            path, subject, condition, subject in people, -np.inf, np.empty(0), error=str(face)
        )
    found = identify([face], many, method, many.tools.settings.identify_far, 0)
    others = [c for c in found.candidates if c.subject != subject]
    genuine = next((c.score for c in found.candidates if c.subject == subject), -np.inf)
    scores = np.array([c.score for c in others], np.float32)
    return Trial(
        path,
        subject,
        condition,
        subject in people,
        np.float32(genuine).item(),
        scores,
        others[0].subject if others else "",
        found.decision,
    )
