"""What a matcher is. docs/matchers.md is the guide to writing one."""

from typing import Any, Literal, Protocol, get_args

from scan3d.core.arrays import Array
from scan3d.core.errors import MatcherError
from scan3d.core.names import plain_name

Kind = Literal["any", "scan", "photo", "colour"]  # "colour" is a photo, or a scan that has colours
Takes = tuple[Kind, Kind]  # as the probe, and as a reference

PAIRINGS = ("scan-scan", "scan-photo", "photo-scan", "photo-photo")  # the probe comes first


class TemplateMaker(Protocol):
    """The half of a matcher that looks at one face."""

    name: str

    def template(self, face: Any) -> Array:
        """An array of one shape and type for every `Face`; all NaN if this one cannot be used."""


class Matcher(TemplateMaker, Protocol):
    """Any object with a `name`, `template` and `compare`. It need not inherit from this class.

    It may also have:

    - `takes`: the kinds of probe and of reference, such as `("photo", "scan")`;
    - `version`: then a gallery keeps its templates, until the version or an attribute changes;
    - `query(face)`: what `compare` gets of the probe, if that is not its template;
    - `fit(templates, subjects)`: learns from the references, before `compare` is called;
    - `encode(templates)`: after `fit`, what `compare` gets in place of the references' templates;
    - `refine(probe, references, scores)`: a second pass, on the faces themselves;
    - `calibration`: strangers' mean and spread by pairing, without which it names nobody.

    >>> class Relief:
    ...     name = "relief"
    ...
    ...     def template(self, face):
    ...         return face.grid()[40:120:2, 90:166:2]
    ...
    ...     def compare(self, probe, references):
    ...         return -np.nanmean(np.abs(references - probe), axis=(1, 2))
    >>> samples = scan3d.sample_scans()
    >>> probe = samples / "neutral/0000.png"
    >>> own = scan3d.compare(probe, samples / "enrol/s0000.png", method=Relief())
    >>> other = scan3d.compare(probe, samples / "enrol/s0001.png", method=Relief())
    >>> own.score > other.score
    True
    """

    def compare(self, probe: Any, references: Array) -> Array:
        """Scores (n,) of n stacked templates: higher is more alike, and NaN cannot be compared."""


def takes(matcher: TemplateMaker) -> Takes:
    return getattr(matcher, "takes", ("any", "any"))


def is_of_kind(kind: Kind, metric: Any, has_colour: Any) -> Any:
    """For one face, or for arrays of many."""
    if kind == "any":
        return metric | True
    if kind == "colour":
        return has_colour
    return metric == (kind == "scan")


def pairing(probe_is_scan: bool, reference_is_scan: bool) -> str:
    return PAIRINGS[2 * (not probe_is_scan) + (not reference_is_scan)]


def is_shipped(matcher: TemplateMaker) -> bool:
    return type(matcher).__module__.startswith("scan3d.")


def check_members(matcher: Any) -> None:
    """Refuse an object that is plainly no matcher."""
    if isinstance(matcher, type):
        raise MatcherError(f"{matcher.__name__} is a class; give an instance: {matcher.__name__}()")
    lacking = [name for name in ("name", "template", "compare") if not hasattr(matcher, name)]
    if lacking:
        raise MatcherError(
            f"a {type(matcher).__name__} is not a matcher or a method's name: "
            f"it lacks {', '.join(lacking)}; see docs/matchers.md"
        )
    plain_name(matcher.name, "a matcher")
    kinds = takes(matcher)
    is_pair = isinstance(kinds, tuple) and len(kinds) == 2
    if not is_pair or not all(kind in get_args(Kind) for kind in kinds):
        raise MatcherError(
            f"{matcher.name}: takes must be a tuple of two of {', '.join(get_args(Kind))}, "
            f"not {kinds!r:.60}"
        )
