"""Calling a matcher on one face, and knowing when what it gave can be used again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from scan3d.core.arrays import Array, read_only
from scan3d.core.errors import MatcherError, Scan3dError
from scan3d.core.keys import SHORT_KEY, content_key
from scan3d.features.base import BaseFace
from scan3d.matchers.protocol import TemplateMaker, is_shipped, takes


def template_name(maker: TemplateMaker) -> str:
    """A gallery keeps one set of templates under each such name: the latest."""
    return f"{maker.name}/{'-'.join(takes(maker))}"


def template_key(maker: TemplateMaker) -> str:
    """It changes with the maker's class, version and attributes.

    As in scikit-learn, one that starts or ends in an underscore is state, and no parameter.
    """
    attributes = getattr(maker, "__dict__", {})
    parameters = {name: value for name, value in attributes.items() if name == name.strip("_")}
    digest = content_key(type(maker).__qualname__, parameters)[:SHORT_KEY]
    return f"{template_name(maker)}/{getattr(maker, 'version', '')}/{digest}"


def template_of(maker: TemplateMaker, face: BaseFace) -> Array:
    return _made_once(maker, face, "template")


def query_of(maker: TemplateMaker, face: BaseFace) -> Any:
    """What `compare` is given of a probe."""
    return _made_once(maker, face, _probe_side(maker))


def prepare(maker: TemplateMaker, face: BaseFace, *, as_probe: bool) -> None:
    """Leave a template or a query with the face, for a search that is about to happen."""
    side = _probe_side(maker) if as_probe else "template"
    face.templates[_key_on_face(maker, face, side)] = _made_once(maker, face, side)


def check_alike(maker: TemplateMaker, face: BaseFace, template: Array, others: Array) -> None:
    """Refuse a template that cannot join the stack `others`."""
    if (template.shape, template.dtype) != (others.shape[1:], others.dtype):
        raise MatcherError(
            f"{face.name}: {maker.name} gives it a template of {template.dtype} {template.shape}, "
            f"and other faces one of {others.dtype} {others.shape[1:]}; they must be alike"
        )


@contextmanager
def blaming(maker: TemplateMaker, step: str, face: BaseFace) -> Iterator[None]:
    """Turn whatever a matcher's own code raises into an error that names it and the face."""
    try:
        yield
    except Scan3dError:
        raise
    except Exception as error:
        raise MatcherError(
            f"{face.name}: {maker.name}.{step} failed ({type(error).__name__}: {error})"
        ) from error


def _probe_side(maker: TemplateMaker) -> str:
    return "query" if hasattr(maker, "query") else "template"


def _key_on_face(maker: TemplateMaker, face: BaseFace, side: str) -> str:
    """With the models' key, as a pickled face gets whatever their file holds by then."""
    return f"{side}/{template_key(maker)}/{face.models.key}"


def _made_once(maker: TemplateMaker, face: BaseFace, side: str) -> Any:
    key = _key_on_face(maker, face, side)
    if key in face.templates:
        return face.templates[key]
    with blaming(maker, side, face):
        made = getattr(maker, side)(face)
    if side == "template":
        made = _as_template(made, maker, face)
    if is_shipped(maker):  # a user's code may be edited while the face lives on
        face.templates[key] = made
    return made


def _as_template(made: Any, maker: TemplateMaker, face: BaseFace) -> Array:
    with blaming(maker, "template", face):
        # A copy: a slice would keep its whole grid alive, and a reused buffer would change.
        array = np.ma.filled(made, np.nan).copy()
    if array.dtype.kind not in "biufc" or not array.size:
        raise MatcherError(
            f"{face.name}: {maker.name}.template must give an array of numbers, not {made!r:.60}"
        )
    return read_only(array)
