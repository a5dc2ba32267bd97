"""One method's scores under a protocol, and how each probe's search came out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.evaluation.protocol import Protocol

NOBODY = -1


class Searches(NamedTuple):
    """For each probe. A person scores as their best face does, and -inf with none."""

    genuine: Array  # the probe's own person's score
    rival: Array  # the best other person's
    rival_face: Array  # that one's reference
    rank: Array  # of the probe's own person; a tie counts against them, and no score is inf
    people: Array  # how many have a score


@dataclass(frozen=True, eq=False, repr=False)
class Results:
    protocol: Protocol
    scores: Array  # (probes, references); NaN for a pair that does not count, or has no score
    acquired: Array  # (probes,) whether a face could be made of it
    enrolled: Array  # (references,) the same
    named: Array | None = None  # (probes,) the person, or NOBODY; None if it cannot name anyone
    second_pass: Array | None = None  # (probes, references), for a method with two

    @property
    def named_wrongly(self) -> Array:
        """Which probes (probes,) got another person's name. For a stranger, that is any."""
        if self.named is None:
            return np.zeros(len(self.scores), bool)
        return (self.named != NOBODY) & (self.named != self.protocol.probe_people)

    def name_given(self, probe: int) -> str | None:
        if self.named is None or self.named[probe] == NOBODY:
            return None
        face = int(np.argmax(self.protocol.reference_people == self.named[probe]))
        return self.protocol.references[face].subject

    @cached_property
    def searches(self) -> Searches:
        protocol = self.protocol
        rows = []
        for scores, person in zip(self.scores, protocol.probe_people):
            scores = np.where(np.isnan(scores), -np.inf, scores)
            best = np.full(protocol.people, -np.inf)
            np.maximum.at(best, protocol.reference_people, scores)
            genuine = best[person]
            rank = (best >= genuine).sum() if genuine > -np.inf else np.inf
            scores[protocol.reference_people == person] = -np.inf
            rows.append((genuine, scores.max(), scores.argmax(), rank, np.isfinite(best).sum()))
        return Searches(*map(np.array, zip(*rows)))
