"""Adding a face, without ever merging two people by accident."""

import hashlib
import unicodedata
from dataclasses import dataclass

import numpy as np

from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.gallery.decision import clearly_another, identify, too_poor
from scan3d.gallery.record import pack
from scan3d.gallery.store import Store
from scan3d.gallery.stored import StoredFaces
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
    new: bool  # False if the subject had this very file already
    looks_like: str | None = None  # another name that this face is enrolled under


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
    store: Store, everyone: StoredFaces, subject: str, face: AlignedFace, *, force: bool
) -> Enrolment:
    tools = everyone.tools
    digest = face.digest or hashlib.sha256(face.radius.tobytes()).hexdigest()
    if (number := store.find(subject, digest)) is not None:
        return Enrolment(subject, number, new=False)
    if not force and (reason := too_poor(face)):
        raise Scan3dError(f"{face.name}: {reason}; take a better one, or pass --force")
    own = StoredFaces(store, tools, subject).refresh()
    if len(own) and not force and clearly_another(face, own):
        raise Scan3dError(
            f"{face.name}: this is clearly not the {subject} who is enrolled; "
            "choose another name, or pass --force"
        )
    searched = not len(own) and (store.value("SELECT max(id) FROM faces") or 0) <= SEARCHED_UP_TO
    looks_like = _look_alike(face, everyone.refresh()) if searched else None
    descriptors = {
        descriptor.key(tools): descriptor.of(face, tools).tobytes() for descriptor in (HEAD, CODE)
    }
    return Enrolment(subject, store.add(subject, digest, pack(face), descriptors), True, looks_like)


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
