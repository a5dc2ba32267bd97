"""Find where on the head model each of MediaPipe's 468 points lies, from simulated photos.

python training/find_anchors.py
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, default_model
from scan3d.photo.detector import find_faces
from scan3d.photo.networks import Pyramid
from scan3d.simulation.photos import SimulatedPhoto, simulate_photo
from scan3d.simulation.scans import Sitting
from scan3d.surface.raster import photograph
from scan3d.surface.topology import split_edges

PHOTOS = 300
FIRST_PERSON = 3_000_000  # clear of the people in tests and sample scans
CANDIDATES = 500_000


def photographed(number: int, yaw: float) -> tuple[SimulatedPhoto, Array | None]:
    rng = np.random.default_rng(number)
    expression = rng.choice(["neutral", "happiness", "surprise", "open-mouth"])
    sitting = Sitting(
        rng.normal(0, yaw), rng.normal(0, yaw / 3), 0, expression, rng.uniform(0, 0.7)
    )
    truth = simulate_photo(FIRST_PERSON + number, sitting)
    faces = find_faces(Pyramid(truth.photo.pixels))
    return truth, faces[0].mesh if faces else None


def usual_places() -> Array:
    """The median place (468, 3) on the mean head of the skin under each point."""
    model, hits = default_model(), []
    finer = np.vstack(
        [model.mean, model.mean[split_edges(model.triangles, len(model.mean))[1]].mean(1)]
    )
    for truth, mesh in (photographed(number, 6) for number in range(PHOTOS // 3)):
        if mesh is not None:
            raster = photograph(truth.head.points, truth.head.triangles, truth.camera)
            column, row = mesh.round().astype(int).clip(0, len(raster.seen) - 1).T
            hits.append(
                np.where(
                    raster.seen[row, column, None], raster.interpolate(finer)[row, column], np.nan
                )
            )
    return np.nanmedian(hits, 0)


def main() -> None:
    model, rng, places = default_model(), np.random.default_rng(0), usual_places()
    triangles, weights = (
        rng.choice(np.unique(model.sample_triangles), CANDIDATES),
        rng.dirichlet(np.ones(3), CANDIDATES),
    )
    corners = model.triangles[triangles]
    pool = np.einsum("sc,scd->sd", weights, model.mean[corners])
    shots = [
        shot
        for shot in (photographed(PHOTOS + n, 20) for n in range(PHOTOS))
        if shot[1] is not None
    ]
    heads = np.array([truth.head.points[: len(model.mean)] for truth, _ in shots])
    focals = np.array([truth.camera.fx for truth, _ in shots])[:, None, None]
    rays = (np.array([mesh for _, mesh in shots]) - shots[0][0].camera.cx) / focals
    chosen, errors = [], []
    for point, place in enumerate(places):
        # Of the places nearby, take the one that follows the point best through turns and
        # expressions.
        near = np.argsort(np.linalg.norm((pool - place) * (1, 1, 0.3), axis=1))[:4000:8]
        moved = np.einsum("sc,nscd->nsd", weights[near], heads[:, corners[near]])
        misses = np.linalg.norm(
            moved[..., :2] - rays[:, point, None] * moved[..., 2:], axis=2
        ).mean(0)
        chosen.append(near[misses.argmin()])
        errors.append(misses.min())
    print(f"{len(shots)} photos; median error {np.median(errors):.2f} mm")
    np.savez_compressed(
        DATA / "anchors.npz",
        places=pool[chosen].astype(np.float32),
        corners=corners[chosen],
        weights=weights[chosen].astype(np.float32),
        errors=np.float32(errors),
    )


if __name__ == "__main__":
    main()
