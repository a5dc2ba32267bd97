"""Even subsets, for statistics that need only some of a scan's points."""

from scan3d.core.arrays import Array


def at_most(rows: Array, count: int) -> Array:
    """A view of no more than `count` of the rows, at even steps."""
    return rows[:: 1 + len(rows) // count]
