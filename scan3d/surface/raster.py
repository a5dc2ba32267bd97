"""The rasteriser: which triangle each pixel sees."""

from dataclasses import dataclass

import numpy as np

from scan3d.core.arrays import Array, kernel
from scan3d.core.camera import Camera
from scan3d.core.scan import Mesh

# In pixels, and in barycentric weights. Rounding must not let a pixel on a shared edge miss both
# triangles.
EDGE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class Raster:
    """The nearest triangle at each pixel."""

    depth: Array  # (height, width), NaN where nothing is seen
    triangle: Array  # (height, width), -1 where nothing is seen
    weights: Array  # (height, width, 3) barycentric
    triangles: Array  # (m, 3)

    @property
    def seen(self) -> Array:
        return self.triangle >= 0

    def interpolate(self, values: Array) -> Array:
        """An image (height, width, k) of vertex values (n, k), zero where nothing is seen."""
        values = np.ascontiguousarray(values, dtype=float)
        return _interpolate(self.triangle, self.weights, self.triangles, values)

    def colours(self, mesh: Mesh) -> Array | None:
        """The texture or vertex colours of the mesh that was drawn, as uint8 RGB."""
        if mesh.texture is not None:
            uv = np.einsum("hwc,hwck->hwk", self.weights, mesh.texture.uv[self.triangle])
            return mesh.texture.at(uv) * self.seen[..., None]
        if mesh.colours is not None:
            return self.interpolate(mesh.colours).round().astype(np.uint8)
        return None


def rasterise(pixels: Array, depth: Array, triangles: Array, shape: tuple[int, int]) -> Raster:
    """Draw triangles from their vertices' `pixels` (n, 2; column first). Least `depth` wins."""
    nearest = np.full(shape, np.inf)
    triangle = np.full(shape, -1, np.int32)
    weights = np.zeros((*shape, 3))
    triangles = np.ascontiguousarray(triangles, dtype=np.int32)
    pixels = np.ascontiguousarray(pixels, dtype=float)
    depth = np.ascontiguousarray(depth, dtype=float)
    _draw(pixels, depth, triangles, nearest, triangle, weights)
    nearest[triangle < 0] = np.nan
    return Raster(nearest, triangle, weights, triangles)


def rasterise_perspective(points: Array, triangles: Array, camera: Camera) -> Raster:
    """What a pinhole camera at the origin sees of points that are all in front of it."""
    # Inverse depth is linear across the image of a triangle; depth is not.
    inverse_depth = 1 / points[:, 2]
    shape = (camera.height, camera.width)
    raster = rasterise(camera.project(points), -inverse_depth, triangles, shape)
    depth = -1 / raster.depth
    # Perspective-correct weights: each is scaled by the pixel's depth over its vertex's.
    seen = raster.seen
    corners = raster.triangles[raster.triangle[seen]]
    raster.weights[seen] *= inverse_depth[corners] * depth[seen][:, None]
    return Raster(depth, raster.triangle, raster.weights, raster.triangles)


@kernel
def _draw(
    pixels: Array, depth: Array, triangles: Array, nearest: Array, triangle: Array, weights: Array
) -> None:
    """Z-buffer each triangle into the images `nearest` (its depth), `triangle` and `weights`."""
    height, width = nearest.shape
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        xa, xb, xc = pixels[a, 0], pixels[b, 0], pixels[c, 0]
        ya, yb, yc = pixels[a, 1], pixels[b, 1], pixels[c, 1]
        area = (xb - xa) * (yc - ya) - (xc - xa) * (yb - ya)  # signed, and doubled
        if not 1e-12 < abs(area) < 1e12:  # also true of a vertex at NaN
            continue
        left = max(min(xa, xb, xc) - EDGE_TOLERANCE, 0.0)
        right = min(max(xa, xb, xc) + EDGE_TOLERANCE, width - 1.0)
        top = max(min(ya, yb, yc) - EDGE_TOLERANCE, 0.0)
        bottom = min(max(ya, yb, yc) + EDGE_TOLERANCE, height - 1.0)
        if left > right or top > bottom:
            continue
        for y in range(int(np.ceil(top)), int(bottom) + 1):
            for x in range(int(np.ceil(left)), int(right) + 1):
                wb = ((x - xa) * (yc - ya) - (xc - xa) * (y - ya)) / area
                wc = ((xb - xa) * (y - ya) - (x - xa) * (yb - ya)) / area
                wa = 1 - wb - wc
                z = wa * depth[a] + wb * depth[b] + wc * depth[c]
                if min(wa, wb, wc) > -EDGE_TOLERANCE and z < nearest[y, x]:
                    nearest[y, x] = z
                    triangle[y, x] = t
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = wa, wb, wc


@kernel
def _interpolate(triangle: Array, weights: Array, triangles: Array, values: Array) -> Array:
    height, width = triangle.shape
    image = np.zeros((height, width, values.shape[1]))
    for y in range(height):
        for x in range(width):
            if triangle[y, x] >= 0:
                for corner in range(3):
                    vertex = triangles[triangle[y, x], corner]
                    for k in range(values.shape[1]):
                        image[y, x, k] += weights[y, x, corner] * values[vertex, k]
    return image
