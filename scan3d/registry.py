"""Methods and detectors by name: those that ship, and the matchers that packages offer."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from scan3d.baselines.aam import AamMatcher
from scan3d.baselines.classic import Picture
from scan3d.baselines.ebgm import EbgmMatcher
from scan3d.baselines.eigenfaces import Eigenfaces
from scan3d.baselines.fisher_vectors import FisherVectors
from scan3d.baselines.fisherfaces import Fisherfaces
from scan3d.baselines.fuzzy_lbp import FuzzyLbp
from scan3d.baselines.gabor import Gabor
from scan3d.baselines.lbp import Lbp
from scan3d.baselines.modular_eigenfaces import ModularEigenfaces
from scan3d.baselines.rowley import Rowley
from scan3d.baselines.skin import Skin
from scan3d.baselines.view_eigenfaces import ViewEigenfaces
from scan3d.baselines.viola_jones import ViolaJones
from scan3d.core.errors import MatcherError, NotComparableError, Scan3dError
from scan3d.core.settings import DEFAULT_DETECTOR
from scan3d.matchers.appearance import Appearance
from scan3d.matchers.curvature import Curvature
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.icp import Icp
from scan3d.matchers.invariants import Invariants
from scan3d.matchers.method import Method, default_method
from scan3d.matchers.normal_map import NormalMap
from scan3d.matchers.protocol import Matcher, check_members, is_shipped
from scan3d.matchers.shading import Shading
from scan3d.matchers.shape import Shape
from scan3d.matchers.stripes import StripeGraphs
from scan3d.model.embedders import Embedder
from scan3d.photo.detector import Detector

ENTRY_POINTS = "scan3d.matchers"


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
    "ebgm": _on_both_pictures(EbgmMatcher),
    "aam": _on_both_pictures(AamMatcher),
    "fisher-vectors": _on_both_pictures(FisherVectors),
    "modular-eigenfaces": _on_both_pictures(ModularEigenfaces),
    "view-eigenfaces": _on_both_pictures(ViewEigenfaces),
    "invariants": [Invariants()],
    "shading": [Shading()],
    "appearance": [Appearance()],
}
METHODS = ("auto", *SINGLE, "embedding")
RESERVED = (*METHODS, Shape.name)  # a calibration and a gallery's templates go by these names
DETECTORS: dict[str, Detector | None] = {
    DEFAULT_DETECTOR: None,
    Skin.name: Skin(),
    Rowley.name: Rowley(),
    ViolaJones.name: ViolaJones(),
}


def detector_for(choice: str | Detector) -> Detector | None:
    """None stands for MediaPipe's, which also finds profiles and faces that are not upright."""
    return DETECTORS[choice] if isinstance(choice, str) else choice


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
