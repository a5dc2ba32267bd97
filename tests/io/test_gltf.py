"""glTF is read and written as its specification says."""

import codecs
import json

import numpy as np
import pytest
import trimesh
from forms import BLUE, GREEN, RED, WHITE, Gltf, quarters, read_as, shown
from PIL import Image

import scan3d
from scan3d import Cloud, Mesh, ReadError
from scan3d.core.scan import Texture
from scan3d.io.limits import LIMITS

TRIANGLE = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]])
TOP_LEFT = np.array([[0.1, 0.1], [0.2, 0.1], [0.1, 0.2]])
LINEAR = np.array([0.2, 0.1, 0.05])
SRGB = [124, 89, 63]


@pytest.fixture
def read(tmp_path):
    quarters(tmp_path / "q.png")
    return lambda file: read_as(tmp_path / "a.gltf", file.text())


def triangle(**layout):
    file = Gltf(**layout)
    file.add({"POSITION": file.array(TRIANGLE)})
    return file


def primitive(file):
    return file.layout["meshes"][0]["primitives"][0]


def textured(uv=TOP_LEFT, reference=None, **model):
    file = triangle(textures=[{"source": 0}], images=[{"uri": "q.png"}])
    model["baseColorTexture"] = {"index": 0} | (reference or {})
    file.layout["materials"] = [{"pbrMetallicRoughness": model}]
    primitive(file)["material"] = 0
    primitive(file)["attributes"]["TEXCOORD_0"] = file.array(uv)
    return file


@pytest.mark.parametrize("factor", [None, [1, 1, 1], [0.5, 0.25, 1]])
@pytest.mark.parametrize("alpha", [[], [1]])
@pytest.mark.parametrize(("kind", "top"), [("f4", 1), ("u2", 65535), ("u1", 255)])
def test_vertex_colours_are_linear_and_scaled_by_the_material(kind, top, alpha, factor, read):
    file = triangle()
    stored = np.r_[LINEAR / (factor or 1), alpha] * top
    stored = stored if kind == "f4" else stored.round()
    primitive(file)["attributes"]["COLOR_0"] = file.array([stored] * 3, kind, normalized=top > 1)
    if factor:
        file.layout["materials"] = [{"pbrMetallicRoughness": {"baseColorFactor": [*factor, 1]}}]
        primitive(file)["material"] = 0
    assert read(file).colours == pytest.approx(np.array([SRGB] * 3), abs=kind == "u1")


def test_the_factor_and_even_vertex_colours_tint_the_texture(read):
    assert shown(read(textured(TOP_LEFT + 0.5, baseColorFactor=[*LINEAR, 1]))) == [SRGB]
    file = textured(TOP_LEFT + 0.5)
    primitive(file)["attributes"]["COLOR_0"] = file.array([LINEAR] * 3)
    assert shown(read(file)) == [SRGB]


def test_a_flat_material_is_not_a_scans_colour(read):
    file = triangle(materials=[{"pbrMetallicRoughness": {"baseColorFactor": [*LINEAR, 1]}}])
    primitive(file)["material"] = 0
    assert read(file).colours is None


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2"])
def test_normalised_integers_are_fractions(kind, read):
    top = np.iinfo(kind).max
    file = textured()
    file.layout["extensionsRequired"] = ["KHR_mesh_quantization"]
    primitive(file)["attributes"] = {
        "POSITION": file.array(TRIANGLE * top, kind, normalized=True),
        "TEXCOORD_0": file.array((TOP_LEFT + np.array([0.5, 0])) * top, kind, normalized=True),
    }
    mesh = read(file)
    assert mesh.points.tolist() == TRIANGLE.tolist()
    assert shown(mesh) == [GREEN]


def test_plain_integers_are_interleaved_with_other_values(read):
    file = triangle(nodes=[{"mesh": 0, "scale": [0.5, 0.5, 0.5]}])
    rows = np.c_[np.full((3, 2), 77), -2 * TRIANGLE, np.full(3, 99)].astype("<i2")
    view = file.view(rows.tobytes()[:-2], byteStride=12)
    file.layout["accessors"][0] |= {"bufferView": view, "byteOffset": 4, "componentType": 5122}
    assert read(file).points.tolist() == (-TRIANGLE).tolist()


@pytest.mark.parametrize(
    ("transform", "colour"),
    [
        ({"offset": [0.5, 0]}, GREEN),
        ({"offset": [0, 0.5]}, BLUE),
        ({"scale": [4.5, 4.5]}, WHITE),
        ({"rotation": np.pi / 2}, BLUE),
        ({"rotation": np.pi / 2, "scale": [4.5, 1], "offset": [0.5, 0]}, GREEN),
    ],
)
def test_a_texture_transform(transform, colour, read):
    file = textured(reference={"extensions": {"KHR_texture_transform": transform}})
    file.layout["extensionsRequired"] = ["KHR_texture_transform"]
    assert shown(read(file)) == [colour]


@pytest.mark.parametrize(
    "reference", [{"texCoord": 1}, {"extensions": {"KHR_texture_transform": {"texCoord": 1}}}]
)
def test_the_texture_chooses_its_coordinates(reference, read):
    file = textured(reference=reference)
    assert "TEXCOORD_1" in read(file).notes[0]
    primitive(file)["attributes"]["TEXCOORD_1"] = file.array(TOP_LEFT + 0.5)
    assert shown(read(file)) == [WHITE]


@pytest.mark.parametrize(
    ("sampler", "shift", "colour"),
    [
        ({}, 1, RED),
        ({"wrapS": 33071}, 1, GREEN),
        ({"wrapT": 33071}, 2, BLUE),
        ({"wrapS": 33648, "wrapT": 33648}, 1, WHITE),
        ({"wrapS": 33648, "wrapT": 33648}, -2, RED),
    ],
)
def test_wrap_modes(sampler, shift, colour, read):
    file = textured(TOP_LEFT + shift)
    file.layout |= {"samplers": [sampler], "textures": [{"source": 0, "sampler": 0}]}
    assert shown(read(file)) == [colour]


def test_older_materials_and_webp_pictures_in_a_buffer(read, tmp_path):
    quarters(tmp_path / "q.webp", lossless=True)
    file = textured()
    older = {"KHR_materials_pbrSpecularGlossiness": {"diffuseTexture": {"index": 0}}}
    file.layout |= {
        "materials": [{"extensions": older}],
        "textures": [{"extensions": {"EXT_texture_webp": {"source": 0}}}],
        "images": [{"bufferView": file.view((tmp_path / "q.webp").read_bytes())}],
        "extensionsRequired": [*older, "EXT_texture_webp"],
    }
    assert shown(read(file)) == [RED]


def test_each_part_keeps_its_own_picture_or_colour(read, tmp_path):
    Image.new("RGB", (2, 2), "blue").save(tmp_path / "b é.png")
    file = textured()
    file.layout["images"].append({"uri": "b%20%C3%A9.png"})
    file.layout["textures"].append({"source": 1})
    file.layout["materials"].append({"pbrMetallicRoughness": {"baseColorTexture": {"index": 1}}})
    file.add({"POSITION": 0, "TEXCOORD_0": file.array(np.ones((3, 2)))}, material=1)
    file.add({"POSITION": 0, "COLOR_0": file.array([LINEAR] * 3)})
    assert shown(read(file)) == [RED, BLUE, SRGB]


@pytest.mark.parametrize(
    ("name", "message"),
    [("ACME_bends", "ACME_bends"), ("KHR_draco_mesh_compression", "without Draco")],
)
def test_only_a_required_extension_is_an_error(name, message, read):
    assert len(read(triangle(extensionsUsed=[name])).triangles) == 1
    with pytest.raises(ReadError, match=message):
        read(triangle(extensionsUsed=[name], extensionsRequired=[name]))


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize(
    ("mode", "triangles"), [(5, [[0, 1, 2], [2, 1, 3]]), (6, [[0, 1, 2], [0, 2, 3]])]
)
def test_strips_and_fans_are_surface_and_lines_are_not(mode, triangles, is_indexed, read):
    file = Gltf()
    indices = {"indices": file.array([3, 2, 1, 0], "u1")} if is_indexed else {}
    file.add({"POSITION": file.array(np.eye(4, 3))}, mode=mode, **indices)
    file.add({"POSITION": file.array(TRIANGLE)}, mode=3)
    mesh = read(file)
    assert len(mesh.points) == 4
    assert (3 - mesh.triangles if is_indexed else mesh.triangles).tolist() == triangles


def test_only_the_default_scene_is_read_through_its_transforms(read):
    quarter_turn = [0, 0, 0.5**0.5, 0.5**0.5]
    shift = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 10, 20, 30, 1]
    nodes = [
        {"mesh": 0},
        {"matrix": shift, "children": [2]},
        {"mesh": 0, "rotation": quarter_turn, "scale": [2, 3, -1], "translation": [0, 0, 1]},
    ]
    mesh = read(triangle(nodes=nodes, scenes=[{"nodes": [0]}, {"nodes": [1]}], scene=1))
    assert mesh.points == pytest.approx(np.array([[10, 20, 31], [10, 22, 31], [7, 20, 31]]))
    assert mesh.triangles.tolist() == [[2, 1, 0]]  # a mirror turns the winding


def test_a_sparse_morph_target_counts_at_its_default_weight(read):
    file = triangle()
    sparse = {
        "count": 1,
        "indices": {"bufferView": file.view(b"\2"), "componentType": 5121},
        "values": {"bufferView": file.view(np.array([0, 0, 4], "<f4").tobytes())},
    }
    target = {"componentType": 5126, "count": 3, "type": "VEC3", "sparse": sparse}
    file.layout["accessors"].append(target)
    primitive(file)["targets"] = [{"POSITION": 1}]
    assert read(file).points.tolist() == TRIANGLE.tolist()
    file.layout["meshes"][0]["weights"] = [0.5]
    assert read(file).points.tolist() == [[0, 0, 0], [1, 0, 0], [0, 1, 2]]


def test_a_skinned_mesh_follows_its_joints_and_not_its_node(read):
    nodes = [{"mesh": 0, "skin": 0, "scale": [9, 9, 9]}, {"translation": [0, 0, 8]}, {}]
    file = triangle(nodes=nodes, scenes=[{"nodes": [0, 1, 2]}])
    bind = np.eye(4)
    bind[2, 3] = -2
    binds = file.array([bind.T.ravel(), np.eye(4).ravel()])
    file.layout["skins"] = [{"joints": [1, 2], "inverseBindMatrices": binds}]
    primitive(file)["attributes"] |= {
        "JOINTS_0": file.array([[0, 1, 0, 0]] * 3, "u1"),
        "WEIGHTS_0": file.array([[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 1, 0, 0]]),
    }
    assert read(file).points.tolist() == [[0, 0, 6], [1, 0, 3], [0, 1, 0]]


def test_a_buffer_may_start_like_a_byte_order_mark(read, tmp_path):
    first = np.frombuffer(codecs.BOM_UTF8 + b"\x3f", "<f4")[0]
    file = Gltf(buffers=[{"byteLength": 36, "uri": "a.bin"}])
    file.add({"POSITION": file.array(TRIANGLE + first)})
    with pytest.raises(ReadError, match=r"a\.bin is not in"):
        read(file)
    (tmp_path / "a.bin").write_bytes(file.data)
    assert read(file).points[0, 0] == first


def test_sizes_are_checked_before_they_are_read(read, monkeypatch):
    file = triangle()
    file.layout["accessors"][0] = {"componentType": 5126, "count": 10**9, "type": "VEC3"}
    with pytest.raises(ReadError, match="points is past the limit"):
        read(file)
    with pytest.raises(ReadError, match="nesting is past the limit"):
        read(triangle(nodes=[{"children": [i + 1]} for i in range(99)] + [{"mesh": 0}]))
    with pytest.raises(ReadError, match="loop"):
        read(triangle(nodes=[{"mesh": 0, "children": [0]}]))
    monkeypatch.setitem(LIMITS, "triangles", 2)
    with pytest.raises(ReadError, match="triangles is past the limit"):
        read(triangle(nodes=[{"mesh": 0}] * 3, scenes=[{"nodes": [0, 1, 2]}]))


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
def test_every_level_of_colour_is_written_linear_and_reads_back(suffix, tmp_path):
    colours = np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)
    scan3d.write(tmp_path / f"a{suffix}", Cloud(colours * 1.0, colours=colours))
    back = scan3d.read(tmp_path / f"a{suffix}")
    assert isinstance(back, Cloud)
    assert np.array_equal(back.colours, colours)


def test_written_colours_are_linear_in_the_file(tmp_path):
    mesh = Mesh(TRIANGLE, [[0, 1, 2]], colours=np.array([SRGB] * 3, np.uint8))
    scan3d.write(tmp_path / "a.gltf", mesh)
    layout = json.loads((tmp_path / "a.gltf").read_text())
    colours = layout["accessors"][layout["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"]]
    assert colours["max"] == pytest.approx(LINEAR, abs=0.002)


def test_another_reader_sees_the_written_texture_and_metres(tmp_path):
    quarters(tmp_path / "q.png")
    texture = Texture(np.asarray(Image.open(tmp_path / "q.png")), TOP_LEFT[None])
    scan3d.write(tmp_path / "a.glb", Mesh(TRIANGLE, [[0, 1, 2]], texture=texture, unit="mm"))
    other = trimesh.load(tmp_path / "a.glb", force="mesh", process=False)
    assert other.vertices == pytest.approx(TRIANGLE / 1000)
    assert other.visual.to_color().vertex_colors[:, :3].tolist() == [BLUE] * 3
    assert shown(scan3d.read(tmp_path / "a.glb")) == [BLUE]
