"""A photo against bare shape: can this face, posed and lit somehow, give these shades?

Landmarks give each face its first pose. A face with the wrong outline spills onto the background,
which no light explains.
"""

from functools import cache

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Portrait, View
from scan3d.core.pose import transformed, unit
from scan3d.methods.base import Descriptor, Many, Tools, best_few
from scan3d.methods.head import pose_and_weights
from scan3d.methods.normal_map import normal_map
from scan3d.model.anchors import mesh_anchors
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.head import HeadModel
from scan3d.photo.camera_fit import VIEW_PARAMETERS, facing, pixel_jacobian, updated_view
from scan3d.photo.light import earlier_neighbours, fit_light, log_brightness, skin_weights
from scan3d.photo.photometric_fit import photometric_fit
from scan3d.surface import cylinder
from scan3d.surface.bilinear import bilinear

GRAZING = 0.3  # cosine to the camera
SHORT_LIST = 2000  # beyond so many faces, landmarks choose whose shades are tried
YARDSTICKS = 15  # made-up heads, which show what a stranger leaves unexplained of this photo


def score(probe: AlignedFace, many: Many) -> Array:
    scores, tools = np.full(len(many), np.nan), many.tools
    if probe.portrait is None or not many.metric.any():
        return scores
    scans, (anchors, skins) = np.flatnonzero(many.metric), _yardsticks(tools.model)
    misses, starts = _by_landmarks(
        probe, tools, np.vstack([many.rows_where(ANCHORS, many.metric), anchors])
    )
    chosen = best_few(-misses[: len(scans)], SHORT_LIST)
    own = (
        many.rows_where(SKIN, many.metric)
        if len(scans) <= SHORT_LIST
        else many.some_rows(SKIN, scans[chosen])
    )
    merits = -np.log(
        _by_shades(probe, tools, [own, skins], starts[np.r_[chosen, -len(skins) : 0]])[0]
    )
    scores[scans[chosen]] = merits[: len(chosen)] - merits[len(chosen) :].mean()
    return scores


def camera_and_light(probe: AlignedFace, face: AlignedFace, tools: Tools) -> tuple[View, Array]:
    """The view of `face`'s frame, and the light in it, that come nearest to the photo."""
    (portrait, view), pose = _seen(probe, tools), pose_and_weights(face, tools)[0]
    skin, start = (
        SKIN.of(face, tools),
        _by_landmarks(probe, tools, ANCHORS.of(face, tools)[None])[1],
    )
    view = updated_view(
        view,
        _by_shades(probe, tools, [skin[None], _yardsticks(tools.model)[1][-1:]], start[[0, 0]])[1][
            0
        ],
    )
    points, normals = np.split(np.nan_to_num(skin.reshape(-1, 6)), 2, axis=1)
    brightness = np.nan_to_num(bilinear(log_brightness(portrait, 1.0), view.project(points))[:, 0])
    weights = skin_weights(tools.model) * (facing(view, points, normals) > GRAZING)
    return view.of(np.linalg.inv(pose)), fit_light(normals @ pose[:3, :3].T, brightness, weights)


def _seen(probe: AlignedFace, tools: Tools) -> tuple[Portrait, View]:
    """The photo, and its view of the model's frame."""
    assert probe.portrait is not None
    return probe.portrait, probe.portrait.view.of(pose_and_weights(probe, tools)[0])


def _by_landmarks(probe: AlignedFace, tools: Tools, rows: Array) -> tuple[Array, Array]:
    """For each face, in the photo's expression: how far its anchors miss; the view's change."""
    (portrait, view), (anchors, errors) = _seen(probe, tools), mesh_anchors(tools.model)
    weights = pose_and_weights(probe, tools)[1]
    own, acting = (
        anchors.at(weights),
        anchors.at(weights * (np.arange(len(weights)) < len(tools.model.expression))),
    )
    seen = portrait.mesh if len(portrait.mesh) else view.project(own)
    trust = (facing(view, own, anchors.normals) > 0) / errors
    faces = rows.reshape(len(rows), -1, 3) + (acting - anchors.mean)
    misses = ((seen - view.project(faces)) / view.scale * trust[:, None]).reshape(len(rows), -1)
    slopes = (pixel_jacobian(view, own) * trust[:, None, None]).reshape(-1, VIEW_PARAMETERS)
    changes = np.linalg.solve(
        slopes.T @ slopes + np.diag([1e-6] * 6 + [2000]), slopes.T @ misses.T
    ).T
    return ((misses - changes @ slopes.T) ** 2).mean(1), changes


def _by_shades(
    probe: AlignedFace, tools: Tools, groups: list[Array], starts: Array
) -> tuple[Array, Array]:
    model, (portrait, view) = tools.model, _seen(probe, tools)
    points, normals = sample_surface(model, pose_and_weights(probe, tools)[1])
    trust = skin_weights(model) * (0.5 + model.rigidity) * (facing(view, points, normals) > GRAZING)
    trust *= portrait.shows(view.project(points))
    used = np.flatnonzero(trust)
    if len(used) < 100:
        return np.full(len(starts), np.nan), starts
    before = earlier_neighbours(model)[used]
    surfaces = np.concatenate(
        [rows.reshape(len(rows), -1, 6).take(used, axis=1) for rows in groups]
    )
    places = np.searchsorted(used, before).clip(None, len(used) - 1)
    return photometric_fit(
        portrait, view, surfaces, np.minimum(trust[used], trust[before]), places, starts
    )


@cache
def _yardsticks(model: HeadModel) -> tuple[Array, Array]:
    """The anchors and skins of made-up heads; the last is the mean."""
    weights = np.random.default_rng(0).normal(0, 0.7, (YARDSTICKS + 1, len(model.modes)))
    weights[:, : len(model.expression)] = weights[-1] = 0
    anchors = [mesh_anchors(model)[0].at(row).ravel() for row in weights]
    return np.array(anchors), np.array(
        [np.hstack(sample_surface(model, row)).ravel() for row in weights], np.float32
    )


def _skin(face: AlignedFace, tools: Tools) -> Array:
    """The measured surface and its normals at the model's samples, in the model's frame."""
    pose, weights = pose_and_weights(face, tools)
    points, across = sample_surface(tools.model, weights)
    heights = cylinder.height_above(face.measured_radius, transformed(pose, points))
    points = points - across * np.where(np.abs(heights) < 3, heights, np.nan)[:, None]
    pixels, smooth = cylinder.unwrap(transformed(pose, points))[0], normal_map(face, blur=0.4)
    normals = np.stack([bilinear(part, pixels) for part in np.moveaxis(smooth, -1, 0)], 1)
    return np.c_[points, unit(normals) @ pose[:3, :3]]


def _anchors(face: AlignedFace, tools: Tools) -> Array:
    weights = pose_and_weights(face, tools)[1]
    weights[: len(tools.model.expression)] = 0
    return mesh_anchors(tools.model)[0].at(weights)


SKIN = Descriptor("skin", 1, _skin)
ANCHORS = Descriptor("anchors", 1, _anchors)
