"""What a search or a verification says."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Candidate:
    subject: str
    score: float
    face: int | None = None  # the number of the face that gave it; None if none could be compared
    first_pass: bool = False  # it was left off the short list, so its score is the rough one

    def as_dict(self) -> dict[str, Any]:
        fields = {"subject": self.subject, "score": self.score, "face": self.face}
        return fields | ({"first_pass": True} if self.first_pass else {})


@dataclass(frozen=True)
class Identification:
    decision: str | None  # None if nobody is named
    threshold: float | None  # None if the method has no calibration
    candidates: list[Candidate]  # one for each person, best first
    reason: str | None = None  # why nobody is named, if not for a low score
    advice: str | None = None  # if it is not sure: how near it came, why, and what would settle it

    @property
    def verdict(self) -> str:
        """The name, "not sure", or "nobody" if the person is unlikely to be in the gallery."""
        return self.decision or ("not sure" if self.reason or self.advice else "nobody")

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
        mark = " (first pass)" if candidate.first_pass else ""
        return shown_score(candidate.score, self.threshold) + mark

    def as_dict(self) -> dict[str, Any]:
        answer = {
            "decision": self.decision,
            "face": self.face,
            "threshold": self.threshold,
            "candidates": [candidate.as_dict() for candidate in self.candidates],
        }
        return answer | _explanations(self.reason, self.advice)


@dataclass(frozen=True)
class Verification:
    same: bool
    score: float
    threshold: float | None  # None if the method has no calibration
    reason: str | None = None  # why the answer is no, if not for a low score
    face: int | None = None  # the number of the enrolled face that gave the score
    advice: str | None = None  # as in a search

    @property
    def verdict(self) -> str:
        if self.same:
            return "yes"
        return "not sure" if self.reason or self.advice else "no"

    def __bool__(self) -> bool:
        return self.same

    def as_dict(self) -> dict[str, Any]:
        answer = {"same": self.same, "score": self.score, "threshold": self.threshold}
        answer |= {} if self.face is None else {"face": self.face}
        return answer | _explanations(self.reason, self.advice)


def shown_score(score: float, threshold: float | None) -> str:
    """Raw scores, which have no threshold, can be of any size."""
    return f"{score:.4g}" if threshold is None else f"{score:.1f}"


def shown_threshold(threshold: float | None) -> str:
    return "no threshold" if threshold is None else f"threshold {threshold:.1f}"


def _explanations(reason: str | None, advice: str | None) -> dict[str, str]:
    texts = {"reason": reason, "advice": advice}
    return {name: text for name, text in texts.items() if text}
