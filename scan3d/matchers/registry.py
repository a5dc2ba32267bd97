"""The methods by name: those that ship, and those that installed packages offer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from scan3d.core.errors import MatcherError, NotComparableError, Scan3dError
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.classic import Picture
from scan3d.matchers.curvature import Curvature
from scan3d.matchers.eigenfaces import Eigenfaces
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.fisherfaces import Fisherfaces
from scan3d.matchers.fuzzy_lbp import FuzzyLbp
from scan3d.matchers.gabor import Gabor
from scan3d.matchers.icp import Icp
from scan3d.matchers.invariants import Invariants
from scan3d.matchers.lbp import Lbp
from scan3d.matchers.normal_map import NormalMap
from scan3d.matchers.protocol import Matcher, check_members, is_shipped
from scan3d.matchers.shading import Shading, ShadingOfEnrolled
from scan3d.matchers.shape import Shape
from scan3d.matchers.stripes import StripeGraphs
from scan3d.model.embedders import Embedder

ENTRY_POINTS = "scan3d.matchers"


@dataclass(frozen=True)
class Method:
    """What `--method` names. Where several of its matchers score a pair, they are fused."""

    name: str
    matchers: tuple[Matcher, ...]

    @property
    def learns(self) -> bool:
        """Whether its raw scores depend on who else is enrolled."""
        return any(hasattr(matcher, "fit") for matcher in self.matchers)


def _on_both_pictures(classic: Callable[[Picture], Matcher]) -> list[Matcher]:
    return [classic("depth"), classic("texture")]


SINGLE: dict[str, list[Matcher]] = {
    "normal-map": [NormalMap()],
    "stripes": [StripeGraphs()],
    "icp": [Icp()],
    "curvature": [Curvature()],
    "eigenfaces": _on_both_pictures(Eigenfaces),
    "fisherfaces": _on_both_pictures(Fisherfaces),
    "lbp": _on_both_pictures(Lbp),
    "fuzzy-lbp": _on_both_pictures(FuzzyLbp),
    "gabor": _on_both_pictures(Gabor),
    "invariants": [Invariants()],
    "shading": [Shading()],
    "appearance": [Appearance()],
}
METHODS = ("auto", *SINGLE, "embedding")
RESERVED = (*METHODS, Shape.name)  # a calibration and a gallery's templates go by these names


def default_method(embedder: Embedder | None = None) -> Method:
    """`auto`: all that the two faces allow."""
    matchers: list[Matcher] = [Shape(), Appearance(), Shading(), ShadingOfEnrolled()]
    if embedder is not None:
        matchers.append(Embedding(embedder))
    return Method("auto", tuple(matchers))


def method_for(choice: str | Matcher, embedder: Embedder | None = None) -> Method:
    """The method of this name, or of this one matcher."""
    if not isinstance(choice, str):
        _check_offered(choice)
        return Method(choice.name, (choice,))
    if choice == "auto":
        return default_method(embedder)
    if choice in SINGLE:
        return Method(choice, tuple(SINGLE[choice]))
    if choice != "embedding":
        return Method(choice, (_installed(choice),))
    if embedder is None:
        raise NotComparableError(
            "the embedding method needs a face network; name one with --embedding"
        )
    return Method(choice, (Embedding(embedder),))


def method_name(choice: str | Matcher) -> str:
    """The name of a method that exists, or an error."""
    if isinstance(choice, str) and choice in METHODS:
        return choice
    return method_for(choice).name


@cache  # a matcher may load a network when it is made
def _installed(name: str) -> Matcher:
    offers = entry_points(group=ENTRY_POINTS)
    found = {offer.value: offer for offer in offers if offer.name == name}
    if not found:
        known = [*METHODS, *sorted(offers.names - {*METHODS})]
        raise Scan3dError(f"unknown method {name!r}: use one of {', '.join(known)}")
    if len(found) > 1:
        raise MatcherError(f"{name} is offered twice, by {' and '.join(found)}; uninstall one")
    ((source, offer),) = found.items()
    try:
        offered = offer.load()
        matcher = offered() if callable(offered) else offered
    except Exception as error:
        raise MatcherError(
            f"{name} cannot be loaded from {source} ({type(error).__name__}: {error}); "
            "mend or reinstall its package"
        ) from error
    _check_offered(matcher)
    return matcher


def _check_offered(matcher: Any) -> None:
    check_members(matcher)
    if matcher.name in RESERVED and not is_shipped(matcher):
        raise MatcherError(f"{matcher.name} is the name of a matcher that ships; choose another")
