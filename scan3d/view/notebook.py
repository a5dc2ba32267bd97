"""How scans, faces and answers draw themselves in Jupyter."""

import html
import sys
from collections.abc import Sequence
from typing import Any

from scan3d.analysis.landmarks import landmarked
from scan3d.core.arrays import Array
from scan3d.core.photo import Photo
from scan3d.core.scan import Scan
from scan3d.features.base import BaseFace
from scan3d.features.normals import normal_map
from scan3d.scoring.answers import Identification, Verification, shown_score, shown_threshold
from scan3d.view import live, pictures
from scan3d.view.page import picture, table, tag

INPUT_SIDE = 400  # pixels
CANDIDATE_SIDE = 200
CANDIDATES_SHOWN = 10
FRAME_STYLE = "width: 100%; height: 480px; border: 0"


class _Live:
    def __init__(self, markup: str) -> None:
        self._markup = markup

    def _repr_html_(self) -> str:
        return self._markup


def show(plotter: Any) -> Any:
    """A live view: in a notebook, one that needs no server; elsewhere, a window."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if not hasattr(shell, "kernel"):
        return live.open_window(plotter)
    page = html.escape(live.as_html(plotter))
    return _Live(f'<iframe srcdoc="{page}" style="{FRAME_STYLE}"></iframe>')


def input_png(source: Scan | Photo) -> bytes:
    return pictures.encoded(pictures.input_picture(source, INPUT_SIDE))


def face_png(face: BaseFace) -> bytes:
    panels = {
        "landmarks": pictures.portrait(landmarked(face)),
        "normal map": pictures.boxed(pictures.normal_colours(normal_map(face))),
    }
    return pictures.encoded(pictures.sheet(panels))


def comparison_html(answer: Verification, image: Array) -> str:
    verdict = "The same person" if answer.same else "Not shown to be the same"
    score = shown_score(answer.score, answer.threshold)
    why = answer.reason or answer.advice or ""
    text = f"{verdict}: score {score}, {shown_threshold(answer.threshold)}. {why}"
    return tag("div", tag("p", text), picture(pictures.encoded(image), "the two faces"))


def search_html(answer: Identification, faces: Sequence[BaseFace]) -> str:
    """`faces` are the probe and the first candidate's, as far as they are to hand."""
    verdict = tag("b", answer.decision or answer.verdict.capitalize())
    why = answer.reason or answer.advice or ""
    parts = [tag("p", verdict, f" ({shown_threshold(answer.threshold)}) ", why)]
    panels = {
        caption: pictures.portrait(face.aligned, CANDIDATE_SIDE, landmarks=False)
        for caption, face in zip(("probe", "first candidate"), faces)
    }
    if panels:
        parts.append(picture(pictures.encoded(pictures.sheet(panels)), " and ".join(panels)))
    rows = [
        (candidate.subject, answer.shown(candidate), candidate.face or "")
        for candidate in answer.candidates[:CANDIDATES_SHOWN]
    ]
    return tag("div", *parts, table(["subject", "score", "face"], rows))
