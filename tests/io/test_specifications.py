"""What OBJ, PCD, OFF and STL allow, and what holds for every format."""

import codecs
import gzip
import hashlib
import re
import struct

import forms
import numpy as np
import pytest
from forms import BLUE, GREEN, RED, WHITE, quarters, read_as, shown
from PIL import Image

import scan3d
from scan3d import ReadError

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
VERTICES = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
TOP_LEFT = "vt .1 .9\nvt .2 .9\nvt .1 .8\n"
FACE = "f 1/1 2/2 3/3\n"
COLOUR = [200, 100, 50]
PACKED_COLOUR = 200 << 16 | 100 << 8 | 50
TEXT_FORMS = [
    "text.ply", "plain.obj", "text.stl", "a.off", "text.vtk", "text.pcd", "a.abs", "a.xyz"
]  # fmt: skip


@pytest.fixture
def folder(tmp_path):
    quarters(tmp_path / "q.png")
    return tmp_path


def read_obj(folder, library, uv=TOP_LEFT, faces="usemtl a\n" + FACE, mtllib="a.mtl"):
    (folder / "a.mtl").write_bytes(library.encode())
    return read_as(folder / "a.obj", f"mtllib {mtllib}\n{VERTICES}{uv}{faces}")


@pytest.mark.parametrize(
    ("statement", "colour"),
    [
        ("-o 0.5 0 0 -s 1 1 1 q.png", GREEN),
        ("-o 0.5 q.png", GREEN),
        ("-o 0 -5e-1 q.png", BLUE),
        ("-o 0,5 0,5 q.png", WHITE),
        ("-s 4.5 q.png", GREEN),
        ("-o .2 0 -s 2 1 q.png", RED),  # the offset is not scaled
        ("-o 1 q.png", RED),
        ("-clamp on -o 1 q.png", GREEN),
        ("-blendu off -mm 0 1 -imfchan r -bm 1 -t 0 0 0 -o .5 q.png", GREEN),
        ("q.png # the skin", RED),
        ("q.png\n#map_Kd old.png\n  # map_Kd older.png", RED),
        ('"q.png"', RED),
    ],
)
def test_a_materials_picture_and_options(statement, colour, folder):
    mesh = read_obj(folder, f"newmtl a\nmap_Kd {statement}\n")
    assert shown(mesh) == [colour]
    assert not mesh.notes


@pytest.mark.parametrize("name", ["q.tga", "q.gif", "scan #1.png", "2 of 3.png", "-s.png"])
def test_a_textures_format_and_name(name, folder):
    quarters(folder / name)
    assert shown(read_obj(folder, f"\ufeffnewmtl a\r\nmap_Kd -s 1 1 1 {name}\r\n")) == [RED]


@pytest.mark.parametrize(
    "mtllib",
    [
        "a.mtl b.mtl",
        "b.mtl a.mtl # two",
        "my scan #2.mtl",
        "a.mtl my scan #2.mtl",
        '"my scan #2.mtl" a.mtl',
        "a.mtl\nmtllib b.mtl",
    ],
)
def test_material_libraries(mtllib, folder):
    for name in "b.mtl", "my scan #2.mtl":
        (folder / name).write_text("newmtl a\nmap_Kd q.png\n")
    mesh = read_obj(folder, "newmtl other\n", mtllib=mtllib)
    assert shown(mesh) == [RED]
    assert not mesh.notes


def test_each_material_has_its_own_options_on_one_picture(folder):
    library = "newmtl Material #1\nmap_Kd q.png\nnewmtl Material #2\nmap_Kd -o .5 q.png\n"
    faces = f"usemtl Material #2\n{FACE}usemtl Material #1\n{FACE}"
    mesh = read_obj(folder, library, faces=faces)
    assert shown(mesh) == [GREEN, RED]
    assert mesh.texture.image.shape == (32, 32, 3)


def test_a_face_with_no_coordinates_takes_no_other_faces_colour(folder):
    mesh = read_obj(folder, "newmtl a\nmap_Kd q.png", faces=f"usemtl a # skin\n{FACE}f 1 2 3\n")
    assert shown(mesh) == [RED, [128] * 3]


def test_v_is_optional_in_a_texture_coordinate(folder):
    mesh = read_obj(folder, "newmtl a\nmap_Kd q.png", uv="vt .25\nvt .5 .75 0\nvt 1\n")
    assert mesh.texture.uv.tolist() == [[[0.25, 0], [0.5, 0.75], [1, 0]]]


def test_a_backslash_continues_a_line_but_not_a_comment(tmp_path):
    text = "# C:\\scans\\\nv 0 0 0 # first\nv 1 \\\n0 0\nv 0 1 0\nf 1 2 3 # v\n"
    assert read_as(tmp_path / "a.obj", text).points.tolist() == TRIANGLE


@pytest.mark.parametrize("suffix", [".obj", ".ply", ".wrl", ".gltf", ".off"])
def test_exif_turns_a_photo_and_not_a_texture(suffix, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # a quarter turn
    quarters(tmp_path / "a.jpg", exif=exif, quality=100)
    gltf = forms.Gltf(
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        textures=[{"source": 0}],
        images=[{"uri": "a.jpg"}],
    )
    uv = gltf.array(np.full((3, 2), 0.1))
    gltf.add({"POSITION": gltf.array(TRIANGLE), "TEXCOORD_0": uv}, material=0)
    rows = "0 0 0 .1 .9\n1 0 0 .1 .9\n0 1 0 .1 .9\n3 0 1 2\n"
    rest = "property float s\nproperty float t\nelement face 1\nproperty list uchar int v\n"
    texts = {
        ".obj": VERTICES + TOP_LEFT + FACE,
        ".ply": forms.ply_header("ascii", TRIANGLE, rest) + rows,
        ".off": "STOFF\n3 1 0\n" + rows,
        ".gltf": gltf.text(),
        ".wrl": "#VRML V2.0 utf8\nShape { geometry IndexedFaceSet { coordIndex [0 1 2] "
        "coord Coordinate { point [0 0 0, 1 0 0, 0 1 0] } "
        "texCoord TextureCoordinate { point [.1 .9, .1 .9, .1 .9] } } }",
    }
    assert shown(read_as(tmp_path / f"a{suffix}", texts[suffix]))[0] == pytest.approx(RED, abs=9)
    assert scan3d.read(tmp_path / "a.jpg").pixels[2, 2].tolist() == pytest.approx(BLUE, abs=9)


def pcd_body(encoding):
    """Three points of x, y, z and a packed colour."""
    columns = [*np.array(TRIANGLE, "<f4").T, np.full(3, PACKED_COLOUR, "<u4")]
    if encoding == "ascii":
        return "".join(f" {x}\t{y}  {z} {PACKED_COLOUR}\r\n" for x, y, z in TRIANGLE).encode()
    if encoding == "binary":
        return np.rec.fromarrays(columns).tobytes()
    literal_runs = b"".join(b"\x0b" + column.tobytes() for column in columns)  # the simplest LZF
    return struct.pack("<II", len(literal_runs), 48) + literal_runs


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
@pytest.mark.parametrize(
    "header",
    [
        "VERSION .6\nFIELDS x y z rgb\nSIZE 4 4 4 4\nTYPE F F F U\nCOUNT 1 1 1 1\nPOINTS 3",
        "VERSION 0.7\nFIELDS x y z rgba\nSIZE 4 4 4 4\nTYPE F F F U\nWIDTH 3\nHEIGHT 1",
        "# .PCD v.5 é\nCOLUMNS x y z rgb\nPOINTS 3",
    ],
    ids=["0.6", "no count", "0.5"],
)
def test_pcd_headers(header, encoding, tmp_path):
    cloud = read_as(
        tmp_path / "a.pcd", f"{header}\nDATA {encoding}\n".encode() + pcd_body(encoding)
    )
    assert cloud.points.tolist() == TRIANGLE
    assert cloud.colours.tolist() == [COLOUR] * 3
    assert cloud.viewpoint is None


def test_pcd_fields_of_several_values_and_colours_as_floats(tmp_path):
    as_float = np.array(PACKED_COLOUR, "<u4").view("<f4")
    header = "FIELDS _ x y z _ rgb\nSIZE 1 8 8 8 1 4\nTYPE U F F F U F\nCOUNT 2 1 1 1 1 1\nPOINTS 1"
    cloud = read_as(tmp_path / "a.pcd", f"{header}\nDATA ascii\n9 9 1 2 3 9 {as_float:.9g}\n")
    assert cloud.points.tolist() == [[1, 2, 3]]
    assert cloud.colours.tolist() == [COLOUR]


@pytest.mark.parametrize("is_organised", [False, True])
def test_a_pcd_viewpoint_is_kept(is_organised, tmp_path):
    text = forms.files(0)["text.pcd"][0].replace(b"VIEWPOINT 0 0 0", b"VIEWPOINT 1 -2 3e+0")
    text = text if is_organised else re.sub(rb"HEIGHT \d+", b"HEIGHT 1", text)
    assert read_as(tmp_path / "a.pcd", text).viewpoint.tolist() == [1, -2, 3]


@pytest.mark.parametrize(
    ("keyword", "rest", "colour"),
    [
        ("NCOFF\n", "0 0 1 200 100 50 255", COLOUR),
        ("CNOFF\n", "0 0 1 200 100 50", COLOUR),
        ("STCNOFF\n", "0 0 1 200 100 50 255 .5 .5", COLOUR),
        ("CSTOFF ", "1.0 0 0 1 .5 .5", RED),
        ("COFF\n", "7", None),
        ("NOFF\n", "0 0 1", None),
        ("nOFF\n3\n", "", None),
        ("OFF", "", None),
        ("", "", None),
    ],
)
def test_off_keywords(keyword, rest, colour, tmp_path):
    vertices = "".join(f"{x} {y} {z} {rest}\n" for x, y, z in TRIANGLE)
    mesh = read_as(tmp_path / "a.off", f"{keyword}3 1 0\n{vertices}3 0 1 2\n")
    assert mesh.points.tolist() == TRIANGLE
    assert mesh.colours is None if colour is None else mesh.colours.tolist() == [colour] * 3


def test_off_with_a_fourth_coordinate(tmp_path):
    mesh = read_as(tmp_path / "a.off", "4OFF\n3 1 0\n0 0 0 1\n2 0 0 2\n0 4 0 4\n3 0 1 2\n")
    assert mesh.points.tolist() == TRIANGLE


def binary_stl(stated, header=b"solid"):
    facets = [struct.pack("<12fH", 0, 0, 1, *np.ravel(TRIANGLE) + i, 0) for i in range(2)]
    return header.ljust(80) + struct.pack("<I", stated) + b"".join(facets)


@pytest.mark.parametrize(
    "padding", [bytes(328), bytes(100), b"\xff" * 50, b"\x1a", b"\r\nendsolid".ljust(50)], ids=len
)
def test_a_padded_binary_stl(padding, tmp_path):
    mesh = read_as(tmp_path / "a.stl", binary_stl(2) + padding)
    assert mesh.points[mesh.triangles].tolist() == [TRIANGLE, (np.array(TRIANGLE) + 1).tolist()]


def test_facets_past_the_stated_count_are_not_taken_for_padding(tmp_path):
    assert len(read_as(tmp_path / "a.stl", binary_stl(0)).triangles) == 2
    with pytest.raises(ReadError, match="more triangles"):
        read_as(tmp_path / "a.stl", binary_stl(1))


@pytest.mark.parametrize("name", TEXT_FORMS)
def test_decimal_commas_are_read(name, tmp_path):
    clean = forms.files(0)[name][0]
    german = re.sub(rb"(?<=\d)\.(?=\d)", b",", clean)
    expected = read_as(tmp_path / name, clean).points
    assert np.array_equal(read_as(tmp_path / name, german).points, expected)


@pytest.mark.parametrize("vertex", ["1,234.5 0 0", "1,234 0.5 0", "1,2,3"])
def test_unclear_commas_name_the_decimal_mark(vertex, tmp_path):
    with pytest.raises(ReadError, match="decimal mark"):
        read_as(tmp_path / "a.obj", f"v {vertex}\n")


@pytest.mark.parametrize("packing", ["", ".gz"])
@pytest.mark.parametrize("name", [*TEXT_FORMS, "one.wrl", "a.gltf", "labelled.csv"])
def test_a_byte_order_mark_changes_only_the_digest(name, packing, tmp_path):
    clean = forms.files(0)[name][0]
    marked = codecs.BOM_UTF8 + clean
    scan = read_as(tmp_path / (name + packing), gzip.compress(marked) if packing else marked)
    assert np.array_equal(scan.points, read_as(tmp_path / name, clean).points)
    assert scan.digest == hashlib.sha256(marked).hexdigest()


def test_a_binary_stl_may_start_with_a_byte_order_mark(tmp_path):
    assert len(read_as(tmp_path / "a.stl", binary_stl(2, codecs.BOM_UTF8)).triangles) == 2


@pytest.mark.parametrize(
    ("scan", "photo"),
    [
        ("02463d546.abs", "02463d547.ppm"),
        ("02463d599.abs.gz", "02463d600.ppm"),
        ("04200d08.abs", "04200d09.ppm"),
    ],
)
def test_an_frgc_photo_has_the_next_number(scan, photo, tmp_path):
    (tmp_path / scan).write_bytes(forms.files(0)["a" + scan[scan.index(".") :]][0])
    Image.new("RGB", (8, 8), "red").save(tmp_path / photo)
    Image.new("RGB", (8, 8), "blue").save(tmp_path / "90000d1.ppm")
    assert (scan3d.read(tmp_path / scan).colours == RED).all()
    assert [item.path.name for item in scan3d.list_inputs(tmp_path)] == [scan, "90000d1.ppm"]
