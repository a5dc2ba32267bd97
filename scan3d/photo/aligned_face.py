"""Build the aligned face of a head that is fitted to a photo, with the photo as its texture."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace, HeadFit, Quality, quantised
from scan3d.core.photo import Portrait
from scan3d.core.pose import head_angles, rigid_transform, transformed
from scan3d.model.gauss_newton import sample_surface
from scan3d.model.grids import face_radii
from scan3d.model.head import HeadModel
from scan3d.photo.head_fit import PortraitFit
from scan3d.photo.lift import lift, vertex_pixels
from scan3d.photo.projection import incidence_cosines
from scan3d.surface import cylinder
from scan3d.surface.normals import vertex_normals

# Incidence cosines, from which something counts as seen.
SURFACE_SEEN = 0.2  # at a more glancing angle, the pixel may be the background's
LANDMARK_SEEN = -0.3  # a landmark on the outline shows, though its normal points a little away


def textured_face(model: HeadModel, fit: PortraitFit, name: str, digest: str = "") -> AlignedFace:
    """The fitted head on the face grid. Only the cells that the photo shows count as measured."""
    coefficients = fit.coefficients
    vertices = model.vertices(coefficients)
    # From the model's frame to the face frame, whose origin is this head's nose tip.
    pose = rigid_transform(np.eye(3), -model.landmarks(vertices)["prn"])
    in_face_frame = transformed(pose, vertices)

    samples, normals = sample_surface(model, coefficients)
    seen = incidence_cosines(fit.portrait.view, samples, normals) > SURFACE_SEEN
    seen &= fit.portrait.shows(fit.portrait.view.project(samples))
    head_fit = HeadFit(model.key, pose, coefficients, samples, seen.astype(float), fit.residual)

    portrait = replace(fit.portrait, view=fit.portrait.view.of(np.linalg.inv(pose)))
    landmark_pixels = vertex_pixels(model, portrait, pose, coefficients, model.landmark_vertices)
    landmarks = dict(zip(model.landmark_names.tolist(), landmark_pixels))
    portrait = replace(portrait, landmarks=landmarks)

    radius = face_radii(model, head_fit)
    chart = cylinder.draw(in_face_frame, model.triangles)
    texture, incidence = lift(model, portrait, pose, coefficients, chart)
    measured = (incidence > SURFACE_SEEN) & np.isfinite(radius)

    return AlignedFace(
        radius=quantised(radius),
        measured=measured,
        texture=texture * measured[..., None],
        points=model.landmarks(in_face_frame),
        estimated=_unseen_landmarks(model, fit.portrait, vertices, landmark_pixels),
        transform=np.eye(4),
        quality=_quality(fit, coverage=float(seen.mean())),
        name=name,
        digest=digest,
        unit="px",
        viewpoint=portrait.view.viewpoint,
        portrait=portrait,
        fit=head_fit,
    )


def portrait_fit(face: AlignedFace) -> PortraitFit:
    """The inverse of `textured_face`."""
    assert face.portrait is not None and face.fit is not None
    portrait = replace(face.portrait, view=face.portrait.view.of(face.fit.pose))
    return PortraitFit(portrait, face.fit.coefficients, face.quality.residual)


def _unseen_landmarks(
    model: HeadModel, portrait: Portrait, vertices: Array, landmark_pixels: Array
) -> frozenset[str]:
    """The names of those that face away or lie outside the photo. The view is of `vertices`."""
    indices = model.landmark_vertices
    normals = vertex_normals(vertices, model.triangles)[indices]
    seen = incidence_cosines(portrait.view, vertices[indices], normals) > LANDMARK_SEEN
    seen &= portrait.shows(landmark_pixels)
    return frozenset(model.landmark_names[~seen].tolist())


def _quality(fit: PortraitFit, coverage: float) -> Quality:
    """Roll is given on the photo's axes, since the crop was turned upright."""
    yaw, pitch, roll_in_crop = head_angles(fit.portrait.view.pose[:3, :3])
    placing = fit.portrait.placing
    crop_tilt = np.degrees(np.arctan2(placing[1, 0], placing[0, 0]))
    roll = float(roll_in_crop - crop_tilt)
    return Quality(coverage, noise=0.0, residual=fit.residual, yaw=yaw, pitch=pitch, roll=roll)
