"""A gzipped file is listed and read as it is unpacked."""

import gzip

import made
import numpy as np
import pytest

import scan3d
from scan3d.io.images import write_picture

TEXTURED_VRML = b"""#VRML V2.0 utf8
Shape {
  appearance Appearance { texture ImageTexture { url "skin.png" } }
  geometry IndexedFaceSet { coord Coordinate { point [0 0 0, 1 0 0, 0 1 0] } coordIndex [0 1 2] }
}"""


def pack(path, name):
    packed = gzip.compress(path.read_bytes())
    path.unlink()
    path.with_name(name).write_bytes(packed)
    return path.with_name(name)


def listed(folder):
    return [item.path for item in scan3d.list_inputs(folder)]


@pytest.mark.parametrize("suffix", [".csv", ".txt", ".xyz", ".ply", ".obj", ".npy"])
def test_a_packed_scan_in_a_folder(suffix, tmp_path):
    scan = made.truth(0, sensor="consumer").scan
    path = tmp_path / f"a{suffix}"
    if suffix in (".csv", ".txt"):
        np.savetxt(path, scan.points[100], delimiter=",")
    else:
        scan3d.write(path, scan)
    plain = scan3d.read(path)

    packed = pack(path, f"a{suffix}.gz")
    assert listed(tmp_path) == [packed]
    assert np.array_equal(scan3d.read(packed).points, plain.points, equal_nan=True)


@pytest.mark.parametrize("name", ["a.wrl", "a.wrz", "a.wrl.gz"])
def test_the_texture_of_a_packed_scan_is_no_input(name, tmp_path):
    write_picture(tmp_path / "skin.png", np.zeros((8, 8, 3), np.uint8))
    (tmp_path / name).write_bytes(gzip.compress(TEXTURED_VRML))
    assert listed(tmp_path) == [tmp_path / name]
