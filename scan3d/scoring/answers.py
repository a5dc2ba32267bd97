"""What a search or a verification says."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float
    face: int | None = None  # the number of the face that gave it; None if none could be compared


@dataclass(frozen=True)
class Identification:
    decision: str | None  # None for nobody in this gallery
    threshold: float | None  # None if the method has no calibration
    candidates: list[Candidate]  # one for each person, best first
    reason: str | None = None  # why nobody is named, if not for a low score

    @property
    def face(self) -> int | None:
        """The number of the enrolled face that gave the name."""
        return self.candidates[0].face if self.decision else None

    def __bool__(self) -> bool:
        return self.decision is not None

    def shown(self, candidate: Candidate) -> str:
        """A candidate's score in words."""
        if candidate.face is None:
            return "not compared"
        return shown_score(candidate.score, self.threshold)

    def as_dict(self) -> dict[str, Any]:
        answer = {
            "decision": self.decision,
            "face": self.face,
            "threshold": self.threshold,
            "candidates": [vars(candidate).copy() for candidate in self.candidates],
        }
        return answer | ({"reason": self.reason} if self.reason else {})


@dataclass(frozen=True)
class Verification:
    same: bool
    score: float
    threshold: float | None  # None if the method has no calibration
    reason: str | None = None  # why the answer is no, if not for a low score
    face: int | None = None  # the number of the enrolled face that gave the score

    def __bool__(self) -> bool:
        return self.same

    def as_dict(self) -> dict[str, Any]:
        answer = {"same": self.same, "score": self.score, "threshold": self.threshold}
        answer |= {} if self.face is None else {"face": self.face}
        return answer | ({"reason": self.reason} if self.reason else {})


def shown_score(score: float, threshold: float | None) -> str:
    """Raw scores, which have no threshold, can be of any size."""
    return f"{score:.4g}" if threshold is None else f"{score:.1f}"


def shown_threshold(threshold: float | None) -> str:
    return "no threshold" if threshold is None else f"threshold {threshold:.1f}"
