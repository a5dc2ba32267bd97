"""Who each input of an enrolment is."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from scan3d.core.errors import Scan3dError, about
from scan3d.core.names import subject_name
from scan3d.gallery.store import Store
from scan3d.io.files import PARSER_ERRORS, read_bytes
from scan3d.io.inputs import Input

REMEDIES = {
    "stem": "use --subject-from folder, --subject or a manifest",
    "folder": "use a manifest",
}


def name_inputs(
    items: Sequence[Input], subject: str | None, source: str
) -> list[str | Scan3dError]:
    """Each input's subject: its manifest's, else `subject`, else its "stem" or its "folder".

    Names that come from different places and collide are refused, as they may be two people's.
    """
    given = None if subject is None else subject_name(subject)
    names = [_name_of(item, given, source) for item in items]
    guessed = [] if given else [index for index, item in enumerate(items) if item.subject is None]
    places: dict[object, set[Path]] = defaultdict(set)
    for index in guessed:
        places[names[index]].add(_place_of(items[index], source))
    for index in guessed:
        name = names[index]
        if len(places[name]) > 1:
            names[index] = Scan3dError(
                f"{items[index]}: another input's {source} is also {name!r}, "
                f"and they may be two people; {REMEDIES[source]}"
            )
    return names


def unproven_names(store: Store, guesses: Sequence[tuple[Input, str]]) -> set[str]:
    """Of names that were taken from paths, those that another place's person may have.

    A place that gave the enrolled person one of their files has shown that the name is its own.
    """
    taken = {name for _, name in guesses if store.has_subject(name)}
    for item, name in guesses:
        if name in taken and store.find(name, _digest(item)) is not None:
            taken.remove(name)
    return taken


def _name_of(item: Input, given: str | None, source: str) -> str | Scan3dError:
    try:
        with about(item):
            if item.subject or given:
                return subject_name(item.subject or given)
            if item.subject == "":
                raise Scan3dError("its subject is blank in the manifest; fill it in")
            return subject_name(_place_of(item, source).name if source == "folder" else item.stem)
    except Scan3dError as error:
        return error


def _place_of(item: Input, source: str) -> Path:
    path = item.path.absolute()
    return path.parent if source == "folder" else path


def _digest(item: Input) -> str:
    try:
        return hashlib.sha256(read_bytes(item.path)).hexdigest()
    except (Scan3dError, *PARSER_ERRORS):
        return ""  # processing it will say what is wrong
