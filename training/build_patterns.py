"""Write patterns.npz: how block descriptors are whitened, and the usual simulated face's patterns.

    python training/build_patterns.py

The whitening is measured on "dead leaves" (Lee, Mumford and Huang 2001): heaps of ellipses, which
have the statistics of photos and show nobody.
"""

import cv2
import numpy as np

import scan3d
from scan3d.features import patterns

SHAPE = (152, 176)
PICTURES = 60
LEAVES = 150
RADII = (3, 60)  # pixels, with small ones the commonest
CONTRAST = 0.1  # of the log image, as on a face
GRAIN = 0.1  # of that contrast
RIDGE = 0.02  # of the mean variance, so that faint directions are not magnified
FIRST_PERSON = 4_500_000  # clear of those in tests, sample scans and the calibration
PEOPLE = 60


def dead_leaves(rng: np.random.Generator) -> np.ndarray:
    picture = np.zeros(SHAPE, np.float32)
    for _ in range(LEAVES):
        radius = min(RADII[0] / rng.random() ** 0.8, RADII[1])
        centre = int(rng.integers(SHAPE[1])), int(rng.integers(SHAPE[0]))
        axes = int(radius), int(radius * rng.uniform(0.2, 1)) + 1
        cv2.ellipse(picture, centre, axes, rng.uniform(0, 180), 0, 360, rng.normal(), cv2.FILLED)
    frequencies = np.hypot(np.fft.fftfreq(SHAPE[0])[:, None], np.fft.fftfreq(SHAPE[1]))
    frequencies[0, 0] = np.inf
    grain = np.fft.ifft2(np.fft.fft2(rng.normal(size=SHAPE)) / frequencies).real
    return CONTRAST * (cv2.GaussianBlur(picture, (0, 0), 1) + GRAIN * grain / grain.std())


def whitening() -> np.ndarray:
    rng = np.random.default_rng(0)
    rows = np.vstack([patterns.local_contrasts(dead_leaves(rng)) for _ in range(PICTURES)])
    variances, axes = np.linalg.eigh(np.cov(rows.T))
    matrix = axes / np.sqrt(variances + RIDGE * variances.mean())
    return matrix[:, -patterns.PATTERN_LENGTH :].astype(np.float32)


def usual_patterns() -> np.ndarray:
    photos = (scan3d.simulate_photo(FIRST_PERSON + person).photo for person in range(PEOPLE))
    rows = [patterns.patterns(scan3d.process(photo)).patterns for photo in photos]
    return np.mean(rows, axis=0).astype(np.float16)


if __name__ == "__main__":
    matrix = whitening()
    np.savez_compressed(patterns.FILE, whitening=matrix)  # which the patterns below need
    np.savez_compressed(patterns.FILE, whitening=matrix, usual=usual_patterns())
