"""Every rate of a method. docs/evaluation.md defines them."""

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.intervals import Rate
from scan3d.evaluation.results import NOBODY, Results
from scan3d.evaluation.verification import Comparisons

FALSE_MATCH_RATES = {"1%": 0.01, "0.1%": 0.001}


def rates(results: Results, probes: Array) -> dict[str, Rate]:
    """Of the probes that a mask marks. A rate that they are too few to give has a count of 0."""
    protocol = results.protocol
    mated = probes & protocol.has_mate
    strangers = probes & ~mated & (results.searches.people > 0)
    pairs = Comparisons(results, probes)

    def share(outcomes: Array, among: Array) -> Rate:
        return Rate.of(outcomes[among], protocol.probe_people[among])

    found = {"rank-1": share(results.searches.rank == 1, mated)}
    found |= {f"verified at {at}": pairs.verified(fmr) for at, fmr in FALSE_MATCH_RATES.items()}
    found["equal error"] = pairs.equal_error()
    for at, fmr in FALSE_MATCH_RATES.items():
        found[f"FNMR at {at}"] = pairs.false_non_matches(fmr)

    named = np.full(len(probes), NOBODY) if results.named is None else results.named
    is_right = named == protocol.probe_people
    can_name = results.named is not None
    return found | {
        "right name": share(is_right, mated & can_name),
        "wrong name": share(results.named_wrongly, mated & can_name),
        "strangers named": share(named != NOBODY, strangers & can_name),
        "failure to enrol": _failure_to_enrol(results),
        "failure to acquire": share(~results.acquired, probes),
        "failure to compare": _failure_to_compare(results, probes),
    }


def _failure_to_enrol(results: Results) -> Rate:
    """The share of people of whom no face could be made."""
    people = results.protocol.reference_people
    listed = np.unique(people)
    return Rate.of(~np.isin(listed, people[results.enrolled]), listed)


def _failure_to_compare(results: Results, probes: Array) -> Rate:
    """The share of genuine pairs that have two faces, and no score."""
    protocol = results.protocol
    made = (probes & results.acquired)[:, None] & results.enrolled
    rows, columns = np.nonzero(made & protocol.mated & protocol.counted)
    return Rate.of(np.isnan(results.scores[rows, columns]), protocol.probe_people[rows])
