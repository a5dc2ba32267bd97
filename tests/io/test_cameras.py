import json
from dataclasses import replace

import cv2
import made
import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d import Camera, ReadError, Sitting
from scan3d.core.pose import rigid_transform, rotation_matrix, transformed
from scan3d.io.cameras import read_camera
from scan3d.io.images import write_picture
from scan3d.surface.raster import rasterise_perspective

K = [500.0, 0, 319.5, 0, 502.0, 239.5, 0, 0, 1]
OURS = {"width": 640, "height": 480, "intrinsic_matrix": K, "depth_scale": 1000}
TERMS = [0.1, -0.2, 0.001, 0.002, 0.05]
EXPECTED = Camera(640, 480, 500, 502, 319.5, 239.5, 1000, distortion=tuple(TERMS))
LENSES = {
    "mild": TERMS,
    "wide": [4.7, 3.2, 0, 0, 0.17, 5.05, 4.78, 0.89],
    "prism": [-0.2, 0.05, 0, 0, 0, 0, 0, 0, 0.01, 0, -0.01, 0],
}
REALSENSE = {"width": 640, "height": 480, "fx": 500, "fy": 502, "ppx": 319.5, "ppy": 239.5}
ROS = f"""image_width: 640
image_height: 480
camera_name: depth
camera_matrix: {{rows: 3, cols: 3, data: {K}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {TERMS}}}
rectification_matrix: {{rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}}
projection_matrix: {{rows: 3, cols: 4, data: [490, 0, 320, 0, 0, 490, 240, 0, 0, 0, 1, 0]}}
"""


def camera_of(folder, fields, name="c.json", **options):
    (folder / name).write_text(fields if isinstance(fields, str) else json.dumps(fields))
    return read_camera(folder / name, **options).camera


@pytest.mark.parametrize("lens", LENSES)
def test_rays_agree_with_opencv(lens):
    camera = replace(EXPECTED, distortion=tuple(LENSES[lens]))
    points = camera.back_project(np.full((480, 640), 700.0))[::20, ::20].reshape(-1, 3)
    pixels = cv2.projectPoints(
        points, np.zeros(3), np.zeros(3), np.reshape(K, (3, 3)), np.array(LENSES[lens], float)
    )[0]
    grid = np.dstack(np.meshgrid(np.arange(0, 640, 20), np.arange(0, 480, 20))).reshape(-1, 2)
    assert np.abs(pixels[:, 0] - grid).max() < 0.01
    assert np.abs(camera.project(points) - grid).max() < 0.01


def test_pixels_that_no_ray_reaches_are_missing():
    points = replace(EXPECTED, distortion=(-0.5, 0, 0, 0)).back_project(np.ones((480, 640)))
    assert np.isnan(points[0, 0]).all() and np.isfinite(points[240, 320]).all()


def test_a_face_at_the_edge_of_a_wide_lens_keeps_its_size(tmp_path):
    truth = made.truth(0)
    camera = replace(EXPECTED, depth_scale=10000, distortion=tuple(LENSES["wide"]))
    points = transformed(
        rigid_transform(rotation_matrix(np.radians([0, 20, 0])), np.zeros(3)),
        truth.head.points - (0, 0, 450),
    )
    depth = rasterise_perspective(points, truth.head.triangles, camera).depth
    scan3d.write(tmp_path / "a.png", scan3d.RangeImage.from_depth(depth, camera))
    true = np.linalg.norm(truth.landmarks["ex_r"] - truth.landmarks["ex_l"])
    found = scan3d.process(tmp_path / "a.png").distance("ex_r", "ex_l").value
    assert found == pytest.approx(true, abs=2.5)


@pytest.mark.parametrize(
    "fields",
    [
        OURS | {"distortion_coefficients": TERMS, "serial": 1234, "fps": 30, "made by": "us"},
        OURS | {"Distortion_Coefficients": [TERMS], "_k9": 1, "binning_x": 0},
        REALSENSE | {"model": "distortion.brown_conrady", "coeffs": TERMS, "depth_scale": 0.001},
        REALSENSE | {"coeffs": TERMS, "depth_scale": 0.0010000000474974513},
        {"intrinsic": OURS, "extrinsic": [1] * 16, "version_major": 1, "dist_coeffs": TERMS},
    ],
)
def test_other_programs_json_is_read(fields, tmp_path):
    assert camera_of(tmp_path, fields) == EXPECTED


def test_ros_yaml_is_read_in_its_own_units(tmp_path):
    assert camera_of(tmp_path, ROS, "c.yaml") == EXPECTED
    assert camera_of(tmp_path, ROS, "c.yaml", floats=True).depth_scale == 1


def test_opencvs_yaml_is_found_and_read_once_it_has_a_depth_scale(tmp_path):
    Image.fromarray(np.full((480, 640), 700, np.uint16)).save(tmp_path / "a.png")
    file = cv2.FileStorage(str(tmp_path / "camera.yml"), cv2.FILE_STORAGE_WRITE)
    for name, value in {
        "calibration_time": "noon",
        "image_width": 640,
        "image_height": 480,
        "camera_matrix": np.reshape(K, (3, 3)),
        "distortion_coefficients": np.array(TERMS),
        "avg_reprojection_error": 0.2,
    }.items():
        file.write(name, value)
    file.release()
    with pytest.raises(ReadError, match='"depth_scale": 1000 for millimetres'):
        scan3d.read(tmp_path / "a.png")
    with (tmp_path / "camera.yml").open("a") as text:
        text.write("depth_scale: 1000\n")
    assert scan3d.read(tmp_path / "a.png").camera == EXPECTED


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"k1": 0.1}, '"k1" is not a field'),
        ({"depth_offset": 12}, '"depth_offset" is not a field'),
        ({"mirored": True}, '"mirored" is not a field'),
        ({"depth_unit": "cm"}, '"depth_unit" is not a field'),
        ({"depth_scale": 0.1}, "10000 if one unit is 0.1 mm"),
        ({"distortion_model": "equidistant"}, "undistort"),
        ({"model": "inverse_brown_conrady", "coeffs": TERMS}, "undistort"),
        ({"distortion_coefficients": [0.1, 0.2]}, "OpenCV's order"),
        ({"projection": "spherical"}, '"projection"'),
        ({"fx": 600}, "keep one"),
        ({"intrinsic_matrix": [500, 9, 319.5, 0, 502, 239.5, 0, 0, 1]}, "must be"),
        ({"colour": OURS}, '"colour": "from_depth" is missing'),
        (
            {"colour": OURS | {"from_depth": rigid_transform(np.eye(3), (0.032, 0, 0)).tolist()}},
            "32, 0, 0",
        ),
        (
            {"colour": OURS | {"from_depth": rigid_transform(np.eye(3), (32, 0, 0)).T.tolist()}},
            "row by row",
        ),
    ],
)
def test_what_could_change_the_geometry_is_never_passed_over(fields, message, tmp_path):
    with pytest.raises(ReadError, match=message):
        camera_of(tmp_path, OURS | fields)


def test_an_8_bit_range_image_with_a_faulty_camera_is_not_taken_for_a_photo(tmp_path):
    Image.new("L", (640, 480), 90).save(tmp_path / "a.png")
    (tmp_path / "a.json").write_text(json.dumps(OURS | {"range_image": True, "k1": 0.1}))
    with pytest.raises(ReadError, match="k1"):
        scan3d.read(tmp_path / "a.png")


@pytest.fixture
def rig(tmp_path):
    """A depth image, and beside it the picture of a colour camera 45 mm away."""
    truth = scan3d.simulate(0, Sitting(sensor="phone"))
    camera = Camera.centred(480, 640, 520)
    from_depth = rigid_transform(rotation_matrix(np.radians([1, -2, 0])), (-45, 0, 2))
    view = rasterise_perspective(
        transformed(from_depth, truth.head.points), truth.head.triangles, camera
    )
    scan3d.write(tmp_path / "a.png", replace(truth.scan, colours=None))
    write_picture(tmp_path / "a_colour.png", view.colours(truth.head))
    matrix = [520, 0, camera.cx, 0, 520, camera.cy, 0, 0, 1]
    colour = {
        "width": 480,
        "height": 640,
        "intrinsic_matrix": matrix,
        "from_depth": from_depth.ravel().tolist(),
    }
    return tmp_path / "a.png", colour, truth


def test_a_colour_camera_registers_its_picture(rig):
    path, colour, truth = rig
    fields = json.loads(path.with_suffix(".json").read_text())
    path.with_suffix(".json").write_text(json.dumps(fields | {"colour": colour}))
    scan = scan3d.read(path)
    true = rasterise_perspective(truth.head.points, truth.head.triangles, scan.camera).colours(
        truth.head
    )
    on_face = np.linalg.norm(scan.points - truth.landmarks["prn"], axis=2) < 70
    assert np.abs(scan.colours[on_face] - true[on_face].astype(float)).mean() < 3
    face = scan3d.process(scan)
    assert face.aligned.texture is not None and not face.notes


def test_another_cameras_picture_is_left_out_with_a_note(rig):
    face = scan3d.process(rig[0])
    assert face.aligned.texture is None and face.mesh.colours is None
    assert "picture was left out" in face.notes[0]


def test_a_picture_of_another_shape_is_not_dropped_in_silence(rig):
    picture = rig[0].with_name("a_colour.png")
    Image.new("RGB", (1920, 1080)).save(picture)
    assert "1920x1080" in scan3d.read(rig[0]).notes[0]
    with pytest.raises(ReadError, match="not registered"):
        scan3d.read(rig[0], image=picture)
