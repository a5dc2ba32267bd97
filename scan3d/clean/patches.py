"""Connected patches of a mask on the cylinder grid. They are labelled from 1; 0 is no patch."""

import cv2
import numpy as np

from scan3d.core.arrays import Array

NEIGHBOURHOOD = np.ones((3, 3))  # a cell and the eight around it


def label_patches(mask: Array, neck: int = 3) -> Array:
    """The label of each cell's patch. A link narrower than `neck` cells joins nothing."""
    opened = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((neck, neck)))
    return cv2.connectedComponents(opened, connectivity=4)[1]


def label_split_patches(mask: Array, side: Array) -> Array:
    """The label of each cell's patch, where no patch lies both on and off the mask `side`."""
    on_side = label_patches(mask & side)
    off_side = label_patches(mask & ~side)
    return np.where(off_side > 0, off_side + on_side.max(), on_side)


def patch_rims(labels: Array) -> Array:
    """The cells of each patch that touch a cell outside it."""
    changes = cv2.morphologyEx(labels.astype(np.uint16), cv2.MORPH_GRADIENT, NEIGHBOURHOOD)
    return (labels > 0) & (changes > 0)


def patch_surroundings(labels: Array) -> Array:
    """For each cell just outside a patch, that patch's label; 0 elsewhere."""
    grown = cv2.dilate(labels.astype(np.uint16), NEIGHBOURHOOD)
    return np.where(labels > 0, 0, grown)


def share_within(labels: Array, mask: Array, count: int) -> Array:
    """How much (count,) of each label's area lies in `mask`."""
    sizes = np.bincount(labels.ravel(), minlength=count)
    return np.bincount(labels[mask], minlength=count) / sizes.clip(1)
