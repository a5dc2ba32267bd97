"""menpo's `.ljson` landmarks: a list of points, and labels that each mask some of them."""

import json
from collections.abc import Container, Iterator

IBUG_POINTS = 68
# The numbers, from 0, of our landmarks in iBUG's scheme of 68.
IBUG_INDICES = {
    "gn": 8,
    "bo_r": 17,
    "bi_r": 21,
    "bi_l": 22,
    "bo_l": 26,
    "n": 27,
    "prn": 30,
    "sn": 33,
    "ex_r": 36,
    "en_r": 39,
    "en_l": 42,
    "ex_l": 45,
    "ch_r": 48,
    "ls": 51,
    "ch_l": 54,
    "li": 57,
}
IBUG_PARTS = ("chin", "leyebrow", "reyebrow", "nose", "leye", "reye", "mouth")  # in its order


def read_ljson(text: str) -> Iterator[tuple[str, list[float]]]:
    content = json.loads(text)
    groups = content.get("groups", {"": content})  # before version 3, the file is one group
    for group in groups.values():
        points = group["landmarks"]["points"]
        masks = {part["label"]: part["mask"] for part in group.get("labels", [])}
        estimated = masks.pop("estimated", [])
        indices = {label: mask[0] for label, mask in masks.items() if len(mask) == 1}
        if masks.keys() >= set(IBUG_PARTS):  # some files list the parts in another order
            points = [points[index] for part in IBUG_PARTS for index in masks[part]]
        if len(points) == IBUG_POINTS:
            indices = IBUG_INDICES
        for name, index in indices.items():
            if None not in points[index] and index not in estimated:
                yield name, _swapped_if_2d(points[index])


def ljson_text(points: dict[str, list[float]], estimated: Container[str]) -> str:
    labels = [{"label": name, "mask": [index]} for index, name in enumerate(points)]
    unseen = [index for index, name in enumerate(points) if name in estimated]
    if unseen:
        labels.append({"label": "estimated", "mask": unseen})
    coordinates = [_swapped_if_2d(point) for point in points.values()]
    group = {"labels": labels, "landmarks": {"points": coordinates}}
    return json.dumps({"version": 3, "groups": {"LJSON": group}}, indent=1)


def _swapped_if_2d(point: list[float]) -> list[float]:
    """menpo's pixels are y, x."""
    return point[::-1] if len(point) == 2 else point
