"""A matcher's calibration, adjusted as far as a lab's held-out people support."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.model.models import Adjustment

CONFIDENCE = 1.65  # standard errors: each estimate is taken at its 95% bound
SMALL_MARGIN = 0.1  # on the spread; more people gain little from there
LEAST_FOR_NEW = 20  # people, to calibrate a matcher that has no curve
THRESHOLD = 2.6  # spreads: about where a gallery of one is judged
LEAST_OFFSET = 0.3  # the lab's next probe is never quite like those before
LEAST_FACTOR = 0.1


class Row(NamedTuple):
    """One held-out probe's standardised scores."""

    strangers: Array
    genuine: float
    expected: float  # of the genuine one
    offset: float  # that the curve has


def margin(people: int) -> float:
    """The share by which a spread that so many people show may be too small."""
    return float(CONFIDENCE / np.sqrt(2 * (people - 1)))


def more_people(people: int) -> int:
    """How many more would bring the margin down to `SMALL_MARGIN`."""
    enough = 1 + (CONFIDENCE / SMALL_MARGIN) ** 2 / 2
    return max(int(np.ceil(enough)) - people, 0)


def adjustment_for(rows: Sequence[Row], people: int, *, has_curve: bool) -> Adjustment | None:
    """None if the people are too few to show that the curve is either too strict or too loose."""
    deviations = np.concatenate([row.strangers - row.strangers.mean() for row in rows])
    degrees = len(deviations) - len(rows)
    if not (degrees and deviations.any() and (has_curve or people >= LEAST_FOR_NEW)):
        return None
    scale = float(np.sqrt(deviations @ deviations / degrees))
    means = np.array([row.strangers.mean() for row in rows])
    offset = max(float(means.std()) / scale, LEAST_OFFSET)
    above = np.array([row.genuine for row in rows]) - means
    separation = float(np.nan_to_num(np.nanmean(above))) / np.mean([row.expected for row in rows])

    seen = Adjustment(float(means.mean()), scale, offset, 1)
    widened = scale * (1 + margin(people))
    shift = seen.shift + CONFIDENCE * scale * np.hypot(1, offset) / np.sqrt(people)
    bound = Adjustment(float(shift), widened, offset, max(separation / widened, LEAST_FACTOR))
    shipped = Adjustment(0, 1, rows[0].offset, 1)
    is_unclear = _threshold(seen) <= _threshold(shipped) <= _threshold(bound)
    return None if has_curve and is_unclear else bound


def _threshold(adjustment: Adjustment) -> float:
    return adjustment.shift + THRESHOLD * adjustment.scale * np.hypot(1, adjustment.offset)
