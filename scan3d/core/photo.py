"""A photograph as it comes from a file."""

from dataclasses import dataclass, field

from scan3d.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright picture: colour, grey or infrared."""

    pixels: Array = field(repr=False)  # (height, width, 3) uint8 RGB
    name: str = "photo"
    digest: str = field(default="", repr=False)  # SHA-256 of the source file
    landmarks: dict[str, Array] | None = field(default=None, repr=False)  # pixels, if given
