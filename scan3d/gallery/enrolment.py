"""Adding a face, without ever merging two people by accident."""

import hashlib
import unicodedata
from dataclasses import dataclass

from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.gallery.decision import clearly_another, identify, too_poor
from scan3d.gallery.record import pack
from scan3d.gallery.store import Store
from scan3d.gallery.stored import StoredFaces
from scan3d.methods.head import HEAD
from scan3d.methods.shape import CODE

LONGEST_NAME = 200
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
    tools, looks_like = everyone.tools, None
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
    if (
        not len(own)
        and 0 < (store.value("SELECT max(id) FROM faces") or 0) <= SEARCHED_UP_TO
        and len(everyone.refresh())
    ):
        found = identify([face], everyone, "auto", tools.settings.identify_far / 10, 1)
        looks_like = (
            found.candidates[0].subject if found.candidates[0].score >= found.threshold else None
        )
    descriptors = {
        descriptor.key(tools): descriptor.of(face, tools).tobytes() for descriptor in (HEAD, CODE)
    }
    return Enrolment(subject, store.add(subject, digest, pack(face), descriptors), True, looks_like)
