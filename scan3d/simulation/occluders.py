"""Things that hide part of a simulated face.

Each is built around a head's vertices (n, 3) in the face frame, whose origin is the nose tip.
Lengths are in mm. A `Range` holds the limits between which a value is drawn, anew each time.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation

Shape = tuple[Array, Array]  # vertices, triangles
Range = tuple[float, float]
Vector = tuple[float, float, float]

ELLIPSOID_GRID = (14, 20)  # vertices from pole to pole, and around


def join(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0] + [len(vertices) for vertices, _ in shapes])
    triangles = [triangles + start for (_, triangles), start in zip(shapes, starts)]
    return np.vstack([vertices for vertices, _ in shapes]), np.vstack(triangles)


def sheet(grid: Array) -> Shape:
    """The surface through a grid (rows, columns, 3)."""
    rows, columns = grid.shape[:2]
    top_left = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    upper = top_left + (0, columns, 1)
    lower = top_left + (1, columns, columns + 1)
    return grid.reshape(-1, 3), np.vstack([upper, lower])


def ellipsoid(centre: Vector, radii: Vector) -> Shape:
    rows, columns = ELLIPSOID_GRID
    down, around = np.mgrid[0 : np.pi : rows * 1j, 0 : 2 * np.pi : columns * 1j]
    ball = np.dstack([np.sin(down) * np.sin(around), np.cos(down), np.sin(down) * np.cos(around)])
    return sheet(ball * radii + centre)


@dataclass(frozen=True)
class Hand:
    """A palm and four fingers, held against one side of the face."""

    palm_centre: Vector = (0, -35, 0)
    palm_radii: Vector = (40, 52, 13)
    finger_xs: tuple[float, ...] = (-26, -9, 9, 26)
    finger_height: float = 25  # of a finger's centre, were it in the middle of the hand
    finger_run: float = 3  # mm outwards for each mm that a finger is set lower
    finger_radii: Vector = (9, 48, 8)
    yaw: float = 20  # degrees, to follow the cheek
    roll: Range = (-10, 70)  # degrees, from upright to nearly level
    sideways: Range = (45, 70)
    height: Range = (-75, 20)
    clearance: Range = (0, 10)
    contact: float = 8  # seen from the front, a point of the head this near is under the hand
    deepest: float = -40  # where a hand goes that has no face under it

    def __call__(self, head: Array, rng: np.random.Generator) -> Shape:
        vertices, triangles = self._flat()
        side = rng.choice([-1, 1])
        rotation = head_rotation(side * self.yaw, 0, side * rng.uniform(*self.roll))
        x = side * rng.uniform(*self.sideways)
        y = rng.uniform(*self.height)
        vertices = vertices @ rotation.T + (x, y, 0)
        z = self._resting_depth(vertices, head) + rng.uniform(*self.clearance)
        return vertices + (0, 0, z), triangles

    def _flat(self) -> Shape:
        parts = [ellipsoid(self.palm_centre, self.palm_radii)]
        for x in self.finger_xs:
            y = self.finger_height - abs(x) / self.finger_run
            parts.append(ellipsoid((x, y, 0), self.finger_radii))
        return join(parts)

    def _resting_depth(self, hand: Array, head: Array) -> float:
        """The shift along z after which the hand just touches the head."""
        head = head[::3, None]  # every pair is compared, so a few of each must do
        hand = hand[::9]
        is_under = np.linalg.norm(head[..., :2] - hand[:, :2], axis=2) < self.contact
        overlaps = head[..., 2] - hand[:, 2]
        return overlaps[is_under].max(initial=self.deepest)


@dataclass(frozen=True)
class Glasses:
    """Two oval rims with no lenses, a little before the bridge of the nose."""

    centre: tuple[float, float] = (34, 32)  # of the left rim
    radii: tuple[float, float] = (27, 19)
    rim: Range = (0.12, 0.3)  # its width, as a share of the radii
    segments: int = 30
    wrap: float = 400  # the frame curves back by x² / wrap
    clearance: Range = (3, 8)
    bridge_height: float = 38
    bridge_reach: tuple[float, float] = (12, 10)  # in x and y, of the patch that they rest on
    deepest: float = -18  # where they go if the bridge is flatter than that

    def __call__(self, head: Array, rng: np.random.Generator) -> Shape:
        inwards, around = np.mgrid[0:1:2j, 0 : 2 * np.pi : self.segments * 1j]
        scale = 1 - inwards * rng.uniform(*self.rim)
        x = self.centre[0] + self.radii[0] * scale * np.cos(around)
        y = self.centre[1] + self.radii[1] * scale * np.sin(around)
        z = self._bridge_depth(head) + rng.uniform(*self.clearance) - x**2 / self.wrap
        return join([sheet(np.dstack([side * x, y, z])) for side in (-1, 1)])

    def _bridge_depth(self, head: Array) -> float:
        offsets = np.abs(head[:, :2] - (0, self.bridge_height))
        on_bridge = (offsets < self.bridge_reach).all(1)
        return head[on_bridge, 2].max(initial=self.deepest)


@dataclass(frozen=True)
class Folds:
    """A wave on cloth or hair."""

    down: float  # radians of the wave over FOLD_SPAN of height
    around: float  # waves in one turn about the head


# Cloth and hair hang about an upright axis. Angles about it are radians from straight ahead.
DRAPE_AXIS = -100  # its z, near the middle of the head
DRAPE_GRID = (24, 48)  # vertices down and around
DRAPE_CLEARANCE = (3, 12)
LOWEST_SUPPORT = -95  # the height below which the shoulders begin, which hold nothing out
FOLD_SPAN = 200
FOLD_DEPTH = 2
FOLD_PHASE = (0, 7)  # radians: a whole turn, roughly
# How far a drape falls in, away from a point of the head that holds it out.
SAG_SPAN = 100
SAG_BELOW = 10  # at SAG_SPAN below, and in proportion: it hangs nearly straight
SAG_ABOVE = 300  # at SAG_SPAN above, and by the square: it follows the head
SAG_ASIDE = 400  # times 1 - cos(the angle between them)

SCARF_TOP = (-55, -20)  # from under the lower lip to under the nose
SCARF_LENGTH = 100
SCARF_HALF_ANGLE = 2.2  # to behind the ears
SCARF_FOLDS = Folds(down=60, around=4)

FRINGE_TOP = 115
FRINGE_BOTTOM = (35, 60)  # from the eyes to the brows
FRINGE_MIDDLE = (-0.5, 0.5)  # an angle
FRINGE_HALF_ANGLE = 0.8
FRINGE_FOLDS = Folds(down=3, around=25)

HAIR_TOP = 95
HAIR_BOTTOM = -150
HAIR_OPENING = (0.75, 1.3)  # the angle that it leaves bare, on each side
HAIR_FOLDS = Folds(down=2, around=25)


def scarf(head: Array, rng: np.random.Generator) -> Shape:
    top = rng.uniform(*SCARF_TOP)
    angles = (-SCARF_HALF_ANGLE, SCARF_HALF_ANGLE)
    return _drape(head, (top, top - SCARF_LENGTH), angles, SCARF_FOLDS, rng)


def fringe(head: Array, rng: np.random.Generator) -> Shape:
    middle = rng.uniform(*FRINGE_MIDDLE)
    bottom = rng.uniform(*FRINGE_BOTTOM)
    angles = (middle - FRINGE_HALF_ANGLE, middle + FRINGE_HALF_ANGLE)
    return _drape(head, (FRINGE_TOP, bottom), angles, FRINGE_FOLDS, rng)


def long_hair(head: Array, rng: np.random.Generator) -> Shape:
    left, right = rng.uniform(*HAIR_OPENING, size=2)
    angles = (left, 2 * np.pi - right)
    return _drape(head, (HAIR_TOP, HAIR_BOTTOM), angles, HAIR_FOLDS, rng)


def _drape(
    head: Array,
    heights: tuple[float, float],
    angles: tuple[float, float],
    folds: Folds,
    rng: np.random.Generator,
) -> Shape:
    """Cloth or hair that hangs clear of the head, between two heights and two angles."""
    rows, columns = DRAPE_GRID
    y = np.linspace(*heights, rows)[:, None]
    angle = np.linspace(*angles, columns)
    radius = _hanging_radius(head, y, angle) + rng.uniform(*DRAPE_CLEARANCE)
    phase = folds.down * y / FOLD_SPAN + folds.around * angle + rng.uniform(*FOLD_PHASE)
    radius += FOLD_DEPTH * np.sin(phase)

    x = radius * np.sin(angle)
    z = DRAPE_AXIS + radius * np.cos(angle)
    return sheet(np.dstack([x, np.broadcast_to(y, x.shape), z]))


def _hanging_radius(head: Array, heights: Array, angles: Array) -> Array:
    """The radius (rows, columns) of a drape at heights (rows, 1) and angles (columns,).

    It is a grey-scale dilation: the greatest, over the head's points, of their radius less the sag.
    """
    supports = head[head[:, 1] > LOWEST_SUPPORT][::4]  # every pair is compared, so a few must do
    x, y, z = (supports - (0, 0, DRAPE_AXIS)).T
    sag_aside = SAG_ASIDE * (1 - np.cos(np.arctan2(x, z) - angles[:, None]))
    drop = (y - heights) / SAG_SPAN
    sag_upright = np.where(drop > 0, SAG_BELOW * drop, SAG_ABOVE * drop**2)
    return (np.hypot(x, z) - sag_aside - sag_upright[:, None]).max(2)


OCCLUDERS: dict[str, Callable[[Array, np.random.Generator], Shape]] = {
    "hand": Hand(),
    "scarf": scarf,
    "fringe": fringe,
    "long-hair": long_hair,
    "glasses": Glasses(),
}
