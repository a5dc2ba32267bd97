"""Scores by a matcher that has `fit`. It learns on a copy, so a user's own stays as it was."""

from copy import deepcopy
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import NotComparableError
from scan3d.features.base import BaseFace
from scan3d.matchers.references import Lesson, References
from scan3d.matchers.templates import blaming, template_key, template_name


class Learnt(NamedTuple):
    matcher: Any
    scored: Array  # a mask of the references
    codes: Array  # what its `compare` is given of those


def learnt_from(
    matcher: Any, references: References, templates: Array, probe: BaseFace, query: Any
) -> list[Learnt]:
    """Once from all the references or, in an evaluation, once for each of its lessons."""
    everyone = np.ones(len(references), bool)
    lessons = references.holdout and references.holdout.lessons
    found = []
    for lesson in lessons or [Lesson("", everyone, everyone)]:
        if lesson.scored.any():
            stamp = type(matcher), template_key(matcher), lesson.teachers.tobytes()
            learn = partial(_learn, matcher, lesson, references, templates, probe, query)
            found.append(references.remembered(template_name(matcher) + lesson.name, stamp, learn))
    return found


def _learn(
    matcher: Any,
    lesson: Lesson,
    references: References,
    templates: Array,
    probe: BaseFace,
    query: Any,
) -> Learnt:
    if not lesson.teachers.any():
        raise NotComparableError(f"{matcher.name} has nobody left to learn from; add people")
    subjects = [*compress(references.subjects, lesson.teachers)]
    with blaming(matcher, "fit", probe):
        copy = deepcopy(matcher)
        fitted = copy.fit(_rows(templates, lesson.teachers), subjects) or copy
    codes = _rows(templates, lesson.scored)
    if hasattr(fitted, "encode"):
        with blaming(matcher, "encode", probe):
            codes = read_only(np.asarray(fitted.encode(codes)))
    if (lesson.scored & ~lesson.teachers).any():
        _check_scores_others(fitted, codes, probe, query)
    return Learnt(fitted, lesson.scored, codes)


def _rows(templates: Array, wanted: Array) -> Array:
    return templates if wanted.all() else read_only(templates[wanted])


def _check_scores_others(fitted: Any, codes: Array, probe: BaseFace, query: Any) -> None:
    """A classifier of the people that it was fitted to ignores the references that it is given."""
    with blaming(fitted, "compare", probe):
        scores = fitted.compare(query, codes[:1])
    if np.shape(scores) != (1,):
        raise NotComparableError(
            f"{fitted.name} can only score the people that it learns from, so not by folds; "
            "give a gallery, and other files as probes"
        )
