"""Fit one photo's camera and light to many surfaces, and see what each leaves unexplained."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.photo import Portrait, View
from scan3d.photo.crop import photo_pixels_per_pixel
from scan3d.photo.light import HARMONICS, harmonics, log_brightness
from scan3d.photo.projection import VIEW_PARAMETERS, pixel_jacobian

LIGHT_PARAMETERS = HARMONICS + 4  # and a near lamp's fall-off along x, y and z, and the lips' tone
UNKNOWNS = VIEW_PARAMETERS + LIGHT_PARAMETERS
# A sample's row holds its Jacobian, by the view and then the light, and after that these columns.
RESIDUAL = UNKNOWNS
BRIGHTNESS = UNKNOWNS + 1

BLURS = (2.2, 1.5, 1.0, 0.8, 0.8)  # mm, from coarse to fine; the last round only measures
NO_OUTLIERS = 10.0  # log brightness, past any residual: the first round has no light to judge by
# Holds the view near its start: rotation (3), shift (2), scale and nearness. The shift is in mm,
# which are small steps beside radians.
VIEW_STIFFNESS = np.array([1, 1, 1, 1e-3, 1e-3, 5, 0.3])
LIGHT_DAMPING = 1e-4  # only keeps the normal matrix regular
CHUNK = 8  # surfaces at once, so that their rows stay in the processor's cache
LEAST_OVERLAP = 0.4  # of the samples' weight; a surface that covers less is not judged


class Tuning(NamedTuple):
    """How shading is compared in a photo of some resolution."""

    outlier: float  # log brightness, past which a sample is a mole, a shadow or another face
    correlation: float  # how much of the skin's own colour two neighbouring samples share
    relative: float  # 1 judges the misfit against the photo's own contrast there; 0, as it is
    falloff: float  # how freely brightness may drift across the face
    power: float  # on the misfit, which makes strangers' spread alike at every resolution
    stiffness: float  # times VIEW_STIFFNESS; a coarse photo's landmarks give a poor start
    outline: float  # the weight of the outline's log likelihood, beside the log of the misfit


# By the photo's pixels a millimetre. A coarse one has lost the creases, and keeps broad shading.
TUNINGS = {
    0.5: Tuning(0.12, 0.5, relative=0.0, falloff=0.01, power=0.3, stiffness=0.01, outline=0.0025),
    1.0: Tuning(0.04, 0.5, relative=1.0, falloff=0.0, power=1.0, stiffness=1.0, outline=0.0008),
}


class Samples(NamedTuple):
    """What all surfaces share."""

    weights: Array  # (n,)
    neighbours: Array  # (n,) an earlier sample for each
    lips: Array  # (n, 1) the share of the lips' colour


def photometric_fit(
    portrait: Portrait, view: View, surfaces: Array, samples: Samples, start: Array
) -> tuple[Array, Array]:
    """The misfit (f,) of each surface, and the change of `view` (f, 7) that gives it, from `start`.

    For each surface, IRLS finds the view and the light that minimise a Geman-McClure loss:

        Σ weight[i] · d² / (1 + d²)        with VIEW_STIFFNESS holding the view near `start`
        d    = (r[i] - correlation · r[neighbour of i]) / outlier
        r[i] = log brightness(project(point[i])) - harmonics(normal[i]) · light - lips[i] · tone

    `surfaces` (f, n, 6) are points and normals in correspondence, NaN where unmeasured; the last
    has no gap. The misfit is NaN for a surface that has too few of the samples.
    """
    tuning = tuning_for(portrait)
    stiffness = tuning.stiffness * VIEW_STIFFNESS
    weights = samples.weights.astype(np.float32)
    # Faces are alike enough, and the view changes so little, that one linearisation serves all.
    mm_by_view = pixel_jacobian(view, surfaces[-1, :, :3])
    pixels_by_view = (mm_by_view * view.scale).astype(np.float32).reshape(-1, VIEW_PARAMETERS)
    to_pixel_gradients = np.array((1, view.scale, view.scale), np.float32)
    images = [log_brightness(portrait, blur) / to_pixel_gradients for blur in BLURS]

    misfits = np.empty(len(surfaces))
    changes = start.copy()
    for first in range(0, len(surfaces), CHUNK):
        chunk = slice(first, first + CHUNK)
        points = surfaces[chunk, :, :3]
        normals = surfaces[chunk, :, 3:]
        projected = view.project(points).astype(np.float32)
        lips = np.broadcast_to(samples.lips, (*points.shape[:2], 1))
        basis = harmonics(normals, np.dstack([points * tuning.falloff, lips]).astype(np.float32))
        light = np.zeros((len(points), LIGHT_PARAMETERS), np.float32)

        for level, image in enumerate(images):
            motion = changes[chunk].astype(np.float32) @ pixels_by_view.T
            pixels = projected + motion.reshape(projected.shape)
            outlier = NO_OUTLIERS if level == 0 else tuning.outlier
            rows, sums = _weighted_rows(
                image,
                pixels,
                pixels_by_view,
                basis,
                light,
                weights,
                samples.neighbours,
                outlier,
                tuning.correlation,
            )
            if level < len(images) - 1:
                step = _gauss_newton_step(rows, changes[chunk] - start[chunk], stiffness)
                changes[chunk] += step[:, :VIEW_PARAMETERS]
                light += step[:, VIEW_PARAMETERS:]
        misfits[chunk] = _misfit(sums, weights.sum(), tuning)
    return misfits, changes


def tuning_for(portrait: Portrait) -> Tuning:
    """Interpolated between TUNINGS."""
    pixels_per_mm = portrait.view.scale * photo_pixels_per_pixel(portrait)
    by_field = zip(*TUNINGS.values())
    return Tuning(*(float(np.interp(pixels_per_mm, [*TUNINGS], values)) for values in by_field))


def _gauss_newton_step(rows: Array, view_drift: Array, stiffness: Array) -> Array:
    """The step (f, 20) of each surface, from its rows [J | r] and its view's drift (f, 7) so far.

    (Jᵀ J + diag(stiffness, LIGHT_DAMPING)) · step = -(Jᵀ r + stiffness · drift)
    """
    products = (rows.mT @ rows).astype(float)
    damping = np.r_[stiffness, np.full(LIGHT_PARAMETERS, LIGHT_DAMPING)]
    normal_matrix = products[:, :UNKNOWNS, :UNKNOWNS] + np.diag(damping)
    gradient = products[:, :UNKNOWNS, RESIDUAL]
    gradient[:, :VIEW_PARAMETERS] += stiffness * view_drift
    return np.linalg.solve(normal_matrix, -gradient[..., None])[..., 0]


def _misfit(sums: Array, total_weight: float, tuning: Tuning) -> Array:
    """Each surface's loss, as a share of the photo's contrast or of the weight that it covers."""
    loss, contrast, overlap = sums.T + 1e-6
    reference = contrast**tuning.relative * overlap ** (1 - tuning.relative)
    misfit = (loss / reference) ** tuning.power
    return np.where(overlap > LEAST_OVERLAP * total_weight, misfit, np.nan)


@kernel
def _weighted_rows(
    image: Array,
    pixels: Array,
    pixels_by_view: Array,
    basis: Array,
    light: Array,
    weights: Array,
    neighbours: Array,
    outlier: float,
    correlation: float,
) -> tuple[Array, Array]:
    """Rows [J | r] (f, n, 21) scaled by the root of their IRLS weights, and sums (f, 3) over them.

    `image` is (h, w, 3), `pixels` (f, n, 2), `pixels_by_view` (2n, 7), `basis` (f, n, 13) and
    `light` (f, 13). The sums are the loss, the photo's own contrast on the same scale, and the
    weight of the samples that counted.
    """
    surfaces, samples, _ = pixels.shape
    rows = np.zeros((surfaces, samples, RESIDUAL + 1), np.float32)
    sums = np.zeros((surfaces, 3))
    raw = np.empty((samples, BRIGHTNESS + 1), np.float32)  # before a neighbour's row is taken off
    shared = np.float32(correlation)
    for f in range(surfaces):
        for i in range(samples):
            j = neighbours[i]
            x, y = pixels[f, i, 0], pixels[f, i, 1]
            if not (0 <= x < image.shape[1] - 1 and 0 <= y < image.shape[0] - 1):
                raw[i, RESIDUAL] = np.nan
                continue

            brightness = _look_up(image, x, y, 0)
            by_x = _look_up(image, x, y, 1)
            by_y = _look_up(image, x, y, 2)

            # The sample's own row.
            raw[i, BRIGHTNESS] = brightness
            for k in range(VIEW_PARAMETERS):
                raw[i, k] = by_x * pixels_by_view[2 * i, k] + by_y * pixels_by_view[2 * i + 1, k]
            residual = brightness
            for k in range(LIGHT_PARAMETERS):
                raw[i, VIEW_PARAMETERS + k] = -basis[f, i, k]
                residual -= basis[f, i, k] * light[f, k]
            raw[i, RESIDUAL] = residual

            # Less its neighbour's, which counts only if it is already made and both were measured.
            squared = ((residual - shared * raw[j, RESIDUAL]) / outlier) ** 2
            if j < i and not np.isnan(squared):
                contrast = ((brightness - raw[j, BRIGHTNESS]) / outlier) ** 2
                sums[f, 0] += weights[i] * squared / (1 + squared)
                sums[f, 1] += weights[i] * contrast / (1 + contrast)
                sums[f, 2] += weights[i]
                root_weight = np.float32(np.sqrt(weights[i]) / (1 + squared))
                for k in range(RESIDUAL + 1):
                    rows[f, i, k] = root_weight * (raw[i, k] - shared * raw[j, k])
    return rows, sums


@kernel
def _look_up(image: Array, x: float, y: float, channel: int) -> float:
    """One channel at one place within the image: bilinear, in single precision."""
    left, top = int(x), int(y)
    u, v = x - np.float32(left), y - np.float32(top)
    top_left = image[top, left, channel]
    bottom_left = image[top + 1, left, channel]
    upper = top_left + u * (image[top, left + 1, channel] - top_left)
    lower = bottom_left + u * (image[top + 1, left + 1, channel] - bottom_left)
    return upper + v * (lower - upper)
