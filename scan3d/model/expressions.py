"""Named expressions, as blends of the model's muscle actions."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.model.head import HeadModel

# The strength of each action, from 0 to 1. A name stands for every mode that it begins, such as
# the left and the right one.
BASIC_EXPRESSIONS = {
    "happiness": {"mouthSmile": 0.85, "cheekSquint": 0.5, "mouthUpperUp": 0.3, "jawOpen": 0.08},
    "sadness": {"mouthFrown": 1.0, "browInnerUp": 0.8, "browDown": 0.3, "mouthShrugLower": 0.5},
    "surprise": {"jawOpen": 0.55, "browInnerUp": 1.0, "browOuterUp": 0.9, "eyeWide": 0.8},
    "fear": {"mouthStretch": 0.9, "jawOpen": 0.2, "browInnerUp": 0.9, "eyeWide": 1.0},
    "anger": {"browDown": 1.0, "eyeSquint": 0.8, "mouthPress": 0.6, "jawForward": 0.2},
    "disgust": {"noseSneer": 1.0, "mouthUpperUp": 0.9, "browDown": 0.5, "mouthLowerDown": 0.4},
}
EXPRESSIONS = {
    "neutral": {},
    **BASIC_EXPRESSIONS,
    "open-mouth": {"jawOpen": 0.8},
    "puffed": {"cheekPuff": 0.9},
    "pout": {"mouthPucker": 0.9, "mouthFunnel": 0.4},
    "eyes-closed": {"eyeBlink": 0.8},
}


def expression_coefficients(model: HeadModel, name: str, strength: float = 1.0) -> Array:
    """The model's expression coefficients (e,) for a named expression."""
    if name not in EXPRESSIONS:
        raise Scan3dError(f"unknown expression {name!r}: use one of {', '.join(EXPRESSIONS)}")
    coefficients = np.zeros(len(model.expression))
    for action, amount in EXPRESSIONS[name].items():
        coefficients[np.char.startswith(model.expression_names, action)] = strength * amount
    return coefficients
