"""Tell hands, hair and cloth from skin by how they join the face.

Skin runs on from the skin around it, however far it stands off the head model. An occluder ends in
a step. So the scan is cut into smooth patches at its depth edges, and the skin is grown over them
from the middle of the face. All of this is judged on the cylinder grid, where a cell's height is
its mm above a roughly fitted head.
"""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from scan3d.clean.patches import NEIGHBOURHOOD, label_patches, label_split_patches, patch_rims
from scan3d.core.arrays import Array
from scan3d.core.scan import Mesh
from scan3d.surface import cylinder
from scan3d.surface.topology import keep_vertices

# Cutting the scan into patches.
EDGE_JUMP = 2.0  # mm a cell by which a depth edge is steeper than the slopes on both sides of it
EDGE_WIDTH = 5  # cells, over which a sensor may smear an edge; a swelling's flank is wider
EDGE_CELLS = 3  # around a patch, which belong to it though they are too steep to be part of it
CONTACT_WIDTH = 7  # cells, along which an occluder may brush the skin
RAISED = 5.0  # mm above the head, past which the model no longer explains a surface

# Judging how a patch joins the skin.
STEP = 2.0  # mm above the skin beside it, from which a rim does not run on
GAP_SLOPE = 0.5  # how steeply skin may leave the head, unseen, across a gap
WIDEST_GAP = 14.0  # mm; across more, nothing can be said of a join
# The share of its rim along which an occluder ends in a step.
STEPPED_IF_APART = 0.5  # from the face; a swollen jaw ends in a step along nearly half of its own
STEPPED_IF_TOUCHING = 0.7  # the face somewhere; more, since a swelling touches it too
SMALLEST_OCCLUDER = 40  # cells of the face: a patch about 8 mm across
ROUNDS = 4  # patches in a chain from the middle of the face

# Regions of the grid.
MID_FACE = np.s_[48:92, 96:160]  # the eyes, nose and cheekbones
# Steep sides often cut off a nose or a pouting lip, and no hand or scarf is so small.
NOSE_AND_LIPS = np.s_[40:136, 106:150]
FEATURE_SHARE = 0.9  # a patch that lies almost wholly there is a nose or a lip
HAIRLINE = 70  # mm above the nose tip
TEMPLE_ANGLE = 54  # degrees round from the nose; hair may grow past it, above the nose tip
JAW_ANGLE = 72  # and past this, below it
_BARE_ANGLES = np.radians(np.where(cylinder.HEIGHTS[:, None] > 0, TEMPLE_ANGLE, JAW_ANGLE))
HAIR_REGION = (cylinder.HEIGHTS[:, None] > HAIRLINE) | (np.abs(cylinder.ANGLES) > _BARE_ANGLES)


@dataclass(frozen=True, eq=False)
class Joins:
    """What each cell of the grid shows. A cell may be neither skin nor covered."""

    skin: Array  # it runs on from the middle of the face
    raised: Array  # it is smooth skin that stands off the head
    level: Array  # it is smooth skin that does not
    covered: Array  # it is an occluder
    skin_radius: Array  # mm; where the skin lies or, under an occluder, would lie


class _NearestSkin(NamedTuple):
    """For each cell of the grid, the nearest cell of skin. All in mm."""

    distance: Array
    radius: Array
    height: Array


class _RimVotes(NamedTuple):
    """For each patch, the weighted count of the cells of its rim that lie near the skin."""

    total: Array
    stepped: Array  # those that end in a step, up or down
    in_front: Array  # those that end in a step and overhang the skin


def segment_skin(radius: Array, head: Array, outline: Array) -> Joins:
    """Sort the grid's cells into skin and occluders.

    `radius` is the scan's outermost surface, `head` the model's, and `outline` a mask of its face.
    """
    height = (radius - head).astype(np.float32)
    raised = height > RAISED
    smooth = np.isfinite(height) & ~_depth_edges(radius) & ~_depth_edges(radius.T).T

    patches = label_patches(smooth, CONTACT_WIDTH)
    skin, occluders, _ = _grow_skin(patches, radius, height, outline, STEPPED_IF_APART)
    # Give the occluders back their parts that are narrower than a contact, such as fingers.
    rest = label_patches(smooth & ~skin)
    occluders = (rest > 0) & np.isin(rest, rest[occluders])
    skin = smooth & ~occluders

    # What is one patch with the face may still be no skin: a fringe joins it by way of the hair,
    # and a hand where it rests on it. So the skin is split there too, and judged again.
    for side, stepped_share in (HAIR_REGION, STEPPED_IF_APART), (raised, STEPPED_IF_TOUCHING):
        patches = label_split_patches(skin, side)
        skin, found, skin_height = _grow_skin(patches, radius, height, outline, stepped_share)
        occluders |= found

    covered = _with_edge(occluders) & ~skin
    skin_radius = head + skin_height
    # Hidden skin lies well under its occluder, so that the one is never taken for the other.
    skin_radius[covered] = np.fmin(skin_radius, radius - 2 * STEP)[covered]
    return Joins(
        skin=_with_edge(skin) & ~covered,
        raised=skin & raised,
        level=skin & ~raised,
        covered=covered,
        skin_radius=skin_radius,
    )


def remove_occluders(mesh: Mesh, points: Array, joins: Joins) -> Mesh:
    """The mesh without its occluders. `points` (n, 3) are its vertices in the frame of `joins`."""
    if not joins.covered.any():
        return mesh
    pixels, radius = cylinder.unwrap(points)
    cells = cylinder.cells_at(pixels)
    under_occluder = radius < joins.skin_radius[cells] + STEP / 2
    return keep_vertices(mesh, under_occluder | ~joins.covered[cells])


def _grow_skin(
    patches: Array, radius: Array, height: Array, outline: Array, stepped_share: float
) -> tuple[Array, Array, Array]:
    """From the middle of the face, take in each patch whose rim runs on from the skin so far.

    A patch that overhangs the skin along more than `stepped_share` of its rim is an occluder.
    Gives the cells of skin, those of occluders, and the height of the skin nearest to each cell.
    """
    sizes = np.bincount(patches.ravel(), minlength=2)
    count = len(sizes)
    on_nose_and_lips = np.bincount(patches[NOSE_AND_LIPS].ravel(), minlength=count)
    is_feature = on_nose_and_lips > FEATURE_SHARE * sizes
    is_large = np.bincount(patches[outline], minlength=count) >= SMALLEST_OCCLUDER
    may_occlude = is_large & ~is_feature
    rims = patch_rims(patches) & outline

    is_skin = np.zeros(count, bool)
    is_skin[_seed_patch(patches, height, count)] = True
    is_occluder = np.zeros(count, bool)
    for _ in range(ROUNDS):
        skin = is_skin[patches]
        nearest = _nearest_skin(skin & outline, radius, height)
        votes = _rim_votes(patches, count, rims & ~skin, radius, height, nearest)
        threshold = stepped_share * votes.total
        is_occluder |= (votes.in_front > threshold) & may_occlude
        runs_on = (votes.stepped < threshold) | is_feature
        joining = (votes.total > 0) & runs_on & ~is_occluder
        if not joining.any():
            break
        is_skin |= joining
    return is_skin[patches], is_occluder[patches], nearest.height


def _seed_patch(patches: Array, height: Array, count: int) -> int:
    """The label of the patch that has most cells on the head model, in the middle of the face."""
    on_head = patches[MID_FACE][np.abs(height[MID_FACE]) < RAISED]
    return 1 + int(np.bincount(on_head, minlength=count)[1:].argmax())


def _rim_votes(
    patches: Array, count: int, rims: Array, radius: Array, height: Array, skin: _NearestSkin
) -> _RimVotes:
    """Let each cell of `rims` that is near enough to the skin say how its patch joins it."""
    voting = rims & (skin.distance < WIDEST_GAP)
    labels = patches[voting]
    gap = (skin.distance[voting] - EDGE_CELLS * cylinder.ROW_STEP).clip(0)
    weights = 1 / (1 + gap)  # rim that lies next to the skin says more than rim across a gap
    rise = (height - skin.height)[voting]
    allowed_rise = STEP + GAP_SLOPE * gap
    stepped = np.abs(rise) > allowed_rise
    # A thick neck stands above the model's too, but it lies behind the chin.
    in_front = (rise > allowed_rise) & ((radius - skin.radius)[voting] > -gap)
    return _RimVotes(
        total=np.bincount(labels, weights, count),
        stepped=np.bincount(labels, weights * stepped, count),
        in_front=np.bincount(labels, weights * in_front, count),
    )


def _nearest_skin(skin: Array, radius: Array, height: Array) -> _NearestSkin:
    # OpenCV labels the cells of the mask from 1, in reading order. With none, all labels are 0.
    distance, labels = cv2.distanceTransformWithLabels(
        (~skin).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return _NearestSkin(
        distance=distance * cylinder.ROW_STEP,
        radius=np.r_[np.nan, radius[skin]][labels],
        height=np.r_[np.nan, height[skin]][labels],
    )


def _depth_edges(radius: Array) -> Array:
    """The cells whose step to the next row is abrupt, and not only steep: a top-hat filter."""
    steps = np.abs(np.diff(radius, axis=0, append=np.nan))
    steps = np.nan_to_num(steps).astype(np.float32)
    return cv2.morphologyEx(steps, cv2.MORPH_TOPHAT, np.ones((EDGE_WIDTH, 1))) > EDGE_JUMP


def _with_edge(mask: Array) -> Array:
    return cv2.dilate(mask.astype(np.uint8), NEIGHBOURHOOD, iterations=EDGE_CELLS) > 0
