"""Self-contained HTML. Whatever is not `Html` is escaped, so a name is always shown as text."""

import base64
import html
from collections.abc import Iterable, Sequence

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222;
  margin: 2em auto; max-width: 1240px; padding: 0 1em }
table { border-collapse: collapse; margin: 1em 0 } img { max-width: 100% }
th, td { padding: .3em .8em; border-bottom: 1px solid #ddd;
  text-align: left }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(190px, 1fr)); gap: 12px }
.wide { grid-template-columns: repeat(auto-fill, minmax(380px, 1fr)) }
.card { border: 1px solid #ddd; border-radius: 6px; padding: 8px;
  font-size: 13px; overflow-wrap: anywhere;
  content-visibility: auto; contain-intrinsic-size: auto 280px }
figure { display: inline-block; margin: .5em; vertical-align: top }
figcaption, small { color: #666; font-size: 12px }
.rates { overflow-x: auto; font-size: 13px } .rates th, .rates td { padding: .3em .5em }
.rates small { display: block; white-space: nowrap }
.card p { margin: .3em 0 } .bad { border: 2px solid #b3261e }
"""
IMAGE_KINDS = {b"\x89PNG": "png", b"<?xm": "svg+xml"}  # by their first bytes
VOID_TAGS = ("img", "meta")
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


class Html(str):
    """Text that is already markup."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    settings = "".join(
        f' {key.rstrip("_")}="{html.escape(str(value))}"' for key, value in attributes.items()
    )
    inside = "".join(
        child if isinstance(child, Html) else html.escape(str(child)) for child in children
    )
    if name in VOID_TAGS:
        return Html(f"<{name}{settings}>")
    return Html(f"<{name}{settings}>{inside}</{name}>")


def picture(data: bytes, label: str) -> Html:
    kind = IMAGE_KINDS.get(data[:4], "jpeg")
    return tag("img", src=f"data:image/{kind};base64,{base64.b64encode(data).decode()}", alt=label)


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> Html:
    body = (tag("tr", *(tag("td", cell) for cell in row)) for row in rows)
    return tag("table", tag("tr", *(tag("th", cell) for cell in header)), *body)


def card(image: object, title: str, *lines: object, bad: bool = False) -> Html:
    return tag(
        "div",
        image,
        tag("p", tag("b", title)),
        *(tag("p", line) for line in lines),
        class_="card bad" if bad else "card",
    )


def page_bytes(title: str, *parts: object) -> bytes:
    policy = tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY})
    head = tag(
        "head", tag("meta", charset="utf-8"), policy, tag("title", title), tag("style", Html(STYLE))
    )
    page = tag("html", head, tag("body", tag("h1", title), *parts), lang="en")
    return f"<!doctype html>{page}".encode(errors="replace")
