"""The probes in groups: by a manifest's columns, and by pose and quality."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from scan3d.analysis.design import BLANKS, check_columns, column_numbers
from scan3d.core.arrays import Array
from scan3d.core.errors import Scan3dError
from scan3d.core.face import AlignedFace
from scan3d.io.inputs import Input, table_of
from scan3d.io.manifests import FILE_FIELDS, KEYWORD_FIELDS

Groups = dict[str, Array]  # by label, a mask of the probes

CONDITION = "condition"
POOLED = "all"
UNKNOWN = "unknown"
NOT_GROUPED = (*FILE_FIELDS, *KEYWORD_FIELDS, "scale", "subject", "visit")  # unless asked for
FEW_GROUPS = 12  # with more, numbers go into quartiles, and labels must be asked for
BANDS = {
    "yaw, degrees": (15, 30, 45, 60),
    "pitch, degrees": (10, 20, 30),
    "coverage": (0.5, 0.65, 0.8),
    "noise, mm": (0.25, 0.5, 1, 2),
}


def pose_and_quality(face: AlignedFace) -> list[float]:
    """A value for each of `BANDS`. A mesh has no pose, as nothing says where its sensor was."""
    quality = face.quality
    pose = [np.nan] * 2 if face.viewpoint is None else [abs(quality.yaw), abs(quality.pitch)]
    return [*pose, quality.coverage, quality.noise if face.metric else np.nan]


def by_columns(probes: Sequence[Input], asked: Sequence[str]) -> dict[str, Groups]:
    """By condition, by each column of a few groups or of numbers, and by those asked for."""
    table = table_of(probes) | {"subject": [item.subject or "" for item in probes]}
    table[CONDITION] = [item.condition for item in probes]
    check_columns(table, asked)
    found = {CONDITION: _labelled(table.pop(CONDITION))}
    for name, cells in table.items():
        if name in asked or name not in NOT_GROUPED:
            groups = _of_column(name, cells)
            if name in asked or 1 < len(groups) <= FEW_GROUPS:
                found[name] = groups
    return found


def by_pose_and_quality(values: Array) -> dict[str, Groups]:
    """From each probe's `pose_and_quality` (probes, 4), which is NaN for a refused one."""
    found = {name: _banded(column, BANDS[name]) for name, column in zip(BANDS, values.T)}
    return {name: groups for name, groups in found.items() if len(groups.keys() - {UNKNOWN}) > 1}


def with_pooled(conditions: Mapping[str, Array]) -> Groups:
    """The conditions, and then all of the probes."""
    if [*conditions] in ([UNKNOWN], [POOLED]):
        return {POOLED: np.any([*conditions.values()], 0)}
    own = {f'"{name}"' if name == POOLED else name: mask for name, mask in conditions.items()}
    return own | {POOLED: np.any([*own.values()], 0)}


def _of_column(name: str, cells: list[str]) -> Groups:
    is_given = np.array([cell.casefold() not in BLANKS for cell in cells])
    cells = [cell if given else "" for cell, given in zip(cells, is_given)]
    try:
        numbers = column_numbers(name, [cell for cell in cells if cell])
    except Scan3dError:
        numbers = None
    if numbers is None or len(np.unique(numbers)) <= FEW_GROUPS or name == "subject":
        return _labelled(cells)
    values = np.full(len(cells), np.nan)
    values[is_given] = numbers
    return _banded(values, np.unique(np.quantile(numbers, (0.25, 0.5, 0.75), method="higher")))


def _labelled(cells: list[str]) -> Groups:
    labels = np.array([cell or UNKNOWN for cell in cells], object)
    return {label: labels == label for label in dict.fromkeys(labels)}


def _banded(values: Array, limits: Sequence[float] | Array) -> Groups:
    labels = [
        f"under {limits[0]:g}",
        *(f"{low:g} to {high:g}" for low, high in pairwise(limits)),
        f"{limits[-1]:g} and over",
        UNKNOWN,
    ]
    bands = np.where(np.isnan(values), len(labels) - 1, np.digitize(values, limits))
    return {labels[band]: bands == band for band in np.unique(bands)}
