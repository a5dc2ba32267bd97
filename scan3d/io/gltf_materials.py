"""The base colour of a glTF primitive: vertex colours, a texture, and a factor on both."""

from urllib.parse import unquote

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.errors import ReadError
from scan3d.core.scan import Texture
from scan3d.io.files import parsing
from scan3d.io.gltf_file import Entry, GltfFile, embedded, fractions
from scan3d.io.limits import within_limit
from scan3d.io.srgb import linear_to_srgb, srgb_to_linear
from scan3d.io.textures import Wrap, decode_texture, read_texture, wrapped

WRAPS = {33071: Wrap.CLAMP, 33648: Wrap.MIRROR}  # OpenGL's codes; any other repeats
WHITE = (1.0, 1.0, 1.0)


class Materials:
    """Each picture is decoded once, however many primitives use it."""

    def __init__(self, file: GltfFile) -> None:
        self.file = file
        self._pictures: dict[int, Array | None] = {}
        self._tinted: dict[tuple[int, bytes], Array] = {}

    def paint(self, primitive: Entry, triangles: Array) -> tuple[Array | None, Texture | None]:
        """A primitive's sRGB vertex colours, and its texture.

        A factor alone gives neither. It is paint and not a measurement, and two faces of one
        flat colour would look alike.
        """
        factor, reference = self._base_colour(primitive)
        attributes = primitive["attributes"]
        linear = None
        if "COLOR_0" in attributes:
            linear = fractions(self.file.array(attributes["COLOR_0"]))[:, (0, 1, 2)]
        texture = None
        if reference is not None and len(triangles):
            # Vertex colours multiply the texture too, which one picture can show if they are even.
            is_even = linear is not None and bool((linear == linear[0]).all())
            tint = factor * linear[0] if linear is not None and is_even else factor
            texture = self._texture(reference, tint, attributes, triangles)
            if texture and is_even:
                return None, texture
        colours = None if linear is None else linear_to_srgb(linear * factor)
        return colours, texture

    def _base_colour(self, primitive: Entry) -> tuple[Array, Entry | None]:
        """The linear factor (3,), and the reference to a texture."""
        material = {}
        if "material" in primitive:
            material = self.file.entry("materials", primitive["material"])
        if older := material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness"):
            factor = older.get("diffuseFactor", WHITE)
            reference = older.get("diffuseTexture")
        else:
            model = material.get("pbrMetallicRoughness", {})
            factor = model.get("baseColorFactor", WHITE)
            reference = model.get("baseColorTexture")
        return np.array(factor[:3], np.float32), reference

    def _texture(
        self, reference: Entry, tint: Array, attributes: Entry, triangles: Array
    ) -> Texture | None:
        transform = reference.get("extensions", {}).get("KHR_texture_transform", {})
        coordinates = f"TEXCOORD_{transform.get('texCoord', reference.get('texCoord', 0))}"
        texture = self.file.entry("textures", reference["index"])
        webp = texture.get("extensions", {}).get("EXT_texture_webp", {})
        source = texture.get("source", webp.get("source"))
        if coordinates not in attributes or source is None:
            lacking = "a PNG, JPEG or WebP picture" if source is None else coordinates
            note = f"read without its texture, which lacks {lacking}; export it again"
            self.file.near.note_once(note)
            return None
        picture = self._tinted_picture(source, tint)
        if picture is None:
            return None
        uv = _transformed(self.file.array(attributes[coordinates]), transform)
        uv[:, 1] = 1 - uv[:, 1]  # glTF's v runs downwards
        sampler = self.file.entry("samplers", texture["sampler"]) if "sampler" in texture else {}
        wrap_u = WRAPS.get(sampler.get("wrapS", 0), Wrap.REPEAT)
        wrap_v = WRAPS.get(sampler.get("wrapT", 0), Wrap.REPEAT)
        return Texture(picture, wrapped(uv.take(triangles, axis=0), wrap_u, wrap_v))

    def _tinted_picture(self, source: int, tint: Array) -> Array | None:
        if source not in self._pictures:
            self._pictures[source] = self._decode(source)
        picture = self._pictures[source]
        if picture is None or (tint == 1).all():
            return picture
        key = (source, tint.tobytes())
        if key not in self._tinted:
            held = sum(tinted.nbytes for tinted in self._tinted.values())
            within_limit(held + picture.nbytes, "bytes")
            self._tinted[key] = _with_tint(picture, tint)
        return self._tinted[key]

    def _decode(self, source: int) -> Array | None:
        image = self.file.entry("images", source)
        uri = image.get("uri")
        if uri and not uri.startswith("data:"):
            return read_texture(self.file.near.find(uri, unquote(uri)), self.file.near)
        data = embedded(uri) if uri else bytes(self.file.view(image["bufferView"]))
        try:
            with parsing(f"image {source}", "picture"):
                return decode_texture(data)
        except ReadError as error:
            self.file.near.note_once(f"read without its texture: {error}")
            return None


def _with_tint(picture: Array, tint: Array) -> Array:
    """An sRGB picture times a linear factor (3,), through a look-up table for each channel."""
    tables = linear_to_srgb(srgb_to_linear(np.arange(256))[:, None] * tint)
    return np.dstack([tables[:, channel][picture[..., channel]] for channel in range(3)])


def _transformed(uv: Array, transform: Entry) -> Array:
    """uv' = offset + R (scale * uv), with R = [[cos, sin], [-sin, cos]] (KHR_texture_transform)."""
    angle = transform.get("rotation", 0)
    rotation = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    linear = rotation * transform.get("scale", (1, 1))
    return (uv @ linear.T + transform.get("offset", (0, 0))).astype(np.float32)
