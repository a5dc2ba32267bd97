"""Inputs with subjects, as every study takes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from scan3d.core.errors import Scan3dError
from scan3d.core.names import subject_name
from scan3d.io.inputs import Input, list_inputs
from scan3d.io.reads import note_reads

Labelled = str | Path | Sequence[str | Path | Input]
Watch = Callable[[Iterator[Any], int], Iterable[Any]]  # wraps a batch's results, to show progress


def labelled_inputs(inputs: Labelled, *, strangers: bool = False) -> list[Input]:
    """With `strangers`, a subject may be blank."""
    items = list_inputs(inputs)
    note_reads(path for item in items for path in item.files())
    for item in items:
        if item.subject is None or not (item.subject or strangers):
            raise Scan3dError(
                f'{item}: it has no subject; list it in a manifest with the columns "path" and '
                '"subject"'
            )
    return [replace(item, subject=item.subject and subject_name(item.subject)) for item in items]
