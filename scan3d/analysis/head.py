"""The fitted head as a mesh, which can be edited."""

from scan3d.core.arrays import Array
from scan3d.core.pose import transformed
from scan3d.core.scan import Mesh
from scan3d.features.base import BaseFace
from scan3d.features.head import head_parameters, head_vertices
from scan3d.model.expressions import expression_coefficients
from scan3d.photo.render import completed_texture
from scan3d.surface import cylinder


def head_mesh(
    face: BaseFace, *, expression: str | None, strength: float, age: float, weight: float
) -> Mesh:
    model = face.models.head
    pose, fitted = head_parameters(face)
    coefficients = fitted.copy()
    if expression is not None:
        coefficients[: len(model.expression)] = expression_coefficients(model, expression, strength)
    is_edited = expression is not None or age != 0 or weight != 0
    return Mesh(
        transformed(pose, model.edited(coefficients, age, weight)),
        model.triangles,
        colours=_vertex_colours(face),
        name=face.name,
        unit="mm",
        metric=face.metric and not is_edited,
    )


def _vertex_colours(face: BaseFace) -> Array | None:
    texture = face.aligned.texture
    if texture is None:
        return None
    return completed_texture(texture, face.aligned.measured)[cylinder.cells(head_vertices(face))]
