"""Adding and renaming faces, without ever merging two people by accident."""

import hashlib
from dataclasses import dataclass

import numpy as np

from scan3d.core.errors import GalleryError, Scan3dError
from scan3d.core.settings import Settings
from scan3d.features.base import BaseFace
from scan3d.gallery.packing import pack_face
from scan3d.gallery.stored import StoredFaces
from scan3d.matchers.method import Method
from scan3d.matchers.references import References
from scan3d.matchers.shape import Shape
from scan3d.matchers.templates import template_of
from scan3d.scoring.decision import Policy, too_poor
from scan3d.scoring.search import Searcher, clearly_another, is_verified

FEW = 12  # faces, too few to show the usual distance between codes
WORTH_A_SEARCH = 0.75  # the nearest code's squared distance, as a share of the seventh nearest's
SEARCHED_UP_TO = 20_000  # faces; adding to a larger gallery does not read them all for a look-alike
MOST_TRIED = 24  # of a person's faces, spread over all, to see whether a new one is another's
LOOK_ALIKE_RARITY = 10  # times rarer than a false name, as every new person is a stranger


@dataclass(frozen=True)
class Enrolment:
    subject: str
    face: int  # its number in the gallery
    new: bool  # False if the subject had this very face already
    looks_like: str | None = None  # another name that this face is enrolled under
    replaced: bool = False  # the same file had given another face, as with another camera
    sides: tuple[int, ...] = ()  # the numbers of a video's other faces


@dataclass(frozen=True)
class Registrar:
    everyone: StoredFaces
    default: Method
    settings: Settings

    def enrol(
        self, subject: str, face: BaseFace, capture: bytes | None, *, force: bool, must_verify: bool
    ) -> Enrolment:
        store = self.everyone.store
        recipe = face.aligned.recipe
        digest = face.aligned.digest or hashlib.sha256(face.aligned.radius.tobytes()).hexdigest()
        earlier = store.find(subject, digest)
        if earlier is not None:
            adds_nothing = capture is None or store.recipes(subject).get(earlier) == recipe
            if adds_nothing:
                return Enrolment(subject, earlier, new=False)
        own = self.everyone.of_subject(subject)
        if not force:
            others = own.where(own.ids != earlier)
            self._check_belongs(face, subject, others, must_verify and earlier is None)
        is_searched = not len(own) and store.last_number() <= SEARCHED_UP_TO
        looks_like = self._look_alike(face) if is_searched else None
        number = store.add(subject, digest, pack_face(face, capture))
        return Enrolment(subject, number, True, looks_like, replaced=earlier is not None)

    def rename(self, subject: str, face: int | None, name: str, *, force: bool) -> int:
        """All of a subject's faces, or one. They join another person's only if they verify."""
        store = self.everyone.store
        if name != subject and store.has_subject(name) and not force:
            own = self.everyone.of_subject(subject)
            moved = own if face is None else own.where(own.ids == face)
            if not any(self._verifies(one, name) for one in moved):
                what = f"the faces of {subject} are" if face is None else f"face {face} is"
                raise GalleryError(
                    f"{store.database.path}: {name} is taken, and {what} not shown to be "
                    "that person's; choose another name, or pass --force to merge them"
                )
        return store.rename(subject, face, name)

    def _verifies(self, face: BaseFace, subject: str) -> bool:
        everyone = self.everyone.refresh()
        claimed = everyone.are_of(subject)
        return is_verified(face, everyone, claimed, self.default, self.settings.verify_far)

    def _check_belongs(
        self, face: BaseFace, subject: str, known: References, must_verify: bool
    ) -> None:
        reason = too_poor(face.aligned.quality)
        if reason:
            raise Scan3dError(f"{face.name}: {reason}; take a better one, or pass --force")
        if not len(known):
            return
        tried = np.arange(len(known)) % (1 + len(known) // MOST_TRIED) == 0
        if clearly_another(face, known.where(tried), self.default):
            raise Scan3dError(
                f"{face.name}: this is clearly not the {subject} who is enrolled; "
                "choose another name, or pass --force"
            )
        if must_verify and not self._verifies(face, subject):
            raise Scan3dError(
                f"{face.name}: its path gives the name {subject}, but it is not shown to be the "
                f"{subject} who is enrolled; say who it is with --subject or a manifest"
            )

    def _look_alike(self, face: BaseFace) -> str | None:
        everyone = self.everyone.refresh()
        if not len(everyone) or _is_plainly_new(face, everyone):
            return None
        policy = Policy(self.settings.identify_far / LOOK_ALIKE_RARITY, top=1)
        answer = Searcher(self.default).identify([face], everyone, policy)
        best = answer.candidates[0]
        assert answer.threshold is not None
        return best.subject if best.score >= answer.threshold else None


def _is_plainly_new(face: BaseFace, everyone: References) -> bool:
    """Nearly every new face is new, and the plain distance between codes shows that at no cost."""
    if not (face.metric and everyone.metric.all() and len(everyone) > FEW):
        return False
    squares = np.sort(((everyone.templates(Shape()) - template_of(Shape(), face)) ** 2).sum(1))
    return bool(squares[0] > WORTH_A_SEARCH * squares[FEW // 2])
