"""Build template.npz and mask.npz in scan3d/model/data: the mean head's face, as even meshes.

python training/build_template.py

The head is charted as it looks from a point inside it. That keeps only its outermost surface, so
the eyes, the nostrils and the mouth are closed. The left half is meshed, and then mirrored.
The mask reaches further than the template, and keeps the chart as its texture coordinates.
Places are in mm from the nose tip: x to the head's left, y up and z forward.
"""

import numpy as np
from head_regions import closeness_to_features
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.spatial import Delaunay, KDTree

from scan3d.core.arrays import Array
from scan3d.core.pose import dot, unit
from scan3d.model.head import DATA, HeadModel
from scan3d.model.head_file import default_model
from scan3d.surface.raster import rasterise
from scan3d.surface.topology import subdivided

CENTRE = np.array([0.0, 15, -95])  # from here, hardly any of the face hides behind the rest
CHART_SIDE = 1201  # pixels
CHART_SCALE = 560  # pixels for a right angle off the z axis: about 0.3 mm a pixel on the face
SLIT = 7  # pixels; a narrower groove is closed, as a scanner would not see into it
ROUNDING = 1.5  # pixels of blur, which takes the corners off the steps at the eyelids

# The left border: from the forehead, by the temple, the ear and the jaw, to under the chin.
BORDER = [(0, 80, -22), (38, 72, -33), (62, 42, -60), (67, 3, -76), (53, -48, -66), (0, -85, -44)]
MASK_BORDER = [
    (0, 96, -29),
    (44, 87, -46),
    (69, 50, -78),
    (73, 5, -96),
    (60, -42, -90),
    (35, -71, -66),
    (0, -85, -46),
]
CURVE_STEPS = 4000
COARSEST = 2.5  # mm between vertices
FINEST = 1.35  # at the eyes, the nose and the mouth
IN_NOSTRIL = 4.0  # a scanner sees little there, so the template only spans it
NOSTRIL = (9.5, -5, -13)
NOSTRIL_RADIUS = 5.0
CANDIDATES = 300_000  # places on the half face, so that each vertex has about a hundred
LLOYD_ROUNDS = 60
UV_MARGIN = 0.01  # of a texture, left around the mask


class Chart:
    """The head's outermost radius from `CENTRE`, in an azimuthal equidistant projection."""

    def __init__(self, model: HeadModel) -> None:
        vertices, triangles, _ = subdivided(model.mean.astype(float), model.triangles)
        in_front = (vertices[triangles, 2] > CENTRE[2] - 10).all(1)
        radii = np.linalg.norm(vertices - CENTRE, axis=1)
        shape = (CHART_SIDE, CHART_SIDE)
        raster = rasterise(self.pixels(vertices), -radii, triangles[in_front], shape)
        outermost = np.nan_to_num(-raster.depth)
        closed = ndimage.grey_closing(outermost, SLIT)
        symmetric = (closed + closed[:, ::-1]) / 2
        self.radius = ndimage.gaussian_filter(symmetric, ROUNDING)

    def pixels(self, points: Array) -> Array:
        directions = unit(points - CENTRE)
        right_angles = np.arccos(directions[:, 2:]) / (np.pi / 2)
        return CHART_SCALE * right_angles * unit(directions[:, :2]) + CHART_SIDE // 2

    def points(self, pixels: Array) -> Array:
        offsets = pixels - CHART_SIDE // 2
        angles = np.linalg.norm(offsets, axis=1, keepdims=True) / CHART_SCALE * np.pi / 2
        directions = np.c_[np.sin(angles) * unit(offsets), np.cos(angles)]
        radii = ndimage.map_coordinates(self.radius, pixels.T[::-1], order=1)
        return CENTRE + radii[:, None] * directions


def build(chart: Chart, border_places: Array) -> tuple[Array, Array]:
    """The points (n, 3) and triangles (m, 3) of the face within a left border (b, 3)."""
    border_curve = left_border(chart, border_places)
    midline_curve = np.linspace(border_curve[0], border_curve[-1], CURVE_STEPS)
    midline = evenly_along(chart, midline_curve)
    border = evenly_along(chart, border_curve)[1:-1]
    rim = np.vstack([midline, border])
    pixels = np.vstack([rim, evenly_inside(chart, rim)])

    points = chart.points(pixels)
    points[: len(midline), 0] = 0
    triangles = Delaunay(pixels).simplices
    is_flat = (triangles < len(rim)).all(1) & (np.abs(doubled_areas(pixels, triangles)) < 1)
    triangles = flipped_to_delaunay(points, pixels, triangles[~is_flat])
    return mirrored(points, triangles, len(midline))


def spacing_at(points: Array) -> Array:
    from_nostril = np.linalg.norm(points - NOSTRIL, axis=1) / NOSTRIL_RADIUS
    on_skin = COARSEST + (FINEST - COARSEST) * closeness_to_features(points)
    return on_skin + (IN_NOSTRIL - FINEST) * np.exp(-(from_nostril**4))


def left_border(chart: Chart, places: Array) -> Array:
    """Pixels along a smooth curve through `places`, which meets the midline squarely."""
    x, y = (chart.pixels(places) - CHART_SIDE // 2).T
    radius = CubicSpline(np.arctan2(x, y), np.hypot(x, y), bc_type="clamped")
    angles = np.linspace(0, np.pi, CURVE_STEPS)
    return radius(angles)[:, None] * np.c_[np.sin(angles), np.cos(angles)] + CHART_SIDE // 2


def evenly_along(chart: Chart, curve: Array) -> Array:
    """Those of a curve's pixels that lie one spacing apart on the head."""
    points = chart.points(curve)
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1) / spacing_at(points[1:])
    along = np.r_[0, np.cumsum(steps)]
    wanted = np.linspace(0, along[-1], round(along[-1]) + 1)
    return curve[np.searchsorted(along, wanted).clip(0, len(curve) - 1)]


def evenly_inside(chart: Chart, rim: Array) -> Array:
    """Pixels within the rim: a centroidal Voronoi tessellation of the head, by Lloyd's method."""
    rng = np.random.default_rng(0)
    pixels = rng.uniform(rim.min(0), rim.max(0), (CANDIDATES, 2))
    pixel_area = np.ptp(rim, axis=0).prod() / CANDIDATES
    pixels = pixels[Delaunay(rim).find_simplex(pixels) >= 0]
    places = chart.points(pixels)
    across, down = (chart.points(pixels + step) - places for step in np.eye(2))
    areas = pixel_area * np.linalg.norm(np.cross(across, down), axis=1)
    spacings = spacing_at(places)

    shares = areas / (np.sqrt(3) / 2 * spacings**2)  # of a vertex, in a mesh of even triangles
    count = round(shares.sum() - len(rim) / 2)
    sites = places[rng.choice(len(places), count, replace=False, p=shares / shares.sum())]
    fixed = chart.points(rim)
    masses = areas / spacings**4  # a cell's width goes as the fourth root of the density
    for _ in range(LLOYD_ROUNDS):
        _, owners = KDTree(np.vstack([sites, fixed])).query(places)
        sums = [np.bincount(owners, masses * axis)[:count] for axis in places.T]
        sites = np.transpose(sums) / np.bincount(owners, masses)[:count, None]
    return pixels[KDTree(places).query(sites)[1]]


def doubled_areas(pixels: Array, triangles: Array) -> Array:
    (x, y), (u, v) = (pixels[triangles[:, 1:]] - pixels[triangles[:, :1]]).transpose(1, 2, 0)
    return x * v - y * u


def flipped_to_delaunay(points: Array, pixels: Array, triangles: Array) -> Array:
    """Flip each edge whose two opposite angles, on the head, add up to more than 180 degrees."""
    apexes = {}  # of the triangle to the left of each directed edge
    for a, b, c in triangles.tolist():
        apexes |= {(a, b): c, (b, c): a, (c, a): b}

    def cosine(apex: int, a: int, b: int) -> float:
        return float(dot(unit(points[a] - points[apex]), unit(points[b] - points[apex])))

    waiting = list(apexes)
    while waiting:
        a, b = waiting.pop()
        if (a, b) not in apexes or (b, a) not in apexes:
            continue
        c, d = apexes[a, b], apexes[b, a]
        stays_unfolded = (doubled_areas(pixels, np.array([[a, d, c], [b, c, d]])) > 0).all()
        if cosine(c, a, b) + cosine(d, a, b) < 0 and stays_unfolded:
            del apexes[a, b], apexes[b, a]
            apexes |= {(a, d): c, (d, c): a, (c, a): d, (b, c): d, (c, d): b, (d, b): c}
            waiting += [(a, d), (d, b), (b, c), (c, a)]
    return np.array([(a, b, c) for (a, b), c in apexes.items() if a < b and a < c])


def mirrored(points: Array, triangles: Array, midline_count: int) -> tuple[Array, Array]:
    """The whole face from its left half, whose first points lie on the midline."""
    twins = np.arange(len(points))
    twins[midline_count:] += len(points) - midline_count
    right = points[midline_count:] * (-1, 1, 1)
    return np.vstack([points, right]), np.vstack([triangles, twins[triangles][:, ::-1]])


def save(name: str, points: Array, triangles: Array, **more: Array) -> None:
    more |= {"points": points.astype(np.float32), "triangles": triangles.astype("u2")}
    np.savez_compressed(DATA / name, allow_pickle=False, **more)


def main() -> None:
    chart = Chart(default_model())
    save("template.npz", *build(chart, np.array(BORDER, float)))

    points, triangles = build(chart, np.array(MASK_BORDER, float))
    pixels = chart.pixels(points)
    uv = (pixels - pixels.min(0)) / np.ptp(pixels, axis=0)
    save("mask.npz", points, triangles, uv=(UV_MARGIN + (1 - 2 * UV_MARGIN) * uv).astype("f4"))


if __name__ == "__main__":
    main()
