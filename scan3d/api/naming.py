"""Who each input of an enrolment is."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scan3d.api.gallery import Gallery
from scan3d.core.errors import Scan3dError, about
from scan3d.gallery.enrolment import subject_name
from scan3d.io.files import DAMAGE, read_bytes
from scan3d.io.inputs import Input


def name_inputs(
    items: Sequence[Input], subject: str | None, source: str
) -> list[str | Scan3dError]:
    """Each input's subject: its manifest's, else `subject`, else its "stem" or its "folder".

    Names that come from different places and collide are refused, as they may be two people's.
    """
    given = None if subject is None else subject_name(subject)
    names: list[str | Scan3dError] = []
    owners: dict[str, set[Path]] = defaultdict(set)
    for item in items:
        try:
            with about(item):
                if item.subject or given:
                    names.append(subject_name(item.subject or given))
                elif item.subject == "":
                    raise Scan3dError("its subject is blank in the manifest; fill it in")
                else:
                    owner = (
                        item.path.absolute().parent if source == "folder" else item.path.absolute()
                    )
                    names.append(
                        name := subject_name(owner.name if source == "folder" else item.stem)
                    )
                    owners[name].add(owner)
        except Scan3dError as error:
            names.append(error)
    remedy = (
        "use --subject-from folder, --subject or a manifest"
        if source == "stem"
        else "use a manifest"
    )
    return [
        Scan3dError(
            f"{item}: another input's {source} is also {name!r}, and they may be two people; "
            f"{remedy}"
        )
        if isinstance(name, str) and not item.subject and len(owners[name]) > 1
        else name
        for item, name in zip(items, names)
    ]


def unproven_names(gallery: Gallery, guesses: Sequence[tuple[Input, str]]) -> set[str]:
    """Of names that were taken from paths, those that another place's person may have.

    A place that gave the enrolled person one of their files has shown that the name is its own.
    """
    taken = {name for _, name in guesses if name in gallery}
    for item, name in guesses:
        if name in taken and gallery.find(name, _digest(item)) is not None:
            taken.remove(name)
    return taken


def _digest(item: Input) -> str:
    try:
        return hashlib.sha256(read_bytes(item.path)).hexdigest()
    except (Scan3dError, *DAMAGE):
        return ""  # processing it will say what is wrong
