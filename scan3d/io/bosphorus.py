"""The Bosphorus database's `.lm3` landmarks.

A file has a title, a spare line and a count, and then a line each for a label and its point.
"""

from collections.abc import Container, Iterator

# Bosphorus's labels, with the subject's left and right. Its own files name the viewer's.
LABELS = {
    "prn": "Nose tip",
    "ls": "Upper lip outer middle",
    "li": "Lower lip outer middle",
    "sto": "Upper lip inner middle",
    "pg": "Chin middle",
    "bo_l": "Outer left eyebrow",
    "bo_r": "Outer right eyebrow",
    "bi_l": "Inner left eyebrow",
    "bi_r": "Inner right eyebrow",
    "ex_l": "Outer left eye corner",
    "ex_r": "Outer right eye corner",
    "en_l": "Inner left eye corner",
    "en_r": "Inner right eye corner",
    "al_l": "Left nose peak",
    "al_r": "Right nose peak",
    "ch_l": "Left mouth corner",
    "ch_r": "Right mouth corner",
}
OTHER_SIDE = {"left": "right", "right": "left", "Left": "Right", "Right": "Left"}
ESTIMATED = "estimated: "  # in the title, before the labels of points that the scan did not show


def read_lm3(text: str) -> Iterator[tuple[str, list[str]]]:
    title, _, *rest = text.splitlines()
    count_line, *lines = [line for line in rest if line.strip()]
    count = int(count_line.split()[0])
    if len(lines) != 2 * count:
        raise ValueError("it does not hold as many landmarks as it states")
    estimated = title.partition(ESTIMATED)[2].split(", ")
    for label, point in zip(lines[::2], lines[1::2]):
        if label not in estimated:
            yield _sides_swapped(label), point.split()


def lm3_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    labels = {name: _sides_swapped(LABELS.get(name, name)) for name in points}
    unseen = ", ".join(labels[name] for name in points if name in estimated)
    title = f"# Landmarks; {ESTIMATED}{unseen}" if unseen else "# Landmarks"
    lines = [title, "", f"{len(points)} landmarks"]
    for name, (x, y, z) in points.items():
        lines += [labels[name], f"{x} {y} {z}"]
    return "\n".join(lines)


def _sides_swapped(label: str) -> str:
    return " ".join(OTHER_SIDE.get(word, word) for word in label.split())
