"""Very large galleries and meshes. All but the probes' own codes are drawn at random.

python benchmarks/scale.py [SET]
"""

import argparse
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from common import command, labelled_set, print_row, timed

import scan3d
from scan3d.gallery.duplicates import close_pairs
from scan3d.gallery.templates import TemplateSet, put_templates
from scan3d.matchers.shape import Shape
from scan3d.surface.topology import split_edges, with_midpoints

PROBES = 200
SIZES = (1_000, 10_000, 100_000, 1_000_000)
PLANTED = 100  # pairs of one person's codes


def faces_of(items: object) -> list[tuple[str, scan3d.Face]]:
    results = scan3d.process_all(items, workers=None)
    return [(item.subject, face) for item, face in results if isinstance(face, scan3d.Face)]


def searches(folder: Path) -> np.ndarray:
    """The first pass alone: drawn codes have no surface for the second."""
    known = {subject: face.code() for subject, face in faces_of(folder / "gallery.csv")}
    asked = [i for i in scan3d.list_inputs([folder / "probes.csv"]) if i.condition != "photo"]
    asked = asked[:: 1 + len(asked) // PROBES]
    queries = [(subject, Shape().query(face)) for subject, face in faces_of(asked)]
    real = np.array([*known.values()])
    codes = np.random.default_rng(0).standard_normal((SIZES[-1], real.shape[1]), np.float32)
    codes *= real.std(0)
    codes += real.mean(0)
    codes[: len(real)] = real

    names = [*known]
    is_right = np.zeros((len(SIZES), len(queries)), bool)
    for column, (subject, query) in enumerate(queries):
        scores = Shape().compare(query, codes)
        for row, size in enumerate(SIZES):
            best = scores[:size].argmax()
            is_right[row, column] = best < len(names) and names[best] == subject

    enrolled = np.array([subject in known for subject, _ in queries])
    print_row(["Faces", "ms a probe", "MB", f"rank-1 of {enrolled.sum()}, %"], header=True)
    for size, right in zip(SIZES, is_right):
        some = codes[:size]
        seconds, _ = timed(lambda some=some: Shape().compare(queries[0][1], some).argmax())
        rank_1 = f"{100 * right[enrolled].mean():.1f}"
        print_row([f"{size:,}", f"{1000 * seconds:.1f}", some.nbytes >> 20, rank_1])
    return codes


def duplicates(codes: np.ndarray) -> None:
    some = codes[:100_000].copy()
    originals = np.arange(PLANTED)
    some[-PLANTED:] = some[originals] + 0.4 * (some[originals + PLANTED] - some.mean(0))
    seconds, pairs = timed(lambda: close_pairs(some, np.arange(len(some))), 1)
    found = sum(second - first == len(some) - PLANTED for first, second in pairs)
    print(
        f"All pairs of {len(some):,}: {seconds:.0f} s; {len(pairs)} go to the second pass, "
        f"with {found} of {PLANTED} planted ones"
    )


def large_gallery(codes: np.ndarray, scratch: Path) -> None:
    """Faces with codes but no surface, in a real gallery file."""
    path = scratch / "large"
    face = scan3d.process(scan3d.simulate(0).scan)
    numbers = range(2, len(codes) + 2)
    with scan3d.Gallery(path) as gallery:
        gallery.enroll("first", face)
        with gallery.store.database.transaction() as connection:
            rows = ((number, f"s{number}") for number in numbers)
            connection.executemany("INSERT INTO faces VALUES (?, ?, '', 1, 0)", rows)
            templates = {number: code.tobytes() for number, code in zip(numbers, codes)}
            put_templates(connection, TemplateSet.of(Shape(), face.models, codes[0]), templates)

    def add() -> None:
        with scan3d.Gallery(path) as gallery:
            gallery.enroll("second", face)

    seconds, _ = timed(add, 1)
    print(f"Opening a gallery of {len(codes):,} and adding a face: {1000 * seconds:.0f} ms")
    with scan3d.Gallery(path) as gallery:
        seconds, _ = timed(lambda: gallery._faces.refresh().templates(Shape()), 1)
    print(f"Reading its codes, once: {seconds:.1f} s")


def large_meshes(scratch: Path) -> None:
    mesh = scan3d.triangulate(scan3d.simulate(0, scan3d.Sitting(noise=0.05)).scan)
    points = mesh.points
    triangles = mesh.triangles
    path = scratch / "large.ply"
    while len(triangles) < 5_000_000:
        triangles, ends = split_edges(triangles, len(points))
        points = with_midpoints(points, ends)
        if len(triangles) < 400_000:
            continue
        scan3d.write(path, scan3d.Mesh(points, triangles))
        seconds, _ = command("process", path, "--out", scratch / "out")
        gallery = scratch / f"{len(triangles)}.gallery"
        enrolling, _ = command("enroll", gallery, path)
        tracemalloc.start()
        scan3d.process(path)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{len(triangles):,} triangles: `process` {seconds:.1f} s, {peak >> 20} MB of arrays; "
            f"`enroll` {enrolling:.1f} s, {gallery.stat().st_size / 1e6:.2f} MB of gallery",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set", type=Path, nargs="?", help="a folder with gallery.csv and probes.csv"
    )
    with tempfile.TemporaryDirectory() as scratch:
        codes = searches(labelled_set(parser.parse_args().set, Path(scratch), 100, 25))
        duplicates(codes)
        large_gallery(codes, Path(scratch))
        del codes
        large_meshes(Path(scratch))


if __name__ == "__main__":
    main()
