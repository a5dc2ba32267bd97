"""An active appearance model, by the inverse compositional algorithm (Matthews and Baker 2004).

Unlike the paper, its texture is the directions of gradients, it warps by a thin-plate spline, and
its shape has a prior.
"""

import cv2
import numpy as np
import scipy

from scan3d.baselines.classic import (
    EncodingMatcher,
    as_pictures,
    lattice,
    numbered_people,
    some_of,
)
from scan3d.baselines.subspaces import principal_axes
from scan3d.core.arrays import Array, gaussian_kernel
from scan3d.core.pose import unit
from scan3d.features.pictures import SIDE

# Lengths are in pixels.
BLURS = (3.0, 1.5)  # from coarse to fine
REACH = 5.0  # blurs around each point, within which texture counts
SPACING = 1.3  # blurs between its samples
DIRECTIONS = np.exp(2j * np.pi * np.arange(8) / 8)
FAINT = 0.3  # of the picture's mean gradient; a weaker one is not stretched to full length
STEPS = 10
TEXTURE_FACES = 200  # at most
TEXTURE_MODES = 60
SHAPE_MODES = 30
# A few faces show only some of the ways in which shape varies. So smooth warps are added.
WARP_SPREAD = 1.0
WARP_WIDTH = 20.0
WARP_AXES = (1.01, 1)  # unequal, or modes in x and y would tie, and mix by rounding
MISFIT = 6.0  # times the variance that the texture modes leave, as neighbours err together

# The matcher.
NODES = lattice(count=6, margin=8)
BLOCK = 10
FREQUENCIES = 4  # of a block, along each side


class ActiveAppearance:
    """The warp is linear in the shape's parameters p, which have a standard normal prior."""

    name = "aam"

    def __init__(self, blurs: tuple[float, ...] = BLURS) -> None:
        self.blurs = blurs

    def fit(self, pictures: Array, points: Array) -> None:
        self.mean_ = points.mean(0)
        self.modes_ = _shape_modes(points)
        used = some_of(pictures, TEXTURE_FACES)
        levels = [self._level(pictures[used], points[used], blur) for blur in self.blurs]
        self.places_, self.warps_, self.textures_, self.descents_, self.hessians_ = zip(*levels)

    def place(self, picture: Array) -> Array:
        """With the mean texture T, its Jacobian J, and W that projects the texture modes out:

        p ← (Jᵀ W J + 1)⁻¹ (Jᵀ W J p - Jᵀ W (picture(warp(p)) - T))
        """
        parameters = np.zeros(self.modes_.shape[-1])
        levels = self.places_, self.warps_, self.textures_, self.descents_, self.hessians_
        for blur, places, warp, texture, descent, hessian in zip(self.blurs, *levels, strict=True):
            channels = _gradient_directions(picture, blur)
            posterior = hessian + np.eye(len(hessian))
            for _ in range(STEPS):
                residuals = _sampled(channels, places + warp @ parameters) - texture
                parameters = np.linalg.solve(posterior, hessian @ parameters - descent @ residuals)
        return self.mean_ + self.modes_ @ parameters

    def _level(self, pictures: Array, points: Array, blur: float) -> tuple[Array, ...]:
        """The samples' places on the mean shape, their warp, T, Jᵀ W and Jᵀ W J."""
        steps = np.arange(0, pictures.shape[1], SPACING * blur)
        places = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
        places = places[scipy.spatial.distance.cdist(places, self.mean_).min(1) < REACH * blur]
        spline = spline_weights(self.mean_, places)

        textures = []
        gradient = np.zeros((len(places) * len(DIRECTIONS), 2))
        for picture, shape in zip(pictures, points):
            channels = _gradient_directions(picture, blur)
            warped = places + spline @ (shape - self.mean_)
            textures.append(_sampled(channels, warped))
            for axis, step in enumerate(np.eye(2) / 2):
                change = _sampled(channels, warped + step) - _sampled(channels, warped - step)
                gradient[:, axis] += change / len(pictures)

        warp = np.tensordot(spline, self.modes_, 1)
        jacobian = np.einsum("pca,pam->pcm", gradient.reshape(len(places), -1, 2), warp)
        jacobian = jacobian.reshape(len(gradient), -1)
        descent = _weighted(jacobian.T, np.array(textures))
        arrays = places, warp, np.mean(textures, 0), descent, descent @ jacobian
        return tuple(array.astype(np.float32) for array in arrays)


class AamMatcher(EncodingMatcher):
    """Warps each picture to the mean shape, and compares local DCTs.

    A gallery has no marked points, so the model's shape modes are smooth warps alone.
    """

    name = "aam"

    def fit(self, templates: Array, subjects: list[str]) -> None:
        numbered_people(subjects)  # refuses too few
        self.model_ = ActiveAppearance(BLURS[-1:])
        self.model_.fit(as_pictures(templates), np.tile(NODES, (len(templates), 1, 1)))
        self.spline_ = spline_weights(NODES, lattice(SIDE, margin=0))
        examples = as_pictures(templates)[some_of(templates, TEXTURE_FACES)]
        self.centre_ = np.mean([_local_dcts(picture) for picture in examples], 0)

    def encode(self, templates: Array) -> Array:
        codes = []
        for picture in as_pictures(templates):
            places = lattice(SIDE, margin=0) + self.spline_ @ (self.model_.place(picture) - NODES)
            warped = _sampled(picture, places)
            codes.append(unit(_local_dcts(warped.reshape(SIDE, SIDE)) - self.centre_))
        return np.array(codes, np.float32)


def spline_weights(points: Array, places: Array) -> Array:
    """How much each of the places (n, 2) moves with each of the points (k, 2): (n, k)."""
    return scipy.interpolate.RBFInterpolator(points, np.eye(len(points)), smoothing=1.0)(places)


def _shape_modes(points: Array) -> Array:
    """(k, 2, modes), for one standard deviation each."""
    mean = points.mean(0)
    offsets = (points - mean).reshape(len(points), -1)
    smooth = WARP_SPREAD**2 * gaussian_kernel(mean, mean, WARP_WIDTH)
    covariance = offsets.T @ offsets / len(points) + np.kron(smooth, np.diag(WARP_AXES))
    variances, axes = np.linalg.eigh(covariance)
    modes = (axes * np.sqrt(variances.clip(0)))[:, -SHAPE_MODES:]
    return modes.reshape(len(mean), 2, -1)


def _weighted(rows: Array, textures: Array) -> Array:
    """Rows (m, d) times the inverse covariance of textures (n, d), by probabilistic PCA."""
    axes, spreads = principal_axes(textures, min(TEXTURE_MODES, len(textures) // 2))
    left = max((textures.var(0).sum() - spreads @ spreads) / textures.shape[1], 1e-4)
    shares = spreads**2 / (spreads**2 + left)
    return (rows - (rows @ axes.T * shares) @ axes) / (MISFIT * left)


def _gradient_directions(picture: Array, blur: float) -> Array:
    """How much (height, width, 8) the picture rises each way, whatever its contrast there."""
    smooth = cv2.GaussianBlur(picture, (0, 0), blur / 2)
    gradients = np.dstack([cv2.Sobel(smooth, -1, 1, 0), cv2.Sobel(smooth, -1, 0, 1)])
    rises = gradients @ np.array([DIRECTIONS.real, DIRECTIONS.imag], np.float32)
    rises = cv2.GaussianBlur(rises.clip(0), (0, 0), blur * 0.75)
    lengths = np.sqrt(np.vecdot(rises, rises))[..., None]
    return rises / (lengths + FAINT * lengths.mean() + 1e-6)


def _sampled(channels: Array, places: Array) -> Array:
    """All channels at the places (n, 2), in one row."""
    row = places[None].astype(np.float32)
    return cv2.remap(channels, row, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).ravel()


def _local_dcts(picture: Array) -> Array:
    """The low frequencies of overlapping blocks, without their means, each at length 1."""
    windows = np.lib.stride_tricks.sliding_window_view(picture, (BLOCK, BLOCK))
    spectra = scipy.fft.dctn(windows[:: BLOCK // 2, :: BLOCK // 2], axes=(2, 3), norm="ortho")
    low = spectra[..., :FREQUENCIES, :FREQUENCIES].reshape(-1, FREQUENCIES**2)[:, 1:]
    lengths = np.linalg.norm(low, axis=1, keepdims=True)
    return (low / (lengths + FAINT * lengths.mean() + 1e-6)).ravel()
