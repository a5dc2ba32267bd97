"""A scan's capture: cutting the head out of the scan, and making the face from it again."""

from dataclasses import replace

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.capture import ScanCapture
from scan3d.core.cutting import box_around, grown, hull_mask, painted_outside
from scan3d.core.errors import NoFaceError
from scan3d.core.face import AlignedFace
from scan3d.core.pose import dot, transformed
from scan3d.core.scan import ColourImage, Mesh, RangeImage, Scan, Texture
from scan3d.core.settings import Settings
from scan3d.model.head import HeadModel, above_neck
from scan3d.scan.pipeline import process_scan
from scan3d.surface import cylinder
from scan3d.surface.raster import rasterise
from scan3d.surface.topology import keep_vertices

# An ellipsoid in the face frame, in mm. It takes in ears, hair and a dropped jaw, and ends short
# of the eyes of someone who stands cheek to cheek.
HEAD_CENTRE = np.array([0.0, 5, -85])
HEAD_RADII = np.array([115.0, 170, 160])
COLOUR_RIM = 2  # samples of colour kept around the head's own, which interpolation reads
FACE_RADIUS = 100.0  # mm from the nose tip
MASK_SIDE = 1024  # pixels; which parts of a texture are used need not be known more finely


def capture_scan(scan: Scan, face: AlignedFace, model: HeadModel) -> ScanCapture:
    """The head of the scan that `face` has just been made from."""
    if face.texture is None:  # a picture that was left out may show anything where the head is
        scan = _without_colours(scan)
    inside = _in_head(scan.points, face)
    if isinstance(scan, RangeImage):
        scan = _cut_range_image(scan, inside, face, model)
    elif isinstance(scan, Mesh):
        scan = _cut_mesh(scan, inside)
    else:
        scan = keep_vertices(scan, inside)
    return ScanCapture(replace(scan, unit=None, scale=_scale_of(face), notes=()))


def grid_as_capture(face: AlignedFace) -> ScanCapture:
    """For a face whose scan was not kept: what was measured of its grid, on the scan's own axes."""
    mesh = cylinder.grid_mesh(face.measured_radius, face.texture)
    mesh = replace(mesh, viewpoint=face.viewpoint).moved(np.linalg.inv(face.transform))
    mesh = _cut_mesh(mesh, _in_head(mesh.points, face))
    return ScanCapture(replace(mesh, unit=None, scale=_scale_of(face)), stand_in=True)


def remake_scan(
    capture: ScanCapture, earlier: AlignedFace, model: HeadModel, settings: Settings
) -> AlignedFace:
    """The face from its capture, in place of the `earlier` one."""
    scan = replace(capture.source, name=earlier.name)
    try:
        face = process_scan(scan, model, settings)
    except NoFaceError:
        if scan.landmarks:
            raise
        # A grid, or a thinned scan, can show too little to be found unaided.
        face = process_scan(replace(scan, landmarks=_seen_landmarks(earlier)), model, settings)
    if not capture.stand_in:
        return face
    # A grid has been smoothed, which hides how noisy its sensor was but does not undo it.
    return replace(face, quality=replace(face.quality, noise=earlier.quality.noise))


def _scale_of(face: AlignedFace) -> float:
    """The mm in one of the scan's units, without the rounding of the rotation."""
    return float(f"{np.linalg.norm(face.transform[:3, 0]):.9g}")


def _seen_landmarks(face: AlignedFace) -> dict[str, Array]:
    return {name: point for name, point in face.landmarks.items() if name not in face.estimated}


def _in_head(points: Array, face: AlignedFace) -> Array:
    to_unit_ball = face.transform.copy()
    to_unit_ball[:3, 3] -= HEAD_CENTRE
    to_unit_ball[:3] /= HEAD_RADII[:, None]
    in_ball = transformed(to_unit_ball, points)
    return dot(in_ball, in_ball) < 1


def _without_colours(scan: Scan) -> Scan:
    if isinstance(scan, RangeImage):
        return replace(scan, colours=None, colour_image=None)
    return replace(scan, colours=None)


def _cut_range_image(
    scan: RangeImage, inside: Array, face: AlignedFace, model: HeadModel
) -> RangeImage:
    """Colour is also kept where the head returned no depth, as eyes and dark hair often do."""
    skull = _fitted_skull(face, model)
    shown = grown(inside, COLOUR_RIM)
    if scan.colours is not None:
        shown |= hull_mask(_outline_on_grid(scan, skull, face), inside.shape)
    box = box_around(shown)
    cut = keep_vertices(scan.window(*box), inside[box])
    if cut.colours is not None:
        cut = replace(cut, colours=painted_outside(cut.colours, shown[box]))
    if cut.colour_image is not None:
        cut = replace(cut, colour_image=_cut_colour_image(cut, cut.colour_image, skull))
    return cut


def _fitted_skull(face: AlignedFace, model: HeadModel) -> Array:
    """The fitted head's vertices above the neck, on the scan's axes."""
    assert face.fit is not None
    vertices = model.vertices(face.fit.coefficients)[above_neck(model.mean)]
    return transformed(np.linalg.inv(face.transform) @ face.fit.pose, vertices)


def _outline_on_grid(scan: RangeImage, skull: Array, face: AlignedFace) -> Array:
    """Pixels whose hull is the head or, with no camera to project it through, the face."""
    if scan.camera is not None:
        return scan.camera.project(skull)
    from_nose = np.linalg.norm(transformed(face.transform, scan.points), axis=2)
    return np.argwhere(from_nose < FACE_RADIUS)[:, ::-1]


def _cut_colour_image(head: RangeImage, image: ColourImage, skull: Array) -> ColourImage | None:
    assert head.camera is not None
    camera = image.camera
    samples = head.points[np.isfinite(head.points[..., 2])]
    columns, rows = camera.project(transformed(image.from_depth, samples)).round().T
    in_view = (columns >= 0) & (columns < camera.width) & (rows >= 0) & (rows < camera.height)
    shown = np.zeros(image.pixels.shape[:2], bool)
    shown[rows[in_view].astype(int), columns[in_view].astype(int)] = True
    pixels_a_sample = camera.fx / head.camera.fx
    shown = grown(shown, min(int(np.ceil(COLOUR_RIM * pixels_a_sample)), camera.width))
    shown |= hull_mask(camera.project(transformed(image.from_depth, skull)), shown.shape)
    if not shown.any():
        return None
    box = box_around(shown)
    pixels = painted_outside(image.pixels[box], shown[box])
    return replace(image, pixels=pixels, camera=camera.window(*box))


def _cut_mesh(mesh: Mesh, inside: Array) -> Mesh:
    """Vertices that no triangle uses stay: a range scanner's export leaves many such."""
    first, second, third = inside.take(mesh.triangles).T
    kept = first & second & third
    numbers = np.cumsum(inside, dtype=np.int32) - 1
    texture = None
    if mesh.texture is not None and kept.any():
        texture = _cut_texture(Texture(mesh.texture.image, mesh.texture.uv[kept]))
    return replace(
        mesh,
        points=mesh.points[inside],
        triangles=numbers.take(mesh.triangles[kept]),
        colours=None if mesh.colours is None else mesh.colours[inside],
        texture=texture,
    )


def _cut_texture(texture: Texture) -> Texture:
    """Only the parts of the picture that its triangles use."""
    height, width = texture.image.shape[:2]
    places = np.nan_to_num(texture.uv).clip(0, 1) * (1, -1) + (0, 1)  # from the top left
    corners = places.reshape(-1, 2) * MASK_SIDE - 0.5
    apart = np.arange(len(corners)).reshape(-1, 3)
    used = rasterise(corners, np.zeros(len(corners)), apart, (MASK_SIDE, MASK_SIDE)).seen
    columns, rows = corners.round().astype(int).clip(0, MASK_SIDE - 1).T
    used[rows, columns] = True  # a triangle may be too small to cover any pixel's centre
    used = grown(used, 1 + MASK_SIDE // min(height, width))

    mask_rows = np.arange(height) * MASK_SIDE // height
    mask_columns = np.arange(width) * MASK_SIDE // width
    shown = used[mask_rows][:, mask_columns]
    row_span, column_span = box = box_around(shown)
    image = painted_outside(texture.image[box], shown[box])
    in_cut = (places * (width, height) - (column_span.start, row_span.start)) / image.shape[1::-1]
    return Texture(image, in_cut * (1, -1) + (0, 1))
