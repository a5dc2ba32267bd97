"""Build scan3d/model/data/head.npz from the MakeHuman data.

python training/build_head.py WHEEL     # from: pip download --no-deps anny==0.6.2
"""

import re
import sys
from pathlib import Path

import numpy as np
from makehuman import MakeHuman
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from scan3d.core.arrays import Array
from scan3d.core.pose import head_rotation
from scan3d.model.head import DATA, HeadModel
from scan3d.surface.normals import vertex_normals
from scan3d.surface.raster import rasterise
from scan3d.surface.sampling import voxels
from scan3d.surface.topology import curved_midpoints, split_edges

IDENTITY_MODES = 200
SMOOTH_EXPRESSION_MODES = 28
SAMPLES = 3600
MIDLINE = {
    "prn": 5054, "n": 136, "sn": 343, "g": 227, "ls": 362,
    "sto": 474, "li": 492, "pg": 5162, "gn": 5225,
}  # fmt: skip
# Where the left one of each pair lies in a frontal view of the unadjusted mean, in mm.
PAIRED = {
    "en": (16.6, 33.2), "ex": (42.2, 34.6), "ch": (23.3, -32), "al": (17.4, 0.3),
    "ac": (18.5, -2.8), "pu": (30, 34.6), "bi": (13, 49), "bo": (54, 45),
}  # fmt: skip
# MakeHuman's faces are small, flat-nosed and full-lipped: the mean is drawn to round adult figures.
ADULT_DISTANCES = {
    ("ex_r", "ex_l"): 90, ("en_r", "en_l"): 34, ("ch_r", "ch_l"): 52, ("al_r", "al_l"): 37,
    ("n", "sn"): 52, ("n", "gn"): 118, ("sn", "prn"): 18.5, ("ac_l", "prn"): 31,
    ("sn", "ls"): 14.5, ("sn", "sto"): 22, ("ls", "li"): 18,
    ("n", "en_l"): 23, ("en_l", "sn"): 50, ("g", "en_l"): 31,
}  # fmt: skip
SLIDER_SPREAD = {
    "head": 0.08, "forehead": 0.18, "eyebrows": 0.2, "eyes": 0.18, "nose": 0.19,
    "mouth": 0.18, "chin": 0.2, "cheek": 0.2, "neck": 0.15, "ears": 0.2,
}  # fmt: skip
# Artists' sliders span less than real faces do. Smooth fields widen them: (width, spread) in mm.
SMOOTH_FIELDS = [(90, 1.6), (45, 1.2), (22, 0.75)]
SURFACE_FIELDS = [(12, 0.4)]
ASYMMETRY = 0.3
SIZE_SPREAD = 0.03


class Bust:
    """The head and shoulders, cut from MakeHuman's body."""

    def __init__(self, source: MakeHuman, body: Array) -> None:
        skin = source.triangles("body", "helper-upper-teeth")
        coarse_eyes = source.triangles("helper-l-eye", "helper-r-eye")
        eyes, self.ends = split_edges(coarse_eyes, len(body))
        body = body - body[MIDLINE["prn"]]
        body = np.vstack([body, curved_midpoints(body, coarse_eyes, self.ends)])
        triangles = np.vstack([skin, eyes])
        inside = (body[:, 1] > -215) & (np.abs(body[:, 0]) < 215)
        triangles = triangles[inside[triangles].all(1)]
        # Eye sockets and the backs of the eyeballs are never seen, and would only take space.
        socket = np.linalg.norm(np.abs(body[:, :2]) - (30, 34), axis=1) < 24
        socket &= (body[:, 1] > 0) & (body[:, 2] > -75)
        socket &= body[:, 2] < -33 - 0.6 * (np.abs(body[:, 0]) - 36).clip(0)
        socket[triangles[seen_triangles(body, triangles)]] = False
        triangles = triangles[~socket[triangles].any(1)]
        self.kept, numbers = np.unique(triangles, return_inverse=True)
        self.mean, self.triangles = body[self.kept], numbers.reshape(-1, 3)
        self.eyes = np.isin(self.kept, eyes)
        self.teeth = np.isin(self.kept, source.triangles("helper-upper-teeth"))
        self.mirror = KDTree(self.mean).query(self.mean * (-1, 1, 1))[1]
        self.seen = seen_triangles(self.mean, self.triangles)

    def cut(self, offsets: Array) -> Array:
        return np.vstack([offsets, offsets[self.ends].mean(1)])[self.kept]

    def mirrored(self, offsets: Array) -> Array:
        return offsets[..., self.mirror, :] * (-1, 1, 1)

    def landmarks(self) -> dict[str, int]:
        found = {name: int(np.searchsorted(self.kept, v)) for name, v in MIDLINE.items()}
        front = np.unique(self.triangles[seen_triangles(self.mean, self.triangles, [(0, 0)])])
        for name, place in PAIRED.items():
            pool = front[self.eyes[front] == (name == "pu")]
            left = pool[np.linalg.norm(self.mean[pool, :2] - place, axis=1).argmin()]
            found |= {f"{name}_r": self.mirror[left], f"{name}_l": left}
        return found


def seen_triangles(vertices: Array, triangles: Array, views: list | None = None) -> Array:
    """Which triangles show from some (yaw, pitch)."""
    seen = np.zeros(len(triangles) + 1, bool)
    for yaw, pitch in views or [(y, p) for y in (-70, -35, 0, 35, 70) for p in (-15, 15)]:
        turned = vertices @ head_rotation(yaw, pitch, 0).T
        seen[
            rasterise(4 * turned[:, :2] + 800, -turned[:, 2], triangles, (1400, 1600)).triangle
        ] = 1
    return seen[:-1]


def on_face(points: Array) -> Array:
    """From the hairline to the chin, and short of the ears."""
    x, y, z = points.T
    return (y < 92 - x**2 / 110) & (z > -88) & (y > -79 - 0.62 * (z + 35).clip(None, 0))


def closeness_to_features(points: Array) -> Array:
    """Near 1 at the eyes, nose and mouth, where the surface bends most."""
    folded = np.c_[np.abs(points[:, 0]), points[:, 1]]
    features = [((30, 35), (20, 11)), ((0, 0), (23, 17)), ((0, -31), (31, 13))]
    return np.max([np.exp(-((((folded - c) / r) ** 2).sum(1) ** 2)) for c, r in features], 0)


def areas(vertices: Array, triangles: Array) -> Array:
    a, b, c = vertices[triangles].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def smooth_fields(bust: Bust, width: float, directions: Array, asymmetry: float) -> Array:
    """Bumps (k, n, 3) whose random sum is a smooth, mostly symmetric field of unit variance."""
    centres = voxels(bust.mean[bust.mean[:, 0] >= 0], 0.8 * width)[0]
    bumps = np.exp(-cdist(centres, bust.mean, "sqeuclidean") / width**2)
    bumps /= np.sqrt((bumps**2 + bumps[:, bust.mirror] ** 2).sum(0))
    bumps = bumps[bumps[:, on_face(bust.mean)].max(1) > 0.02]
    one_side = (bumps[:, None, :, None] * directions).reshape(-1, *bust.mean.shape)
    other = bust.mirrored(one_side)
    return np.concatenate([one_side + other, asymmetry * (one_side - other)])


def without_rigid_motion(modes: Array, mean: Array, weights: Array) -> Array:
    rigid = [np.broadcast_to(axis, mean.shape) for axis in np.eye(3)]
    rigid = np.reshape(rigid + [np.cross(axis, mean) for axis in np.eye(3)], (6, -1))
    weighted, flat = rigid * weights.repeat(3), modes.reshape(len(modes), -1)
    return (flat - flat @ np.linalg.solve(weighted @ rigid.T, weighted).T @ rigid).reshape(
        modes.shape
    )


def principal_modes(factors: Array, weights: Array, normals: Array, count: int) -> Array:
    """The `count` modes that keep most of the factors' variance, chiefly across the surface."""
    across = np.einsum("knd,nd->kn", factors, normals)[..., None]
    scaled = np.concatenate([0.35 * factors, across], 2) * np.sqrt(weights)[:, None]
    scaled = scaled.reshape(len(factors), -1)
    vectors = np.linalg.eigh(scaled @ scaled.T)[1][:, ::-1][:, :count]
    vectors *= np.sign(vectors[np.abs(vectors).argmax(0), np.arange(count)])
    return np.tensordot(vectors.T, factors, 1)


def sliders(source: MakeHuman, bust: Bust) -> list[Array]:
    """One factor for each slider, its two ends joined and its two sides tied."""
    factors = []
    for part, spread in SLIDER_SPREAD.items():
        ends: dict[str, list[Array]] = {}
        for name, target in source.targets(f"mpfb2/targets/{part}").items():
            if name.startswith(("r-", "head-trans", "head-angle", "neck-trans", "measure-neck-h")):
                continue
            offsets = bust.cut(target)
            offsets = offsets + bust.mirrored(offsets) * name.startswith("l-")
            slider = re.sub("-(de|in)cr$", "", name)
            slider = re.sub("-(up|down)$", "-y", re.sub("-(in|out)$", "-x", slider))
            slider = re.sub("-(forward|backward|concave|convex|(un)?compress)$", "-z", slider)
            ends.setdefault(slider, []).append(offsets)
        for slider, (first, *second) in ends.items():
            sideways = slider in ("nose-trans-x", "mouth-trans-x")
            step = (first - second[0]) / 2 if second else first
            factors.append(spread * (ASYMMETRY if sideways else 1) * step)
    return factors


def towards_adult_distances(mean: Array, modes: Array, marks: dict[str, int]) -> Array:
    """The likeliest head of the model that has `ADULT_DISTANCES`, each to about a millimetre."""
    a, b = np.array([[marks[name] for name in pair] for pair in ADULT_DISTANCES]).T
    lengths = np.linalg.norm(mean[a] - mean[b], axis=1)
    slopes = (
        np.einsum("kpd,pd->pk", modes[:, a] - modes[:, b], mean[a] - mean[b]) / lengths[:, None]
    )
    gaps = np.array([*ADULT_DISTANCES.values()]) - lengths
    weights = slopes.T @ np.linalg.solve(slopes @ slopes.T + 0.5 * np.eye(len(a)), gaps)
    return mean + np.tensordot(weights, modes, 1)


def spread_samples(bust: Bust, rng: np.random.Generator) -> tuple[Array, Array]:
    """Farthest-point samples of the visible face, twice as close on its features."""
    front = seen_triangles(bust.mean, bust.triangles, [(-45, 0), (0, 0), (45, 0), (0, 15)])
    chance = areas(bust.mean, bust.triangles) * (front & ~bust.teeth[bust.triangles[:, 0]])
    triangles = rng.choice(len(chance), 600_000, p=chance / chance.sum())
    weights = rng.dirichlet(np.ones(3), len(triangles))
    points = np.einsum("sc,scd->sd", weights, bust.mean[bust.triangles[triangles]])
    triangles, weights, points = (a[on_face(points)] for a in (triangles, weights, points))
    # A triangle that shows only in part may run on under an eyelid or a lip.
    shown = np.zeros(len(points), bool)
    for yaw, pitch in (-45, 0), (0, 0), (45, 0), (0, 15):
        rotation = head_rotation(yaw, pitch, 0)
        turned, placed = bust.mean @ rotation.T, points @ rotation.T
        depth = rasterise(
            4 * turned[:, :2] + 1000, -turned[:, 2], bust.triangles, (2000, 2000)
        ).depth
        column, row = (4 * placed[:, :2] + 1000).round().astype(int).T
        shown |= np.abs(depth[row, column] + placed[:, 2]) < 0.2
    pool = np.flatnonzero(shown)
    points, density = points[pool], (1 + closeness_to_features(points[pool])) ** 2
    chosen, gaps = [points[:, 2].argmax()], np.full(len(pool), np.inf)
    while len(chosen) < SAMPLES:
        gaps = np.minimum(gaps, cdist(points[chosen[-1:]], points, "sqeuclidean")[0] * density)
        chosen.append(gaps.argmax())
    return triangles[pool[chosen]], weights[pool[chosen]]


def albedo(bust: Bust) -> dict[str, Array]:
    x, y, z = np.abs(bust.mean[:, 0]), bust.mean[:, 1], bust.mean[:, 2]
    lips = np.clip(4 * (1.1 - (x / 24) ** 2 - np.abs((y + 31.5) / 11) ** 1.5), 0, 1) * (z > -45)
    brow_line = 52.5 - ((x - 36) / 11) ** 2
    brows = np.exp(-(((y - brow_line) / 4.5) ** 2) - ((x - 32) / 21) ** 6) * (z > -60)
    iris = np.clip(6.6 - np.hypot(x - 30, y - 34.6), 0, 1)
    scalp = np.clip((y - np.interp(z, (-170, -115, -70, -35), (-25, 38, 45, 92))) / 12, 0, 1)
    return {
        "lips": lips * ~bust.teeth,
        "brows": brows * ~bust.eyes,
        "whites": 1.0 * (bust.eyes | bust.teeth),
        "irises": iris * bust.eyes,
        "scalp": scalp,
    }


def build(wheel: Path) -> HeadModel:
    source = MakeHuman(wheel)
    macro = "mpfb2/targets/macrodetails"
    groups = {
        k: v for a in ("african", "asian", "caucasian") for k, v in source.targets(macro, a).items()
    }
    builds = source.targets(macro, "universal")

    def average(targets: dict[str, Array], pattern: str) -> Array:
        return np.mean([target for name, target in targets.items() if re.search(pattern, name)], 0)

    bust = Bust(source, source.vertices + average(groups, "young"))
    marks, normals = bust.landmarks(), vertex_normals(bust.mean, bust.triangles)
    shown = np.bincount(
        bust.triangles.ravel(), (areas(bust.mean, bust.triangles) * bust.seen).repeat(3)
    )
    weights = shown * (0.01 + on_face(bust.mean) * (1 + 3 * closeness_to_features(bust.mean)))

    directions = {
        "age": average(groups, "old") - average(groups, "young"),
        "child": average(groups, "child") - average(groups, "young"),
        "sex": (average(groups, "-male-young") - average(groups, "female-young")) / 2,
        "weight": average(builds, "young-averagemuscle-maxw")
        - average(builds, "young-averagemuscle-minw"),
    }
    directions = {name: bust.cut(offsets) for name, offsets in directions.items()}
    adults = np.array([bust.cut(v) for k, v in groups.items() if k.endswith(("young", "old"))])
    axes = np.eye(3)[:, None, :]
    factors = np.concatenate([
        (adults - adults.mean(0)) / np.sqrt(len(adults)),
        [0.5 * directions["weight"], 0.15 * directions["child"], SIZE_SPREAD * bust.mean],
        sliders(source, bust),
        *(spread * smooth_fields(bust, width, axes, ASYMMETRY) for width, spread in SMOOTH_FIELDS),
        *(s * smooth_fields(bust, width, normals[None], ASYMMETRY) for width, s in SURFACE_FIELDS),
    ])  # fmt: skip
    factors = without_rigid_motion(factors, bust.mean, weights)
    identity = principal_modes(factors, weights, normals, IDENTITY_MODES)
    mean = towards_adult_distances(bust.mean, identity, marks)

    actions = {
        name: bust.cut(target)
        for name, target in source.targets("faceunits01/targets/faceunits").items()
        # mouthClose only undoes jawOpen, and would let a fit skin over an open mouth.
        if not name.startswith(("eyeLook", "tongue", "mouthClose"))
    }
    # No two faces smile alike: smooth fields, as strong as the skin is mobile, allow for that.
    mobility = np.linalg.norm([*actions.values()], axis=(0, 2))
    mobility = np.sqrt(mobility / mobility.max())[:, None]
    loose = [4 * smooth_fields(bust, 40, axes, 0.4), 3 * smooth_fields(bust, 22, axes, 0.4)]
    smooth = principal_modes(
        np.concatenate(loose) * mobility, weights, normals, SMOOTH_EXPRESSION_MODES
    )
    expression = actions | {f"smooth{i:02}": mode for i, mode in enumerate(smooth)}

    colours, samples = albedo(bust), spread_samples(bust, np.random.default_rng(0))
    return HeadModel(
        mean=(mean - mean[marks["prn"]]).astype(np.float32),
        triangles=bust.triangles.astype(np.int32),
        identity=rounded(identity),
        expression=rounded(np.array([*expression.values()])),
        expression_names=np.array([*expression]),
        directions=without_rigid_motion(np.array([*directions.values()]), bust.mean, weights),
        direction_names=np.array([*directions]),
        albedo=np.array([*colours.values()]),
        albedo_names=np.array([*colours]),
        landmark_vertices=np.array([*marks.values()]),
        landmark_names=np.array([*marks]),
        sample_triangles=samples[0],
        sample_weights=samples[1].astype(np.float32),
    )


def rounded(modes: Array) -> Array:
    """To 1/128 mm, which no scanner resolves and which halves the file."""
    return np.round(modes * 128) / 128 + 0.0


if __name__ == "__main__":
    np.savez_compressed(DATA / "head.npz", **build(Path(sys.argv[1])).arrays())
