"""One small surface in every form that is read, written here without the product's writers."""

import base64
import gzip
import json
import struct

import numpy as np
import trimesh
from PIL import Image

import scan3d

RED = [255, 0, 0]
GREEN = [0, 255, 0]
BLUE = [0, 0, 255]
WHITE = [255, 255, 255]


def quarters(path, **options):
    """Save a picture that is red and green above, and blue and white below."""
    pixels = np.array([[RED, GREEN], [BLUE, WHITE]], np.uint8).repeat(16, 0).repeat(16, 1)
    Image.fromarray(pixels).save(path, **options)


def shown(mesh):
    """The texture's colour at the centre of each triangle."""
    return mesh.texture.at(mesh.texture.uv.mean(1)).tolist()


def read_as(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return scan3d.read(path)


def surface(seed):
    """A grid (h, w, 3) and its triangles."""
    rng = np.random.default_rng(seed)
    height, width = rng.integers(3, 7, 2)
    rows, columns = np.indices((height, width))
    grid = (
        np.dstack([columns, -rows, 0 * rows]) * 3
        + rng.normal(0, 0.3, (height, width, 3))
        + (0, 0, 50)
    ).round(3)
    a = (rows * width + columns)[:-1, :-1].ravel()
    return grid, np.c_[a, a + width, a + width + 1, a, a + width + 1, a + 1].reshape(-1, 3)


def lines(pattern, rows):
    return "".join(pattern.format(*row) + "\n" for row in rows.tolist())


def ply_header(form, points, rest, kind="double"):
    axes = "".join(f"property {kind} {axis}\n" for axis in "xyz")
    return (
        f"ply\nformat {form} 1.0\ncomment é\nelement vertex {len(points)}\n{axes}{rest}end_header\n"
    )


class Gltf:
    """A glTF file that is built up an array at a time. Its one node shows its one mesh."""

    def __init__(self, **layout):
        self.data = b""
        self.layout = {
            "asset": {"version": "2.0"},
            "scenes": [{"nodes": [0]}],
            "nodes": [{"mesh": 0}],
            "accessors": [],
            "bufferViews": [],
        } | layout

    def view(self, data, **details):
        view = {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        self.layout["bufferViews"].append(view | details)
        self.data += data + bytes(-len(data) % 4)
        return len(self.layout["bufferViews"]) - 1

    def array(self, values, kind="f4", **details):
        values = np.array(values, kind).reshape(len(values), -1)
        codes = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
        types = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
        accessor = {
            "bufferView": self.view(values.tobytes()),
            "componentType": codes[kind],
            "count": len(values),
            "type": types[values.shape[1]],
        }
        self.layout["accessors"].append(accessor | details)
        return len(self.layout["accessors"]) - 1

    def add(self, attributes, **details):
        mesh = self.layout.setdefault("meshes", [{"primitives": []}])[0]
        mesh["primitives"].append({"attributes": attributes} | details)

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.data), "uri": uri}]} | self.layout)


def files(seed):
    """File name: (content, whether it keeps the triangles)."""
    grid, t = surface(seed)
    p, (height, width, _) = grid.reshape(-1, 3), grid.shape
    xyz, quads = lines("{} {} {}", p), np.c_[t[::2], t[1::2, 2]]
    faces = f"element face {len(t)}\nproperty list uchar int vertex_indices\n"
    strips = np.c_[quads[:, [1, 2, 0, 3]], np.full(len(quads), -1)].ravel()
    cells = (
        f"element range_grid {len(p)}\nproperty list uchar int vertex_indices\nobj_info "
        f"num_cols {width}\nobj_info num_rows {height}\n"
    )
    pcd = (
        f"VERSION 0.7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nCOUNT 1 1 1\nWIDTH {width}\n"
        f"HEIGHT {height}\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {len(p)}\nDATA "
    )
    frgc = (
        f"{height} rows\n{width} columns\npixels (flag X Y Z):\n"
        + "1 " * len(p)
        + "\n"
        + lines("{} " * len(p), p.T)
    )
    vtk = "# vtk DataFile Version 3.0\nx\n{}\nDATASET POLYDATA\n" + f"POINTS {len(p)} double\n"
    polygons, shape = f"POLYGONS {len(t)} {4 * len(t)}\n", trimesh.Trimesh(p, t, process=False)
    indices = f"coordIndex [{lines('{}, {}, {}, -1,', t)}]"
    gltf = Gltf(nodes=[{"mesh": 0, "translation": [1, 2, 3]}])
    attributes = {"POSITION": gltf.array(p - (1, 2, 3)), "COLOR_0": gltf.array(0 * p + 0.5)}
    gltf.add(attributes, indices=gltf.array(t.ravel(), "u2"))
    meshes = {
        "a.gltf": gltf.text(),
        "prototype.wrl": "#VRML V2.0 utf8\nPROTO Skin [ field MFVec3f at [ 0 0 0 ] ] "
        "{ Shape { geometry IndexedFaceSet { coord Coordinate { point IS at } "
        f"{indices} }} }} }}"
        f"\nSwitch {{ whichChoice 0 choice Skin {{ at [{xyz}] }} }}",
        "text.ply": ply_header("ascii", p, faces) + xyz + lines("3 {} {} {}", t),
        "crlf.PLY": (ply_header("ascii", p, faces) + xyz + lines("3 {} {} {}", t)).replace(
            "\n", "\r\n"
        ),
        "big.ply": ply_header("binary_big_endian", p, faces).encode()
        + p.astype(">f8").tobytes()
        + b"".join(struct.pack(">B3i", 3, *f) for f in t),
        "strips.ply": ply_header(
            "binary_little_endian", p, "element tristrips 1\nproperty list int int vertex_indices\n"
        ).encode()
        + p.astype("<f8").tobytes()
        + np.r_[len(strips), strips].astype("<i4").tobytes(),
        "plain.obj": b"# caf\xe9\n"
        + (lines("v {} {} {}", p) + lines("f {} {} {}", t + 1)).encode(),
        "odd.obj": "\ufeff"
        + lines("v {} {} {}", p)
        + "vn 0 0 1\n"
        + lines("f {}//1 {}//1 {}//1 {}//1", quads - len(p)),
        "binary.stl": b"solid" + shape.export(file_type="stl")[5:],
        "text.stl": shape.export(file_type="stl_ascii"),
        "a.off": f"OFF\n# note\n{len(p)} {len(quads)} 0\n{xyz}" + lines("4 {} {} {} {}", quads),
        "a.glb": shape.export(file_type="glb"),
        "text.vtk": vtk.format("ASCII") + xyz + polygons + lines("3 {} {} {}", t),
        "binary.vtk": vtk.format("BINARY").encode()
        + p.astype(">f8").tobytes()
        + f"\n{polygons}".encode()
        + np.c_[np.full(len(t), 3), t].astype(">i4").tobytes(),
        "one.wrl": "#VRML V1.0 ascii\nSeparator "
        f"{{ Coordinate3 {{ point [{xyz}] }} IndexedFaceSet {{ {indices} }} }}",
        "two.wrl": "#VRML V2.0 utf8\n"
        "Transform { translation 1 2 3 rotation 0 0 1 3.14159265 children "
        "[ Shape { geometry IndexedFaceSet {\n"
        f"{indices}\ncoord Coordinate "
        f"{{ point [{lines('{} {} {},', (p - (1, 2, 3)) * (-1, -1, 1))}] }} }} }} ] }}",
    }
    others = {
        "grid.ply": ply_header("ascii", p, cells) + xyz + lines("1 {}", np.arange(len(p))[:, None]),
        "text.pcd": f"{pcd}ascii\n{xyz}",
        "binary.pcd": f"{pcd}binary\n".encode() + p.astype("<f4").tobytes(),
        "a.abs": frgc,
        "a.abs.gz": gzip.compress(frgc.encode()),
        "a.bnt": struct.pack("<HHdH5sI", height, width, -1e9, 5, b"a.png", 5 * len(p))
        + np.c_[grid[::-1].reshape(-1, 3), 0 * p[:, :2]].T.astype("<f8").tobytes(),
        "a.xyz": xyz,
        "labelled.csv": "part,x,y,z\n" + lines('"cheek, left",{},{},{}', p),
        "count.pts": f"{len(p)}\n" + lines("{} {} {} -200 10 20 30", p),
        "cloudcompare.asc": "//X,Y,Z\n" + lines("{},{},{}", p),
        "excel.csv": "\ufeffScan 3;;\r\n\r\nZ;X;Y\r\n"
        + lines("{2};{0};{1}\r", p).replace(".", ","),
    }
    return {
        name: (c if isinstance(c, bytes) else c.encode(), name in meshes)
        for name, c in (meshes | others).items()
    }
