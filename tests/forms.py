"""One small surface in every form that is read, written here without the product's writers."""

import gzip
import struct

import numpy as np
import trimesh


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
    meshes = {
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
        "count.pts": f"{len(p)}\n" + lines("{} {} {} -200 10 20 30", p),
        "cloudcompare.asc": "//X,Y,Z\n" + lines("{},{},{}", p),
        "excel.csv": "\ufeffScan 3;;\r\n\r\nZ;X;Y\r\n"
        + lines("{2};{0};{1}\r", p).replace(".", ","),
    }
    return {
        name: (c if isinstance(c, bytes) else c.encode(), name in meshes)
        for name, c in (meshes | others).items()
    }
