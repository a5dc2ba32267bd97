"""The command line: the only place that prints or exits.

Commands import what they need when they run, so that `--help` answers at once.
"""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

from scan3d.cli import (
    enrolling,
    evaluation,
    galleries,
    matching,
    modelling,
    morphometry,
    scans,
    studies,
)
from scan3d.cli.output import say
from scan3d.core.errors import Scan3dError
from scan3d.io.reads import tracking_reads

COULD_NOT_RUN = 2

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in evaluation, studies, scans, morphometry, enrolling, matching, modelling:
    app.add_typer(commands.app)
app.add_typer(galleries.app, name="gallery")


def _show_version(wanted: bool) -> None:
    if wanted:
        import scan3d

        print(scan3d.__version__)
        raise typer.Exit


@app.callback()
def _start(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From raw 3D face scans to an identity decision.

    Exit status: 0 done, 1 verify says no, 2 could not run, 3 some input was refused.
    """


def main() -> None:
    gc.set_threshold(100_000)  # importing numba makes many objects, and none is garbage
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would slow every start
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with tracking_reads():
            app(prog_name="scan3d")
    except Scan3dError as error:
        say(f"error: {error}")
        sys.exit(COULD_NOT_RUN)
    except Exception:
        sys.excepthook(*sys.exc_info())
        sys.exit(COULD_NOT_RUN)  # Python's own 1 would read as verify's "no"
