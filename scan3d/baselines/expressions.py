"""Classify photos by fuzzy LBP and a linear SVM, trained on a user's own labelled pictures."""

from collections.abc import Sequence

import numpy as np

from scan3d.baselines.fuzzy_lbp import fuzzy_lbp
from scan3d.baselines.subspaces import LinearSvm
from scan3d.core.arrays import Array
from scan3d.core.photo import Portrait
from scan3d.features.pictures import crop_picture


class PortraitClassifier:
    def __init__(self, portraits: Sequence[Portrait], labels: Sequence[str]) -> None:
        self.labels, classes = np.unique(labels, return_inverse=True)
        rows = np.array([_features(portrait) for portrait in portraits], float)
        self._svm = LinearSvm.trained(rows, classes)

    def classify(self, portrait: Portrait) -> str:
        return str(self.labels[self._svm.margins(_features(portrait)).argmax()])


def _features(portrait: Portrait) -> Array:
    # The texture map will not do: its chart takes the expression out.
    return fuzzy_lbp(crop_picture(portrait)).ravel()
