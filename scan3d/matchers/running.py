"""One matcher, one probe, many references: the raw scores."""

from typing import Any

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import MatcherError
from scan3d.features.base import BaseFace
from scan3d.matchers.learning import Learnt, learnt_from
from scan3d.matchers.protocol import Matcher, is_of_kind, takes
from scan3d.matchers.references import References
from scan3d.matchers.templates import blaming, check_alike, query_of

HIGHEST = 1e30  # stands for an infinite score, which JSON cannot hold


def raw_scores(
    matcher: Matcher, probe: BaseFace, references: References, *, first_pass: bool = False
) -> Array:
    """A score (n,) for each reference, on the matcher's own scale; NaN where there is none."""
    scores = np.full(len(references), np.nan)
    usable = takes_pairs(matcher, probe, references)
    if not usable.any():
        return scores
    query = query_of(matcher, probe)
    if isinstance(query, np.ndarray) and _are_blank(query[None])[0]:
        return scores
    templates = references.where(usable).templates(matcher)
    if not hasattr(matcher, "query"):
        check_alike(matcher, probe, query, templates)
    blank = _are_blank(templates)
    if blank.all():
        return scores
    if blank.any():
        usable[usable] = ~blank
        templates = read_only(templates[~blank])
    references = references.where(usable)
    parts = [Learnt(matcher, np.ones(len(references), bool), templates)]
    if hasattr(matcher, "fit"):
        parts = learnt_from(matcher, references, templates, probe, query)
    found = np.full(len(references), np.nan)
    for matcher, scored, codes in parts:
        with blaming(matcher, "compare", probe):
            found[scored] = _as_scores(matcher.compare(query, codes), matcher, scored.sum())
    hidden = references.holdout.hidden if references.holdout else np.zeros(len(found), bool)
    found[hidden] = np.nan
    if hasattr(matcher, "refine") and not first_pass:
        with blaming(matcher, "refine", probe):
            found = _as_scores(matcher.refine(probe, references, found), matcher, len(found))
    scores[usable] = np.where(hidden, np.nan, found)
    return scores


def takes_pairs(matcher: Matcher, probe: BaseFace, references: References) -> Array:
    """Which references the matcher takes, with this probe."""
    probe_kind, reference_kind = takes(matcher)
    takes_probe = is_of_kind(probe_kind, probe.metric, probe.has_colour)
    return is_of_kind(reference_kind, references.metric, references.has_colour) & takes_probe


def _as_scores(given: Any, matcher: Matcher, count: int) -> Array:
    scores: Array = np.ma.filled(np.ma.array(given, dtype=float, copy=True), np.nan)
    if scores.shape != (count,):
        raise MatcherError(
            f"{matcher.name} gives scores of shape {scores.shape} for {count} references; "
            f"it must give one for each: ({count},)"
        )
    scores[scores == -np.inf] = np.nan
    return scores.clip(-HIGHEST, HIGHEST)


def _are_blank(templates: Array) -> Array:
    """Which templates are all NaN. Most are cleared by their first number."""
    rows = templates.reshape(len(templates), -1)
    blank = np.isnan(rows[:, 0])
    blank[blank] = np.isnan(rows[blank]).all(1)
    return blank
