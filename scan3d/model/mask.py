"""The mask: the head model's outer face as one closed sheet, from ear to ear.

The model's own mesh has a mouth, nostrils and eyeballs, which no photo sees into. The mask spans
them, and has a smooth border. It is symmetric, and so are its texture coordinates.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import scipy

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, HeadModel
from scan3d.model.template import ON_SKIN, places_on_skin
from scan3d.surface.membrane import cotangent_laplacian

PAINTED = 0.15  # share of a lip's, brow's, eye's or hair's colour, past which a place is not skin


@dataclass(frozen=True, eq=False, repr=False)
class Mask:
    mean: Array  # (n, 3) on the mean head
    triangles: Array  # (m, 3)
    uv: Array  # (n, 2) from 0 to 1, with v upwards
    modes: Array  # (k, n, 3) the head model's
    ties: "scipy.sparse.csr_array"  # see `carried`
    spans: Array  # (s,) the vertices that span an opening
    spanning: Array  # (s, r) their values, from those at the `rims` of the openings
    rims: Array  # (r,)

    def vertices(self, coefficients: Array) -> Array:
        """(n, 3), for coefficients of the head model's modes."""
        used = np.trim_zeros(coefficients.astype(np.float32), "b")
        return self.mean + np.tensordot(used, self.modes[: len(used)], 1)

    def carried(self, values: Array) -> Array:
        """Values (n, d) at the mask's vertices, from those at the head model's."""
        carried = self.ties @ values
        carried[self.spans] = self.spanning @ carried[self.rims]
        return carried


@cache
def face_mask(model: HeadModel) -> Mask:
    with np.load(DATA / "mask.npz") as file:
        mean = file["points"].astype(float)
        triangles = file["triangles"].astype(np.int32)
        uv = file["uv"].astype(float)
    skin_vertices, places = places_on_skin(model, mean, triangles)
    rows = np.arange(len(mean)).repeat(3)
    columns = skin_vertices[places.corners].ravel()
    weights = places.weights.ravel().astype(np.float32)
    ties = scipy.sparse.csr_array((weights, (rows, columns)), (len(mean), len(model.mean)))

    # Across an opening, values are harmonic:  L_ss x_s = -L_sr x_r
    spans = np.flatnonzero(np.abs(places.distances) > ON_SKIN)
    laplacian = cotangent_laplacian(mean, triangles)[spans]
    rims = np.setdiff1d(laplacian.indices, spans)
    spanning = -np.linalg.solve(laplacian[:, spans].toarray(), laplacian[:, rims].toarray())

    modes = np.empty((len(model.modes), len(mean), 3), np.float32)
    mask = Mask(mean, triangles, uv, modes, ties, spans, spanning.astype(np.float32), rims)
    by_vertex = model.modes.transpose(1, 0, 2).reshape(len(model.mean), -1)
    modes[:] = mask.carried(by_vertex).reshape(len(mean), -1, 3).transpose(1, 0, 2)
    return mask


@cache
def plain_skin(model: HeadModel) -> Array:
    """Which of the mask's vertices (n,) are no lip, brow, eye, nostril or hair."""
    mask = face_mask(model)
    is_plain = mask.carried(model.albedo.T.astype(np.float32)).max(1) < PAINTED
    is_plain[mask.spans] = False
    return is_plain
