"""Every matcher's raw scores on labelled sets, with the quality of each pair, for calibrate.py."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

import scan3d
from scan3d.api.processing import faces_of
from scan3d.core.arrays import Array
from scan3d.evaluation.network_choice import load_embedder
from scan3d.matchers.method import default_method
from scan3d.matchers.protocol import Matcher
from scan3d.matchers.references import FaceList
from scan3d.matchers.shape import Shape
from scan3d.registry import SINGLE
from scan3d.scoring.calibration import on_own_scale
from scan3d.scoring.pairs import pairs_of
from scan3d.simulation.spoiling import SPOILINGS

# Probes of a set, to bound the time.
MOST_PROBES = 750
MOST_FOR_OTHERS = 110  # for the matchers that are not in `auto`
MOST_FOR_NETWORK = 260
MOST_SPOILT = 60
BARE = "bare"


@dataclass(frozen=True)
class Variant:
    """A set as it is, without its scans' pictures, or with every photo spoilt in one way."""

    folder: Path
    change: str = ""

    def __str__(self) -> str:
        return f"{self.folder.name} {self.change}".strip()


class Table(NamedTuple):
    """One curve's scores on one variant, with a row for each probe and a column for each face."""

    raw: Array
    conditions: dict[str, Array]
    probes: Array  # the subject of each
    enrolled: Array
    paths: Array  # of the probes


def variants_of(folder: Path) -> list[Variant]:
    first = scan3d.list_inputs(folder / "gallery.csv")[0]
    if isinstance(first.read(), scan3d.Photo):
        return [Variant(folder, change) for change in ("", *SPOILINGS)]
    return [Variant(folder, change) for change in (("", BARE) if first.image else ("",))]


def tables_of(
    variant: Variant, embedding: str | None, keep: Path | None, *, only: Sequence[str]
) -> dict[str, Table]:
    """By the key of each curve. With `keep`, they are scored only once."""
    matchers = [*_others(variant), *_of_auto(variant, embedding)]
    matchers = [(matcher, most) for matcher, most in matchers if not only or matcher.name in only]
    if not matchers:
        return {}
    if keep and (keep / str(variant)).exists():
        return pickle.loads((keep / str(variant)).read_bytes())
    known = scan3d.list_inputs(variant.folder / "gallery.csv")
    asked = scan3d.list_inputs(variant.folder / "probes.csv")
    most = max(count for _, count in matchers)
    if variant.change in SPOILINGS:
        known = [*{item.subject: item for item in reversed(known)}.values()]
        asked = [item for item in asked if item.condition != "profile"]
        most = MOST_SPOILT
    elif variant.change == BARE:
        asked = [item for item in asked if item.image]
    references = _faces(known, variant.change)
    probes = _faces(_some(asked, most), variant.change)

    tables = {}
    for matcher, most in matchers:
        with suppress(scan3d.NotComparableError):
            tables |= _scored(matcher, _some(range(len(probes)), most), probes, references)
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / str(variant)).write_bytes(pickle.dumps(tables))
    return tables


def _of_auto(variant: Variant, embedding: str | None) -> Iterator[tuple[Matcher, int]]:
    shape, appearance, shading, _ = default_method().matchers
    yield shape, MOST_PROBES
    yield appearance, MOST_PROBES
    yield shading, MOST_FOR_NETWORK
    if embedding and variant.change != BARE:
        yield default_method(load_embedder(embedding)).matchers[-1], MOST_FOR_NETWORK


def _others(variant: Variant) -> Iterator[tuple[Matcher, int]]:
    fused = [matcher.name for matcher in default_method().matchers]
    for name, matchers in SINGLE.items():
        if variant.change != BARE and name not in fused:
            yield from ((matcher, MOST_FOR_OTHERS) for matcher in matchers)


def _scored(
    matcher: Matcher, rows: Sequence[int], probes: FaceList, references: FaceList
) -> dict[str, Table]:
    shape = len(probes), len(references)
    labels = probes.subjects, references.subjects, [probe.name for probe in probes]
    tables: dict[str, Table] = {}
    for row in rows:
        for first_pass in (False, True) if isinstance(matcher, Shape) else (False,):
            for pairs in pairs_of(matcher, probes[row], references, first_pass=first_pass):
                if pairs.key not in tables:
                    conditions = {name: np.zeros(shape, np.float32) for name in pairs.conditions}
                    raw = np.full(shape, np.nan)
                    tables[pairs.key] = Table(raw, conditions, *map(np.array, labels))
                tables[pairs.key].raw[row, pairs.wanted] = on_own_scale(matcher, pairs.raw)
                for name, values in pairs.conditions.items():
                    tables[pairs.key].conditions[name][row, pairs.wanted] = values
        probes[row].features.clear()
    return tables


def _faces(items: Sequence[scan3d.Input], change: str) -> FaceList:
    faces = []
    subjects = []
    for item in items:
        with suppress(scan3d.NoFaceError):
            source = (replace(item, image=None) if change == BARE else item).read()
            face = faces_of(source, scan3d.Settings())[0]
            if change in SPOILINGS:
                pixels = SPOILINGS[change](source.pixels, face.landmarks)
                face = faces_of(replace(source, pixels=pixels), scan3d.Settings())[0]
            face.aligned = replace(face.aligned, surface=None)
            faces.append(face)
            subjects.append(item.subject)
    return FaceList(faces, subjects)


def _some(items: Sequence, most: int) -> list:
    chosen = np.random.default_rng(0).permutation(len(items))[:most]
    return [items[index] for index in np.sort(chosen)]
