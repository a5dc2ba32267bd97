"""The probes that a method did worst on."""

from typing import NamedTuple

import numpy as np

from scan3d.core.arrays import Array
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.evaluation.results import Results
from scan3d.features.base import BaseFace
from scan3d.view import pictures
from scan3d.view.page import Html, card, picture

WORST = 6
CASE_SIDE = 160  # pixels
BLANK = 235  # grey level


class Case(NamedTuple):
    row: int  # of the probe, in the protocol
    references: dict[str, int]  # those to show beside it, by caption
    title: str
    text: str
    is_bad: bool


def worst_cases(results: Results) -> list[Case]:
    """Wrong names come first, and then the smallest leads."""
    searches = results.searches
    mated = results.protocol.has_mate
    scored = searches.genuine[np.isfinite(searches.genuine)]
    usual = np.median(scored) if len(scored) else 0  # a stranger's lead is its gap to this
    own = np.where(mated, searches.genuine, usual)
    leads = own - np.where(np.isfinite(searches.rival), searches.rival, 0)
    leads[~results.acquired] = -np.inf
    return [_case(results, row) for row in np.lexsort((leads, ~results.named_wrongly))[:WORST]]


def case_card(case: Case, image: bytes | None) -> Html:
    shown = picture(image, case.title) if image else ""
    return card(shown, case.title, case.text, bad=case.is_bad)


def case_picture(probe: BaseFace | Scan | Photo | None, others: dict[str, BaseFace]) -> Array:
    """A probe, or as much of it as could be read, beside some enrolled faces."""
    if isinstance(probe, BaseFace):
        panels = {"probe": _thumbnail(probe)}
    elif probe is not None:
        panels = {"probe": pictures.input_picture(probe, CASE_SIDE)}
    else:
        panels = {"unreadable": np.full((CASE_SIDE, CASE_SIDE, 3), BLANK, np.uint8)}
    return pictures.sheet(panels | {caption: _thumbnail(face) for caption, face in others.items()})


def _case(results: Results, row: int) -> Case:
    protocol = results.protocol
    searches = results.searches
    item = protocol.probes[row]
    if not results.acquired[row]:
        return Case(row, {}, item.written, "It was refused, or has no score.", is_bad=True)

    shown = {}
    mates = protocol.mated[row] & protocol.counted[row]
    if np.isfinite(searches.genuine[row]):
        shown["enrolled"] = int(np.nanargmax(np.where(mates, results.scores[row], np.nan)))
        text = f"{item.subject} scores {searches.genuine[row]:.3g}, rank {searches.rank[row]:.0f}"
    else:
        text = f"{item.subject} could not be compared" if mates.any() else "A stranger"
    if np.isfinite(searches.rival[row]):
        shown["best other"] = int(searches.rival_face[row])
        rival = protocol.references[searches.rival_face[row]].subject
        text += f"; {rival} scores {searches.rival[row]:.3g}"
    if results.named is not None:
        text += f". Named: {results.name_given(row) or 'nobody'}"
    return Case(row, shown, item.written, f"{text}.", bool(results.named_wrongly[row]))


def _thumbnail(face: BaseFace) -> Array:
    return pictures.portrait(face.aligned, CASE_SIDE, landmarks=False)
