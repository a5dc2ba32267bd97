"""Each stage beside its peers, on the same simulated input. Needs open3d and small_gicp."""

from collections.abc import Callable, Iterator
from typing import Any

import cv2
import numpy as np
import open3d as o3d
import potpourri3d
import small_gicp
from scipy import ndimage

import scan3d
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed, unit

# The work, how its result is judged, and the contenders, ours first.
Race = tuple[str, Callable[[Any], str], dict[str, Callable[[], Any]]]


def races() -> Iterator[Race]:
    face = scan3d.process(scan3d.simulate(1).scan)
    yield icp_race(face)
    yield denoise_race()
    yield normals_race()
    yield from (meshing_race(count) for count in (20_000, 200_000))
    yield stripes_race(face)


def cloud(points: np.ndarray) -> Any:
    return o3d.geometry.PointCloud(o3d.utility.Vector3dVector(points))


def icp_race(face: scan3d.Face) -> Race:
    noisier = scan3d.simulate(1, scan3d.Sitting(noise=0.3)).scan.points.reshape(
        -1, 3
    )  # the same head, measured again
    true = transformed(face.transform, noisier[np.isfinite(noisier[:, 0])])
    true, target = true[np.linalg.norm(true, axis=1) < 85], face.mesh.points
    source = transformed(
        rigid_transform(rotation_matrix(np.radians([3, -4, 2])), np.array([2.0, -3, 2])), true
    )

    def with_open3d() -> np.ndarray:
        fixed, steps = cloud(target).voxel_down_sample(2.0), o3d.pipelines.registration
        fixed.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(10))
        moving = cloud(source).uniform_down_sample(len(source) // 1500)
        return steps.registration_icp(
            moving, fixed, 8, np.eye(4), steps.TransformationEstimationPointToPlane()
        ).transformation

    def with_small_gicp() -> np.ndarray:
        options = {
            "registration_type": "PLANE_ICP",
            "downsampling_resolution": 2.0,
            "max_correspondence_distance": 8,
            "num_threads": 1,
        }
        return small_gicp.align(target, source[:: len(source) // 1500], **options).T_target_source

    def judge(pose: np.ndarray) -> str:
        return f"{np.linalg.norm(transformed(pose, source) - true, axis=1).mean():.3f} mm off"

    return (
        "ICP of two faces",
        judge,
        {
            "scan3d": lambda: scan3d.icp(source, target).transform,
            "Open3D": with_open3d,
            "small_gicp": with_small_gicp,
        },
    )


def denoise_race() -> Race:
    """Drop what is far from the 3x3 median, then smooth 5x5, sparing edges and gaps."""
    from scan3d.clean import filters

    rows, columns = np.indices((480, 640))
    true = np.float32(900 + 30 * np.sin(rows / 40) * np.cos(columns / 50) + 80 * (columns > 400))
    rng = np.random.default_rng(0)
    depth = np.float32(
        true + rng.normal(0, 0.5, true.shape) + 30 * (rng.random(true.shape) < 0.002)
    )
    depth[rng.random(true.shape) < 0.02] = np.nan

    def ours() -> np.ndarray:
        return filters.edge_preserving(filters.near_median(depth, 3), step=6)

    def with_peer(median: Callable, smooth: Callable) -> np.ndarray:
        kept = cv2.patchNaNs(depth.copy(), 0)  # far enough from the surface to act as missing
        gaps = (cv2.absdiff(kept, median(kept)) > 3) | (kept == 0)
        kept[gaps] = 0
        smoothed = smooth(kept)
        smoothed[gaps] = np.nan
        return smoothed

    def scipy_smooth(image: np.ndarray) -> np.ndarray:
        return ndimage.gaussian_filter(image, 1, radius=2) / ndimage.gaussian_filter(
            np.float32(image > 0), 1, radius=2
        ).clip(1e-6)

    return (
        "Denoise 640x480 depth",
        lambda found: f"{np.nanstd(found - true):.3f} mm off",
        {
            "scan3d": ours,
            "OpenCV": lambda: with_peer(
                lambda a: cv2.medianBlur(a, 3), lambda a: cv2.bilateralFilter(a, 5, 2.5, 1)
            ),
            "scipy": lambda: with_peer(lambda a: ndimage.median_filter(a, 3), scipy_smooth),
        },
    )


def on_sphere(count: int) -> np.ndarray:
    return 90 * unit(np.random.default_rng(0).normal(size=(count, 3)))


def open3d_normals(points: np.ndarray) -> Any:
    made = cloud(points)
    made.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))
    made.orient_normals_towards_camera_location(np.zeros(3))  # its quickest way, which needs a hint
    return made


def normals_race() -> Race:
    points = on_sphere(50_000)

    def judge(normals: np.ndarray) -> str:
        cosines = np.abs((normals * points).sum(1) / 90).clip(0, 1)
        return f"{np.degrees(np.arccos(cosines)).mean():.2f}° off"

    hinted = scan3d.Cloud(points, viewpoint=np.zeros(3))
    return (
        "Normals of 50,000 points",
        judge,
        {
            "scan3d": lambda: scan3d.normals(hinted),
            "Open3D": lambda: np.array(open3d_normals(points).normals),
        },
    )


def meshing_race(count: int) -> Race:
    points, spacing = on_sphere(count), np.sqrt(4 * np.pi * 90**2 / count)

    def with_open3d() -> np.ndarray:
        radii = o3d.utility.DoubleVector([spacing, 2 * spacing])
        return np.array(
            o3d.geometry.TriangleMesh.create_from_point_cloud_ball_pivoting(
                open3d_normals(points), radii
            ).triangles
        )

    def judge(triangles: np.ndarray) -> str:
        a, b, c = points[triangles.T]
        return (
            f"{np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / (8 * np.pi * 90**2):.1%} "
            "of the area"
        )

    return (
        f"Mesh {count:,} loose points",
        judge,
        {"scan3d": lambda: scan3d.triangulate(points).triangles, "Open3D": with_open3d},
    )


def stripes_race(face: scan3d.Face) -> Race:
    from scan3d.surface import cylinder
    from scan3d.surface.topology import keep_vertices, pieces

    mesh = keep_vertices(face.mesh, np.linalg.norm(face.mesh.points, axis=1) < 100)
    labels = pieces(mesh.triangles, len(mesh.points))
    mesh = keep_vertices(mesh, labels == np.bincount(labels).argmax())
    tip, cells = int(np.linalg.norm(mesh.points, axis=1).argmin()), cylinder.cells(mesh.points)

    def heat() -> np.ndarray:
        return potpourri3d.MeshHeatMethodDistanceSolver(
            mesh.points, mesh.triangles
        ).compute_distance(tip)

    reference = heat()
    return (
        "Stripes and 3DWW",
        lambda found: f"{np.nanmedian(np.abs(found - reference)):.1f} mm from the peer's",
        {
            "scan3d": lambda: face.stripes().distance[cells],
            "potpourri3d": heat,
        },
    )
