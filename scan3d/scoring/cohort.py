"""The gallery's own people show how strangers score with this very probe (T-norm, with a prior).

A probe's standardised scores with strangers are taken to be

    score = offset + spread · noise,    offset ~ N(0, (τ spread)²),    spread² ~ 1 with ν₀ degrees

After k of them, with mean m, another stranger's follows Student's t with ν₀ + k degrees of freedom:

    centre = m k τ² / (1 + k τ²)
    scale² = (ν₀ + Σ (score - m)² + m² k / (1 + k τ²)) / (ν₀ + k) · (1 + τ² / (1 + k τ²))

So a gallery of one is judged by the calibration alone, and what a larger one shares with the probe,
such as a lamp or a blur, is no evidence. See docs/decisions.md.
"""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.matchers.references import References
from scan3d.scoring.calibration import Standardised

COHORT = 48  # people of each kind; more cost time, and tell little more
PRIOR_DEGREES = 24  # the calibration's spread is good to about a seventh
BEYOND_DOUBT = 4.0  # such a member is the probe's own person under another name, and no stranger
MOST_TWINS = 0.1  # of the cohort; more show that the calibration is wrong for this probe


def kinds_of(references: References) -> Array:
    """A number (n,) for each of: photo, bare scan and scan in colour. Each has its own cohort."""
    return 2 * references.metric + references.has_colour


def cohort_of(references: References) -> Array:
    """A mask (n,) of first faces, of people who are spread evenly through the gallery."""

    def choose() -> Array:
        chosen = np.zeros(len(references), bool)
        kinds = kinds_of(references)
        for kind in np.unique(kinds):
            indices = np.flatnonzero(kinds == kind)[::-1].tolist()
            firsts = sorted({references.subjects[index]: index for index in indices}.values())
            places = np.linspace(0, len(firsts) - 1, COHORT).round().astype(int)
            chosen[np.take(firsts, places)] = True
        return chosen

    return references.remembered("cohort", None, choose)


def normalised(scores: Standardised, kinds: Array, strangers: Array) -> Array:
    """Standard normal deviates (n,), for a stranger. `strangers` marks the cohort to judge by."""
    deviates = student_deviates(scores, np.empty(0), 0.0)
    twins = strangers & (deviates > BEYOND_DOUBT)
    if twins.sum() <= max(MOST_TWINS * strangers.sum(), 1):
        strangers = strangers & ~twins
    for kind in np.unique(kinds[strangers]):
        of_kind = kinds == kind
        members = strangers & of_kind
        some = Standardised(*(values[of_kind] for values in scores))
        offset = float(scores.offset[members].mean())
        deviates[of_kind] = student_deviates(some, scores.scores[members], offset)
    return deviates


def student_deviates(scores: Standardised, cohort: Array, offset: float) -> Array:
    """The equations above, and then Wallace's (1959) normal deviate of the same chance."""
    count = len(cohort)
    mean = cohort.mean() if count else 0.0
    doubt = 1 / (1 + count * offset**2)
    degrees = PRIOR_DEGREES + count
    squares = ((cohort - mean) ** 2).sum() + mean**2 * count * doubt
    variance = (PRIOR_DEGREES + squares) / degrees * (1 + scores.offset**2 * doubt)
    student = (scores.scores - mean * (1 - doubt)) / (scores.tail * np.sqrt(variance))
    return np.sign(student) * np.sqrt((degrees - 0.5) * np.log1p(student**2 / degrees))
