"""Fisher vector faces (Simonyan, Parkhi, Vedaldi and Zisserman 2013).

Unlike the paper, it has 64 Gaussians and not 512, and its projection is a whitened PCA, as a
gallery has too few pairs to learn a metric from.
"""

import warnings

import cv2
import numpy as np

from scan3d.baselines.classic import (
    EncodingMatcher,
    as_pictures,
    lattice,
    numbered_people,
    some_of,
)
from scan3d.baselines.subspaces import eigenspace, principal_axes
from scan3d.core.arrays import Array
from scan3d.features.pictures import MIDDLE_GREY, SIDE

PLACES = lattice(count=18, margin=6)
SIFT_SIZES = (2.0, 3.5)  # a descriptor spans six times as many pixels
DESCRIPTOR_COMPONENTS = 32
PLACE_WEIGHT = 2.0  # of the picture's width, so that each Gaussian keeps to one feature
GAUSSIANS = 64
MIXTURE_FACES = 30  # give 19,000 descriptors
MIXTURE_STEPS = 20
LEAST_VARIANCE = 1e-4
PROJECTION_FACES = 300
COMPONENTS = 100


class FisherVectors(EncodingMatcher):
    name = "fisher-vectors"

    def fit(self, templates: Array, subjects: list[str]) -> None:
        from sklearn.mixture import GaussianMixture

        numbered_people(subjects)  # refuses too few
        pictures = as_pictures(templates)
        found = [_root_sift(picture) for picture in pictures[some_of(pictures, MIXTURE_FACES)]]
        self.axes_ = principal_axes(np.vstack(found), DESCRIPTOR_COMPONENTS)[0]
        self.mixture_ = GaussianMixture(
            GAUSSIANS,
            covariance_type="diag",
            reg_covar=LEAST_VARIANCE,
            max_iter=MIXTURE_STEPS,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore"):  # that it could still converge further
            self.mixture_.fit(np.vstack([self._with_places(each) for each in found]))
        vectors = [self._vector(each) for each in pictures[some_of(pictures, PROJECTION_FACES)]]
        self.subspace_ = eigenspace(np.array(vectors), COMPONENTS)

    def encode(self, templates: Array) -> Array:
        vectors = map(self._vector, as_pictures(templates))
        return np.array([self.subspace_.directions(vector) for vector in vectors])

    def _vector(self, picture: Array) -> Array:
        """First- and second-order differences from each Gaussian, with their signed roots."""
        from skimage.feature import fisher_vector

        return fisher_vector(self._with_places(_root_sift(picture)), self.mixture_, improved=True)

    def _with_places(self, descriptors: Array) -> Array:
        places = np.tile(PLACES, (len(SIFT_SIZES), 1)) / SIDE
        return np.c_[descriptors @ self.axes_.T, PLACE_WEIGHT * places]


def _root_sift(picture: Array) -> Array:
    """Dense descriptors (sizes × places, 128), between which Euclidean distance is Hellinger's."""
    grey = (picture - picture.mean() + MIDDLE_GREY).clip(0, 255).astype(np.uint8)
    places = [cv2.KeyPoint(x, y, size, 0) for size in SIFT_SIZES for x, y in PLACES.tolist()]
    _, descriptors = cv2.SIFT_create().compute(grey, places)
    return np.sqrt(descriptors / descriptors.sum(1, keepdims=True).clip(1))
