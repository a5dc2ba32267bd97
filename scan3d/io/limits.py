"""How large an input may be. Each limit is checked before the memory is taken."""

from scan3d.core.errors import ReadError

LIMITS = {
    "bytes": 1 << 30,  # of one file, packed or unpacked
    "points": 25_000_000,
    "triangles": 50_000_000,
    "pixels": 100_000_000,
    "levels of nesting": 64,
    "parts": 10_000,  # nodes of a scene, once every reuse is counted
}


def within_limit(count: float, what: str) -> int:
    """`count`, if a file may hold that many."""
    if count < 0:
        raise ValueError(f"it claims {count} {what}")
    if count > LIMITS[what]:
        raise ReadError(
            f"{int(count):,} {what} is past the limit of {LIMITS[what]:,}; "
            "if the file is sound, crop it or thin it first"
        )
    return int(count)
