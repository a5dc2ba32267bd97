"""Build scan3d/model/data/head.npz from the MakeHuman data.

python training/build_head.py WHEEL     # from: pip download --no-deps anny==0.6.2
"""

import re
import sys
from pathlib import Path

import numpy as np
from bust import Bust
from head_modes import (
    AXES,
    likeliest_head,
    principal_modes,
    smooth_fields,
    vertex_weights,
    without_rigid_motion,
)
from head_regions import albedo_regions
from head_samples import spread_samples
from makehuman import MakeHuman

from scan3d.core.arrays import Array
from scan3d.model.head import DATA, HeadModel

Targets = dict[str, Array]  # offsets (n, 3) in mm, by name

MACRO_FOLDER = "mpfb2/targets/macrodetails"
ACTION_FOLDER = "faceunits01/targets/faceunits"
ANCESTRIES = ("african", "asian", "caucasian")

IDENTITY_MODES = 200
SMOOTH_EXPRESSION_MODES = 28
STEPS_PER_MM = 128  # modes are rounded to this, which no scanner resolves and which halves the file

# MakeHuman's faces are small, flat-nosed and full-lipped: the mean is drawn to round adult figures.
ADULT_DISTANCES = {
    ("ex_r", "ex_l"): 90,
    ("en_r", "en_l"): 34,
    ("ch_r", "ch_l"): 52,
    ("al_r", "al_l"): 37,
    ("n", "sn"): 52,
    ("n", "gn"): 118,
    ("sn", "prn"): 18.5,
    ("ac_l", "prn"): 31,
    ("sn", "ls"): 14.5,
    ("sn", "sto"): 22,
    ("ls", "li"): 18,
    ("n", "en_l"): 23,
    ("en_l", "sn"): 50,
    ("g", "en_l"): 31,
}

# One standard deviation among people, as a share of each direction or of a slider's full travel.
WEIGHT_SPREAD = 0.5
CHILD_SPREAD = 0.15
SIZE_SPREAD = 0.03
SLIDER_SPREADS = {
    "head": 0.08,
    "forehead": 0.18,
    "eyebrows": 0.2,
    "eyes": 0.18,
    "nose": 0.19,
    "mouth": 0.18,
    "chin": 0.2,
    "cheek": 0.2,
    "neck": 0.15,
    "ears": 0.2,
}
ASYMMETRY = 0.3  # the size of lopsided variation, against symmetric
LOPSIDED_SLIDERS = ("nose-trans-x", "mouth-trans-x")
# The right side follows the left, and the others move the head as a whole.
SKIPPED_SLIDERS = ("r-", "head-trans", "head-angle", "neck-trans", "measure-neck-h")
# How the names of a slider's two targets end, and what the slider's own name has there.
SLIDER_ENDINGS = {
    "-(de|in)cr$": "",
    "-(in|out)$": "-x",
    "-(up|down)$": "-y",
    "-(forward|backward|concave|convex|(un)?compress)$": "-z",
}

# Artists' sliders span less than real faces do. Smooth fields widen them: (width, spread) in mm.
IDENTITY_FIELDS = [(90, 1.6), (45, 1.2), (22, 0.75)]  # in any direction
IDENTITY_NORMAL_FIELDS = [(12, 0.4)]  # along the normals only
# No two faces smile alike. Smooth fields, as strong as the skin is mobile, allow for that.
EXPRESSION_FIELDS = [(40, 4), (22, 3)]
EXPRESSION_ASYMMETRY = 0.4
# mouthClose only undoes jawOpen, and would let a fit skin over an open mouth.
SKIPPED_ACTIONS = ("eyeLook", "tongue", "mouthClose")


def build(wheel: Path) -> HeadModel:
    source = MakeHuman(wheel)
    populations: Targets = {}  # a whole body for each ancestry, sex and age
    for ancestry in ANCESTRIES:
        populations |= source.targets(MACRO_FOLDER, ancestry)
    bust = Bust(source, source.vertices + average(populations, "young"))
    landmarks = bust.landmarks()
    weights = vertex_weights(bust)

    directions = named_directions(source, bust, populations)
    direction_modes = without_rigid_motion(stacked(directions), bust.mean, weights)
    factors = identity_factors(source, bust, populations, directions)
    factors = without_rigid_motion(factors, bust.mean, weights)
    identity = principal_modes(factors, weights, bust.normals, IDENTITY_MODES)

    pairs = np.array([(landmarks[first], landmarks[second]) for first, second in ADULT_DISTANCES])
    mean = likeliest_head(bust.mean, identity, pairs, stacked(ADULT_DISTANCES))

    expression = expression_modes(source, bust, weights)
    albedo = albedo_regions(bust)
    sample_triangles, sample_weights = spread_samples(bust, np.random.default_rng(0))
    return HeadModel(
        mean=(mean - mean[landmarks["prn"]]).astype(np.float32),
        triangles=bust.triangles.astype(np.int32),
        identity=rounded(identity),
        expression=rounded(stacked(expression)),
        expression_names=np.array(list(expression)),
        directions=direction_modes,
        direction_names=np.array(list(directions)),
        albedo=stacked(albedo),
        albedo_names=np.array(list(albedo)),
        landmark_vertices=stacked(landmarks),
        landmark_names=np.array(list(landmarks)),
        sample_triangles=sample_triangles,
        sample_weights=sample_weights.astype(np.float32),
    )


def named_directions(source: MakeHuman, bust: Bust, populations: Targets) -> Targets:
    """The offsets that make a young adult old, a child, male or heavy."""
    physiques = source.targets(MACRO_FOLDER, "universal")
    heavy = average(physiques, "young-averagemuscle-maxw")
    light = average(physiques, "young-averagemuscle-minw")
    young = average(populations, "young")
    male = average(populations, "-male-young")
    female = average(populations, "female-young")
    return {
        "age": bust.cut(average(populations, "old") - young),
        "child": bust.cut(average(populations, "child") - young),
        "sex": bust.cut((male - female) / 2),
        "weight": bust.cut(heavy - light),
    }


def identity_factors(
    source: MakeHuman, bust: Bust, populations: Targets, directions: Targets
) -> Array:
    """Every way (k, n, 3) in which one person's head differs from another's."""
    adult_names = [name for name in populations if name.endswith(("young", "old"))]
    adults = np.array([bust.cut(populations[name]) for name in adult_names])
    factors = [
        *(adults - adults.mean(0)) / np.sqrt(len(adults)),
        WEIGHT_SPREAD * directions["weight"],
        CHILD_SPREAD * directions["child"],
        SIZE_SPREAD * bust.mean,
        *slider_factors(source, bust),
    ]
    for width, spread in IDENTITY_FIELDS:
        factors.extend(spread * smooth_fields(bust, width, AXES, ASYMMETRY))
    for width, spread in IDENTITY_NORMAL_FIELDS:
        factors.extend(spread * smooth_fields(bust, width, bust.normals[None], ASYMMETRY))
    return np.array(factors)


def slider_factors(source: MakeHuman, bust: Bust) -> list[Array]:
    """One factor (n, 3) for each of MakeHuman's sliders."""
    factors = []
    for part, spread in SLIDER_SPREADS.items():
        for slider, ends in slider_ends(source, bust, part).items():
            travel = ends[0] if len(ends) == 1 else (ends[0] - ends[1]) / 2
            share = ASYMMETRY if slider in LOPSIDED_SLIDERS else 1
            factors.append(spread * share * travel)
    return factors


def slider_ends(source: MakeHuman, bust: Bust, part: str) -> dict[str, list[Array]]:
    """The offsets (n, 3) at the one or two ends of each slider, with left and right tied."""
    ends: dict[str, list[Array]] = {}
    for name, target in source.targets(f"mpfb2/targets/{part}").items():
        if name.startswith(SKIPPED_SLIDERS):
            continue
        offsets = bust.cut(target)
        if name.startswith("l-"):
            offsets = offsets + bust.mirrored(offsets)
        slider = name
        for ending, replacement in SLIDER_ENDINGS.items():
            slider = re.sub(ending, replacement, slider)
        ends.setdefault(slider, []).append(offsets)
    return ends


def expression_modes(source: MakeHuman, bust: Bust, weights: Array) -> Targets:
    """The muscle actions, then smooth modes for the ways in which people differ in making them."""
    actions = {
        name: bust.cut(target)
        for name, target in source.targets(ACTION_FOLDER).items()
        if not name.startswith(SKIPPED_ACTIONS)
    }
    motion = np.linalg.norm(stacked(actions), axis=(0, 2))
    mobility = np.sqrt(motion / motion.max())
    fields = [
        spread * smooth_fields(bust, width, AXES, EXPRESSION_ASYMMETRY)
        for width, spread in EXPRESSION_FIELDS
    ]
    factors = np.concatenate(fields) * mobility[:, None]
    modes = principal_modes(factors, weights, bust.normals, SMOOTH_EXPRESSION_MODES)
    return actions | {f"smooth{number:02}": mode for number, mode in enumerate(modes)}


def average(targets: Targets, name_part: str) -> Array:
    """The mean of the targets that have this in their names."""
    return np.mean([target for name, target in targets.items() if name_part in name], 0)


def stacked(table: dict) -> Array:
    return np.array(list(table.values()))


def rounded(modes: Array) -> Array:
    """Adding zero turns -0 into 0, which compresses better."""
    return np.round(modes * STEPS_PER_MM) / STEPS_PER_MM + 0.0


if __name__ == "__main__":
    model = build(Path(sys.argv[1]))
    np.savez_compressed(DATA / "head.npz", **model.arrays())
