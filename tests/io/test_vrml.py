"""VRML gives what a viewer would draw."""

import gzip

import pytest
from forms import BLUE, GREEN, RED, WHITE, quarters, read_as, shown

from scan3d import ReadError

ONE = "#VRML V1.0 ascii\n"
TWO = "#VRML V2.0 utf8\n"
FACE = "coordIndex [0 1 2 -1]"
UV = "point [.1 .9, .2 .9, .1 .8]"  # at the top left


@pytest.fixture
def read(tmp_path):
    quarters(tmp_path / "q.png")
    return lambda text: read_as(tmp_path / "a.wrl", text)


def corners(height):
    return f"point [0 0 {height},1 0 {height},0 1 {height}]"


def shape(height=0, appearance="", fields=""):
    faces = f"IndexedFaceSet {{ coord Coordinate {{ {corners(height)} }} {FACE} {fields} }}"
    return f"Shape {{ geometry {faces} appearance Appearance {{ {appearance} }} }}\n"


def old_shape(height=0):
    return f"Separator {{ Coordinate3 {{ {corners(height)} }} IndexedFaceSet {{ {FACE} }} }}\n"


def heights(mesh):
    return mesh.points[mesh.triangles[:, 0], 2].tolist()


@pytest.mark.parametrize(
    ("scene", "drawn"),
    [
        (f"Switch {{ whichChoice 1 choice [ {shape(1)} {shape(2)} ] }}", [2]),
        (f"Switch {{ choice [ {shape(1)} {shape(2)} ] whichChoice 0 }}", [1]),
        (f"Switch {{ choice [ {shape(1)} ] }}", []),
        (f"Switch {{ whichChoice 5 choice [ {shape(1)} ] }}", []),
        (f"Switch {{ choice DEF 3D_scan {shape(1)} }} USE 3D_scan", [1]),
        (f"LOD {{ range [10] level [ {shape(1)} {shape(2)} ] }}", [1]),
        (f"Collision {{ proxy {shape(1)} children {shape(2)} }}", [2]),
        (f'Script {{ field SFNode held {shape(1)} url "javascript: f() {{" }}', []),
        (f"Transform {{ translation 0 0 3 ROUTE a.b TO c.d children {shape(1)} }}", [4]),
        (f"PROTO Unused [ field SFNode part {shape(1)} ] {{ {shape(2)} }}", []),
        (f"PROTO Two [] {{ {shape(1)} {shape(2)} }} Two {{}}", [1]),
        (f'EXTERNPROTO Far [ field SFInt32 n ] "far.wrl#Far" {shape(1)}', [1]),
    ],
    ids=range(12),
)
def test_what_vrml_2_draws(scene, drawn, read):
    assert heights(read(TWO + shape(9) + scene)) == [9, *drawn]


@pytest.mark.parametrize(
    ("scene", "drawn"),
    [
        (f"Switch {{ whichChild 1 {old_shape(1)} {old_shape(2)} }}", [2, 9]),
        (f"Switch {{ whichChild -3 {old_shape(1)} {old_shape(2)} }}", [1, 2, 9]),
        (f"Switch {{ {old_shape(1)} }}", [9]),
        ("Switch { whichChild 0 Translation { translation 0 0 1 } }", [10]),
        ("Separator { Translation { translation 0 0 1 } }", [9]),
        ("TransformSeparator { Translation { translation 0 0 1 } }", [9]),
        (f"LOD {{ range [10] {old_shape(1)} {old_shape(2)} }}", [1, 9]),
    ],
    ids=range(7),
)
def test_what_vrml_1_draws(scene, drawn, read):
    assert heights(read(f"{ONE}Separator {{ {scene} {old_shape(9)} }}")) == drawn


def test_a_prototype_is_drawn_where_it_is_used_with_its_fields(read):
    scene = f"""
        PROTO Lifted [ field SFVec3f by 0 0 1 exposedField MFNode parts [ {shape(10)} ] ]
            {{ Transform {{ translation IS by children IS parts }} }}
        PROTO Outer [ field SFVec3f shift 0 0 5 ] {{ Lifted {{ by IS shift }} }}
        Lifted {{}} Lifted {{ by 0 0 2 parts {shape(20)} }} Outer {{}}
    """
    assert heights(read(TWO + scene)) == [11, 22, 15]


def test_a_node_from_another_file_adds_a_note(read):
    assert "Far" in read(f'{TWO}EXTERNPROTO Far [] "far.wrl" Far {{}} {shape()}').notes[0]


def test_an_inline_part_is_read_in_its_place(read, tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/a b.wrl").write_text(f'{TWO}{shape(1)} Inline {{ url "c.wrl" }}')
    (tmp_path / "parts/c.wrl").write_bytes(gzip.compress((ONE + old_shape(2)).encode()))
    inline = 'Inline { url [ "lost.wrl", "parts/a%20b.wrl" ] }'
    mesh = read(f"{TWO}{shape()} Transform {{ translation 0 0 10 children {inline} }}")
    assert heights(mesh) == [0, 11, 12]
    assert not mesh.notes
    assert heights(read(f'{ONE}Separator {{ WWWInline {{ name "parts/c.wrl" }} }}')) == [2]


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("lost.wrl", "Inline part, but lost.wrl"),
        ("../b.wrl", "--allow-outside"),
        ("a.wrl", "limit"),
    ],
)
def test_an_inline_part_that_cannot_be_read_is_an_error(url, message, tmp_path):
    (tmp_path / "scan").mkdir()
    (tmp_path / "b.wrl").write_text(TWO + shape())
    with pytest.raises(ReadError, match=message):
        read_as(tmp_path / "scan/a.wrl", f'{TWO}{shape()} Inline {{ url "{url}" }}')


def test_prototypes_that_multiply_are_stopped(read):
    doubling = "".join(
        f"PROTO P{i + 1} [] {{ Group {{ children [ P{i} {{}} P{i} {{}} ] }} }}\n" for i in range(40)
    )
    with pytest.raises(ReadError, match="parts is past the limit"):
        read(TWO + doubling + "P40 {}")


@pytest.mark.parametrize(
    ("texture", "transform", "colour"),
    [
        ("", "translation .5 0", GREEN),
        ("", "scale 1 .25", BLUE),
        ("", "translation .2 0 scale 2 1", GREEN),  # the shift is scaled too
        ("", "rotation 1.5708 center -.5 -.5", BLUE),
        ("", "translation 1 1", RED),
        ("repeatS FALSE", "translation 1 1", GREEN),
        ("repeatT FALSE", "translation -1 -1", BLUE),
    ],
)
def test_a_vrml_2_texture_transform(texture, transform, colour, read):
    image = f'texture ImageTexture {{ url "q.png" {texture} }}'
    moved = f"{image} textureTransform TextureTransform {{ {transform} }}"
    uv = f"texCoord TextureCoordinate {{ {UV} }}"
    assert shown(read(TWO + shape(0, moved, uv) + shape(1, image, uv))) == [colour, RED]


@pytest.mark.parametrize(
    ("texture", "transforms", "colour"),
    [
        ("", ["translation .5 -.5"], WHITE),
        ("", ["translation .2 0 scaleFactor 2 1"], RED),  # the shift is not scaled
        ("", ["scaleFactor 2 1", "translation .2 0"], GREEN),
        ("", ["rotation 1.5708 center .5 .5"], BLUE),
        ("wrapS CLAMP", ["translation 1 1"], GREEN),
    ],
)
def test_a_vrml_1_texture_transform(texture, transforms, colour, read):
    moves = "".join(f"Texture2Transform {{ {transform} }}" for transform in transforms)
    image = f'Texture2 {{ filename "q.png" {texture} }} TextureCoordinate2 {{ {UV} }}'
    assert shown(read(f"{ONE}Separator {{ {image} {moves} {old_shape()} }}")) == [colour]


def test_a_texture_with_no_coordinates_spans_the_bounding_box(read, tmp_path):
    quarters(tmp_path / "q[1],#2.png")
    mesh = read(TWO + shape(0, 'texture ImageTexture { url "q[1],#2.png" }'))
    assert mesh.texture.uv.tolist() == [[[0, 0], [1, 0], [0, 1]]]


def test_colours_of_faces(read):
    fields = "color Color { color [1 0 0, 0 1 0, 0 0 1] } colorPerVertex FALSE colorIndex [1]"
    assert read(TWO + shape(fields=fields)).colours.tolist() == [GREEN] * 3


@pytest.mark.parametrize(
    "points", ["0,0,0,1,0,0,0,2,0", "0,0,0 1,0,0 0,2,0", "0 0 0, # first\n 1 0 0, # 2\n0 2 0"]
)
def test_commas_part_numbers(points, read):
    mesh = read(TWO + shape().replace(corners(0), f"point [{points}]"))
    assert mesh.points.tolist() == [[0, 0, 0], [1, 0, 0], [0, 2, 0]]


@pytest.mark.parametrize(
    "scene",
    [
        shape().replace(corners(0), "point [0,5 0,5 0,5, 1,5 0,5 0,5, 0,5 1,5 0,5]"),
        shape().replace(corners(0), "point [0,5 0 0, 1,5 0 0, 0,5 1 0]"),
        f"Transform {{ translation 0,5 0 0 children {shape()} }}",
    ],
    ids=range(3),
)
def test_decimal_commas_are_named(scene, read):
    with pytest.raises(ReadError, match="decimal mark"):
        read(TWO + scene)
