"""A capture as a ZIP of JSON, PNG and NumPy files, which any later version can read.

docs/gallery.md has the layout.
"""

import io
import json
from dataclasses import asdict, replace
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.camera import Camera
from scan3d.core.capture import Capture, PhotoCapture, ScanCapture
from scan3d.core.photo import Photo
from scan3d.core.scan import Cloud, ColourImage, Mesh, RangeImage, Scan, Texture
from scan3d.gallery.encoding import as_json, decode_picture, encode_picture, named_points

STEP = 1 / 128  # mm that positions are rounded to; 16 bits of it span any head
UV_STEPS = 2**16 - 1
PICTURE_BYTES = 1_000_000  # a picture that would take more as PNG is kept as JPEG
DEFLATE_LEVEL = 4  # higher levels take twice as long, for a few per cent
DETAILS = "capture.json"
PICTURE = "picture"  # a photo, a texture, or a depth image's own colour image

Members = dict[str, Any]  # by file name: bytes, or an array for .npy
Details = dict[str, Any]


def write_archive(capture: Capture) -> bytes:
    details: Details = {"stand_in": capture.stand_in, "landmarks": capture.source.landmarks}
    members: Members = {}
    if isinstance(capture, PhotoCapture):
        details |= {"kind": "photo", "placing": capture.placing}
        members |= _picture_member(capture.source.pixels)
    else:
        _put_scan(capture.source, details, members)
    members[DETAILS] = as_json(details).encode()

    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for name, content in members.items():
            is_array = isinstance(content, np.ndarray)
            stored = _npy(content) if is_array else content
            method = ZIP_DEFLATED if is_array else ZIP_STORED
            archive.writestr(ZipInfo(name), stored, method, DEFLATE_LEVEL)
    return data.getvalue()


def read_archive(data: bytes) -> Capture:
    """ZIP's checksums find any damage."""
    members: Members = {}
    with ZipFile(io.BytesIO(data)) as archive:
        details = json.loads(archive.read(DETAILS))
        for name in {*archive.namelist()} - {DETAILS}:
            stem, _, suffix = name.partition(".")
            content = archive.read(name)
            members[stem] = (
                np.load(io.BytesIO(content)) if suffix == "npy" else decode_picture(content)
            )
    landmarks = details["landmarks"] and named_points(details["landmarks"])
    if details["kind"] == "photo":
        photo = Photo(members[PICTURE], landmarks=landmarks)
        return PhotoCapture(photo, np.array(details["placing"]), details["stand_in"])
    viewpoint = details["viewpoint"] and np.array(details["viewpoint"])
    common = {"scale": details["scale"], "viewpoint": viewpoint, "landmarks": landmarks}
    read = _range_image if details["kind"] == "range image" else _mesh_or_cloud
    return ScanCapture(read(details, members, common), details["stand_in"])


def picture_size(data: bytes) -> int:
    """The bytes that an archive's own picture takes."""
    with ZipFile(io.BytesIO(data)) as archive:
        return sum(info.file_size for info in archive.infolist() if PICTURE in info.filename)


def _put_scan(scan: Scan, details: Details, members: Members) -> None:
    assert scan.scale is not None
    details |= {"scale": scan.scale, "viewpoint": scan.viewpoint, "step": STEP / scan.scale}
    if isinstance(scan, RangeImage):
        _put_range_image(scan, details, members)
        return
    details["kind"] = "mesh" if isinstance(scan, Mesh) else "cloud"
    members["points.npy"] = _differences(_steps(scan.points, details))
    if scan.colours is not None:
        members["colours.npy"] = _differences(scan.colours.astype(np.uint8))
    if isinstance(scan, Mesh):
        members["triangles.npy"] = _differences(scan.triangles)
        if scan.texture is not None:
            members |= _texture_members(scan, scan.texture)


def _put_range_image(scan: RangeImage, details: Details, members: Members) -> None:
    camera = scan.camera
    details |= {"kind": "range image", "camera": camera and asdict(camera)}
    depth = scan.points[..., 2]
    if camera is not None and _agree(camera.back_project(depth), scan.points, details["step"]):
        sensor_step = 1000 / camera.depth_scale
        whole_steps = np.round(depth / sensor_step) * sensor_step
        if sensor_step > details["step"] and _agree(whole_steps, depth, details["step"] / 10):
            details["step"] = sensor_step
        members["depth.png"] = encode_picture(_steps(depth[..., None], details)[..., 0])
    else:
        members["points.png"] = encode_picture(_steps(scan.points, details))
    if scan.colours is not None:
        members["colours.png"] = encode_picture(scan.colours.astype(np.uint8))
    if scan.colour_image is not None:
        details["colour_camera"] = asdict(scan.colour_image.camera)
        details["from_depth"] = scan.colour_image.from_depth
        members |= _picture_member(scan.colour_image.pixels)


def _range_image(details: Details, members: Members, common: Details) -> Scan:
    camera = details["camera"] and _camera(details["camera"])
    if "depth" in members:
        points = camera.back_project(_values(members["depth"][..., None], details)[..., 0])
    else:
        points = _values(members["points"], details)
    image = None
    if PICTURE in members:
        from_depth = np.array(details["from_depth"])
        image = ColourImage(members[PICTURE], _camera(details["colour_camera"]), from_depth)
    colours = members.get("colours")
    return RangeImage(points, camera=camera, colours=colours, colour_image=image, **common)


def _mesh_or_cloud(details: Details, members: Members, common: Details) -> Scan:
    points = _values(_summed(members["points"]), details)
    colours = _summed(members["colours"]) if "colours" in members else None
    if details["kind"] == "cloud":
        return Cloud(points, colours=colours, **common)
    triangles = _summed(members["triangles"])
    texture = None
    if PICTURE in members:
        uv = _summed(members["vertex_uv"])[triangles] + members["corner_uv"]
        texture = Texture(members[PICTURE], uv / UV_STEPS)
    return Mesh(points, triangles, colours=colours, texture=texture, **common)


def _texture_members(mesh: Mesh, texture: Texture) -> Members:
    """Each corner's place as an offset from its vertex's, which is 0 except along seams."""
    uv = (texture.uv.clip(0, 1) * UV_STEPS).round().astype(np.uint16)
    vertex_uv = np.zeros((len(mesh.points), 2), np.uint16)
    vertex_uv[mesh.triangles] = uv
    return _picture_member(texture.image) | {
        "vertex_uv.npy": _differences(vertex_uv),
        "corner_uv.npy": uv - vertex_uv[mesh.triangles],
    }


def _picture_member(pixels: Array) -> Members:
    # No picture of a face packs to a tenth as PNG, so a very large one need not be tried.
    if pixels.nbytes < 10 * PICTURE_BYTES:
        png = encode_picture(pixels)
        if len(png) <= PICTURE_BYTES:
            return {f"{PICTURE}.png": png}
    return {f"{PICTURE}.jpg": encode_picture(pixels, ".jpg")}


def _steps(values: Array, details: Details) -> Array:
    """Values (..., k) as uint16, with 0 for NaN. Notes the offset (k,) that `_values` adds back."""
    steps = np.round(values / details["step"])
    offset = np.nanmin(steps.reshape(-1, steps.shape[-1]), axis=0) - 1
    details["offset"] = offset
    return np.nan_to_num(steps - offset).astype(np.uint16)


def _values(steps: Array, details: Details) -> Array:
    return np.where(steps > 0, (steps + np.array(details["offset"])) * details["step"], np.nan)


def _differences(rows: Array) -> Array:
    """Integers (n, k) as (k, n) changes from row to row, which pack well. They may wrap round."""
    before_first = np.zeros((rows.shape[1], 1), rows.dtype)
    return np.ascontiguousarray(np.diff(rows.T, axis=1, prepend=before_first))


def _summed(differences: Array) -> Array:
    return np.ascontiguousarray(differences.cumsum(axis=1, dtype=differences.dtype).T)


def _agree(first: Array, second: Array, tolerance: float) -> bool:
    return np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True)


def _camera(fields: Details) -> Camera:
    return replace(Camera(**fields), distortion=tuple(fields["distortion"]))


def _npy(array: Array) -> bytes:
    data = io.BytesIO()
    np.save(data, array)
    return data.getvalue()
