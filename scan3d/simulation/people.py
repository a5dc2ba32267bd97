"""The shape and colours of made-up people. `rng` draws what differs from day to day."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.expressions import expression_coefficients
from scan3d.model.head import HeadModel
from scan3d.simulation.randomness import Stream, generator
from scan3d.surface.normals import vertex_normals

WAVES = 32  # in a sum that is near enough to Gaussian


class RandomField(NamedTuple):
    """Smooth noise over space: a sum of cosines with random frequencies and phases."""

    amplitude: float  # its standard deviation
    width: float  # mm over which it is smooth

    def at(self, points: Array, rng: np.random.Generator) -> Array:
        """A new draw of the field, at points (n, 3)."""
        frequencies = rng.normal(0, 1 / self.width, (3, WAVES))
        phases = points @ frequencies + rng.uniform(0, 2 * np.pi, WAVES)
        unit_field = np.cos(phases.astype(np.float32)).sum(1) * np.sqrt(2 / WAVES)
        return self.amplitude * unit_field


class Jitter(NamedTuple):
    """The standard deviation of an expression's coefficient, since no one makes a face twice."""

    at_rest: float
    per_strength: float

    def at(self, strength: Array) -> Array:
        return self.per_strength * strength + self.at_rest


# Shape.
DAY_TO_DAY = 0.15  # how far a person's identity drifts between sittings, in standard deviations
ACTION_JITTER = Jitter(at_rest=0.015, per_strength=0.15)  # by the muscle's own strength
SMOOTH_JITTER = Jitter(at_rest=0.03, per_strength=0.5)  # by the strongest muscle's
HAIR_THICKNESS = (2, 22)  # mm
HAIR_TUFTS = RandomField(amplitude=0.25, width=9)  # as a share of that thickness
BEARD_TOP = -22  # mm above the nose tip, under the nose
BEARD_RISE = 0.35  # mm that it climbs the cheek for each mm aside
BEARD_BOTTOM = -125
BEARD_BACK = -85  # mm along z
BEARD_EDGE = 12  # mm over which it thins out
# No linear model holds all of a real face, so neither does this one hold all of a made-up one.
LASTING_DETAIL = RandomField(amplitude=0.15, width=3)  # mm
DAILY_DETAIL = RandomField(amplitude=0.15, width=12)  # mm

# Colours, as RGB from 0 to 255. A pair is the range that a person's own value is drawn from.
PALEST_SKIN = np.array([235, 190, 165])
SKIN_LIGHTNESS = (0.4, 1)
SKIN_POWERS = np.array([0.85, 1, 1.1])  # on the lightness: darker skin loses blue before red
SKIN_BLOTCHES = RandomField(amplitude=0.035, width=14)  # as a share of the colour
LIP_TINT = (0.9, 0.65, 0.68)  # times the skin's colour
HAIR = np.array([50, 38, 30])
HAIR_LIGHTNESS = (0.4, 1.3)
EYE_WHITE = np.array([220, 215, 210])
IRIS_LEVELS = (25, 60)


def _varied_expression(
    model: HeadModel, name: str, strength: float, rng: np.random.Generator
) -> Array:
    """The coefficients (e,) of a named expression, as someone might make it once."""
    intended = expression_coefficients(model, name, strength)
    spread = np.where(model.is_action, ACTION_JITTER.at(intended), SMOOTH_JITTER.at(intended.max()))
    return intended + spread * rng.normal(size=len(intended))


def head_shape(
    model: HeadModel,
    person: int,
    rng: np.random.Generator,
    *,
    expression: str,
    strength: float,
    child: float,
) -> Array:
    """The person's vertices (n, 3) on one day, in the model's frame."""
    lifelong = generator(Stream.SHAPE, person)
    identity = lifelong.normal(size=len(model.identity))
    identity += rng.normal(0, DAY_TO_DAY, len(model.identity))
    coefficients = np.r_[_varied_expression(model, expression, strength, rng), identity]
    vertices = model.vertices(coefficients) + child * model.direction("child")

    even_hair = model.region("scalp") * rng.uniform(*HAIR_THICKNESS)
    hair = even_hair * (1 + HAIR_TUFTS.at(model.mean, rng))
    detail = LASTING_DETAIL.at(model.mean, lifelong) + DAILY_DETAIL.at(model.mean, rng)
    return vertices + vertex_normals(model.mean, model.triangles) * (hair + detail)[:, None]


def beard_region(model: HeadModel) -> Array:
    """Where (n,) a beard grows, from 0 to 1: on the jaw, the chin and the upper lip."""
    x, y, z = model.mean.T
    inside = [BEARD_TOP + BEARD_RISE * np.abs(x) - y, y - BEARD_BOTTOM, z - BEARD_BACK]
    return (np.min(inside, axis=0) / BEARD_EDGE).clip(0, 1) * (1 - model.region("lips"))


def with_beard(
    model: HeadModel, vertices: Array, colours: Array, thickness: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """A head's vertices and colours, under a beard that is so many mm thick at the chin."""
    region = beard_region(model)
    to_chin = np.interp(model.mean[:, 1], (BEARD_BOTTOM / 2, BEARD_TOP), (1, 0.2))
    heights = thickness * region * to_chin * (1 + HAIR_TUFTS.at(model.mean, rng))
    grown = vertices + vertex_normals(model.mean, model.triangles) * heights[:, None]
    return grown, colours + region[:, None] * (HAIR - colours)


def head_colours(model: HeadModel, person: int) -> Array:
    """The person's colours (n, 3), from 0 to 255."""
    lifelong = generator(Stream.COLOURS, person)
    tone = PALEST_SKIN * lifelong.uniform(*SKIN_LIGHTNESS) ** SKIN_POWERS
    skin = tone * (1 + SKIN_BLOTCHES.at(model.mean, lifelong))[:, None]
    hair = HAIR * lifelong.uniform(*HAIR_LIGHTNESS)
    layers = {
        "lips": skin * LIP_TINT,
        "whites": EYE_WHITE,
        "irises": lifelong.uniform(*IRIS_LEVELS, size=3),
        "brows": hair,
        "scalp": hair,
    }
    colours = skin
    for region, colour in layers.items():
        colours = colours + model.region(region)[:, None] * (colour - colours)
    return colours.clip(0, 255)
