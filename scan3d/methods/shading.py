"""A photo against bare shape: does this face, posed and lit somehow, give these landmarks and shades?

Near the outline a wrong face spills onto the background, so the outline counts through the shades.
"""

from typing import NamedTuple

import numpy as np

from scan3d.align.fit import sample_surface
from scan3d.core.arrays import Array, kernel
from scan3d.core.face import AlignedFace
from scan3d.core.photo import View
from scan3d.core.pose import move, unit
from scan3d.methods.base import Descriptor, Many, Tools, best_few
from scan3d.methods.head import pose_and_weights
from scan3d.methods.normal_map import normal_map
from scan3d.photo.anchors import mesh_anchors
from scan3d.photo.camera_fit import CAMERA, facing, nudged, view_slopes
from scan3d.photo.light import bare_skin, earlier_neighbours, fit_light, log_brightness, sample
from scan3d.surface import cylinder

SAMPLES = 3600
BLURS = (2.0, 1.4, 1.0, 0.8, 0.7)  # mm, round by round
MISFIT = 0.03  # of log brightness; a larger one is a mole, a shadow or another face
ALBEDO_SHARED = 0.9  # how much of the skin's own colour two neighbouring samples share
GRAZING = 0.15
LANDMARK_SHARE = 0.05
SHORT_LIST = 1000  # beyond so many faces, landmarks choose whose shades are tried
CHUNK = 8  # faces at once, so that their rows stay in the processor's cache
LEAST_OVERLAP = 0.4
TUNE = dict(prior=0.02, rigid=0.3)


class _Trial(NamedTuple):
    misfits: Array  # (n,)
    changes: Array  # (n, 7) of the view


def score(probe: AlignedFace, many: Many) -> Array:
    """The log of how much better than the mean head each face explains the photo."""
    if probe.portrait is None:
        return np.full(len(many), np.nan)
    model = many.tools.model
    marks = _by_landmarks(probe, many.tools, np.vstack([many.rows(ANCHORS), mesh_anchors(model)[0].mean.ravel()]))
    by_marks = np.where(many.metric, np.log(marks.misfits[-1] / marks.misfits[:-1]), np.nan)
    chosen = best_few(by_marks, SHORT_LIST)
    if not len(chosen):
        return by_marks
    skins = many.rows(SKIN)[chosen] if len(many) <= SHORT_LIST else many.some_rows(SKIN, chosen)
    mean = np.hstack(sample_surface(model, np.zeros(1)))[:SAMPLES].astype(np.float32).ravel()
    shades = _by_shades(probe, many.tools, np.vstack([skins, mean]), marks.changes[np.r_[chosen, -1]]).misfits
    scores = LANDMARK_SHARE * by_marks
    scores[chosen] += np.log(shades[-1] / shades[:-1])
    return scores


def camera_and_light(probe: AlignedFace, face: AlignedFace, tools: Tools) -> tuple[View, Array]:
    """The view of `face`'s frame, and the light in it, that come nearest to the photo."""
    assert probe.portrait is not None
    skin, pose = SKIN.of(face, tools), pose_and_weights(face, tools)[0]
    start = _by_landmarks(probe, tools, ANCHORS.of(face, tools)[None]).changes
    view = nudged(_view(probe, tools), _by_shades(probe, tools, skin[None], start).changes[0])
    points, normals = np.split(np.nan_to_num(skin.reshape(-1, 6)), 2, axis=1)
    brightness = sample(log_brightness(probe.portrait, 1.0), view.project(points))[:, 0]
    weights = bare_skin(tools.model)[: len(points)] * (facing(view, points, normals) > GRAZING)
    return view.of(np.linalg.inv(pose)), fit_light(normals @ pose[:3, :3].T, brightness, weights)


def _view(probe: AlignedFace, tools: Tools) -> View:
    assert probe.portrait is not None
    return probe.portrait.view.of(pose_and_weights(probe, tools)[0])


def _pixel_slopes(view: View, points: Array) -> Array:
    """(n, 2, 7): mm to the right and down for each parameter of the view."""
    directions = np.tile(np.eye(2), (len(points), 1))
    return view_slopes(view, points.repeat(2, axis=0), directions)[0].reshape(-1, 2, CAMERA)


def _by_landmarks(probe: AlignedFace, tools: Tools, rows: Array) -> _Trial:
    assert probe.portrait is not None
    (anchors, errors), view = mesh_anchors(tools.model), _view(probe, tools)
    weights = pose_and_weights(probe, tools)[1]
    own, acting = anchors.at(weights), anchors.at(weights * (np.arange(len(weights)) < len(tools.model.expression)))
    seen = probe.portrait.mesh if len(probe.portrait.mesh) else view.project(own)
    trust = (facing(view, own, anchors.normals) > 0) / errors
    faces = rows.reshape(len(rows), -1, 3) + (acting - anchors.mean)
    misses = ((seen - view.project(faces)) / view.scale * trust[:, None]).reshape(len(rows), -1)
    slopes = (_pixel_slopes(view, own) * trust[:, None, None]).reshape(-1, CAMERA)
    changes = np.linalg.solve(slopes.T @ slopes + np.diag([0] * 6 + [20]), slopes.T @ misses.T).T
    return _Trial(((misses - changes @ slopes.T) ** 2).mean(1) + 0.1, changes)


def _by_shades(probe: AlignedFace, tools: Tools, rows: Array, start: Array) -> _Trial:
    assert probe.portrait is not None
    model, view, skins = tools.model, _view(probe, tools), rows.reshape(len(rows), -1, 6)
    points, normals = (part[:SAMPLES] for part in sample_surface(model, pose_and_weights(probe, tools)[1]))
    trust = (bare_skin(model) * (TUNE['rigid'] + model.rigidity))[:SAMPLES] * (facing(view, points, normals) > GRAZING)
    trust *= probe.portrait.shows(view.project(points))
    used = np.flatnonzero(trust)
    before = earlier_neighbours(model)[used]
    trust = np.minimum(trust[used], trust[before]).astype(np.float32)
    before = np.searchsorted(used, before).clip(None, len(used) - 1)
    slopes = (_pixel_slopes(view, points[used]) * view.scale).astype(np.float32).reshape(-1, CAMERA)
    images = [log_brightness(probe.portrait, blur) / np.float32((1, view.scale, view.scale)) for blur in BLURS]
    firmness = np.r_[TUNE['prior'] * np.array([400, 400, 400, 0.3, 0.3, 2000, 3]) * MISFIT, np.full(9, 1e-4)]
    misfits, changes = np.empty(len(rows)), start.copy()
    for first in range(0, len(rows), CHUNK):
        chunk = np.s_[first : first + CHUNK]
        skin = skins[chunk][:, used]
        places, own = view.project(skin[..., :3]).astype(np.float32), np.ascontiguousarray(skin[..., 3:])
        light = np.zeros((len(skin), 9), np.float32)
        for number, image in enumerate([*images, images[-1]]):
            pixels = places + (changes[chunk].astype(np.float32) @ slopes.T).reshape(places.shape)
            table, cost, overlap = _table(image, pixels, own, slopes, light, before, trust, MISFIT if number else 10.0)
            if number < len(images):
                system = (table.mT @ table).astype(float)
                pull = -system[:, :-1, -1]
                pull[:, :CAMERA] -= firmness[:CAMERA] * (changes[chunk] - start[chunk])
                step = np.linalg.solve(system[:, :-1, :-1] + np.diag(firmness), pull[..., None])[..., 0]
                changes[chunk] += step[:, :CAMERA]
                light += step[:, CAMERA:]
        misfits[chunk] = np.where(overlap > LEAST_OVERLAP * trust.sum(), cost / overlap.clip(1e-9), np.nan)
    return _Trial(misfits + 1e-6, changes)


@kernel
def _table(
    image: Array, pixels: Array, normals: Array, slopes: Array, light: Array, before: Array, trust: Array, scale: float
) -> tuple[Array, Array, Array]:
    """Weighted rows (faces, samples, 7 view + 9 light slopes + residual), the cost, the weight used."""
    faces, count, _ = pixels.shape
    table, plain = np.zeros((faces, count, 17), np.float32), np.empty((count, 17), np.float32)
    costs, overlaps = np.zeros(faces), np.zeros(faces)
    for f in range(faces):
        for i in range(count):
            u, v, row = pixels[f, i, 0], pixels[f, i, 1], plain[i]
            if not (0 <= u < image.shape[1] - 1 and 0 <= v < image.shape[0] - 1):
                row[16] = np.nan
                continue
            left, top = int(u), int(v)
            u, v = u - np.float32(left), v - np.float32(top)
            for k in range(3):
                upper = image[top, left, k] + u * (image[top, left + 1, k] - image[top, left, k])
                lower = image[top + 1, left, k] + u * (image[top + 1, left + 1, k] - image[top + 1, left, k])
                row[16 - k] = upper + v * (lower - upper)
            for k in range(7):
                row[k] = row[15] * slopes[2 * i, k] + row[14] * slopes[2 * i + 1, k]
            x, y, z = normals[f, i, 0], normals[f, i, 1], normals[f, i, 2]
            row[7], row[8], row[9], row[10], row[11] = -1, -x, -y, -z, -x * y
            row[12], row[13], row[14], row[15] = -x * z, -y * z, y * y - x * x, 1 - 3 * z * z
            for k in range(9):
                row[16] += row[7 + k] * light[f, k]
            other, shared = plain[before[i]], np.float32(ALBEDO_SHARED)
            square = ((row[16] - shared * other[16]) / scale) ** 2
            if before[i] < i and square == square:
                costs[f], overlaps[f] = costs[f] + trust[i] * square / (1 + square), overlaps[f] + trust[i]
                weight = np.float32(np.sqrt(trust[i]) / (1 + square))
                for k in range(17):
                    table[f, i, k] = weight * (row[k] - shared * other[k])
    return table, costs, overlaps


def _skin(face: AlignedFace, tools: Tools) -> Array:
    """The measured surface and its normals at the model's samples, in the model's frame."""
    pose, weights = pose_and_weights(face, tools)
    points, across = (part[:SAMPLES] for part in sample_surface(tools.model, weights))
    heights = cylinder.height_above(face.measured_radius, move(pose, points))
    points = points - across * np.where(np.abs(heights) < 3, heights, np.nan)[:, None]
    pixels = cylinder.unwrap(move(pose, points))[0]
    normals = np.stack([cylinder.look_up(part, pixels) for part in np.moveaxis(normal_map(face), -1, 0)], 1)
    return np.c_[points, unit(normals) @ pose[:3, :3]]


def _anchors(face: AlignedFace, tools: Tools) -> Array:
    weights = pose_and_weights(face, tools)[1]
    weights[: len(tools.model.expression)] = 0
    return mesh_anchors(tools.model)[0].at(weights)


SKIN = Descriptor("skin", 1, _skin)
ANCHORS = Descriptor("anchors", 1, _anchors)
