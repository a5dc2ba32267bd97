"""Mutated files raise only our errors. SCAN3D_MUTATIONS sets how many of each form are tried."""

import os

import forms
import numpy as np
import pytest

import scan3d
from scan3d.io.cameras import camera_json, read_camera
from scan3d.io.landmarks import LANDMARK_SUFFIXES

SCRAPS = b'-1 999999999 nan 1e400 \n \xff\xff\xff\x7f \0 { " 0'.split(b" ")


def refusals(path, read):
    """How many mutations of the file are refused with its name."""
    rng = np.random.default_rng(0)
    content = path.read_bytes()
    count = 0
    for _ in range(int(os.environ.get("SCAN3D_MUTATIONS", "60"))):
        data = bytearray(content)
        for _ in range(rng.integers(1, 4)):
            at = int(len(data) * rng.random() ** 2)  # most often in the header
            length = rng.choice([0, 1, 1, 4, 30, 9999])
            scrap = rng.bytes(1) if rng.random() < 0.4 else SCRAPS[rng.integers(len(SCRAPS))]
            data[at : at + length] = scrap
        path.write_bytes(data)
        try:
            read(path)
        except scan3d.Scan3dError as error:
            count += str(error).startswith(f"{path}: ")
    return count


@pytest.mark.parametrize("name", forms.files(0))
def test_scans(name, tmp_path):
    (tmp_path / name).write_bytes(forms.files(0)[name][0])
    assert refusals(tmp_path / name, scan3d.read)


@pytest.mark.parametrize("suffix", LANDMARK_SUFFIXES)
def test_landmarks(suffix, tmp_path):
    scan3d.write_landmarks(tmp_path / f"l{suffix}", dict(zip(("prn", "n", "sn"), np.eye(3))))
    assert refusals(tmp_path / f"l{suffix}", scan3d.read_landmarks)


def test_cameras(tmp_path):
    (tmp_path / "c.json").write_bytes(camera_json(scan3d.Camera.centred(6, 4, 500)))
    assert refusals(tmp_path / "c.json", read_camera)


def test_manifests(tmp_path):
    (tmp_path / "m.csv").write_text("path,subject,units\nin/a.ply,007,mm\nb.png,Jo,\n")
    assert refusals(tmp_path / "m.csv", lambda path: scan3d.list_inputs([path]))


@pytest.mark.parametrize("suffix", [".png", ".pgm", ".npy"])
def test_depth(suffix, tmp_path):
    scan = scan3d.RangeImage.from_depth(np.full((4, 6), 600.0), scan3d.Camera.centred(6, 4, 500))
    scan3d.write(tmp_path / f"d{suffix}", scan)
    assert refusals(tmp_path / f"d{suffix}", scan3d.read)


@pytest.mark.parametrize("bracket", [b"(", b")", b"{", b"}"])
def test_an_array_header_with_a_lost_bracket(bracket, tmp_path):
    path = tmp_path / "d.npy"
    np.save(path, np.ones((4, 6)))
    path.write_bytes(path.read_bytes().replace(bracket, b" ", 1))
    with pytest.raises(scan3d.ReadError, match="not a sound NPY"):
        scan3d.read(path)


FRACTIONAL_INDEX = {
    ".off": "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1.5 2\n",
    ".obj": "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2.5 3\n",
    ".wrl": "#VRML V2.0 utf8\nIndexedFaceSet { coord Coordinate { point [0 0 0, 1 0 0, 0 1 0] }"
    " coordIndex [0 1.5 2] }",
    ".vtk": "# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 3 float\n"
    "0 0 0 1 0 0 0 1 0\nPOLYGONS 1 4\n3 0 1.5 2\n",
    ".ply": "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\n"
    "property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    "0 0 0\n1 0 0\n0 1 0\n3 0 1.5 2\n",
}


@pytest.mark.parametrize("suffix", FRACTIONAL_INDEX)
def test_an_index_with_a_fraction_is_refused(suffix, tmp_path):
    path = tmp_path / f"a{suffix}"
    path.write_text(FRACTIONAL_INDEX[suffix].replace(".5", ""))
    assert len(scan3d.read(path).triangles) == 1
    path.write_text(FRACTIONAL_INDEX[suffix])
    with pytest.raises(scan3d.ReadError, match=path.name):
        scan3d.read(path)
