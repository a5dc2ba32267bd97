"""Pictures of scans and faces, as uint8 RGB arrays. None needs OpenGL."""

from collections.abc import Mapping

import cv2
import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.face import AlignedFace
from scan3d.core.photo import Photo
from scan3d.core.pose import head_rotation, nearest_rotation, rigid_transform, transformed, unit
from scan3d.core.scan import Cloud, Mesh, RangeImage, Scan
from scan3d.surface import cylinder
from scan3d.surface.normals import grid_normals, vertex_normals
from scan3d.surface.raster import rasterise
from scan3d.surface.sampling import strided, voxels
from scan3d.surface.triangulate import as_cloud, triangulate

SIDE = 300  # pixels
FACE_WIDTH = 215.0  # mm across the picture of a face
SIDE_VIEW = 50  # degrees; a scan taken from further round is shown from there
PIVOT_DEPTH = 40  # mm behind the nose tip; a face turned about there stays in the picture
# Framing a whole input.
FRAME_SAMPLES = 5000  # points, enough to find its extent
FRAME_QUANTILES = (0.002, 0.998)  # a few strays must not shrink the rest
FRAME_MARGIN = 1.08  # the picture's width over that extent
CLOUD_VOXELS = 200  # across the picture; a cloud is thinned to these, so that it meshes quickly

PAPER = 255
INK = (40, 40, 40)
GREY = 150  # where a value is missing
CLAY = np.array([226, 214, 200])
MEASURED = (20, 130, 60)  # green
ESTIMATED = (225, 110, 0)  # orange
FILLED = (215, 60, 150)  # magenta
DIVERGING = [(33, 90, 170), (245, 245, 245), (190, 35, 40)]  # blue, white, red
SEQUENTIAL = [(250, 248, 225), (245, 150, 60), (130, 15, 60)]  # cream, orange, wine
STRIPES = [(60, 120, 190), (250, 200, 90), (90, 170, 130), (225, 110, 90)]

LAMP = unit(np.array([0.35, 0.45, 1]))  # towards the light: in front, above and to the right
CLAY_AMBIENT = 0.15  # share of the light; little, so that shading shows the shape
COLOUR_AMBIENT = 0.6  # more, so that shading does not hide the colours

SUBPIXEL_BITS = 4  # OpenCV draws at fixed-point coordinates
SIDE_IN_DOT_RADII = 112  # a landmark's dot is about 5 pixels wide at the usual side
FONT_SCALE = 0.45  # letters about 10 pixels high
CAPTION_HEIGHT = 24  # pixels
CAPTION_ORIGIN = (8, 17)  # pixels from a tile's top left to its caption's bottom left


def shaded(
    mesh: Mesh, pixels: Array, depth: Array, colours: Array | None = None, side: int = SIDE
) -> Array:
    """A mesh whose z faces the viewer, in clay or in vertex `colours` (n, 3)."""
    raster = rasterise(pixels, depth, mesh.triangles, (side, side))
    normals = unit(raster.interpolate(vertex_normals(mesh.points, mesh.triangles)))
    if colours is None:
        image = lit(CLAY, normals @ LAMP, CLAY_AMBIENT)
    else:
        image = lit(raster.interpolate(colours), normals @ LAMP, COLOUR_AMBIENT)
    return np.where(raster.seen[..., None], image, PAPER).astype(np.uint8)


def face_picture(mesh: Mesh, colours: Array | None = None, side: int = SIDE) -> Array:
    """A mesh in the face frame, from the front."""
    pixels = orthographic(mesh.points, FACE_WIDTH, side)
    return shaded(mesh, pixels, -mesh.points[:, 2], colours, side)


def painted(face: AlignedFace, colours: Array, side: int = SIDE) -> Array:
    """A face from the front, in colours that are given on the grid."""
    mesh = cylinder.grid_mesh(face.radius, colours)
    return face_picture(mesh, mesh.colours, side)


def portrait(face: AlignedFace, side: int = SIDE, *, landmarks: bool = True) -> Array:
    """A cleaned scan, or a photo's crop. Estimated landmarks are orange rings."""
    if face.portrait is None:
        turn = _turn_to_sensor(face)
        mesh = face.surface or cylinder.grid_mesh(face.measured_radius)
        image = face_picture(mesh.moved(turn), side=side)
        pixels = {
            name: orthographic(transformed(turn, point), FACE_WIDTH, side)
            for name, point in face.points.items()
        }
    else:
        crop = face.portrait
        image = cv2.resize(crop.pixels, (side, side), interpolation=cv2.INTER_AREA)
        pixels = {name: pixel * side / len(crop.pixels) for name, pixel in crop.landmarks.items()}
    if landmarks:
        for name, pixel in pixels.items():
            _draw_landmark(image, pixel, estimated=name in face.estimated)
    return image


def input_picture(scan: Scan | Photo, side: int = SIDE, *, towards: Array | None = None) -> Array:
    """Any input as a whole. `towards` (3, 3) turns a mesh or cloud to the viewer."""
    if isinstance(scan, Photo):
        return boxed(scan.pixels, side)
    if isinstance(scan, RangeImage):
        lamp = LAMP * (1, -1, -1)  # on the camera's axes
        image = lit(CLAY, grid_normals(scan.points) @ lamp, CLAY_AMBIENT)
        return boxed(np.nan_to_num(image, nan=PAPER).astype(np.uint8), side)

    samples = strided(as_cloud(scan).points, FRAME_SAMPLES)
    if len(samples) < 3:
        return _blank(side)
    rotation = np.eye(3) if towards is None else nearest_rotation(towards)
    low, high = np.quantile(samples @ rotation.T, FRAME_QUANTILES, axis=0)
    width = FRAME_MARGIN * (high - low)[:2].max() or 1.0
    mesh = _drawable_mesh(scan, width / CLOUD_VOXELS)
    mesh = Mesh(mesh.points @ rotation.T - (low + high) / 2, mesh.triangles)
    return shaded(mesh, orthographic(mesh.points, width, side), -mesh.points[:, 2], side=side)


def normal_colours(normals: Array) -> Array:
    """x, y and z as red, green and blue; black where there is none."""
    return np.nan_to_num(127.5 * normals + 127.5).round().astype(np.uint8)


def heat(values: Array, top: float, *, signed: bool = False) -> Array:
    """Colours for values from 0, or from -`top`, to `top`. NaN is grey."""
    position = (values / top + 1) / 2 if signed else values / top
    stops = DIVERGING if signed else SEQUENTIAL
    channels = [np.interp(position, (0, 0.5, 1), channel) for channel in np.transpose(stops)]
    return np.nan_to_num(np.stack(channels, -1), nan=GREY).astype(np.uint8)


def stripe_colours(distance: Array, width: float) -> Array:
    """Colours that change with each `width` of distance. NaN is clay."""
    palette = np.array([*STRIPES, CLAY], np.uint8)
    stripe = np.floor(distance / width) % len(STRIPES)
    return palette[np.nan_to_num(stripe, nan=len(STRIPES)).astype(int)]


def filled_colours(face: AlignedFace) -> Array:
    """Colours on the grid: clay where the face was measured, and magenta where it was not."""
    return np.where(face.measured[..., None], CLAY, FILLED).astype(np.uint8)


def boxed(image: Array, side: int = SIDE) -> Array:
    """A picture fitted into a square."""
    shape = np.array(image.shape[:2])
    height, width = (shape * side / shape.max()).astype(int).clip(1).tolist()
    resized = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    top = (side - height) // 2
    left = (side - width) // 2
    box = _blank(side)
    box[top : top + height, left : left + width] = resized
    return box


def sheet(panels: Mapping[str, Array], columns: int = 4) -> Array:
    """Captioned squares of one size, in rows."""
    tiles = []
    for caption, image in panels.items():
        tile = np.pad(image, ((CAPTION_HEIGHT, 0), (0, 0), (0, 0)), constant_values=PAPER)
        _write(tile, caption, CAPTION_ORIGIN)
        tiles.append(tile)
    columns = min(columns, len(tiles))
    while len(tiles) % columns:
        tiles.append(np.full_like(tiles[0], PAPER))
    rows = [np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)]
    return np.vstack(rows)


def encoded(image: Array, suffix: str = ".png") -> bytes:
    """The picture as the bytes of a file."""
    bgr = image[..., ::-1]
    return cv2.imencode(suffix, bgr)[1].tobytes()


def orthographic(points: Array, width: float, side: int) -> Array:
    """Pixels (..., 2) of points (..., 3), in a view down z that is `width` wide about 0."""
    return (points[..., :2] * (1, -1) / width + 0.5) * side


def lit(colours: Array, cosines: Array, ambient: float) -> Array:
    """Two-sided Lambertian shading, from the cosines (h, w) between the normals and the lamp."""
    return colours * (ambient + (1 - ambient) * np.abs(cosines))[..., None]


def _turn_to_sensor(face: AlignedFace) -> Array:
    """The 4x4 motion from the face frame to the view: the front, or the side that was scanned."""
    x, _, z = (0, 0, 1) if face.viewpoint is None else face.viewpoint
    yaw = np.degrees(np.arctan2(x, z))
    rotation = head_rotation(-yaw if abs(yaw) > SIDE_VIEW else 0, 0, 0)
    return rigid_transform(rotation, rotation @ (0, 0, PIVOT_DEPTH))


def _drawable_mesh(scan: Scan, voxel_size: float) -> Mesh:
    if isinstance(scan, Mesh) and len(scan.triangles):
        return scan
    points, _ = voxels(scan.points, voxel_size)
    if len(points) < 3:
        return Mesh(points, np.empty((0, 3), int))
    return triangulate(Cloud(points))


def _blank(side: int) -> Array:
    return np.full((side, side, 3), PAPER, np.uint8)


def _draw_landmark(image: Array, pixel: Array, *, estimated: bool) -> None:
    subpixels = 1 << SUBPIXEL_BITS
    centre = tuple((subpixels * pixel).round().astype(int).tolist())
    radius = subpixels * len(image) // SIDE_IN_DOT_RADII
    colour = ESTIMATED if estimated else MEASURED
    thickness = 1 if estimated else cv2.FILLED
    cv2.circle(image, centre, radius, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def _write(image: Array, text: str, origin: tuple[int, int]) -> None:
    cv2.putText(image, text, origin, cv2.FONT_HERSHEY_SIMPLEX, FONT_SCALE, INK, 1, cv2.LINE_AA)
