"""Results go to standard output, and all else to standard error."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, NoReturn, TypeVar

import typer

from scan3d.core.errors import GalleryError, NotComparableError, Scan3dError

Item = TypeVar("Item")

SOME_REFUSED = 3
CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """Text that cannot move the cursor, start a line or turn the writing round."""
    return CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))


def say(text: str) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def show(fields: dict[str, Any], text: str, *, as_json: bool) -> None:
    print(json.dumps(fields) if as_json else plain(text), flush=True)


def watched(results: Iterable[Item], total: int) -> Iterator[Item]:
    """The results, with a progress bar if someone is looking."""
    if total < 2 or not sys.stderr.isatty():
        yield from results
        return
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(results, total, description="")


def announce_compiling() -> None:
    from scan3d.surface.tree import is_compiled

    if not is_compiled():
        say("compiling for this machine; only the first run waits for this")


def finish_study(refused: list[Scan3dError], last_word: str) -> NoReturn:
    for error in refused:
        say(f"refused: {error}")
    say(last_word)
    raise typer.Exit(SOME_REFUSED if refused else 0)


class Visit(NamedTuple):
    """Several inputs that share a line."""

    name: str
    paths: list[str]

    def __str__(self) -> str:
        return f"visit {self.name}"


class Lines:
    """One line for each input, and the exit status that they add up to."""

    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.refused = 0
        self._last_error: object = None

    def ok(self, path: str | Visit, fields: dict[str, Any], text: str) -> None:
        """Any `notes` among the fields also go to standard error."""
        for note in fields.get("notes", ()):
            say(f"{path}: {note}")
        units = [fields[k] for k in ("unit", "other_unit") if fields.get(f"{k}_guessed")]
        guess = f" (unit guessed: {', '.join(units)})" if units else ""
        shown = {name: value for name, value in fields.items() if name != "notes" or value}
        line = {**_heading(path), "status": "ok", **shown}
        show(line, f"{path}: {text}{guess}", as_json=self.as_json)

    def failed(self, path: str | Visit, error: object, **fields: Any) -> None:
        self.refused += 1
        if error is not self._last_error:  # one error can refuse many inputs
            say(f"refused: {error}")
        self._last_error = error
        if self.as_json:
            show(
                {**_heading(path), "status": "failed", "error": str(error), **fields},
                "",
                as_json=True,
            )

    @contextmanager
    def guarding(self, path: str | Visit, *, incomparable: bool = False) -> Iterator[None]:
        """Report a refused input, and go on. A fault of the gallery or method ends the run.

        With `incomparable`, a pair that cannot be compared is the input's fault.
        """
        try:
            yield
        except Scan3dError as error:
            is_the_methods = isinstance(error, NotComparableError) and not incomparable
            if is_the_methods or isinstance(error, GalleryError):
                raise
            self.failed(path, error)
        except (ValueError, ArithmeticError, LookupError) as error:
            self.failed(path, f"{path}: it could not be scored ({error!r}); please report this")

    def finish(self, status: int = 0) -> None:
        raise typer.Exit(SOME_REFUSED if self.refused else status)


def _heading(path: str | Visit) -> dict[str, Any]:
    return {"visit": path.name, "paths": path.paths} if isinstance(path, Visit) else {"path": path}
