"""Find where on the head model each of MediaPipe's 468 points lies, from simulated photos.

    python training/find_anchors.py

Frontal photos show roughly where a point falls. Of the places near there, its anchor is the one
that follows the point best through turns and expressions.
"""

from collections.abc import Iterator

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, HeadModel
from scan3d.model.head_file import default_model
from scan3d.photo.detector import find_faces
from scan3d.photo.networks import Pyramid
from scan3d.simulation.photos import SimulatedPhoto, simulate_photo
from scan3d.simulation.scans import Sitting
from scan3d.surface.raster import rasterise_perspective
from scan3d.surface.topology import split_edges

FIRST_PERSON = 3_000_000  # clear of the people in tests and sample scans
FRONTAL_PEOPLE = range(100)
TURNED_PEOPLE = range(300, 600)
FRONTAL_YAW_SPREAD = 6  # degrees
TURNED_YAW_SPREAD = 20
YAW_PER_PITCH = 3  # people turn further than they nod
EXPRESSIONS = ("neutral", "happiness", "surprise", "open-mouth")
STRONGEST_EXPRESSION = 0.7

CANDIDATES = 500_000  # random places on the face
NEARBY = 4000  # the candidates nearest to where a point falls
NEARBY_STRIDE = 8  # every 8th of those is tried, which covers the same patch in less time
AXIS_WEIGHTS = (1, 1, 0.3)  # in what counts as near: a frontal photo says little about depth


def detections(people: range, yaw_spread: float) -> Iterator[tuple[SimulatedPhoto, Array]]:
    """A photo of each person in which a face is found, with MediaPipe's pixels (468, 2)."""
    for person in people:
        rng = np.random.default_rng(person)
        sitting = Sitting(
            expression=rng.choice(EXPRESSIONS),
            yaw=rng.normal(0, yaw_spread),
            pitch=rng.normal(0, yaw_spread / YAW_PER_PITCH),
            strength=rng.uniform(0, STRONGEST_EXPRESSION),
        )
        truth = simulate_photo(FIRST_PERSON + person, sitting)
        faces = find_faces(Pyramid(truth.photo.pixels))
        if faces and faces[0].mesh is not None:
            yield truth, faces[0].mesh


def rough_places(model: HeadModel) -> Array:
    """The median place (468, 3) on the mean head of the skin under each point."""
    # A simulated head is the model's mesh, subdivided once.
    _, edges = split_edges(model.triangles, len(model.mean))
    subdivided_mean = np.vstack([model.mean, model.mean[edges].mean(1)])
    places = []
    for truth, pixels in detections(FRONTAL_PEOPLE, FRONTAL_YAW_SPREAD):
        raster = rasterise_perspective(truth.head.points, truth.head.triangles, truth.camera)
        columns, rows = pixels.round().astype(int).clip(0, len(raster.seen) - 1).T
        under_points = raster.interpolate(subdivided_mean)[rows, columns]
        places.append(np.where(raster.seen[rows, columns, None], under_points, np.nan))
    return np.nanmedian(places, 0)


def turned_heads(model: HeadModel) -> tuple[Array, Array]:
    """In each photo's camera frame: the vertices (p, n, 3), and the points' rays (p, 468, 2).

    A ray is the x and y at which it reaches z = 1.
    """
    heads = []
    rays = []
    for truth, pixels in detections(TURNED_PEOPLE, TURNED_YAW_SPREAD):
        camera = truth.camera
        heads.append(truth.head.points[: len(model.mean)])
        rays.append((pixels - np.array([camera.cx, camera.cy])) / camera.fx)
    return np.array(heads), np.array(rays)


def tracking_errors(heads: Array, rays: Array, corners: Array, weights: Array) -> Array:
    """How far (s,) in mm each place lies from one point's rays (p, 2), on average.

        error = mean over the photos of |(x, y) - z * ray|

    A place is the barycentric `weights` (s, 3) of the vertices numbered in `corners` (s, 3).
    """
    places = np.einsum("sc,pscd->psd", weights, heads[:, corners])
    residuals = places[..., :2] - rays[:, None] * places[..., 2:]
    return np.linalg.norm(residuals, axis=2).mean(0)


def main() -> None:
    model = default_model()
    rng = np.random.default_rng(0)
    triangles = rng.choice(np.unique(model.sample_triangles), CANDIDATES)
    weights = rng.dirichlet(np.ones(3), CANDIDATES)
    corners = model.triangles[triangles]
    candidates = np.einsum("sc,scd->sd", weights, model.mean[corners])

    heads, rays = turned_heads(model)
    chosen = []
    least_errors = []
    for point, place in enumerate(rough_places(model)):
        distances = np.linalg.norm((candidates - place) * AXIS_WEIGHTS, axis=1)
        nearby = np.argsort(distances)[:NEARBY:NEARBY_STRIDE]
        errors = tracking_errors(heads, rays[:, point], corners[nearby], weights[nearby])
        chosen.append(nearby[errors.argmin()])
        least_errors.append(errors.min())

    print(f"{len(heads)} photos; median error {np.median(least_errors):.2f} mm")
    np.savez_compressed(
        DATA / "anchors.npz",
        places=candidates[chosen].astype(np.float32),
        corners=corners[chosen],
        weights=weights[chosen].astype(np.float32),
        errors=np.array(least_errors, np.float32),
    )


if __name__ == "__main__":
    main()
