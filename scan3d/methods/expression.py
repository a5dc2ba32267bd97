"""The shape that a face is pulled into. It says nothing of what the person feels."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.face import AlignedFace
from scan3d.methods.base import Tools
from scan3d.methods.head import pose_and_weights
from scan3d.model.expressions import BASIC_EXPRESSIONS, expression_weights

SHAPES = {
    "neutral": "at rest",
    "happiness": "mouth corners and cheeks raised",
    "sadness": "mouth corners down, inner brows raised",
    "surprise": "jaw dropped, brows raised",
    "fear": "lips stretched, eyes wide",
    "anger": "brows lowered, lips pressed",
    "disgust": "nose wrinkled, upper lip raised",
}
AT_REST = 0.3  # of full strength


@dataclass(frozen=True)
class Expression:
    name: str  # the usual name of the shape
    strength: float  # 1 is the full expression
    shape: str


def expression_of(face: AlignedFace, tools: Tools) -> Expression:
    """The basic expression that explains most of how the fitted skin has moved."""
    model = tools.model
    modes = model.sample_modes[:1500, :, : len(model.expression)].reshape(-1, len(model.expression))
    moved = modes @ (pose_and_weights(face, tools)[1][: modes.shape[1]] * model.is_action)
    basics = np.array([modes @ expression_weights(model, name) for name in BASIC_EXPRESSIONS])
    sizes = np.linalg.norm(basics, axis=1)
    best = int((basics @ moved / sizes).argmax())
    strength = max(float(basics[best] @ moved / sizes[best] ** 2), 0.0)
    name = [*BASIC_EXPRESSIONS][best] if strength >= AT_REST else "neutral"
    return Expression(name, round(strength, 2), SHAPES[name])
