"""Wavefront OBJ and its materials. Vertices keep their numbers, so UV seams cut nothing."""

import re
from pathlib import Path

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.scan import NOT_METRIC, Cloud, Mesh, Scan, Texture
from scan3d.io.files import Neighbours
from scan3d.io.images import picture_bytes
from scan3d.io.limits import within_limit
from scan3d.io.mtl import ColourMap, colour_maps, without_comment
from scan3d.io.numbers import as_colours, leading, run_starts
from scan3d.io.obj_file import Lines, ObjFile, read_statements
from scan3d.io.polygons import fans, triangle_counts
from scan3d.io.textures import atlas, named_picture, read_texture
from scan3d.io.writer import Files

NO_MATERIAL = -1  # of triangles that have no texture coordinates


def read_obj(data: bytes, near: Neighbours) -> Scan:
    file = read_statements(data)
    if not within_limit(file.vertices.count, "points"):
        raise ValueError("it has no vertices, so it may be another format under this name")
    points, colours = _vertices(file.vertices)
    if not file.faces.count:
        return Cloud(points, colours=colours)

    corners, counts = _polygons(file)
    corners = corners[fans(counts)] - 1  # the file counts from 1, so "no UV" becomes -1
    triangles = corners[..., 0]
    uv_indices = corners[..., 1]
    texture = None
    if file.uvs.count and uv_indices.max(initial=-1) >= 0:
        uv = _texture_coordinates(file.uvs)[uv_indices]
        face_materials = np.array(file.run_materials, np.int32).repeat(file.run_lengths)
        materials = face_materials.repeat(triangle_counts(counts))
        materials[uv_indices[:, 0] < 0] = NO_MATERIAL
        texture = _texture(uv, materials, file, near)
    return Mesh(points, triangles, colours=colours, texture=texture)


def obj_files(path: Path, scan: Cloud | Mesh) -> Files:
    files = {}
    sections = [] if scan.metric else [f"# {NOT_METRIC}\n"]
    if isinstance(scan, Mesh) and scan.texture:
        stem = re.sub(r"[\s#]", "_", path.stem) + "_texture"
        files = _material_files(path, stem, scan.texture)
        sections.append(f"mtllib {stem}.mtl\n")
    sections.append(_vertex_lines(scan))
    if isinstance(scan, Mesh):
        sections.append(_face_lines(scan))
    return files | {path: "".join(sections).encode(errors="surrogateescape")}


def _vertices(lines: Lines) -> tuple[Array, Array | None]:
    """Points, and colours if every line is x y z r g b."""
    values, counts = lines.finish()
    points = leading(values, counts, 3)
    if counts.min() < 6:
        return points, None
    return points, as_colours(leading(values, counts, 6)[:, 3:])


def _polygons(file: ObjFile) -> tuple[Array, Array]:
    """The vertex and UV numbers (n, 2), from 1, of all corners, and how many each face has."""
    corners, counts = file.faces.finish()
    if corners.min(initial=0) < 0:  # counted back from the last one read so far
        before_run = np.array(file.run_counts_before, np.int32)
        before_corner = before_run.repeat(file.run_lengths, axis=0).repeat(counts, axis=0)
        corners = np.where(corners < 0, corners + before_corner + 1, corners)
    return corners, counts


def _texture_coordinates(lines: Lines) -> Array:
    """u and v (n, 2) of `vt` lines, on which v is optional."""
    values, counts = lines.finish()
    if counts.min() >= 2:
        return leading(values, counts, 2).astype(np.float32)
    uv = np.zeros((len(counts), 2), np.float32)
    uv[:, :1] = leading(values, counts, 1)
    has_v = counts >= 2
    uv[has_v, 1] = values[run_starts(counts)[has_v] + 1]
    return uv


def _texture(uv: Array, materials: Array, file: ObjFile, near: Neighbours) -> Texture | None:
    """The texture of triangles with corners at `uv` (m, 3, 2) and these material numbers (m,)."""
    maps = colour_maps(file.libraries, near)
    if not maps:
        return atlas([named_picture(None, near)], uv)
    used, place_in_used = np.unique(materials, return_inverse=True)
    within_limit(len(used), "parts")
    names = [*file.materials]
    used_maps = [None if n == NO_MATERIAL else _map_of(names[n], maps) for n in used]
    for place, colour_map in enumerate(used_maps):
        if colour_map and not colour_map.is_plain:
            has_map = place_in_used == place
            uv[has_map] = colour_map.place(uv[has_map])
    pictures, picture_numbers = _pictures(used_maps, near)
    return atlas(pictures, uv, picture_numbers[place_in_used])


def _pictures(maps: list[ColourMap | None], near: Neighbours) -> tuple[list[Array | None], Array]:
    """The pictures of these maps, each file read once, and the number of each map's picture."""
    path_of = {each: each.find(near) if each else None for each in dict.fromkeys(maps)}
    paths = [*dict.fromkeys(path_of.values())]
    pictures = [read_texture(path, near) for path in paths]
    return pictures, np.array([paths.index(path_of[each]) for each in maps])


def _map_of(material: bytes, maps: dict[bytes, ColourMap]) -> ColourMap | None:
    if not material:  # no `usemtl` line, which some scanners leave out
        return next(iter(maps.values()))
    if material in maps:
        return maps[material]
    # Either name may have a comment after it; but "Material #1" is not "Material #2".
    commented = (maps[name] for name in maps if without_comment(name) == material)
    return maps.get(without_comment(material)) or next(commented, None)


def _material_files(path: Path, stem: str, texture: Texture) -> Files:
    picture = path.with_name(f"{stem}.png")
    library = path.with_name(f"{stem}.mtl")
    material = f"newmtl skin\nKd 1 1 1\nmap_Kd {stem}.png\n"
    return {
        picture: picture_bytes(picture, texture.image),
        library: material.encode(errors="surrogateescape"),
    }


def _vertex_lines(scan: Cloud | Mesh) -> str:
    if scan.colours is None:
        return _lines("v %.10g %.10g %.10g", scan.points)
    return _lines("v %.10g %.10g %.10g %.4f %.4f %.4f", np.c_[scan.points, scan.colours / 255])


def _face_lines(mesh: Mesh) -> str:
    """The faces, after any texture coordinates."""
    if not mesh.texture:
        return _lines("f %d %d %d", mesh.triangles + 1)
    # As complex numbers, pairs are sorted much faster than as rows.
    pairs = mesh.texture.uv.astype(np.float32, order="C").view(np.complex64).ravel()
    distinct, uv_indices = np.unique(pairs, return_inverse=True)
    corners = np.dstack([mesh.triangles, uv_indices.reshape(-1, 3)]).reshape(-1, 6) + 1
    uv_lines = _lines("vt %.6f %.6f", np.c_[distinct.real, distinct.imag])
    return uv_lines + "usemtl skin\n" + _lines("f %d/%d %d/%d %d/%d", corners)


def _lines(pattern: str, rows: Array) -> str:
    """A line for each row, all formatted in one call for speed."""
    template = (pattern + "\n") * len(rows)
    return template % tuple(rows.ravel().tolist())
