"""A method is one matcher, or several whose scores are fused."""

from dataclasses import dataclass

from scan3d.matchers.appearance import Appearance
from scan3d.matchers.embedding import Embedding
from scan3d.matchers.protocol import Matcher
from scan3d.matchers.shading import Shading, ShadingOfEnrolled
from scan3d.matchers.shape import Shape
from scan3d.model.embedders import Embedder


@dataclass(frozen=True)
class Method:
    """What `--method` names."""

    name: str
    matchers: tuple[Matcher, ...]

    @property
    def learns(self) -> bool:
        """Whether its raw scores depend on who else is enrolled."""
        return any(hasattr(matcher, "fit") for matcher in self.matchers)


def default_method(embedder: Embedder | None = None) -> Method:
    """`auto`: all that the two faces allow."""
    matchers: list[Matcher] = [Shape(), Appearance(), Shading(), ShadingOfEnrolled()]
    if embedder is not None:
        matchers.append(Embedding(embedder))
    return Method("auto", tuple(matchers))
