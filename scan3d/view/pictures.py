"""Pictures of scans and faces, as uint8 RGB arrays. None needs OpenGL."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.core.pose import head_rotation, nearest_rotation, rigid_transform, transformed, unit
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.surface import cylinder
from scan3d.surface.normals import grid_normals, vertex_normals
from scan3d.surface.raster import Raster, rasterise
from scan3d.surface.sampling import voxels
from scan3d.surface.triangulate import as_cloud, triangulate

SIDE = 300  # pixels
PAPER = 255
CLAY = np.array([226, 214, 200])
LAMP = unit(np.array([0.35, 0.45, 1]))
MEASURED, ESTIMATED = (20, 130, 60), (225, 110, 0)
SIDE_VIEW = 50  # degrees; a scan taken from further round is shown from there
FACE_WIDTH = 215.0  # mm across the picture of a face


def shaded(
    mesh: Mesh, pixels: Array, depth: Array, colours: Array | None = None, side: int = SIDE
) -> Array:
    """A mesh whose z faces the viewer, in clay or in vertex `colours` (n, 3)."""
    raster = rasterise(pixels, depth, mesh.triangles, (side, side))
    paint = CLAY if colours is None else raster.interpolate(colours)
    return _lit(
        raster,
        unit(raster.interpolate(vertex_normals(mesh.points, mesh.triangles))),
        paint,
        flat=colours is not None,
    )


def face_picture(mesh: Mesh, colours: Array | None = None, side: int = SIDE) -> Array:
    """A mesh in the face frame, from the front."""
    return shaded(mesh, _front(mesh.points, side), -mesh.points[:, 2], colours, side)


def painted(face: AlignedFace, colours: Array, side: int = SIDE) -> Array:
    """A face from the front, in colours that are given on the grid."""
    mesh = cylinder.grid_mesh(face.radius, colours)
    return face_picture(mesh, mesh.colours, side)


def portrait(face: AlignedFace, side: int = SIDE, *, landmarks: bool = True) -> Array:
    """A cleaned scan, or a photo's crop. Estimated landmarks are orange rings."""
    if face.portrait is None:
        x, _, z = (0, 0, 1) if face.viewpoint is None else face.viewpoint
        yaw = np.degrees(np.arctan2(x, z))
        rotation = head_rotation(-yaw if abs(yaw) > SIDE_VIEW else 0, 0, 0)
        turning = rigid_transform(rotation, rotation @ (0, 0, 40))
        image = face_picture(
            (face.surface or cylinder.grid_mesh(face.measured_radius)).moved(turning), side=side
        )
        places = {
            name: _front(transformed(turning, point), side) for name, point in face.points.items()
        }
    else:
        image = cv2.resize(face.portrait.pixels, (side, side), interpolation=cv2.INTER_AREA)
        places = {
            name: p * side / len(face.portrait.pixels)
            for name, p in face.portrait.landmarks.items()
        }
    for name, place in places.items() if landmarks else ():
        colour, line = (ESTIMATED, 1) if name in face.estimated else (MEASURED, -1)
        cv2.circle(
            image,
            tuple((16 * place).round().astype(int).tolist()),
            side // 7,
            colour,
            line,
            cv2.LINE_AA,
            4,
        )
    return image


def input_picture(scan: Scan | Photo, side: int = SIDE, *, towards: Array | None = None) -> Array:
    """Any input as a whole. `towards` (3, 3) turns a mesh or cloud to the viewer."""
    if isinstance(scan, Photo):
        return boxed(scan.pixels, side)
    if isinstance(scan, RangeImage):
        light = np.abs(grid_normals(scan.points) @ (LAMP * (1, -1, -1)))[..., None]
        return boxed(np.nan_to_num(CLAY * (0.15 + 0.85 * light), nan=PAPER).astype(np.uint8), side)
    some = as_cloud(scan).points
    some = some[:: 1 + len(some) // 5000]
    if len(some) < 3:
        return np.full((side, side, 3), PAPER, np.uint8)
    rotation = np.eye(3) if towards is None else nearest_rotation(towards)
    low, high = np.quantile(some @ rotation.T, (0.002, 0.998), axis=0)
    width = 1.08 * (high - low)[:2].max() or 1.0
    if not isinstance(scan, Mesh) or not len(scan.triangles):
        points = voxels(scan.points, width / 200)[0]
        scan = (
            triangulate(Cloud(points)) if len(points) > 2 else Mesh(points, np.empty((0, 3), int))
        )
    mesh = Mesh(scan.points @ rotation.T - (low + high) / 2, scan.triangles)
    return shaded(
        mesh, (mesh.points[:, :2] * (1, -1) / width + 0.5) * side, -mesh.points[:, 2], side=side
    )


def normal_colours(normals: Array) -> Array:
    """x, y and z as red, green and blue; black where there is none."""
    return np.nan_to_num(127.5 * normals + 127.5).round().astype(np.uint8)


def heat(values: Array, top: float, *, signed: bool = False) -> Array:
    """Colours for values from 0, or from -`top`, to `top`. NaN is grey."""
    share = (values / top + 1) / 2 if signed else values / top
    stops = (
        [(33, 90, 170), (245, 245, 245), (190, 35, 40)]
        if signed
        else [(250, 248, 225), (245, 150, 60), (130, 15, 60)]
    )
    colours = np.stack(
        [np.interp(share, (0, 0.5, 1), channel) for channel in np.transpose(stops)], -1
    )
    return np.nan_to_num(colours, nan=150).astype(np.uint8)


def stripe_colours(distance: Array, width: float) -> Array:
    palette = np.array(
        [(60, 120, 190), (250, 200, 90), (90, 170, 130), (225, 110, 90), CLAY], np.uint8
    )
    return palette[np.nan_to_num(np.floor(distance / width) % 4, nan=4).astype(int)]


def filled_colours(face: AlignedFace) -> Array:
    return np.where(face.measured[..., None], CLAY, (215, 60, 150)).astype(np.uint8)


def with_scale(image: Array, top: float, unit_name: str, *, signed: bool = False) -> Array:
    """The picture with the colour bar of `heat` along its foot."""
    image, width = image.copy(), image.shape[1]
    image[-16:-6, 70 : width - 70] = heat(
        np.linspace(-top * signed, top, width - 140), top, signed=signed
    )
    _write(image, f"{-top * signed + 0:g}", (40, len(image) - 6))
    _write(image, f"{top:g} {unit_name}", (width - 66, len(image) - 6))
    return image


def boxed(image: Array, side: int = SIDE) -> Array:
    """A picture fitted into a square."""
    height, width = (
        (np.array(image.shape[:2]) * side / max(image.shape[:2])).astype(int).clip(1).tolist()
    )
    box, top, left = (
        np.full((side, side, 3), PAPER, np.uint8),
        (side - height) // 2,
        (side - width) // 2,
    )
    box[top : top + height, left : left + width] = cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA
    )
    return box


def sheet(panels: Mapping[str, Array], columns: int = 4) -> Array:
    """Captioned squares of one size, in rows."""
    tiles = [
        np.pad(image, ((24, 0), (0, 0), (0, 0)), constant_values=PAPER) for image in panels.values()
    ]
    for tile, caption in zip(tiles, panels):
        _write(tile, caption, (8, 17))
    columns = min(columns, len(tiles))
    tiles += [np.full_like(tiles[0], PAPER)] * (-len(tiles) % columns)
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def encoded(image: Array, suffix: str = ".png") -> bytes:
    return cv2.imencode(suffix, image[..., ::-1])[1].tobytes()


def _front(points: Array, side: int) -> Array:
    return (points[..., :2] * (1, -1) / FACE_WIDTH + 0.5) * side


def _lit(raster: Raster, normals: Array, paint: Array, *, flat: bool) -> Array:
    ambient = 0.6 if flat else 0.15
    image = paint * (ambient + (1 - ambient) * np.abs(normals @ LAMP))[..., None]
    return np.where(raster.seen[..., None], image, PAPER).astype(np.uint8)


def _write(image: Array, text: str, place: Iterable[int]) -> None:
    cv2.putText(
        image, text, tuple(place), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (40, 40, 40), 1, cv2.LINE_AA
    )
