"""Find a profile's outline in a photo, near the outline of the head that is fitted so far.

A line is searched across each point of the head's outline, for the place where the colour becomes
the background's. The Viterbi algorithm joins those places into one smooth path.
"""

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import View
from scan3d.core.pose import unit
from scan3d.model.anchors import Anchors
from scan3d.model.head import HeadModel
from scan3d.photo.projection import Observations

# Where the outline may run, in mm on the mean head. Each slice gives one point.
FRONT_HEIGHTS = np.arange(80.0, -72.0, -2.0)  # of level slices, from the forehead to the chin
FRONT_HALF_THICKNESS = 1.6
FRONT_HALF_WIDTH = 25  # from the midline: the nose and lips are in, the cheeks are out
FRONT_BACK = -45  # the least depth, which leaves out the neck and the back of the head
JAW_DEPTHS = np.arange(-23.0, -50.0, -3.0)  # of upright slices, from the chin towards the throat
JAW_HALF_THICKNESS = 2.5
JAW_HALF_WIDTH = 10
JAW_TOP = -65  # the heights between which the jaw's underside lies
JAW_BOTTOM = -95

# The search lines.
NORMAL_WINDOW = 5  # points over which the outline's direction is smoothed
NORMAL_LEAN = 0.3  # forward, so that a line under the nose or the chin leaves the face
SPACING = 0.5  # mm between a line's samples
OVERSHOOT = 3  # mm past the reach at each end, so that an edge there has both its sides

# The background, which is sampled once beyond each line.
BACKGROUND_GAP = 8  # mm past the reach
BACKGROUND_LEAN = 2  # well forward, to stay clear of the lips and the neck
BACKGROUND_WINDOW = 5  # points in a median, which drops a sample that fell on the face

# The edge.
LAB_WEIGHTS = np.array((1, 2, 2), np.float32)  # shading changes lightness, so hue counts for more
NOISE_BLUR = 0.8  # pixels
DISTINCT_COLOUR = 15  # weighted Lab units from the background, past which more says little
EDGE_HALF_WIDTH = 2  # samples on each side of an edge, between which its contrast is taken
STIFFNESS = 0.05  # contrast that a step between neighbouring lines costs, for each mm²
JUMP_COST = 1  # the most that a step costs: one perfect edge

# An edge's error is 1 mm if it is clear, and grows as it fades and as the search widens.
CLEAR_EDGE = 0.6
FAINTEST_EDGE = 0.05
REACH_PER_ERROR = 10  # mm of reach that add 1 mm


def outline_colours(pixels: Array) -> Array:
    """An RGB crop in the colour space that `find_outline` wants."""
    lab = cv2.cvtColor(pixels / np.float32(255), cv2.COLOR_RGB2Lab)
    return cv2.GaussianBlur(lab * LAB_WEIGHTS, (0, 0), NOISE_BLUR)


def find_outline(
    model: HeadModel, view: View, coefficients: Array, colours: Array, side: int, reach: float
) -> tuple[Observations, float]:
    """The face's edge within about `reach` mm of the head's, and its median contrast (up to 1).

    `side` is 1 for a face that looks to the right of the picture, and -1 to the left.
    """
    projected = view.project(model.vertices(coefficients))
    up = unit(view.project(np.array([0.0, 1, 0])) - view.project(np.zeros(3)))
    forward = side * np.array([-up[1], up[0]])
    indices = _outline_vertices(model, projected, forward, up)
    outline = projected[indices]
    outward = _outward_normals(outline, forward, side)

    half_length = reach + OVERSHOOT
    offsets = np.arange(-half_length, half_length + SPACING / 2, SPACING)
    lines = outline[:, None] + outward[:, None] * (offsets * view.scale)[:, None]
    away = unit(outward + BACKGROUND_LEAN * forward)
    beyond = outline + away * view.scale * (reach + BACKGROUND_GAP)
    contrasts = _edge_contrasts(colours, lines, beyond)

    path = _viterbi(contrasts)
    rows = np.arange(len(path))
    edge = lines[rows, path + EDGE_HALF_WIDTH]
    contrast = contrasts[rows, path]
    errors = 1 / contrast.clip(FAINTEST_EDGE, CLEAR_EDGE) * CLEAR_EDGE + reach / REACH_PER_ERROR
    observations = Observations(Anchors.at_vertices(model, indices), edge, errors, outward)
    return observations, float(np.median(contrast))


def _outline_vertices(model: HeadModel, projected: Array, forward: Array, up: Array) -> Array:
    """The vertices on the head's outline, each once, in order from the forehead to the throat."""
    x, y, z = model.mean.T

    front_slices = np.abs(y - FRONT_HEIGHTS[:, None]) < FRONT_HALF_THICKNESS
    front_slices &= (np.abs(x) < FRONT_HALF_WIDTH) & (z > FRONT_BACK)
    front = _farthest_in_each(front_slices, projected @ forward)

    jaw_slices = np.abs(z - JAW_DEPTHS[:, None]) < JAW_HALF_THICKNESS
    jaw_slices &= (np.abs(x) < JAW_HALF_WIDTH) & (y < JAW_TOP) & (y > JAW_BOTTOM)
    jaw = _farthest_in_each(jaw_slices, -projected @ up)

    return np.array(list(dict.fromkeys([*front, *jaw])))


def _farthest_in_each(slices: Array, distances: Array) -> Array:
    """For each mask (s, n) that is not empty, its vertex with the greatest of `distances` (n,)."""
    farthest = np.where(slices, distances, -np.inf).argmax(1)
    return farthest[slices.any(1)]


def _outward_normals(outline: Array, forward: Array, side: int) -> Array:
    """Unit vectors (n, 2) that cross the outline (n, 2) from the face to the background."""
    tangents = cv2.GaussianBlur(np.gradient(outline, axis=0), (1, NORMAL_WINDOW), 1)
    normals = side * tangents[:, ::-1] * (1, -1)
    lengths = np.linalg.norm(tangents, axis=1, keepdims=True)
    return unit(normals + NORMAL_LEAN * forward * lengths)


def _edge_contrasts(colours: Array, lines: Array, beyond: Array) -> Array:
    """How sharply the colour turns into the background's, at the inner samples of each line.

    `lines` (n, m, 2) run outwards, and `beyond` (n, 2) is a pixel of the background for each.
    """
    background = cv2.medianBlur(colours_at(colours, beyond[:, None]), BACKGROUND_WINDOW)
    distances = np.linalg.norm(colours_at(colours, lines) - background, axis=2)
    foreground = np.tanh(distances / DISTINCT_COLOUR)
    width = 2 * EDGE_HALF_WIDTH
    return foreground[:, :-width] - foreground[:, width:]


def colours_at(image: Array, pixels: Array) -> Array:
    pixels = pixels.astype(np.float32)
    return cv2.remap(image, pixels, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _viterbi(gains: Array) -> Array:
    """The column c[i] for each row of `gains` (n, m) that maximises

    Σ gains[i, c[i]] - Σ min(STIFFNESS · (SPACING · (c[i] - c[i - 1]))², JUMP_COST)
    """
    columns = np.arange(gains.shape[1])
    steps = SPACING * (columns - columns[:, None])
    step_costs = np.minimum(STIFFNESS * steps**2, JUMP_COST)

    totals = gains[0]
    back_pointers = []
    for row in gains[1:]:
        arrivals = totals - step_costs
        back_pointers.append(arrivals.argmax(1))
        totals = row + arrivals.max(1)

    path = [totals.argmax()]
    for pointers in reversed(back_pointers):
        path.append(pointers[path[-1]])
    return np.array(path[::-1])
