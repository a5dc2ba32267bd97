"""What a batch's workers do with one input. Each job sends back as little as it can."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from scan3d.api.face import Face
from scan3d.api.sources import align
from scan3d.core.face import AlignedFace
from scan3d.core.settings import Settings
from scan3d.io.inputs import Input
from scan3d.methods.base import Tools
from scan3d.methods.shape import QUERY


def faces(
    item: Input, settings: Settings, *, every: bool = False, search: bool = False
) -> list[AlignedFace]:
    """An input's faces, without their full surface, and with `search` ready to be searched for."""
    tools = Tools(settings)
    found = [replace(face, surface=None) for face in align(item, tools, every=every)]
    if search and found[0].metric:
        QUERY.of(found[0], tools)
    return found


def described(face: AlignedFace) -> dict[str, Any]:
    landmarks = {name: [float(f"{x:.9g}") for x in point] for name, point in face.landmarks.items()}
    quality = {name: round(float(value), 3) for name, value in asdict(face.quality).items()}
    return {
        "landmarks": landmarks,
        "estimated": sorted(face.estimated),
        "unit": face.unit,
        "quality": quality,
    }


def measured(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    measures = Face(align(item, tools)[0], tools).measurements()
    values = {
        name: round(m.value, 2) if np.isfinite(m.value) else None for name, m in measures.items()
    }
    return {
        "measurements": values,
        "estimated": [name for name, m in measures.items() if m.estimated],
    }


def expression(item: Input, settings: Settings) -> dict[str, Any]:
    tools = Tools(settings)
    found = Face(align(item, tools)[0], tools).expression()
    return {"expression": found.name, "strength": found.strength, "shape": found.shape}
