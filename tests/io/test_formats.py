import gzip
import json
import struct
import zlib

import forms
import made
import numpy as np
import pytest
from PIL import Image

import scan3d
from scan3d import Camera, Mesh, RangeImage, ReadError
from scan3d.io.limits import LIMITS

CAMERA = {
    "width": 6,
    "height": 4,
    "intrinsic_matrix": [500, 0, 0, 0, 500, 0, 2.5, 1.5, 1],
    "depth_scale": 4000,
}
DEPTH = np.where(np.eye(4, 6), np.nan, 600 + np.arange(24).reshape(4, 6) / 4)
STEPS = np.nan_to_num(4 * DEPTH).astype(np.uint16)
SHOW_A_CUT = (".ply", ".stl", ".off", ".vtk", ".wrl", ".pcd", ".abs", ".bnt", ".glb", ".pts")


def same_points(a, b):
    distances = np.linalg.norm(a.reshape(-1, 1, 3) - b.reshape(1, -1, 3), axis=2)
    hausdorff = max(distances.min(0).max(), distances.min(1).max())
    return distances.shape[0] == distances.shape[1] and hausdorff < 1e-3


def depth_file(folder, name="a.png", values=STEPS, **camera):
    (folder / "camera.json").write_text(json.dumps(CAMERA | camera))
    if name.endswith("npy"):
        np.save(folder / name, values)
    else:
        Image.fromarray(values).save(folder / name)
    return folder / name


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", forms.files(0))
def test_every_form_gives_the_same_surface(name, seed, tmp_path):
    grid, triangles = forms.surface(seed)
    content, is_mesh = forms.files(seed)[name]
    (tmp_path / name).write_bytes(content)
    scan = scan3d.read(tmp_path / name)
    assert same_points(scan.points, grid)
    if is_mesh:
        true_centres = grid.reshape(-1, 3)[triangles].mean(1)
        assert same_points(scan.points[scan.triangles].mean(1), true_centres)
    elif isinstance(scan, RangeImage) and name != "grid.ply":  # whose rows run upwards
        assert scan.points == pytest.approx(grid, abs=1e-3)


@pytest.mark.parametrize("name", [name for name in forms.files(0) if name.endswith(SHOW_A_CUT)])
def test_a_file_cut_short_is_refused(name, tmp_path):
    content = forms.files(0)[name][0]
    (tmp_path / name).write_bytes(content[: int(0.85 * len(content))])
    with pytest.raises(ReadError):
        scan3d.read(tmp_path / name)


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".stl", ".glb", ".gltf", ".xyz", ".csv"])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_written_reads_back(suffix, seed, tmp_path):
    grid, triangles = forms.surface(seed)
    colours = np.random.default_rng(seed).integers(0, 256, (grid.size // 3, 3), np.uint8)
    scan3d.write(tmp_path / f"é {suffix}", Mesh(grid.reshape(-1, 3), triangles, colours=colours))
    back = scan3d.read(tmp_path / f"é {suffix}")
    assert same_points(back.points, grid)
    if suffix != ".stl":
        assert np.array_equal(np.sort(back.colours, axis=0), np.sort(colours, axis=0))


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pgm", ".npy"])
def test_depth_is_written_with_its_camera(suffix, tmp_path):
    scan = RangeImage.from_depth(DEPTH, Camera.centred(6, 4, 500, 4000))
    scan3d.write(tmp_path / f"a{suffix}", scan)
    assert scan3d.read(tmp_path / f"a{suffix}").points == pytest.approx(scan.points, nan_ok=True)


@pytest.mark.parametrize("missing", [0, np.nan, -1, np.inf, 65535])
@pytest.mark.parametrize("name", ["a.tif", "a.npy"])
def test_float_depth_takes_its_scale_and_any_mark_for_missing(name, missing, tmp_path):
    path = depth_file(tmp_path, name, np.where(STEPS, STEPS, missing).astype(np.float32))
    assert scan3d.read(path).depth == pytest.approx(DEPTH, nan_ok=True)


def test_a_mirrored_frame_is_turned_back(tmp_path):
    plain = scan3d.read(depth_file(tmp_path)).points
    mirrored = scan3d.read(depth_file(tmp_path, values=STEPS[:, ::-1], mirrored=True)).points
    assert mirrored[:, ::-1] == pytest.approx(plain, nan_ok=True)


def test_a_texas_range_image_is_orthographic_and_larger_is_nearer(tmp_path):
    fields = {
        "projection": "orthographic",
        "pixel_size": 0.32,
        "depth_scale": 3125,
        "larger_is_nearer": True,
    }
    values = np.arange(24, dtype=np.uint8).reshape(4, 6)
    points = scan3d.read(depth_file(tmp_path, "a_Range.png", values, **fields)).points
    assert points[1, 2] - points[1, 1] == pytest.approx((0.32, 0, -0.32))
    assert np.isnan(points[0, 0]).all()


@pytest.mark.parametrize(
    ("camera", "field"),
    [
        ({"width": 640}, "width"),
        ({"intrinsic_matrix": [500, 0, 0, 0, 250, 0, 2, 1, 1]}, "fy"),
        ({"depth_scale": "1,5"}, "depth_scale"),
    ],
)
def test_a_wrong_camera_names_the_field(camera, field, tmp_path):
    with pytest.raises(ReadError, match=field):
        scan3d.read(depth_file(tmp_path, **camera))


def test_depth_with_no_camera_shows_the_json_to_write(tmp_path):
    Image.fromarray(STEPS).save(tmp_path / "a.png")
    with pytest.raises(ReadError, match='"width": 6, "height": 4'):
        scan3d.read(tmp_path / "a.png")


def test_swapped_colour_and_depth_are_named(tmp_path):
    Image.new("RGB", (6, 4), "red").save(tmp_path / "c.png")
    with pytest.raises(ReadError, match="swapped"):
        scan3d.read(tmp_path / "c.png", image=depth_file(tmp_path))


@pytest.mark.parametrize("form", ["seams", "stl", "non-manifold"])
def test_an_untidy_mesh_gives_the_tidy_ones_stripes(form, tmp_path):
    mesh = made.mesh(1)
    path = tmp_path / ("a.stl" if form == "stl" else "a.obj")
    fins = np.c_[mesh.triangles[::50, :2], mesh.triangles[::50, 2] + 1]
    untidy = {
        "seams": scan3d.map_texture(mesh, mapping="box", size=128),
        "non-manifold": Mesh(mesh.points, np.vstack([mesh.triangles, fins[:-1]])),
    }
    scan3d.write(path, untidy.get(form, mesh))
    found = scan3d.process(path).stripes().distance
    expected = scan3d.process(mesh).stripes().distance
    assert np.nanmedian(np.abs(found - expected)) < 0.3


@pytest.mark.parametrize(
    "named", ["../secret.png", "{outside}", "link.png", "http://127.0.0.1:9/secret.png"]
)
def test_a_texture_outside_the_scans_folder_is_not_read(named, tmp_path):
    folder = tmp_path / "scan"
    folder.mkdir()
    Image.new("RGB", (2, 2)).save(tmp_path / "secret.png")
    if named == "link.png":
        (folder / named).symlink_to(tmp_path / "secret.png")
    (folder / "a.mtl").write_text(
        f"newmtl m\nmap_Kd {named.format(outside=tmp_path / 'secret.png')}\n"
    )
    (folder / "a.obj").write_text(
        "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"
    )
    scan = scan3d.read(folder / "a.obj")
    assert scan.texture is None and "--allow-outside" in scan.notes[0]
    allowed = scan3d.read(folder / "a.obj", allow_outside=True)
    assert (allowed.texture is None) == named.startswith("http")


def png_of_size(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + header
        + struct.pack(">I", zlib.crc32(header))
        + b"\0\0\0\0IDAT"
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.ply",
            b"ply\nformat ascii 1.0\nelement vertex 4000000000\nproperty float x\nend_header\n",
        ),
        ("a.png", png_of_size(11000)),
        ("b.png", png_of_size(90000)),
        ("a.wrl", b"#VRML V2.0\n" + b"Group {" * 99),
        ("a.abs.gz", gzip.compress(bytes(1 << 21))),
    ],
    ids=["points", "pixels", "more pixels", "nesting", "unpacked"],
)
def test_input_past_a_limit_is_refused(name, content, tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "bytes", 1 << 20)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ReadError, match="past the limit"):
        scan3d.read(tmp_path / name)
