"""Adding a face, without ever merging two people by accident."""

import hashlib
import unicodedata
from dataclasses import dataclass

import numpy as np

from scan3d.core.errors import NotComparableError, Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.gallery.decision import clearly_another, identify, too_poor, verify
from scan3d.gallery.record import pack
from scan3d.gallery.store import Store
from scan3d.gallery.stored import StoredFaces
from scan3d.methods.base import Faces, Many
from scan3d.methods.head import HEAD
from scan3d.methods.shape import CODE

LONGEST_NAME = 200
FEW = 12  # faces, too few to show the usual distance between codes
WORTH_A_SEARCH = 0.75  # the nearest code's squared distance, as a share of the seventh nearest's
SEARCHED_UP_TO = 20_000  # faces; adding to a larger gallery does not read them all for a look-alike


@dataclass(frozen=True)
class Enrolment:
    subject: str
    face: int  # its number in the gallery
    new: bool  # False if the subject had this very face already
    looks_like: str | None = None  # another name that this face is enrolled under
    replaced: bool = False  # the same file had given another face, as with another camera


def subject_name(subject: object) -> str:
    """One spelling for names that look the same."""
    name = unicodedata.normalize("NFC", subject).strip() if isinstance(subject, str) else ""
    if not 0 < len(name) <= LONGEST_NAME or any(
        unicodedata.category(c) in ("Cc", "Cs") for c in name
    ):
        raise Scan3dError(
            f"{str(subject)[:LONGEST_NAME]!r} cannot be a subject's name: "
            f"give 1 to {LONGEST_NAME} characters of plain text"
        )
    return name


def enrol(
    store: Store,
    everyone: StoredFaces,
    subject: str,
    face: AlignedFace,
    *,
    force: bool,
    must_verify: bool,
) -> Enrolment:
    tools = everyone.tools
    digest = face.digest or hashlib.sha256(face.radius.tobytes()).hexdigest()
    earlier = store.find(subject, digest)
    if earlier is not None and (not face.recipe or face.recipe in store.recipes(subject)):
        return Enrolment(subject, earlier, new=False)
    own = StoredFaces(store, tools, subject).refresh()
    if not force:
        _check_belongs(face, subject, _without(own, earlier), must_verify and earlier is None)
    searched = not len(own) and (store.value("SELECT max(id) FROM faces") or 0) <= SEARCHED_UP_TO
    looks_like = _look_alike(face, everyone.refresh()) if searched else None
    descriptors = {
        descriptor.key(tools): descriptor.of(face, tools).tobytes() for descriptor in (HEAD, CODE)
    }
    number = store.add(subject, digest, pack(face), descriptors)
    return Enrolment(subject, number, True, looks_like, replaced=earlier is not None)


def is_verified(face: AlignedFace, known: Many) -> bool:
    """Whether `verify` would say that a face is the person whose faces are `known`."""
    far = known.tools.settings.verify_far
    try:
        return verify(face, known, np.arange(len(known)), "auto", far).same
    except NotComparableError:
        return False


def _check_belongs(face: AlignedFace, subject: str, known: Many, must_verify: bool) -> None:
    if reason := too_poor(face):
        raise Scan3dError(f"{face.name}: {reason}; take a better one, or pass --force")
    if len(known) and clearly_another(face, known):
        raise Scan3dError(
            f"{face.name}: this is clearly not the {subject} who is enrolled; "
            "choose another name, or pass --force"
        )
    if len(known) and must_verify and not is_verified(face, known):
        raise Scan3dError(
            f"{face.name}: its path gives the name {subject}, but it is not shown to be the "
            f"{subject} who is enrolled; say who it is with --subject or a manifest"
        )


def _without(faces: StoredFaces, number: int | None) -> Many:
    if number is None:
        return faces
    others = [faces.face(i) for i in range(len(faces)) if faces.ids[i] != number]
    return Faces(faces.tools, others, [""] * len(others))


def _look_alike(face: AlignedFace, everyone: StoredFaces) -> str | None:
    if not len(everyone):
        return None
    if face.metric and everyone.metric.all() and len(everyone) > FEW:
        # Nearly every new face is new, and the plain distance between codes shows that at no cost.
        squares = ((everyone.rows(CODE) - CODE.of(face, everyone.tools)) ** 2).sum(1)
        if squares.min() > WORTH_A_SEARCH * np.sort(squares)[: FEW // 2 + 1][-1]:
            return None
    found = identify([face], everyone, "auto", everyone.tools.settings.identify_far / 10, 1)
    return found.candidates[0].subject if found.candidates[0].score >= found.threshold else None
