"""The template: one symmetric mesh of the outer face, which registration lays onto every scan."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy

from scan3d.core.arrays import Array, read_only
from scan3d.core.scan import Mesh
from scan3d.model.head import DATA, HeadModel
from scan3d.surface.closest import Closest, Surface
from scan3d.surface.membrane import cotangent_laplacian, solve_membrane, vertex_areas
from scan3d.surface.normals import vertex_normals
from scan3d.surface.topology import edges, keep_vertices, pieces
from scan3d.surface.tree import build_tree, nearest

MIRROR = np.array([-1.0, 1, 1])
ON_SKIN = 0.5  # mm; a vertex further from the model's skin spans an eye, a nostril or the lips
TIE_STRENGTH = 1.0  # 1/mm²: of the springs to the model's skin, against a stiffness of 1
TIE_STEPS = 25  # enough to reach the middle of an eye


@dataclass(frozen=True, eq=False, repr=False)
class FaceTemplate:
    points: Array  # (n, 3) on the mean head, in mm in the face frame
    triangles: Array  # (m, 3)

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(self.points, self.triangles, name="template", unit="mm")

    @cached_property
    def surface(self) -> Surface:
        return Surface(self.mesh)

    @cached_property
    def twins(self) -> Array:
        """Each vertex's mirror image (n,)."""
        return mirror_twins(self.points)

    @cached_property
    def areas(self) -> Array:
        return vertex_areas(self.points, self.triangles)

    @cached_property
    def laplacian(self) -> "scipy.sparse.csr_array":
        return cotangent_laplacian(self.points, self.triangles)

    @cached_property
    def neighbour_means(self) -> "scipy.sparse.csr_array":
        """The matrix (n, n) that gives each vertex the mean of its neighbours' values."""
        ends, _ = edges(self.triangles)
        links = scipy.sparse.csr_array((np.ones(ends.size), (ends.ravel(), ends[:, ::-1].ravel())))
        return scipy.sparse.csr_array(links / links.sum(1)[:, None])

    def mirrored(self, points: Array) -> Array:
        """Faces (..., n, 3) reflected in x, and relabelled so that left is left again."""
        return points[..., self.twins, :] * MIRROR.astype(points.dtype)

    def blurred(self, values: Array, rounds: int) -> Array:
        """Vertex values (n, ...) blurred over about 1.5 mm times the root of `rounds`."""
        for _ in range(rounds):
            values = self.neighbour_means @ values
        return values

    def carried(self, marked: Mapping[str, Array], values: Array) -> dict[str, Array]:
        """Vertex values (n, 3), such as a registered face's points, at places on the template."""
        places = self.surface.closest(np.array([*marked.values()]))
        return dict(zip(marked, places.interpolate(values)))

    def spread(self, vectors: Array, trust: Array, steps: int) -> Array:
        """A smooth field (n, 3) that follows `vectors` (n, 3) as far as each is trusted, in 1/mm².

        minimise over f:  ∫ |∇f|² + trust · |f - vectors|²
        """
        springs = trust * self.areas
        start = np.where(trust[:, None] > 0, vectors, 0)
        no_normals = np.zeros_like(start)
        forces = -(self.laplacian @ start)
        return start + solve_membrane(self.laplacian, springs, no_normals, 0 * trust, forces, steps)


def mirror_twins(points: Array) -> Array:
    """For each point (n, 3) of a symmetric mesh, the number of its mirror image."""
    tree = build_tree(points)
    return tree.order[nearest(tree, points * MIRROR)[:, 0]]


@cache
def face_template() -> FaceTemplate:
    with np.load(DATA / "template.npz") as file:
        points = file["points"].astype(float)
        triangles = file["triangles"].astype(np.int32)
    return FaceTemplate(read_only(points), read_only(triangles))


def template_offsets(model: HeadModel, coefficients: Array) -> Array:
    """How far (n, 3) the template's vertices move when the mean head takes these coefficients."""
    skin_vertices, ties = _ties(model)
    offsets = (model.vertices(coefficients) - model.mean)[skin_vertices]
    on_skin = np.abs(ties.distances) < ON_SKIN
    return face_template().spread(ties.interpolate(offsets), TIE_STRENGTH * on_skin, TIE_STEPS)


def places_on_skin(model: HeadModel, points: Array, triangles: Array) -> tuple[Array, Closest]:
    """The model's skin, without eyeballs and teeth, and the place on it of a mesh's each vertex."""
    piece = pieces(model.triangles, len(model.mean))
    is_skin = piece == np.bincount(piece).argmax()
    skin = keep_vertices(Mesh(model.mean, model.triangles), is_skin)
    normals = vertex_normals(points, triangles)
    return np.flatnonzero(is_skin), Surface(skin).closest(points, facing=normals)


@cache
def _ties(model: HeadModel) -> tuple[Array, Closest]:
    return places_on_skin(model, face_template().points, face_template().triangles)
