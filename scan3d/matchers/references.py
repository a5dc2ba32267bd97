"""The faces that a probe is compared with, and their stacked templates."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import TemplateMaker
from scan3d.matchers.templates import check_alike, template_key, template_name, template_of

Value = TypeVar("Value")


class Lesson(NamedTuple):
    """A matcher learns from the references that one mask marks, and scores those of another."""

    name: str
    teachers: Array
    scored: Array


class Holdout(NamedTuple):
    """What an evaluation keeps from one probe."""

    hidden: Array  # a mask of the references that get no score
    lessons: Sequence[Lesson]  # with none, a matcher learns from every reference

    def of(self, indices: Array) -> "Holdout":
        lessons = [Lesson(name, one[indices], other[indices]) for name, one, other in self.lessons]
        return Holdout(self.hidden[indices], lessons)


class References:
    """A list of faces, of which only those that are asked for need be read."""

    ids: Array  # each face's number, in rising order
    subjects: Sequence[str]
    metric: Array  # whether each is a scan
    has_colour: Array
    holdout: Holdout | None = None
    _memory: dict[str, tuple[object, Any]]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, index: int) -> BaseFace:
        raise NotImplementedError

    def __iter__(self) -> Iterator[BaseFace]:
        return (self[index] for index in range(len(self)))

    def templates(self, maker: TemplateMaker, indices: Array | None = None) -> Array:
        """The templates (n, ...) of all the faces, or of some in rising order; at least one."""
        raise NotImplementedError

    def where(self, wanted: Array) -> "References":
        """The faces that a mask (n,) marks."""
        return self if wanted.all() else _Subset(self, np.flatnonzero(wanted))

    def holding_out(self, holdout: Holdout) -> "References":
        """The same faces, with the same templates and all else that has been worked out."""
        view = _Subset(self, np.arange(len(self)))
        view.holdout = holdout
        return view

    def are_of(self, subject: str) -> Array:
        """A mask (n,) of one person's faces."""
        return np.array([other == subject for other in self.subjects], bool)

    def remembered(self, name: str, stamp: object, make: Callable[[], Value]) -> Value:
        """What `make` gives, made again only if `stamp` or the faces have changed."""
        stamp = stamp, self.ids.tobytes()
        if name not in self._memory or self._memory[name][0] != stamp:
            self._memory[name] = stamp, make()
        return self._memory[name][1]


class Stack(NamedTuple):
    key: str
    ids: Array
    templates: Array


class CachingReferences(References):
    """Holds each maker's latest stack, and makes only the rows that it lacks."""

    def __init__(self) -> None:
        self._memory = {}
        self._stacks: dict[str, Stack] = {}

    def templates(self, maker: TemplateMaker, indices: Array | None = None) -> Array:
        wanted = np.arange(len(self)) if indices is None else np.asarray(indices)
        ids = self.ids[wanted]
        name = template_name(maker)
        key = template_key(maker)
        stack = self._stacks.get(name)
        if stack is None or stack.key != key or self._is_stale(maker, stack):
            stack = Stack(key, ids, read_only(self._fetch(maker, wanted)))
            self._stacks[name] = stack
            self._memory.pop(name, None)
        if np.array_equal(stack.ids, ids):
            return stack.templates

        rows = np.searchsorted(stack.ids, ids).clip(max=len(stack.ids) - 1)
        templates = stack.templates[rows]
        lacking = stack.ids[rows] != ids
        if lacking.any():
            fetched = self._fetch(maker, wanted[lacking])
            check_alike(maker, self[wanted[lacking][0]], fetched[0], templates)
            templates[lacking] = fetched
            self._stacks[name] = Stack(key, ids, read_only(templates))
        return read_only(templates)

    def _fetch(self, maker: TemplateMaker, indices: Array) -> Array:
        """The templates of these faces, stacked."""
        first = template_of(maker, self[indices[0]])
        templates = np.empty((len(indices), *first.shape), first.dtype)
        templates[0] = first
        for row, index in enumerate(indices[1:], start=1):
            template = template_of(maker, self[index])
            check_alike(maker, self[index], template, templates)
            templates[row] = template
        return templates

    def _is_stale(self, maker: TemplateMaker, stack: Stack) -> bool:
        return False


class FaceList(CachingReferences):
    """Faces in memory, numbered from 0."""

    def __init__(self, faces: Sequence[BaseFace], subjects: Sequence[str] | None = None) -> None:
        super().__init__()
        self._faces = faces
        self.ids = np.arange(len(faces))
        self.subjects = [""] * len(faces) if subjects is None else subjects
        self.metric = np.array([face.metric for face in faces], bool)
        self.has_colour = np.array([face.has_colour for face in faces], bool)

    def __getitem__(self, index: int) -> BaseFace:
        return self._faces[index]


class _Subset(References):
    def __init__(self, whole: References, indices: Array) -> None:
        self._whole = whole
        self._indices = indices
        self._memory = whole._memory
        self.ids = whole.ids[indices]
        self.metric = whole.metric[indices]
        self.has_colour = whole.has_colour[indices]
        self.holdout = whole.holdout and whole.holdout.of(indices)

    @cached_property
    def subjects(self) -> Sequence[str]:  # type: ignore[override]
        return [self._whole.subjects[index] for index in self._indices]

    def __getitem__(self, index: int) -> BaseFace:
        return self._whole[self._indices[index]]

    def templates(self, maker: TemplateMaker, indices: Array | None = None) -> Array:
        wanted = self._indices if indices is None else self._indices[indices]
        return self._whole.templates(maker, wanted)


def short_list(scores: Array, count: int) -> Array:
    """The indices of the highest scores that are not NaN, in order of index."""
    if len(scores) <= count:
        return np.flatnonzero(np.isfinite(scores))
    chosen = np.sort(np.argpartition(-scores, count)[:count])  # NaN sorts last
    return chosen[np.isfinite(scores[chosen])]
