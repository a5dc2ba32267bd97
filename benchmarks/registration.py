"""Processor time of registration beside MeshMonk's, in one run.

python benchmarks/registration.py SCANS --out DIR     # after: pip install meshmonk

SCANS is a folder of meshes in mm. DIR/scan3d and DIR/meshmonk get the same template laid onto each,
to be scored against whatever truth the set has. MeshMonk starts from scan3d's landmarks, and runs
its rigid and then its pyramid registration, with their defaults. Its time leaves out starting
Python, reading and writing. scan3d's is that of the whole command.
"""

import argparse
import json
import resource
import time
from pathlib import Path

import meshmonk
import numpy as np
import trimesh
from common import command, print_row

import scan3d
from scan3d.core.pose import transformed
from scan3d.model.anatomy import template_landmarks

STARTING_POINTS = ("en_r", "en_l", "prn", "ch_r", "ch_l")  # as in MeshMonk's own demo


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def with_meshmonk(line, folder):
    """Register the scan of one of scan3d's JSON lines, and give the processor seconds."""
    template = scan3d.template()
    on_template = [template_landmarks()[name] for name in STARTING_POINTS]
    on_scan = [line["landmarks"][name] for name in STARTING_POINTS]
    placed = transformed(scan3d.procrustes(on_template, on_scan, scale=True), template.points)
    floating = trimesh.Trimesh(placed, template.triangles, process=False)
    target = trimesh.load_mesh(line["path"])

    start = time.process_time()
    rigid = meshmonk.rigid_register(floating, target, use_scaling=True)
    floating.vertices = rigid.aligned_vertices
    floating.vertices = meshmonk.pyramid_register(floating, target).aligned_vertices
    seconds = time.process_time() - start
    floating.export(folder / Path(line["out"]).name)
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("scans", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()

    before = children_seconds()
    wall, printed = command("register", args.scans, "--out", args.out / "scan3d", "--json")
    lines = [json.loads(line) for line in printed.splitlines()]
    ours = (children_seconds() - before) / len(lines)
    (args.out / "meshmonk").mkdir(exist_ok=True)
    theirs = np.mean([with_meshmonk(line, args.out / "meshmonk") for line in lines])
    print_row(["scans", "whole command", "scan3d", "MeshMonk", "ratio"], header=True)
    print_row(
        [len(lines), f"{wall:.1f} s", f"{ours:.2f} s", f"{theirs:.1f} s", f"{theirs / ours:.0f}x"]
    )


if __name__ == "__main__":
    main()
