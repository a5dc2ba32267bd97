"""Permutation tests of a linear model at every vertex, each on the faces that measured it.

The residuals of the nuisance model are permuted against the design (Freedman and Lane 1983), and
each face's gaps go with it. The map is corrected by the maximum statistic (Nichols and Holmes
2002).
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from scan3d.analysis.design import SMALLEST_GROUP, Design, person_means, within_people
from scan3d.analysis.shapes import USUALLY_MEASURED, Shapes
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.model.template import face_template

SIGNIFICANT = 0.05

# The channels that are tested at each vertex.
HEIGHT = 2
RELIEF = 3
COORDINATES = slice(0, 3)
LOCAL = slice(HEIGHT, RELIEF + 1)

BATCH_TERMS = 64  # permutations times terms in one product, which so reads the data less often
SINGULAR = 1e-3  # of a standardised term's sum of squares; with less left, others explain it
LEAST_SQUARES = 1e-6  # mm²; keeps the copies of one scan from dividing by 0
TIES = 1e-4  # relative; statistics that differ by less differ by rounding alone
LEAST_FREEDOM = 2  # degrees, at a vertex that is tested


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    p: float  # for the whole face
    explained: float  # the share of the variance in shape that is left after adjusting
    effects: Array  # (q, n) mm outwards: each group less the first, or for one unit of the trend
    corrected: Array  # (n,) each vertex's p; NaN if it is not tested
    size_effects: Array  # (q,) mm
    size_p: float
    permutations: int


class _Rows(NamedTuple):
    """Observations that are exchangeable within their blocks."""

    terms: Array  # (rows, p) standardised: the nuisance, then the tested
    values: Array  # (rows, n, k); 0 where not measured
    measured: Array  # (rows, n) 1 or 0
    freedom: Array  # (n,) degrees, of the full model's residuals
    blocks: Array  # (rows,)


def permutation_test(shapes: Shapes, design: Design, permutations: int) -> Outcome:
    """The whole-face p joins two statistics by the lesser of their p (Tippett), itself permuted.

    Goodall's F over all coordinates sees a broad difference. The greatest χ² of any vertex's height
    or relief sees a local one. With F, the long tails at vertices that few faces show would set the
    bar for all. So it is Bartlett's, for q tested terms:

        χ² = (degrees of freedom + q / 2 - 1) log(1 + explained squares / unexplained)
    """
    measured = shapes.measured[design.used]
    rows = _rows(_channels(shapes)[design.used], measured, design)
    tested = _testable(measured, design) & (rows.freedom >= LEAST_FREEDOM)
    if not tested.any():
        raise Scan3dError("no part of the face was measured on enough people of every group")
    areas = face_template().areas * tested
    multipliers = tested * (rows.freedom + design.tested.shape[1] / 2 - 1)

    broad: list[Array] = []
    local: list[Array] = []
    for effect, error in _sums_of_squares(rows, design, permutations):
        broad.append(effect[:, COORDINATES].sum(1) @ areas / (error[:, COORDINATES].sum(1) @ areas))
        chi_squares = multipliers * np.log1p((effect[:, LOCAL] / error[:, LOCAL]).max(1))
        if not local:
            observed = chi_squares[0]
        local.append(chi_squares.max(1))
    broad_f, maxima = np.concatenate(broad), np.concatenate(local)
    least_p = np.minimum(_p_values(broad_f, broad_f), _p_values(maxima, maxima))
    size_effects, size_p = _size_test(shapes, design, permutations)

    return Outcome(
        p=float(np.mean(least_p <= least_p[0])),
        explained=float(broad_f[0] / (1 + broad_f[0])),
        effects=np.where(tested, _effects(rows, design)[..., HEIGHT], np.nan),
        corrected=np.where(tested, _p_values(observed, maxima), np.nan),
        size_effects=size_effects,
        size_p=size_p,
        permutations=permutations,
    )


def effect_names(design: Design) -> list[str]:
    """What each of an outcome's effects is of."""
    if not design.groups:
        return [f"trend with {design.by}"]
    return [f"{group} − {design.groups[0]}" for group in design.groups[1:]]


def _channels(shapes: Shapes) -> Array:
    """Each vertex's offset along two tangents, its height and its relief (faces, n, 4)."""
    tangents = np.linalg.svd(shapes.normals[:, None]).Vh[:, 1:]
    channels = np.empty((*shapes.measured.shape, 4), np.float32)
    np.einsum("fnj,nkj->fnk", shapes.offsets, tangents, out=channels[..., :HEIGHT])
    channels[..., HEIGHT] = shapes.heights
    channels[..., RELIEF] = shapes.reliefs
    return channels


def _size_test(shapes: Shapes, design: Design, permutations: int) -> tuple[Array, float]:
    """The effects (q,) on size, and their p."""
    sizes = shapes.sizes[design.used, None, None]
    rows = _rows(sizes, np.ones((len(sizes), 1)), design)
    sums = _sums_of_squares(rows, design, permutations)
    f = np.concatenate([(effect / error).ravel() for effect, error in sums])
    return _effects(rows, design)[:, 0, 0], float(_p_values(f[:1], f)[0])


def _rows(values: Array, measured: Array, design: Design) -> _Rows:
    """A person's scans are taken less their own mean if the design is paired, or else averaged."""
    people = design.people
    terms = np.c_[design.nuisance, design.tested]
    terms = (terms - terms.mean(0)) / terms.std(0)
    shares = person_means(measured, people)
    if design.paired:
        in_all = shares == 1
        measured = in_all[people]
        values = within_people(values, people) * measured[..., None]
        terms = within_people(terms, people)
        freedom = measured.sum(0) - in_all.sum(0)
        blocks = people
    else:
        measured = shares > 0
        values = person_means(values, people)
        values /= np.where(measured, shares, 1)[..., None]
        terms = np.c_[np.ones(len(values)), person_means(terms, people)]
        freedom = measured.sum(0)
        blocks = np.zeros(len(values), int)
    freedom = freedom - np.linalg.matrix_rank(terms, tol=1e-6)
    return _Rows(
        terms, values.astype(np.float32, copy=False), measured.astype(np.float32), freedom, blocks
    )


def _testable(measured: Array, design: Design) -> Array:
    """The vertices (n,) that most faces show, and enough of each group."""
    counts = [measured[design.members == group].sum(0) for group in np.unique(design.members)]
    return (measured.mean(0) >= USUALLY_MEASURED) & (np.min(counts, 0) >= SMALLEST_GROUP)


def _coefficients(terms: Array, rows: _Rows) -> Array:
    """The least-squares coefficients (n, p, k) of these terms, at each vertex on its own rows."""
    count, p = terms.shape
    products = (terms[:, :, None] * terms[:, None]).reshape(count, -1).astype(np.float32)
    normal_matrices = (rows.measured.T @ products).reshape(rows.measured.shape[1], p, p)
    moments = np.tensordot(np.float32(terms), rows.values, (0, 0)).transpose(1, 0, 2)
    return np.linalg.pinv(normal_matrices.astype(float), 1e-5, hermitian=True) @ moments


def _effects(rows: _Rows, design: Design) -> Array:
    """The tested terms' coefficients (q, n, k), in their own units."""
    standardised = _coefficients(rows.terms, rows)[:, -design.tested.shape[1] :]
    return standardised.transpose(1, 0, 2) / design.tested.std(0)[:, None, None]


def _sums_of_squares(
    rows: _Rows, design: Design, permutations: int
) -> Iterator[tuple[Array, Array]]:
    """Batches (b, k, n) of the squares that the tested terms explain, and that no term does.

    The first of all is of the data as they are.
    """
    count, p = rows.terms.shape
    tested = design.tested.shape[1]
    nuisance = rows.terms[:, :-tested]
    coefficients = np.float32(_coefficients(nuisance, rows))
    residuals = rows.values - np.tensordot(np.float32(nuisance), coefficients, (1, 1))
    residuals *= rows.measured[..., None]
    residuals = np.ascontiguousarray(residuals.transpose(0, 2, 1))
    totals = np.einsum("rkn,rkn->kn", residuals, residuals)

    orders = _orders(rows.blocks, permutations)
    for batch in np.array_split(orders, min(1 + len(orders) * p // BATCH_TERMS, len(orders))):
        terms = rows.terms[batch].transpose(2, 0, 1).astype(np.float32)  # (p, b, rows)
        normal_matrices = (terms[:, None] * terms).reshape(-1, count) @ rows.measured
        moments = terms.reshape(-1, count) @ residuals.reshape(count, -1)
        squares = _sequential_squares(
            normal_matrices.reshape(p, p, len(batch), 1, -1),
            moments.reshape(p, len(batch), *totals.shape),
        )
        yield squares[-tested:].sum(0), (totals - squares.sum(0)).clip(LEAST_SQUARES)


def _sequential_squares(normal_matrices: Array, moments: Array) -> Array:
    """The squares (p, ...) that each term explains beyond those before it. Inputs are used up.

    With the Cholesky factor L of the normal matrices (p, p, ...), they are (L⁻¹ moments)².
    """
    for j in range(len(moments)):
        pivots = normal_matrices[j, j]
        scales = (pivots > SINGULAR) / np.sqrt(pivots.clip(SINGULAR))
        column = normal_matrices[j + 1 :, j] * scales
        moments[j] *= scales
        normal_matrices[j + 1 :, j + 1 :] -= column[:, None] * column
        moments[j + 1 :] -= column * moments[j]
    return moments**2


def _orders(blocks: Array, permutations: int) -> Array:
    """Row numbers (1 + permutations, rows): as they are, then shuffled within the blocks."""
    keys = blocks + np.random.default_rng(0).random((permutations, len(blocks)))
    in_place = np.argsort(blocks, kind="stable")
    orders = np.tile(np.arange(len(blocks)), (1 + permutations, 1))
    orders[1:, in_place] = np.argsort(keys, axis=1)
    return orders


def _p_values(statistics: Array, null: Array) -> Array:
    """For each statistic, the share of the `null` ones that are at least as great."""
    return 1 - np.searchsorted(np.sort(null), statistics * (1 - TIES)) / len(null)
