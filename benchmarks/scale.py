"""Very large galleries and meshes. All but the probes' own codes are drawn from the model.

python benchmarks/scale.py [SET]
"""

import argparse
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from common import command, labelled_set, print_row, timed

import scan3d
from scan3d.gallery.decision import threshold
from scan3d.gallery.duplicates import close_pairs
from scan3d.methods.base import Tools
from scan3d.methods.shape import CODE, QUERY, search
from scan3d.surface.topology import split_edges

TOOLS = Tools(scan3d.Settings())
PROBES = 200
SIZES = (1_000, 10_000, 100_000, 1_000_000)


def searches(folder: Path) -> np.ndarray:
    """The first pass alone: drawn codes have no surface for the second."""
    known = {
        item.subject: CODE.of(face.aligned, TOOLS)
        for item, face in scan3d.process_all(folder / "gallery.csv", workers=None)
        if isinstance(face, scan3d.Face)
    }
    asked = [
        item for item in scan3d.list_inputs([folder / "probes.csv"]) if item.condition != "photo"
    ]
    asked = asked[:: 1 + len(asked) // PROBES]
    queries = [
        (item.subject, QUERY.of(face.aligned, TOOLS))
        for item, face in scan3d.process_all(asked, workers=None)
        if isinstance(face, scan3d.Face)
    ]
    own = np.array([*known.values()])
    codes = np.random.default_rng(0).standard_normal((SIZES[-1], own.shape[1]), np.float32)
    codes *= own.std(0)
    codes += own.mean(0)
    codes[: len(own)] = own
    mean, spread = TOOLS.trained.calibration["shape/scan-scan"]
    best = []
    for subject, query in queries:
        scores = search(query, codes)
        best.append(
            [
                (
                    [*known, None][min(scores[:size].argmax(), len(known))] == subject,
                    (scores[:size].max() - mean) / spread,
                )
                for size in SIZES
            ]
        )
    right, top = np.transpose(best, (2, 1, 0))
    enrolled = np.array([subject in known for subject, _ in queries])
    print_row(
        [
            "Faces",
            "ms a probe",
            "MB",
            f"rank-1 of {enrolled.sum()}, %",
            f"false names of {len(queries)}, %",
        ],
        header=True,
    )
    for size, first, score in zip(SIZES, right, top):
        seconds = timed(lambda size=size: search(queries[0][1], codes[:size]).argmax())[0]
        false = (score >= threshold(0.01, size, "scan")) & (first == 0)
        print_row(
            [
                f"{size:,}",
                f"{1000 * seconds:.1f}",
                codes[:size].nbytes >> 20,
                f"{100 * first[enrolled].mean():.1f}",
                f"{100 * false.mean():.1f}",
            ]
        )
    return codes


def large_gallery(codes: np.ndarray, scratch: Path) -> None:
    """Faces with codes but no surface, in a real gallery file."""
    face = scan3d.process(scan3d.simulate(0).scan)
    with scan3d.Gallery(scratch / "large") as gallery:
        gallery.enroll("first", face)
        with gallery._store.transaction() as db:
            db.executemany(
                "INSERT INTO faces VALUES (?, ?, '', 1, 0)",
                ((i + 2, f"s{i}") for i in range(len(codes))),
            )
            db.executemany(
                "INSERT INTO descriptors VALUES (?, ?, ?)",
                ((CODE.key(TOOLS), i + 2, row.tobytes()) for i, row in enumerate(codes)),
            )

    def add() -> None:
        with scan3d.Gallery(scratch / "large") as gallery:
            gallery.enroll("second", face)

    print(
        f"Opening a gallery of {len(codes):,} and adding a face: {1000 * timed(add, 1)[0]:.0f} ms"
    )
    with scan3d.Gallery(scratch / "large") as gallery:
        print(
            "Reading its codes, once: "
            f"{timed(lambda: gallery._faces.refresh().rows(CODE), 1)[0]:.1f} s"
        )


def large_meshes(scratch: Path) -> None:
    mesh = scan3d.triangulate(scan3d.simulate(0, scan3d.Sitting(noise=0.05)).scan)
    points, triangles = mesh.points, mesh.triangles
    while len(triangles) < 5_000_000:
        triangles, ends = split_edges(triangles, len(points))
        points = np.vstack([points, points[ends].mean(1)])
        if len(triangles) > 400_000:
            scan3d.write(scratch / "large.ply", scan3d.Mesh(points, triangles))
            seconds = command("process", scratch / "large.ply", "--out", scratch / "out")[0]
            tracemalloc.start()
            scan3d.process(scratch / "large.ply")
            print(
                f"`process` of {len(triangles):,} triangles: {seconds:.1f} s, "
                f"{tracemalloc.get_traced_memory()[1] >> 20} MB of arrays",
                flush=True,
            )
            tracemalloc.stop()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "set", type=Path, nargs="?", help="a folder with gallery.csv and probes.csv"
    )
    with tempfile.TemporaryDirectory() as scratch:
        codes = searches(labelled_set(parser.parse_args().set, Path(scratch), 100, 25))
        some = codes[:100_000].copy()
        some[-100:] = some[200:300] + 0.4 * (some[300:400] - some.mean(0))
        seconds, pairs = timed(lambda: close_pairs(some, np.arange(len(some))), 1)
        planted = sum(b - a == len(some) - 300 for a, b in pairs)
        print(
            f"All pairs of 100,000: {seconds:.0f} s; {len(pairs)} go to the second pass, "
            f"with {planted} of 100 planted ones"
        )
        large_gallery(codes, Path(scratch))
        del codes
        large_meshes(Path(scratch))


if __name__ == "__main__":
    main()
