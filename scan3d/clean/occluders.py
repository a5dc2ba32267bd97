"""Tell hands, hair and cloth from skin by how they join the face.

Skin runs on from the skin around it, however far it stands off the head model. An occluder ends in
a step. All of this is judged on the cylinder grid, in mm above a roughly fitted head.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.topology import keep_vertices

CLIFF = 2.0  # mm a cell by which an edge is steeper than the slopes on both sides of it
CLIFF_WIDTH = 5  # cells, over which a sensor may smear an edge; a swelling's flank is wider
EDGE_CELLS = 3  # around a patch, which belong to it though they are too steep to be part of it
CONTACT = 7  # cells, along which an occluder may brush the skin
PROUD = 5.0  # mm above the head, past which the model no longer explains a surface
STEP = 2.0  # mm above the skin beside it, from which a rim does not run on
GAP_SLOPE = 0.5  # how steeply skin may leave the head, unseen, across a gap
WIDEST_GAP = 14.0  # mm; across more, nothing can be said of a join
# The share of its rim that an occluder ends in a step along: if it is apart from the face, and if
# it touches it somewhere. A swollen jaw ends in a step along nearly half of its own.
APART, TOUCHING = 0.5, 0.7
SMALLEST_OCCLUDER = 40  # cells of the face
ROUNDS = 4  # patches in a chain from the middle of the face
MIDDLE = np.s_[48:92, 96:160]  # the cells of the eyes, nose and cheekbones
# Steep sides often cut off a nose or a pouting lip, and no hand or scarf is so small.
NOSE_AND_LIPS = np.s_[40:136, 106:150]
# Where hair may grow: over 70 mm above the nose tip, and past the temples or, lower, the jaw.
HAIRY = (cylinder.HEIGHTS[:, None] > 70) | (
    np.abs(cylinder.ANGLES) > np.radians(np.where(cylinder.HEIGHTS[:, None] > 0, 54, 72))
)


@dataclass(frozen=True, eq=False)
class Joins:
    """What each cell of the grid shows. A cell may be neither skin nor covered."""

    skin: Array  # it runs on from the middle of the face
    proud: Array  # it is smooth skin that stands off the head
    level: Array  # it is smooth skin that does not
    covered: Array
    skin_radius: Array  # where the skin lies or, under an occluder, would lie


def find_joins(radius: Array, head: Array, outline: Array) -> Joins:
    """`radius` is the scan's outermost surface, `head` the model's, and `outline` its face."""
    height = (radius - head).astype(np.float32)
    proud = height > PROUD
    smooth = np.isfinite(height) & ~_cliffs(radius) & ~_cliffs(radius.T).T
    skin, occluders, _ = _grow_skin(_patches(smooth, CONTACT), radius, height, outline, APART)
    rest = _patches(smooth & ~skin)
    occluders = (rest > 0) & np.isin(rest, rest[occluders])  # with narrow parts, such as fingers
    skin = smooth & ~occluders
    # What is one patch with the face may still be no skin: a fringe joins it by way of the hair,
    # and a hand where it rests on it. So the skin is split there too, and judged again.
    for split, stepped_share in (HAIRY, APART), (proud, TOUCHING):
        patches = _split_patches(skin, split)
        skin, found, skin_height = _grow_skin(patches, radius, height, outline, stepped_share)
        occluders |= found

    covered = _with_edge(occluders) & ~skin
    skin_radius = head + skin_height
    skin_radius[covered] = np.fmin(skin_radius, radius - 2 * STEP)[covered]
    return Joins(_with_edge(skin) & ~covered, skin & proud, skin & ~proud, covered, skin_radius)


def uncover(mesh: Mesh, points: Array, joins: Joins) -> Mesh:
    """The mesh without its occluders. `points` are its vertices in the frame of `joins`."""
    if not joins.covered.any():
        return mesh
    pixels, radius = cylinder.unwrap(points)
    cells = cylinder.cells_at(pixels)
    under = radius < joins.skin_radius[cells] + STEP / 2
    return keep_vertices(mesh, under | ~joins.covered[cells])


def _grow_skin(
    patches: Array, radius: Array, height: Array, outline: Array, stepped_share: float
) -> tuple[Array, Array, Array]:
    """From the middle of the face, take in each patch whose rim runs on from the skin so far.

    Gives the cells of skin, those of occluders, and the height of the skin nearest to each cell.
    """
    sizes = np.bincount(patches.ravel(), minlength=2)
    count = len(sizes)
    on_head = patches[MIDDLE][np.abs(height[MIDDLE]) < PROUD]
    is_skin = np.zeros(count, bool)
    is_skin[1 + np.bincount(on_head, minlength=count)[1:].argmax()] = True
    is_feature = np.bincount(patches[NOSE_AND_LIPS].ravel(), minlength=count) > 0.9 * sizes
    is_large = np.bincount(patches[outline], minlength=count) >= SMALLEST_OCCLUDER
    may_occlude = is_large & ~is_feature
    is_occluder = np.zeros(count, bool)
    rims = _rims(patches) & outline
    for _ in range(ROUNDS):
        distance, (skin_radius, skin_height) = _nearest(is_skin[patches] & outline, radius, height)
        voting = rims & (distance < WIDEST_GAP) & ~is_skin[patches]
        voters = patches[voting]
        rise = (height - skin_height)[voting]
        gap = (distance[voting] - EDGE_CELLS * cylinder.ROW_STEP).clip(0)
        allowed = STEP + GAP_SLOPE * gap
        weights = 1 / (1 + gap)  # rim that lies next to the skin says more than rim across a gap
        needed = stepped_share * np.bincount(voters, weights, count)
        stepped = np.bincount(voters, weights * (np.abs(rise) > allowed), count)
        # A thick neck stands above the model's too, but it lies behind the chin.
        in_front = (rise > allowed) & ((radius - skin_radius)[voting] > -gap)
        is_occluder |= (np.bincount(voters, weights * in_front, count) > needed) & may_occlude
        joining = (needed > 0) & ((stepped < needed) | is_feature) & ~is_occluder
        if not joining.any():
            break
        is_skin |= joining
    return is_skin[patches], is_occluder[patches], skin_height


def _split_patches(cells: Array, side: Array) -> Array:
    """The number of each cell's patch, from 1. No patch lies both on and off `side`."""
    first = _patches(cells & side)
    second = _patches(cells & ~side)
    return np.where(second > 0, second + first.max(), first)


def _patches(cells: Array, neck: int = 3) -> Array:
    """Connected cells, numbered. A link narrower than `neck` cells joins nothing."""
    opened = cv2.morphologyEx(cells.astype(np.uint8), cv2.MORPH_OPEN, np.ones((neck, neck)))
    return cv2.connectedComponents(opened, connectivity=4)[1]


def _cliffs(radius: Array) -> Array:
    """The cells whose step to the next row is abrupt, and not only steep."""
    steps = np.nan_to_num(np.abs(np.diff(radius, axis=0, append=np.nan))).astype(np.float32)
    return cv2.morphologyEx(steps, cv2.MORPH_TOPHAT, np.ones((CLIFF_WIDTH, 1))) > CLIFF


def _rims(patches: Array) -> Array:
    changes = cv2.morphologyEx(patches.astype(np.uint16), cv2.MORPH_GRADIENT, np.ones((3, 3)))
    return (patches > 0) & (changes > 0)


def _with_edge(cells: Array) -> Array:
    return cv2.dilate(cells.astype(np.uint8), np.ones((3, 3)), iterations=EDGE_CELLS) > 0


def _nearest(cells: Array, *images: Array) -> tuple[Array, list[Array]]:
    """For every cell: the mm to the nearest of `cells`, and each image's value there."""
    distance, nearest = cv2.distanceTransformWithLabels(
        (~cells).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return distance * cylinder.ROW_STEP, [np.r_[np.nan, image[cells]][nearest] for image in images]
