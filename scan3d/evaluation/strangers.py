"""Measuring a matcher's calibration: how it scores the faces of different people."""

from collections.abc import Sequence

import numpy as np

from scan3d.core.errors import Scan3dError
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import PAIRINGS, Matcher, pairing
from scan3d.matchers.references import FaceList
from scan3d.matchers.running import raw_scores
from scan3d.scoring.calibration import Strangers

LEAST_PAIRS = 190  # of people, as 20 give; with fewer, no score lies as far out as the tail does


def measure_strangers(
    matcher: Matcher, faces: Sequence[BaseFace], subjects: Sequence[str]
) -> dict[str, Strangers]:
    """All against all, for each pairing of which enough pairs of people could be compared."""
    references = FaceList(faces, subjects)
    scores: dict[str, list[float]] = {kinds: [] for kinds in PAIRINGS}
    pairs: dict[str, set[frozenset[str]]] = {kinds: set() for kinds in PAIRINGS}
    for probe, subject in zip(faces, subjects):
        raw = raw_scores(matcher, probe, references)
        probe.features.clear()  # a probe's are large, and every face is one in turn
        for index in np.flatnonzero(np.isfinite(raw)).tolist():
            if subjects[index] != subject:
                kinds = pairing(probe.metric, faces[index].metric)
                scores[kinds].append(raw[index])
                pairs[kinds].add(frozenset((subject, subjects[index])))

    enough = [kinds for kinds in PAIRINGS if len(pairs[kinds]) >= LEAST_PAIRS]
    if not enough:
        raise Scan3dError(
            f"{matcher.name}: a calibration needs {LEAST_PAIRS} pairs of people that it can "
            f"compare, as 20 people give; it has {max(map(len, pairs.values()))}"
        )
    calibration = {kinds: Strangers.measured(np.array(scores[kinds])) for kinds in enough}
    if not all(strangers.spread > 0 for strangers in calibration.values()):
        raise Scan3dError(f"{matcher.name}: it gives most strangers the same score")
    return calibration
