"""A page of every scan in a batch, worst first."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from scan3d.core.face import Quality
from scan3d.view.page import Html, card, page_bytes, picture, tag

THUMBNAIL = 180  # pixels
RESIDUAL_COST = 0.3  # a millimetre of misfit is about as bad as missing this share of the face


@dataclass(frozen=True)
class Review:
    name: str
    thumbnail: bytes  # empty if the file could not be read
    folder: str  # of its outputs, beside the page
    quality: Quality | None = None
    error: str = ""
    notes: Sequence[str] = ()


def contact_sheet(reviews: Sequence[Review]) -> bytes:
    failed = sum(review.quality is None for review in reviews)
    summary = (
        f"{len(reviews) - failed} done, {failed} failed. The worst come first. "
        "Orange rings are estimated landmarks."
    )
    cards = map(_card, sorted(reviews, key=_merit))
    return page_bytes("Processed scans", tag("p", summary), tag("div", *cards, class_="cards"))


def _merit(review: Review) -> float:
    if review.quality is None:
        return float("-inf")
    return review.quality.merit - RESIDUAL_COST * review.quality.residual


def _card(review: Review) -> Html:
    image = picture(review.thumbnail, review.name) if review.thumbnail else ""
    quality = review.quality
    if quality is None:
        return card(image, review.name, review.error, bad=True)
    folder = quote(review.folder, errors="surrogateescape")
    figures = (
        f"{quality.coverage:.0%} covered, noise {quality.noise:.2f} mm, "
        f"residual {quality.residual:.2f}, yaw {quality.yaw:.0f}°"
    )
    return card(tag("a", image, href=f"./{folder}/stages.png"), review.name, figures, *review.notes)
